"""Finds a release among a repository's tags, however the project spells them."""

import contextlib
import re
from collections.abc import Collection

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

PLAIN_WORDS = {"", "v", "r", "rel", "release", "releases", "version", "ver", "tag", "py", "python"}
"""What may stand before the number in any project's tags."""


def _number_after(tag: str, start: int) -> Version | None:
    with contextlib.suppress(InvalidVersion):
        return Version(re.sub(r"(?<=\d)[_-](?=\d)", ".", tag[start:].removesuffix("-release").removesuffix("-final")))
    return None


def tag_of(version: str, package: str, tags: Collection[str], template: str) -> str | None:
    """`template` is the recipe's. A tag that bears another package's name, as in a monorepo, is never taken."""
    public = version.partition("+")[0]
    try:
        wanted = Version(public)
    except InvalidVersion:
        return None
    own_words = set(canonicalize_name(package).split("-"))
    found = []
    for tag in tags:
        for start in (digits.start() for digits in re.finditer(r"(?<![\d.])\d", tag)):
            words = set(re.split(r"[-_/@. ]+", tag[:start].lower())) - PLAIN_WORDS
            if words in (own_words, set()) and _number_after(tag, start) == wanted:
                found.append(
                    (not words, tag != template.format(version=public), not tag.endswith(public), len(tag), tag)
                )
    return min(found)[-1] if found else None
