"""Finds in a process's last words that the view refused what would have worked by hand.

The kernel tells only the process. Reading its words is a guess, which can cost a new start or end the run with a
message. The files are safe whatever it finds.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Kind = Literal["write", "rename", "replace"]
NOT_WRITTEN = "cannot be opened|unable to open database file|readonly database"
"""PyTorch's and SQLite's words, which do not give the error's own."""
UNDER_AN_OVERLAY: dict[Kind, str] = {
    "write": f"Read-only file system|Value too large for defined data type|Too many levels of symbolic|{NOT_WRITTEN}",
    "rename": "Invalid cross-device link",
    "replace": "Device or resource busy",
}
UNDER_LANDLOCK: dict[Kind, str] = {"write": f"Permission denied|{NOT_WRITTEN}"}
QUOTED = re.compile(r"""(?<!\w)['"‘`]([^'"’`\n]+)['"’`]""")
WORD = re.compile(r"""[^\s'"‘’`:,()]*[/.][^\s'"‘’`:,()]*\w""")
SHELLS_TARGET = re.compile(r": (?:cannot create )?([^:]+): Permission denied$")
SQLITE = b"SQLite format 3"
LONGEST_LINE = 300


@dataclass(frozen=True)
class Refusal:
    kind: Kind
    line: str
    paths: tuple[str, ...]
    """That it may be about, as the process spelt them."""


def _may_be_a_database(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(len(SQLITE)) == SQLITE
    return not os.path.exists(path)


def refusals_in(words: str, signs: dict[Kind, str], workload: str, cwd: str) -> Iterator[Refusal]:
    """The last first. SQLite names no file, so that is looked for in the `workload`'s text."""
    for kind, sign in signs.items():
        for line in reversed([line for line in words.splitlines() if re.search(sign, line, re.IGNORECASE)]):
            paths = QUOTED.findall(line) or SHELLS_TARGET.findall(line) or WORD.findall(line)
            if "database" in line:
                named = (text.rpartition(":///")[2] for text in (*QUOTED.findall(workload), *WORD.findall(workload)))
                paths = [path for path in named if "\0" not in path and _may_be_a_database(os.path.join(cwd, path))]
            paths = [path for path in paths if "\0" not in path]
            yield Refusal(kind, line.strip()[:LONGEST_LINE], tuple(reversed(paths)))


def nearest_that_exists(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path
