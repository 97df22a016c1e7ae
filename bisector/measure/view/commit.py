"""The entries of a layer that show the user's work tree as a commit has it."""

import glob
import os
from collections.abc import Mapping
from pathlib import Path

from bisector.measure.view.layer import FOLDER, Entry, Plan, is_under, parents, put
from bisector.measure.view.overlay import listing
from bisector.model.code import GONE, LaidCode

BYTECODE = "__pycache__"


def entries(code: LaidCode) -> dict[str, Entry]:
    found = {}
    for inside, mark in code.files.items():
        path, source = Path(code.folder, inside), f"{code.place}/{inside}"
        if mark == GONE:
            found[str(path)] = Entry("gone")
        else:
            found[str(path)] = Entry("link", os.readlink(source)) if os.path.islink(source) else Entry("copy", source)
        if path.suffix == ".py":  # Python takes bytecode of the same size and second for the source's own
            found |= dict.fromkeys(
                map(str, path.parent.glob(f"{BYTECODE}/{glob.escape(path.stem)}.*.pyc")), Entry("gone")
            )
    emptied = {folder for path in found for folder in parents(path) if is_under(folder, code.folder)} - {code.folder}
    for folder in sorted(emptied, reverse=True):  # an empty folder would still be imported, as a namespace
        was_there = os.path.isdir(code.place + folder.removeprefix(code.folder))
        left = (one for one in listing(folder) if found.get(one.path) != Entry("gone") and one.name != BYTECODE)
        if not (was_there or folder in found or folder.endswith(BYTECODE) or any(left)):
            found[folder] = Entry("gone")
    return found


def lay(plan: Plan, files: Mapping[str, Entry]) -> None:
    """A file may have been a folder, or a folder a file."""
    were_folders = tuple(f"{path}/" for path in files if plan.get(path) == FOLDER)
    for path in [path for path in plan if path.startswith(were_folders)]:
        del plan[path]
    for path, entry in files.items():
        plan.update(dict.fromkeys(parents(path), FOLDER))
        put(plan, path, entry)
