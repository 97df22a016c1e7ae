"""What one process has shown that the later ones need. It is kept in a file, since those may run on other nodes."""

import contextlib
import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, ParamSpec, TypeVar

from bisector.errors import CannotMeasure

P = ParamSpec("P")
T = TypeVar("T")
Kind = Literal[
    "unusable",  # a means that the kernel refused, or that the workload cannot run in
    "opened",  # a path at which a write was refused
    "edited",  # a file that the workload opens for writing
    "watched",  # an environment and a workload whose first process is over
    "did",  # what that process did besides downloading, until a second has been compared with it
    "fetches anew",  # a workload that cannot be given its downloads
    "old cache",  # a file in the user's cache folder, and whether it is one
    "suspect",  # any other file that a workload could do without, and whether it is a cache
    "folder",  # where a script runs
    "ran",  # a candidate that has had the chance to fill its compile caches
]
MOST_STARTS = 30
"""Each new start needs a new lesson, and there are far fewer than this."""


class StartAgain(Exception):
    """A process met the view where later ones will not, so what its task has measured is thrown away."""


def started_again_as_needed(task: Callable[P, T]) -> Callable[P, T]:
    """For whatever opens sessions."""

    @functools.wraps(task)
    def until_settled(*arguments: P.args, **keywords: P.kwargs) -> T:
        for _ in range(MOST_STARTS):
            with contextlib.suppress(StartAgain):
                return task(*arguments, **keywords)
        raise CannotMeasure(
            "The workload needs other files in every process. Give --share for the folder it writes to."
        )

    return until_settled


@dataclass(frozen=True)
class Lessons:
    path: Path

    def about(self, kind: Kind) -> dict[str, str]:
        """The last value for each subject."""
        lines = self.path.read_text().split("\n")[:-1] if self.path.exists() else []
        return {subject: value for its_kind, subject, value in map(json.loads, lines) if its_kind == kind}

    def add(self, kind: Kind, *subjects: str, value: str = "") -> bool:
        """Returns whether any is new."""
        known = self.about(kind)
        new = [subject for subject in subjects if known.get(subject) != value]
        self.path.parent.mkdir(parents=True, exist_ok=True)  # a resumed run's job may have outlived it
        with self.path.open("a") as file:
            file.write("".join(json.dumps([kind, subject, value]) + "\n" for subject in new))
        return bool(new)
