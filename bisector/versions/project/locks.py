"""Which file is a project's lock, and reading it as a commit has it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bisector.cache import Cache
from bisector.errors import InputError
from bisector.model.question import Question
from bisector.text import read_text
from bisector.versions.locks.location import LockFile
from bisector.versions.project.checkouts import Checkout

OF_A_TOOL = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
LISTS = (
    "requirements.lock",
    "requirements.txt",
    *(f"requirements/{name}.txt" for name in ("production", "prod", "base")),
)
"""Where a project has several of these, the first counts."""


def folders_up_to(top: Path, start: Path) -> list[Path]:
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]


def project_folders(question: Question, top: Path) -> list[Path]:
    """Where the lock may be, the likeliest first. That of a workspace lies above its members."""
    if question.subdirectory:
        return folders_up_to(top, top / question.subdirectory.strip("/"))
    starts = (place for workload in question.workloads for place in (workload.cwd, os.path.dirname(workload.path)))
    around = (folder for start in starts for folder in folders_up_to(top, Path(start).resolve()) if folder != top)
    cwds = {Path(workload.cwd).resolve() for workload in question.workloads}
    # A folder of benchmarks may have requirements of its own, so the top comes before it unless the user is in there.
    return sorted(
        dict.fromkeys([top, *around]),
        key=lambda folder: -max(len(folder.parts) * cwd.is_relative_to(folder) for cwd in cwds),
    )


def locks_in(folders: list[Path], exists: Callable[[Path], bool], named: str = "") -> Iterator[Path]:
    """The likeliest first."""
    for names in ((named,) if named else (), OF_A_TOOL, LISTS):
        yield from (folder / name for folder in folders for name in names if exists(folder / name))


@dataclass(frozen=True, kw_only=True)
class CheckedOutLock(LockFile):
    """Its path is the work tree's. What git has comes from the commit, and what it does not from the disk."""

    checkout: Checkout
    here: Path
    """The folder that pip would be run in."""
    name: str

    @property
    def label(self) -> str:
        return self.name

    def _then(self, path: str) -> Path:
        return self.checkout.real(Path(os.path.normpath(self.here / path)))

    def _text(self, path: str) -> str:
        if not self._then(path).is_file():
            raise InputError(
                f"{self.name} needs {os.path.relpath(self.here / path, self.here)}, which git lacks there."
            )
        return read_text(self._then(path))

    def find(self, place: str, beside: str) -> list[Path]:
        now = [Path(os.path.normpath(self.here / path)) for path in self._meanings(place, beside)]
        return [path for path in (*map(self.checkout.real, now), *now) if path.exists()]

    def folder_at_ref(self, place: str, beside: str, cache: Cache) -> Path | None:
        return next((path for path in self.find(place, beside) if path.is_dir()), None)

    def in_git(self, place: str, beside: str) -> bytes | None:
        return next((path.read_bytes() for path in self.find(place, beside) if path.is_file()), None)

    def place_of_project(self, folder: Path) -> Path | None:
        return self.checkout.in_the_work_tree(folder)
