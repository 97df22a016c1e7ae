"""Which files make a private copy, for a machine that allows no overlay.

The copy is of the whole disk, so that relative paths lead where they did. Nearly all of it is links to the real
things. The working folders are copied, and so is the top of the home and temporary folders.
"""

import contextlib
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bisector.cache import MARK
from bisector.errors import CannotMeasure
from bisector.measure.view.layer import FOLDER, Entry, Plan, is_under, parents, put
from bisector.measure.view.overlay import KERNELS, listing
from bisector.words import size_text

MARKS_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}
"""A venv in the working folder is large, and no candidate runs from it."""
ABSOLUTE_PATH = re.compile(r"""(?<![^\s"'=,(\[<>])/[^\s"',:;)\]<>|&]*""")


@dataclass(frozen=True)
class Limits:
    """For one folder. What it holds is copied whole or linked whole, the smallest first."""

    entries: int
    size: int
    largest: int
    """A larger file is always linked."""


WITH_LANDLOCK = Limits(20_000, 1 << 30, 1 << 27)
"""A few seconds of copying. Landlock refuses a write through a link, and that file is then copied after all."""
ALONE = Limits(200_000, 1 << 32, 1 << 32)
"""Nothing guards a link then, so a working folder is copied whole or not at all. More would take minutes."""
AT_HOME = Limits(500, 1 << 25, 1 << 22)
ONLY_FOLDERS = Limits(500, 0, -1)
"""Where Landlock guards the links, the keys and passwords in the home need not be copied."""
NOTHING = Limits(0, 0, -1)


@dataclass
class _Copier:
    left_out: Collection[str]
    is_moved: bool
    """The workload sees it at another path. A container sees it at the real one, and has nothing to link to."""
    plan: Plan

    def _entry(self, found: os.DirEntry[str], largest: int) -> tuple[Entry, int]:
        if found.path in self.left_out or found.name.endswith(MARK):
            return Entry("link", found.path), 0
        if found.is_symlink():
            target = os.readlink(found)
            return Entry("link within" if self.is_moved and os.path.isabs(target) else "link", target), 0
        if found.is_dir():
            return FOLDER, 0
        if found.is_file() and (size := found.stat().st_size) <= largest and os.access(found, os.R_OK):
            return Entry("copy", found.path), size
        return Entry("link", found.path), 0

    def _whole(self, top: os.DirEntry[str], limits: Limits) -> tuple[Plan, int]:
        """With its size. It stops once that passes the limits."""
        plan, total, waiting = {}, 0, [top]
        for found in waiting:
            with contextlib.suppress(OSError):
                entry, size = self._entry(found, limits.largest)
                inside = listing(found.path) if entry == FOLDER and limits.entries else []
                if not MARKS_OF_AN_ENVIRONMENT.isdisjoint(inner.name for inner in inside):
                    entry, inside = Entry("link", found.path), []
                plan[found.path], total = entry, total + size
                waiting += inside
            if len(waiting) > limits.entries or total > limits.size:
                return plan, limits.size + 1
        return plan, total

    def fill(self, folder: str, limits: Limits) -> list[str]:
        """Returns what was too large, and so is linked."""
        if any(is_under(folder, other) for other in self.left_out):
            return []
        for above in parents(folder):
            if self.plan.get(above) != FOLDER:
                self.fill(above, NOTHING) if self.is_moved else self.plan.update({above: FOLDER})
        self.plan[folder] = FOLDER
        entries, size, linked = limits.entries, limits.size, []
        parts = [(found, *self._whole(found, limits)) for found in listing(folder)]
        for found, part, its_size in sorted(parts, key=lambda one: (one[2] > limits.size, len(one[1]), one[2])):
            if len(part) <= entries and its_size <= size:
                entries, size = entries - len(part), size - its_size
            elif not found.is_symlink():
                part = {found.path: Entry("link", found.path)}
                linked.append(found.path)
            for path, entry in part.items():
                if entry.kind != "link" or (self.is_moved or entry.source != path):
                    self.plan[path] = entry if self.plan.get(path, entry).kind == "link" else self.plan.get(path, entry)
        return linked


@lru_cache(maxsize=8)
def copy_plan(
    working: tuple[str, ...], homes: tuple[str, ...], opened: tuple[str, ...], left_out: tuple[str, ...], guarded: bool
) -> Plan:
    """`opened` are paths at which Landlock refused an earlier process. Without `homes`, it is for a container."""
    copier = _Copier({*left_out, *KERNELS}, bool(homes), {"/": FOLDER})
    copier.fill("/", NOTHING) if homes else None
    for folder in homes:
        copier.fill(folder, ONLY_FOLDERS if guarded else AT_HOME)
    for path in opened:
        copier.fill(path if os.path.isdir(path) else os.path.dirname(path), ONLY_FOLDERS)
        if os.path.isfile(path):
            put(copier.plan, path, Entry("copy", path))
    for folder in working:
        # Without a limit for one file, so that a large one makes its folder too large, and is not linked.
        limits = WITH_LANDLOCK if guarded else Limits(ALONE.entries, ALONE.size, 1 << 63)
        if (linked := copier.fill(folder, limits)) and not guarded:
            raise CannotMeasure(
                f"This machine can keep your files safe only by copying {folder}, and {linked[-1]} takes that past "
                f"{size_text(ALONE.size)} or {ALONE.entries:,} files. If the workload only reads it, give "
                f"--share {linked[-1]}. Or start from a smaller folder."
            )
    return copier.plan


def moved(text: str, tree: str, folders: Sequence[str], opened: Sequence[str], unmoved: Sequence[str]) -> str:
    """With the absolute paths that lead into those folders, or down to what is opened, led into the copy."""

    def path_in_the_copy(found: re.Match[str]) -> str:
        rest, path = text[found.start() :], found[0]
        # A folder's name may hold characters that end a path in running text.
        begins = [folder for folder in (*folders, *unmoved) if re.match(rf"{re.escape(folder)}(?![\w.-])", rest)]
        leads_to_opened = any(is_under(place, path) or is_under(path, place) for place in opened)
        is_moved = (begins or leads_to_opened) and path != "/" and not set(begins) & set(unmoved)
        return tree + path if is_moved else path

    return ABSOLUTE_PATH.sub(path_in_the_copy, text)
