"""Chooses interpreters for a range: one if possible, else several that meet on a release."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from bisector.environments.interpreter import OURS, installed_paths, known_pythons, released
from bisector.packages.index.files import File
from bisector.packages.wheels import best_file, for_one_python

RIPE = timedelta(120)
"""How long after a Python's release other packages have wheels for it."""


@dataclass(frozen=True)
class Support:
    runs: frozenset[str]
    """The Pythons that the release can be expected to run on."""
    natural: frozenset[str] = frozenset()
    """Those of them that were in common use on its day, and had their wheel from the start."""

    def __and__(self, other: "Support") -> "Support":
        return Support(self.runs & other.runs, self.natural & other.natural)


def _day(moment: str) -> date:
    return datetime.fromisoformat(moment).date() if moment else date.today()


def support(files: Sequence[File], day: str, glibc: int | None = None) -> Support:
    """A pure wheel installs on every later Python too, but the dependencies of its day would not."""
    fitting = {python: file for python in known_pythons() if (file := best_file(files, python, glibc))}
    ripe = {python for python in fitting if released(python) + RIPE <= _day(day)}
    tried_by_makers = {python for python, file in fitting.items() if for_one_python(file)}
    added_late = {
        python for python, file in fitting.items() if file.uploaded and _day(file.uploaded) > _day(day) + RIPE
    }
    oldest = list(fitting)[:1]  # for a release from before any Python that we can use
    return Support(frozenset(ripe | tried_by_makers or oldest), frozenset(ripe - added_late))


def pure_support(day: str, requires_python: str = "") -> Support:
    """As for a pure-Python wheel of that day."""
    return support([File("any-1-py3-none-any.whl", "1", "", requires_python=requires_python)], day)


def favourite(options: frozenset[str], supports: Sequence[Support]) -> str:
    """The Python that suits the most releases; among equals, one that need not be downloaded, and then the newest."""

    def preference(python: str) -> tuple[object, ...]:
        runs = sum(python in item.runs for item in supports)
        natural = sum(python in item.natural for item in supports)
        return runs, natural, python == OURS, bool(installed_paths(python)), released(python)

    return max(options, key=preference)


Favourite = Callable[[frozenset[str], Sequence[Support]], str]


def assign(supports: Sequence[Support], choose: Favourite = favourite) -> list[tuple[int, str]]:
    """Each position with its Python. Where that changes, a release that runs on both stands twice, as a bridge.

    GPU builds are given out in the same way, with their names in place of Pythons.
    """
    assigned: list[tuple[int, str]] = []
    start = 0
    while True:
        python, end = _furthest(supports, start, choose)
        if end == len(supports) - 1:
            return assigned + [(position, python) for position in range(start, end + 1)]
        later = frozenset().union(*(item.runs for item in supports[end + 1 :]))
        on_this_python = (position for position in range(start + 1, end + 1) if python in supports[position].runs)
        bridges = [position for position in on_this_python if supports[position].runs & later]
        if bridges:
            last = next_start = bridges[-1]
        else:
            next_start = next(position for position in range(end + 1, len(supports)) if supports[position].runs)
            last = next_start - 1
        assigned += [(position, python) for position in range(start, last + 1)]
        start = next_start


def _furthest(supports: Sequence[Support], start: int, choose: Favourite) -> tuple[str, int]:
    """The Python that runs the release at `start` and the latest one after it, and that one's position."""
    reach = {
        python: max(position for position in range(start, len(supports)) if python in supports[position].runs)
        for python in supports[start].runs
    }
    end = max(reach.values())
    reaching = frozenset(python for python in reach if reach[python] == end)
    return choose(reaching, supports[start : end + 1]), end
