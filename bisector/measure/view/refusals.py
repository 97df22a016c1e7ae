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

from bisector.errors import CannotMeasure
from bisector.measure.view.layer import is_under
from bisector.measure.view.lessons import StartAgain
from bisector.measure.view.overlay import is_privileged
from bisector.measure.view.view import CONTAINERS_OWN, View

Kind = Literal["write", "rename", "replace"]
NOT_WRITTEN = "cannot be opened|unable to open database file|readonly database"
"""PyTorch's and SQLite's words, which do not give the error's own."""
UNDER_AN_OVERLAY: dict[Kind, str] = {
    "write": f"Read-only file system|Value too large for defined data type|Too many levels of symbolic|{NOT_WRITTEN}",
    "rename": "Invalid cross-device link",
    "replace": "Device or resource busy",
}
IN_A_COPY: dict[Kind, str] = {"replace": "Cannot call rmtree on a symbolic link"}
UNDER_LANDLOCK: dict[Kind, str] = {"write": f"Permission denied|{NOT_WRITTEN}", **IN_A_COPY}
QUOTED = re.compile(r"""(?<!\w)['"‘`]([^'"’`\n]+)['"’`]""")
WORD = re.compile(r"""[^\s'"‘’`:,()]*[/.][^\s'"‘’`:,()]*\w""")
SHELLS_TARGET = re.compile(r": (?:cannot create )?([^:]+): Permission denied$")
SQLITE = b"SQLite format 3"
LONGEST_LINE = 300
MOST_OPENED = 12
"""Paths that are made private after a refusal. Each costs a process."""
CODE = re.compile(r"-packages/|/__pycache__|\.py$")
"""Libraries try to write beside their code, and expect that to fail. A warning names its source file too."""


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


def _refusals_in(words: str, signs: dict[Kind, str], workload: str, cwd: str) -> Iterator[Refusal]:
    """The last first. SQLite names no file, so that is looked for in the `workload`'s text."""
    for kind, sign in signs.items():
        for line in reversed([line for line in words.splitlines() if re.search(sign, line, re.IGNORECASE)]):
            paths = QUOTED.findall(line) or SHELLS_TARGET.findall(line) or WORD.findall(line)
            if "database" in line:
                named = (text.rpartition(":///")[2] for text in (*QUOTED.findall(workload), *WORD.findall(workload)))
                paths = [path for path in named if "\0" not in path and _may_be_a_database(os.path.join(cwd, path))]
            paths = [path for path in paths if "\0" not in path]
            yield Refusal(kind, line.strip()[:LONGEST_LINE], tuple(reversed(paths)))


def _nearest_that_exists(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def look_for_refusals(view: View, words: str, has_failed: bool, workload: str) -> None:
    """Raises StartAgain if another view would do, and CannotMeasure if none would.

    A workload that goes on after a refused write is stopped too, since it may have skipped the work to be timed.
    """
    if view.views.offline or view.need.tried_without:
        return
    signs = {"overlay": UNDER_AN_OVERLAY, "landlock": UNDER_LANDLOCK, "copy": IN_A_COPY}[view.means]
    for refusal in _refusals_in(words, signs, workload, view.need.cwd):
        if refusal.kind == "write":
            if (path := _refused(view, refusal)) and (has_failed or not CODE.search(path)):
                _writing_failed(view, refusal, path)
        elif has_failed:
            _moving_failed(view, refusal)


def _refused(view: View, refusal: Refusal) -> str:
    """The first of its paths that the user may write by hand, and that the view may be keeping from the process."""
    takes_every_write = view.means == "overlay" and (view.in_a_container or is_privileged())
    if view.in_a_container or (takes_every_write and re.search(NOT_WRITTEN, refusal.line)):
        return ""
    for text in refusal.paths:
        typed = os.path.join(view.need.cwd, text)
        for path in map(os.path.realpath, (view.prefix + typed, *([typed] if text == typed else []))):
            is_free = any(is_under(path, folder) for folder in view.writable)
            if not is_free and os.access(_nearest_that_exists(path), os.W_OK):
                return path
    return ""


def _writing_failed(view: View, refusal: Refusal, path: str) -> None:
    lessons, place = view.views.lessons, _nearest_that_exists(path)
    if place not in view.opened and len(view.opened) < MOST_OPENED:
        lessons.add("opened", place)
        raise StartAgain
    if view.means == "overlay":
        _leave_the_overlay(view, refusal)
    raise CannotMeasure(
        f"The workload writes to {path}, which cannot be made private on this machine, so that was refused "
        f"({refusal.line}). If it may change the real one, give --share {place}."
    )


def _moving_failed(view: View, refusal: Refusal) -> None:
    if refusal.kind == "rename" and view.in_a_container and CONTAINERS_OWN in refusal.line:
        raise CannotMeasure(
            f"In a container, the home and temporary folders are on a file system of their own ({refusal.line}). Have "
            "the workload use shutil.move, or give --env TMPDIR=. to keep its temporary files in the current folder."
        )
    if refusal.kind == "rename":
        _leave_the_overlay(view, refusal)
    for path in view.need.shared:
        if os.path.basename(path) in refusal.line or (view.prefix and os.path.isdir(path)):
            raise replaces_what_is_shared(path)


def _leave_the_overlay(view: View, refusal: Refusal) -> None:
    view.views.lessons.add("unusable", "overlay", value=refusal.line)
    raise StartAgain


def replaces_what_is_shared(path: str) -> CannotMeasure:
    return CannotMeasure(
        f"The workload removes or replaces {path}, which needs the folder that holds it. Give "
        f"--share {os.path.dirname(path)} in its place."
    )
