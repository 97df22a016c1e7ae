"""requirements.txt, as pip-tools and `pip freeze` write it."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from packaging.requirements import InvalidRequirement

from bisector.errors import InputError
from bisector.lockfiles.lock import Lock

Reader = Callable[[str], str]

COMMENT = re.compile(r"(^|\s)#.*")
OPTION_OF_A_PIN = re.compile(r"\s--(hash|config-settings)[= ]\S+")
INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(?P<path>.+)")
LOCAL_ENTRY = re.compile(r"-e\s|--editable|\.|/|\S+ @ file:(?!.*\.whl)")
PASTED_SPACES = str.maketrans({"\N{NO-BREAK SPACE}": " ", "\N{ZERO WIDTH SPACE}": ""})
"""These come along when a list is copied from a web page."""

DEEPEST_INCLUDE = 20
"""Ends a circle whose paths never repeat, as with `-r ../here/this.txt`."""
QUOTED_CHARACTERS = 60
"""Enough to find the line by, and a wrong file's lines can be very long."""


def read(name: str, text: str, read_included: Reader) -> Lock:
    lock = Lock()
    _read_into(lock, [name], text, read_included)
    return lock


def _read_into(lock: Lock, chain: Sequence[str], text: str, read_included: Reader) -> None:
    """`chain` is the files that include one another, down to this one."""
    name = chain[-1]
    for number, line in _entries(text):
        if include := INCLUDE.fullmatch(line):
            path = str(PurePosixPath(name).parent / include["path"])
            if path in chain or len(chain) > DEEPEST_INCLUDE:
                raise InputError(f"{name}, line {number}: the files include each other. Remove one -r.")
            _read_into(lock, [*chain, path], read_included(path), read_included)
        elif LOCAL_ENTRY.match(line):
            lock.left_out.append(line.partition(" @ ")[0])
        elif not line.startswith("-"):  # pip's other options pin nothing
            try:
                lock.add(line)
            except InvalidRequirement:
                raise InputError(
                    f"{name}, line {number}: {line[:QUOTED_CHARACTERS]!r} is not a requirement such as numpy==1.26.4."
                ) from None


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
            yield number, entry
        pending = ""
