"""requirements.txt, as people, pip-tools and `pip freeze` write it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement

from bisector.errors import InputError
from bisector.packages.lockfiles.lock import Lock, Unnamed
from bisector.privacy import keep_secret, with_encoded_login

Reader = Callable[[str], str]

COMMENT = re.compile(r"(^|\s)#.*")
OPTION_OF_A_PIN = re.compile(r"\s--(hash|config-settings|global-option|install-option)[= ]\S+")
OPTION = re.compile(r"(?P<name>--[\w-]+|-\w)[ =]*(?P<value>.*)")
VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
PLACE = re.compile(
    r"(?:(?P<name>[\w.-]+)(?P<extras_of_name>\[.*?\])?\s*@\s*(?=file:|[./]))?"
    r"(?P<place>(?:[./~]|[a-z+]+:/|file:|[\w.-]+/|[^@;]+\.(?:whl|zip|tar\.gz)\b)[^;]*?)"
    r"(?P<extras>\[[\w, -]*\])?\s*(?:;\s*(?P<marker>.*))?"
)
"""A path or an address in place of a name, or a name at a path."""
EGG = re.compile(r"[#&]egg=([\w.-]+)")
PASTED_SPACES = str.maketrans({"\N{NO-BREAK SPACE}": " ", "\N{ZERO WIDTH SPACE}": ""})
"""These come along when a list is copied from a web page."""

DEEPEST_INCLUDE = 20
"""Ends a circle whose paths never repeat, as with `-r ../here/this.txt`."""
QUOTED_CHARACTERS = 60
"""Enough to find the line by, and a wrong file's lines can be very long."""


def read(name: str, text: str, read_included: Reader) -> Lock:
    lock = Lock(is_complete=False)
    _read_into(lock, [name], text, read_included, as_constraints=False)
    return lock


def _read_into(lock: Lock, chain: Sequence[str], text: str, read_included: Reader, as_constraints: bool) -> None:
    """`chain` is the files that include one another, down to this one."""
    name = chain[-1]
    folder = PurePosixPath(name).parent
    for number, line in _entries(text):
        option = OPTION.fullmatch(line)
        flag, value = (option["name"], option["value"].strip("\"'")) if option else ("", line)
        if flag in ("-r", "--requirement", "-c", "--constraint"):
            if "://" in value:
                raise InputError(f"{name}, line {number}: {flag} names an address. Download that file, and name it.")
            path = str(folder / value)
            if path in chain or len(chain) > DEEPEST_INCLUDE:
                raise InputError(f"{name}, line {number}: the files include each other. Remove one {flag}.")
            _read_into(lock, [*chain, path], read_included(path), read_included, flag in ("-c", "--constraint"))
        elif flag not in ("", "-e", "--editable"):
            _take_option(lock, flag, value, folder)
        elif place := PLACE.fullmatch(value) or (flag and "@" not in value and PLACE.fullmatch(f"./{value}")):
            egg = EGG.search(place["place"])
            extras, marker = place["extras"] or place["extras_of_name"] or "", place["marker"] or ""
            package = place["name"] or (egg[1] if egg else "")
            lock.unnamed.append(Unnamed(place["place"], package, extras, marker, str(folder)))
        else:
            try:
                if as_constraints:
                    lock.constraints.append(Requirement(value))
                else:
                    lock.add(value)
            except InvalidRequirement:
                raise InputError(
                    f"{name}, line {number}: {line[:QUOTED_CHARACTERS]!r} is not a requirement such as numpy==1.26.4."
                ) from None


def _take_option(lock: Lock, flag: str, value: str, folder: PurePosixPath) -> None:
    """Those that say where packages come from. pip's others pin nothing."""
    address, indexes = with_encoded_login(value), lock.indexes
    keep_secret([address])
    if flag in ("-i", "--index-url"):
        lock.indexes = replace(indexes, index_url=address)
    elif flag == "--extra-index-url":
        lock.indexes = replace(indexes, extra_index_urls=(*indexes.extra_index_urls, address))
    elif flag == "--no-index":
        lock.indexes = replace(indexes, no_index=True)
    elif flag in ("-f", "--find-links"):
        beside = str(folder / address)
        lock.indexes = replace(indexes, find_links=(*indexes.find_links, beside if os.path.exists(beside) else address))


def _entries(text: str) -> Iterator[tuple[int, str]]:
    """Each entry on one line, without comments and hashes, and the number of the line that it ends on."""
    lines = [*text.translate(PASTED_SPACES).splitlines(), ""]  # the empty one ends a last line that has a backslash
    pending = ""
    for number, line in enumerate(lines, 1):
        pending += COMMENT.sub("", line).rstrip()
        if pending.endswith("\\"):
            pending = pending.removesuffix("\\") + " "
            continue
        if entry := OPTION_OF_A_PIN.sub("", pending).strip():
            yield number, VARIABLE.sub(lambda variable: os.environ.get(variable[1], variable[0]), entry)
        pending = ""
