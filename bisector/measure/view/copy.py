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
from itertools import accumulate

from bisector.cache import MARK
from bisector.errors import CannotMeasure
from bisector.measure.view.layer import FOLDER, Entry, Plan, is_under, parents, put
from bisector.measure.view.overlay import KERNELS, listing

MARKS_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}
"""A venv in the working folder is large, and no candidate runs from it."""
ABSOLUTE_PATH = re.compile(r"""(?<![^\s"'=,(\[<>])/[^\s"',:;)\]<>|&]*""")


@dataclass(frozen=True)
class Limits:
    """For one folder. The smallest things come first, and what is past the limits is linked."""

    entries: int
    """A folder in it is taken whole or linked whole, so that a walk of that folder finds everything."""
    size: int


WITH_LANDLOCK = Limits(100_000, 1 << 30)
"""Some seconds of copying. Landlock refuses a write through a link, and that place is then copied after all."""
ALONE = Limits(200_000, 1 << 32)
"""Nothing guards a link then, so a working folder is copied whole or not at all. More would take minutes."""
AT_HOME = Limits(1000, 1 << 24)
NOTHING = Limits(0, 0)


class Copy:
    """`is_moved` says that the workload sees it at another path. A container does not, and has nothing to link to."""

    def __init__(self, left_out: Collection[str], is_moved: bool) -> None:
        self._left_out, self._is_moved = {*left_out, *KERNELS}, is_moved
        self.plan: Plan = {}
        self.linked: list[str] = []
        """What was too large in the working folders."""

    def _entry(self, found: os.DirEntry[str]) -> Entry:
        if found.path in self._left_out or found.name.endswith(MARK):
            return Entry("link", found.path)
        if found.is_symlink():
            target = os.readlink(found)
            return Entry("link within" if self._is_moved and os.path.isabs(target) else "link", target)
        if found.is_dir():
            return FOLDER
        return Entry("copy" if found.is_file() and os.access(found, os.R_OK) else "link", found.path)

    def _whole(self, top: os.DirEntry[str], most: int) -> Plan | None:
        """None if it has more entries."""
        plan, waiting = {}, [top]
        for found in waiting:
            with contextlib.suppress(OSError):
                entry = self._entry(found)
                inside = listing(found.path) if entry == FOLDER and most else []
                if not MARKS_OF_AN_ENVIRONMENT.isdisjoint(inner.name for inner in inside):
                    entry, inside = Entry("link", found.path), []
                plan[found.path] = entry
                waiting += inside
            if len(waiting) > most and not top.is_symlink():
                return None
        return plan

    def fill(self, folder: str, limits: Limits) -> list[str]:
        """Returns what was too large, and so is linked."""
        if any(is_under(folder, other) for other in self._left_out):
            return []
        for above in parents(folder):
            if self.plan.get(above) != FOLDER and self._is_moved:
                self.fill(above, NOTHING)
            self.plan[above] = FOLDER
        self.plan[folder] = FOLDER

        parts = {found.path: self._whole(found, limits.entries) for found in listing(folder)}
        new: Plan = {}
        linked = []
        for path, part in sorted(parts.items(), key=lambda item: len(item[1] or ())):
            if part is not None and (len(new) + len(part) <= limits.entries or os.path.islink(path)):
                new |= part
            else:
                linked.append(path)
        sizes = {path: _size(path) for path, entry in new.items() if entry.kind == "copy"}
        by_size = sorted(sizes, key=sizes.__getitem__)
        linked += [
            path for path, total in zip(by_size, accumulate(sorted(sizes.values())), strict=True) if total > limits.size
        ]

        for path, entry in (new | {path: Entry("link", path) for path in linked}).items():
            real = Entry("link", path)
            if self.plan.get(path, real) == real and (self._is_moved or entry != real):
                self.plan[path] = entry
        return linked


def _size(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.path.getsize(path)
    return 0


@lru_cache(maxsize=8)
def plan_a_copy(
    working: tuple[str, ...], homes: tuple[str, ...], opened: tuple[str, ...], left_out: tuple[str, ...], guarded: bool
) -> Copy:
    """`opened` are paths at which Landlock refused an earlier process. Without `homes`, it is for a container."""
    copy = Copy(left_out, is_moved=bool(homes))
    for folder in (*homes, *(path if os.path.isdir(path) else os.path.dirname(path) for path in opened)):
        copy.fill(folder, AT_HOME)
    for path in filter(os.path.isfile, opened):
        put(copy.plan, path, Entry("copy", path))
    for folder in working:
        copy.linked += copy.fill(folder, WITH_LANDLOCK if guarded else ALONE)
        if copy.linked and not guarded:
            largest = os.path.join(folder, os.path.relpath(copy.linked[-1], folder).partition(os.sep)[0])
            raise CannotMeasure(
                f"This machine can keep your files safe only by copying {folder}, and {largest} takes that past "
                f"{ALONE.size >> 30} GB or {ALONE.entries:,} files. If the workload only reads it, give "
                f"--share {largest}. Or start from a smaller folder."
            )
    return copy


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
