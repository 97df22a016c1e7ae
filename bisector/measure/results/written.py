"""The files that a process wrote, as a part of its result. A setting that only skips the export is no way back."""

import hashlib
import os
import re
from collections import defaultdict

from bisector.measure.view import View
from bisector.measure.view.layer import is_under
from bisector.model.comparison import Difference
from bisector.words import counted, size_text

IN_A_NAME = re.compile(r"[0-9a-f]{8,}|\d+")
"""A time or a number in a file's name differs from run to run."""
MUCH_SMALLER = 0.5
"""Two versions may each put their own number into a file, so between them only such a change of size counts."""
Written = dict[str, list[tuple[int, str]]]
"""For each name, the size and the hash of every file that has it."""


def read(view: View) -> Written:
    """Less hidden and temporary files, which are the packages' own."""
    found: Written = defaultdict(list)
    for path, facts in sorted(view.layer.written().items()):
        top = next((top for top in view.need.working if is_under(path, top)), "")
        name = os.path.relpath(path, top) if top else path
        if (top or not is_under(path, view.temporary)) and not re.search(r"(^|/)(\.|__pycache__/)", name):
            with open(view.layer.tree + path, "rb") as file:
                found[IN_A_NAME.sub("#", name)].append((facts.st_size, hashlib.file_digest(file, "sha256").hexdigest()))
    return dict(found)


def differences(own: Written, other: Written, are_same_versions: bool) -> list[Difference]:
    found = []
    for name in sorted(own.keys() | other.keys()):
        sides = own.get(name, []), other.get(name, [])
        small, large = sorted(sum(size for size, _ in files) for files in sides)
        texts = [_text(files) for files in sides]
        if len(sides[0]) != len(sides[1]) or small < MUCH_SMALLER * large:
            found.append(Difference(f"the size of {name}", f"the file {name}", *texts))
        elif are_same_versions and sides[0] != sides[1]:
            found.append(Difference(f"the contents of {name}", f"the file {name}", *texts))
    return found


def _text(files: list[tuple[int, str]]) -> str:
    return f"{counted(len(files), 'file')} of {size_text(sum(size for size, _ in files))}" if files else "absent"
