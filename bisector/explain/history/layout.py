"""Which of a commit's files are the wheel's, and what has to change to lay them over it."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from bisector.packages.git.command import HASH_BY_LENGTH
from bisector.packages.git.source_clone import SourceClone
from bisector.packages.installed.files import NATIVE

PLAIN_FILE = b"100"
"""How the mode of a tree's entry begins, unless it is a link or a submodule."""
SOURCES_TO_COMPILE = {
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".cu", ".cuh", ".pyx", ".pxd", ".pxi", ".rs", ".go", ".zig"),
    *(".f", ".f90", ".f95", ".s", ".S", ".asm", ".td", ".src", ".tp"),
}
OF_THE_VERSION = re.compile(r"(version|about|config|build_info)\w*\.py$")
"""Builds write these anew for each release."""
NOT_SHIPPED = {"tests", "test", "testing", "benchmarks", "examples", "docs"}
"""A folder of such a name that neither wheel has is no part of the package."""


def tree(clone: SourceClone, commit: str) -> dict[str, str]:
    """Each plain file's hash, by its path."""
    entries = (
        entry.partition(b"\t") for entry in clone.read("ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")
    )
    found = {
        path.decode(errors="replace"): about.split()[2].decode()
        for about, _, path in entries
        if about.startswith(PLAIN_FILE)
    }
    return {path: blob for path, blob in found.items() if ".." not in path.split("/")}


@dataclass(frozen=True)
class Layout:
    shipped: frozenset[str]
    """The files of both wheels, by their paths under site-packages."""
    others: frozenset[str] = frozenset()
    """What other packages own at the top of site-packages."""
    left_out: frozenset[str] = frozenset()
    """The files that a tag has and no wheel, such as `setup.py`."""

    def knowing(self, trees: Iterable[Mapping[str, str]]) -> Self:
        """With the trees of both tags."""
        tracked = {name for paths in trees for name in self.inside(paths)}
        return replace(self, left_out=frozenset(tracked - self.shipped))

    @cached_property
    def _tops(self) -> set[str]:
        return {name.partition("/")[0] for name in self.shipped if name.endswith(".py")}

    @cached_property
    def _folders(self) -> set[str]:
        return {str(folder) for name in self.shipped for folder in PurePosixPath(name).parents}

    def folder_in(self, paths: Collection[str]) -> str | None:
        """Where a commit keeps the package, such as `src/`: the folder under which most of its files are found."""
        votes: Counter[str] = Counter()
        for path in (path for path in paths if path.endswith(".py")):
            parts = path.split("/")
            for depth in (depth for depth, part in enumerate(parts) if part in self._tops):
                if "/".join(parts[depth:]) in self.shipped:
                    votes["".join(f"{part}/" for part in parts[:depth])] += 1
        return max(votes, key=lambda folder: (votes[folder], -len(folder)), default=None)

    def can_be_laid(self, name: str) -> bool:
        """Whatever needs no compiler. A file may have come and gone between the two releases."""
        path = PurePosixPath(name)
        if NATIVE.search(name) or not SOURCES_TO_COMPILE.isdisjoint(path.suffixes) or name in self.left_out:
            return False
        if name in self.shipped:
            return True
        if any(folder.name in NOT_SHIPPED and str(folder) not in self._folders for folder in path.parents):
            return False
        top = path.parts[0]
        return top in self._tops or (name.endswith(".py") and top not in self._foreign_tops)

    @cached_property
    def _foreign_tops(self) -> set[str]:
        return {name.partition("/")[0] for name in self.left_out} | set(self.others)

    def inside(self, paths: Mapping[str, str]) -> dict[str, str]:
        """A commit's files, by the paths that they would have under site-packages."""
        folder = self.folder_in(paths)
        if folder is None:
            return {}
        return {path.removeprefix(folder): blob for path, blob in paths.items() if path.startswith(folder)}

    def files_in(self, paths: Mapping[str, str]) -> dict[str, str]:
        return {name: blob for name, blob in self.inside(paths).items() if self.can_be_laid(name)}


def _in_the_wheel(site: Path, name: str) -> bytes | None:
    return (site / name).read_bytes() if (site / name).is_file() else None


def _is_stored_as(data: bytes | None, blob: str | None) -> bool:
    """Whether git gives those contents that hash. None stands for no file."""
    if data is None or blob is None:
        return data is None and blob is None
    stored = b"blob %d\0%b" % (len(data), data)
    return hashlib.new(HASH_BY_LENGTH[len(blob)], stored, usedforsecurity=False).hexdigest() == blob


def difference(
    site: Path, own: Mapping[str, str], other: Mapping[str, str], wanted: Mapping[str, str]
) -> tuple[dict[str, str], set[str]]:
    """The files to replace and those to remove, to get from a wheel whose tag has `own` to a commit that has `wanted`.

    `other` is the other tag. A file that never changes stays as the wheel has it, so one that the build wrote its
    version into still works. One that the build left out stays out. Either would otherwise make a step at whichever
    commit last touched it.
    """
    changing = {name: blob for name, blob in wanted.items() if not own.get(name) == other.get(name) == blob}
    laid = {name: blob for name, blob in changing.items() if name not in own or (site / name).is_file()}
    replaced = {name: blob for name, blob in laid.items() if not _is_stored_as(_in_the_wheel(site, name), blob)}
    return replaced, {name for name in own if name not in wanted and (site / name).is_file()}


def made_by_the_build(names: Iterable[str], sites: Sequence[Path], tags: Sequence[Mapping[str, str]]) -> list[str]:
    """The Python files that differ between the two wheels, and that a wheel does not have as its tag does."""
    found = []
    for name in sorted(name for name in names if name.endswith(".py") and not OF_THE_VERSION.search(name)):
        in_wheels = [_in_the_wheel(site, name) for site in sites]
        as_tagged = map(_is_stored_as, in_wheels, (tag.get(name) for tag in tags))
        if in_wheels[0] != in_wheels[1] and not all(as_tagged):
            found.append(name)
    return found
