"""Keeps what the user's own runs left in `~/.cache` from standing in for one version's work.

That folder holds models too, and no name tells the two apart. So a file that the package has read there is hidden from
one process, which has no network. If that process makes the file again, it is a cache, and stays hidden from all.
"""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from bisector.measure.view.layer import is_under
from bisector.measure.view.lessons import Lessons

IS_A_CACHE, IS_NO_CACHE = "a cache", "no cache"


def users_cache_folder() -> str:
    return os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")


@dataclass(frozen=True)
class OldCaches:
    lessons: Lessons

    def suspect(self, read: Iterable[str], subject: str, shared: Collection[str]) -> bool:
        """Returns whether any of these files has yet to be tried. That is for the subject's next process."""
        known, folder = self.lessons.about("old cache"), os.path.realpath(users_cache_folder())
        paths = (path for path in map(os.path.realpath, read) if os.path.isfile(path) and is_under(path, folder))
        new = [path for path in paths if path not in known and not any(is_under(path, real) for real in shared)]
        return self.lessons.add("old cache", *new, value=subject)

    def to_try(self, subject: str) -> tuple[str, ...]:
        """Those of one library at a time, since a missing model would end the process before it came to the others."""
        folder = os.path.realpath(users_cache_folder())
        waiting = self._with(subject)
        libraries = [Path(path).relative_to(folder).parts[0] for path in waiting]
        return tuple(path for path, library in zip(waiting, libraries, strict=True) if library == libraries[0])

    def found(self) -> list[str]:
        return self._with(IS_A_CACHE)

    def judge(self, tried: Collection[str], made_again: Collection[str]) -> None:
        self.lessons.add("old cache", *(path for path in tried if path in made_again), value=IS_A_CACHE)
        self.lessons.add("old cache", *(path for path in tried if path not in made_again), value=IS_NO_CACHE)

    def _with(self, value: str) -> list[str]:
        return [path for path, its_value in self.lessons.about("old cache").items() if its_value == value]
