"""Finds the user's files that are caches. No name tells, so they are hidden: a cache is what the workload makes again.

All suspects are hidden at once. If the workload then fails or does less, the one that it missed was an input, and the
next try has that back.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from bisector.measure.view.layer import is_under
from bisector.measure.view.lessons import Lessons
from bisector.measure.view.old_caches import IS_A_CACHE, IS_NO_CACHE
from bisector.measure.witness.watching import Seen, Watching
from bisector.model.question import Check

MOST_TRIES = 10
"""Each that fails gives one kind of input back."""
FEW = 3
"""Up to this many files of one kind are given back one by one."""
LESS, MORE, MORE_SECONDS = 0.8, 1.25, 0.02
"""Of the calls or the time of a run that had its files."""


@dataclass
class CacheHunt:
    check: Check
    lessons: Lessons
    untried: tuple[str, ...] = ()
    _suspects: list[str] = field(default_factory=list)

    def caches(self) -> tuple[str, ...]:
        judged = self._judged()
        return tuple(path for path in dict.fromkeys(self._suspects) if judged.get(path) == IS_A_CACHE)

    def _judged(self) -> dict[str, str]:
        """For this workload. Another may only read what this one makes."""
        of_all = self.lessons.about("suspect")
        own = {subject.removeprefix(self._owner): value for subject, value in of_all.items()}
        return dict.fromkeys(self.lessons.about("old cache"), IS_NO_CACHE) | own

    @property
    def _owner(self) -> str:
        workload = self.check.workload
        return f"{workload.path if workload.suite else workload.name}\n"

    def among(self, plain: Seen, side: Watching) -> None:
        assert plain.files
        suspects = [path for path in plain.files.suspects(plain.began) if path not in self.check.plan.hidden]
        self._suspects += suspects
        judged = self._judged()
        new = hidden = [path for path in suspects if path not in judged]
        found: set[str] = set()
        for _ in range(MOST_TRIES):
            if not hidden:
                break
            tried = side.without(self.check, hidden, plain.uses_the_network)
            has_ended = not tried.testimony.failure
            found.update(_caches_among(hidden, plain, tried) if has_ended else ())
            if has_ended and tried.testimony.calls >= LESS * plain.testimony.calls:
                hidden = []
            else:
                hidden = _less_an_input([path for path in hidden if path not in found], plain, tried)
        self.untried += tuple(hidden)
        self.lessons.add("suspect", *(self._owner + path for path in found), value=IS_A_CACHE)
        settled = set(new) - found - set(hidden)
        self.lessons.add("suspect", *(self._owner + path for path in settled), value=IS_NO_CACHE)


def _caches_among(hidden: Sequence[str], plain: Seen, tried: Seen) -> list[str]:
    """A file that was only asked for may be a log that gets its heading again, so it has to have saved work too."""
    assert plain.files and tried.files
    files, written = plain.files, set(tried.files.written)
    same_path = [path for path in hidden if path in written or any(is_under(one, path) for one in written)]
    if not _does_more(plain, tried):
        return [path for path in same_path if files.was_read(path)]
    new_kinds = set(map(files.group_of, written - set(files.written)))  # a checkpoint may have the time in its name
    return [path for path in hidden if path in same_path or (not same_path and files.group_of(path) in new_kinds)]


def _does_more(plain: Seen, tried: Seen) -> bool:
    before, after = plain.testimony, tried.testimony
    runs = {line.key: line.runs for line in before.lines}
    if any(line.uses_a_package and line.runs > runs.get(line.key, 0) for line in after.lines):
        return True
    return after.calls > MORE * before.calls or after.seconds > MORE * before.seconds + MORE_SECONDS


def _less_an_input(hidden: Sequence[str], plain: Seen, tried: Seen) -> list[str]:
    """A failure comes of the last file that was missed. Work that is skipped comes of the first."""
    assert plain.files
    if not hidden:
        return []
    missed = [path for path in tried.files.missed() if path in hidden] if tried.files else []
    blamed = missed[-1] if missed and tried.testimony.failure else hidden[0]
    groups = {path: plain.files.group_of(path) for path in hidden}
    is_one_of_many = Counter(groups.values())[groups[blamed]] > FEW
    return [path for path in hidden if path != blamed and not (is_one_of_many and groups[path] == groups[blamed])]
