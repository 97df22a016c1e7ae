"""Which repository a package's metadata names."""

import re
from collections.abc import Mapping

from bisector.model.forge import LIKELY_THE_CODE, forge_page, likeliest_first

OF_A_REPOSITORY = re.compile(r"(https?|git|file)://[^\s@]+")
"""Not ssh, which would offer the user's keys to a stranger, and with no login."""


def repository_in(links: Mapping[str, str]) -> str | None:
    """A page on a forge stands for its repository. Any other address must be called the source, or look like one."""
    for name in likeliest_first(links):
        address = links[name].removeprefix("git+")
        if page := forge_page(address):
            return page
        looks_like_one = LIKELY_THE_CODE.search(name) or address.endswith(".git") or address.startswith("file:")
        if looks_like_one and OF_A_REPOSITORY.fullmatch(address):
            return address
    return None
