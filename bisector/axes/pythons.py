"""Chooses interpreters for a range: one if possible, else several that meet on a release."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from bisector.provision.index import File
from bisector.provision.interpreter import OURS, installed_paths, known_pythons, released
from bisector.provision.wheels import best_file, for_one_python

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
    runs = ripe | {python for python, file in fitting.items() if for_one_python(file)}
    late = {python for python, file in fitting.items() if file.uploaded and _day(file.uploaded) > _day(day) + RIPE}
    return Support(frozenset(runs or list(fitting)[:1]), frozenset(ripe - late))


def pure_support(day: str, requires_python: str = "") -> Support:
    """As for a pure-Python wheel of that day."""
    return support([File("any-1-py3-none-any.whl", "1", "", requires_python=requires_python)], day)


def _liking(python: str, supports: Sequence[Support]) -> tuple[object, ...]:
    covered = sum(python in item.runs for item in supports)
    natural = sum(python in item.natural for item in supports)
    return covered, natural, python == OURS, bool(installed_paths(python)), released(python)


def favourite(options: frozenset[str], supports: Sequence[Support]) -> str:
    return max(options, key=lambda python: _liking(python, supports))


def assign(supports: Sequence[Support]) -> list[tuple[int, str]]:
    """Each position with its Python. A bridge stands twice, so that only the Python changes there."""
    last, start, assigned = len(supports) - 1, 0, []
    while True:
        reach = {
            python: max(i for i in range(start, last + 1) if python in supports[i].runs)
            for python in supports[start].runs
        }
        end = max(reach.values())
        python = favourite(frozenset(p for p in reach if reach[p] == end), supports[start : end + 1])
        assigned += [(position, python) for position in range(start, end + 1)]
        if end == last:
            return assigned
        beyond = frozenset().union(*(item.runs for item in supports[end + 1 :]))
        bridges = [i for i in range(start + 1, end + 1) if python in supports[i].runs and supports[i].runs & beyond]
        if bridges:
            start = bridges[-1]
            del assigned[len(assigned) - (end - start) :]
        else:
            start = next(i for i in range(end + 1, last + 1) if supports[i].runs)
            assigned += [(position, python) for position in range(end + 1, start)]
