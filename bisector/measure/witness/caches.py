"""Finds the user's files that are caches. No name tells, so they are hidden: a cache is what the workload makes again.

All suspects are hidden at once. If the workload then fails, the one that it missed was an input, and the next try has
that back. If it only does less, each kind of file is tried by itself.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from bisector.measure.view.layer import is_under
from bisector.measure.view.lessons import Lessons
from bisector.measure.view.old_caches import IS_A_CACHE, IS_NO_CACHE
from bisector.measure.witness.watching import Seen, Watching
from bisector.model.question import Check

MOST_TRIES = 12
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
        suspects = [path for path in plain.files.suspects(plain.began) if path not in self.check.plan.hidden]
        self._suspects += suspects
        judged = self._judged()
        new = [path for path in suspects if path not in judged]
        waiting, found = [new] if new else [], set[str]()
        for _ in range(MOST_TRIES):
            if not waiting:
                break
            hidden = waiting.pop(0)
            tried = side.without(self.check, hidden, plain.uses_the_network)
            if tried.testimony.failure:
                waiting += filter(None, [_less_an_input(hidden, plain, tried)])
                continue
            found.update(_caches_among(hidden, plain, tried))
            if _does_less(plain, tried):
                waiting += _parted([path for path in hidden if path not in found], plain)
        untried = [path for hidden in waiting for path in hidden]
        self.untried += tuple(untried)
        self.lessons.add("suspect", *(self._owner + path for path in found), value=IS_A_CACHE)
        self.lessons.add("suspect", *(self._owner + path for path in {*new} - {*found, *untried}), value=IS_NO_CACHE)


def _caches_among(hidden: Sequence[str], plain: Seen, tried: Seen) -> list[str]:
    """A file that was only asked for may be a log that gets its heading again, so it has to have saved work too."""
    files, written = plain.files, set(tried.files.written)
    same_path = [path for path in hidden if path in written or any(is_under(one, path) for one in written)]
    if not _does_more(plain, tried):
        return [path for path in same_path if files.was_read(path)]
    new_kinds = set(map(files.group_of, written - set(files.written)))  # a checkpoint may have the time in its name
    return [path for path in hidden if path in same_path or (not same_path and files.group_of(path) in new_kinds)]


def _does_more(plain: Seen, tried: Seen) -> bool:
    before, after = plain.testimony, tried.testimony
    if not set(after.used) <= set(before.used):
        return True
    runs = {line.key: line.runs for line in before.lines}
    if any(line.uses_a_package and line.runs > runs.get(line.key, 0) for line in after.lines):
        return True
    return after.calls > MORE * before.calls or after.seconds > MORE * before.seconds + MORE_SECONDS


def _does_less(plain: Seen, tried: Seen) -> bool:
    """As with an empty folder of inputs. It then never came to the caches of those."""

    def amounts(seen: Seen) -> tuple[int, ...]:
        paths = {look.path for look in seen.files.looks}
        return seen.testimony.calls, sum(line.runs for line in seen.testimony.lines), len(paths)

    return any(after < LESS * before for before, after in zip(amounts(plain), amounts(tried), strict=True))


def _by_kind(paths: Sequence[str], plain: Seen) -> list[list[str]]:
    kinds: dict[object, list[str]] = defaultdict(list)
    for path in paths:
        kinds[plain.files.group_of(path)].append(path)
    return list(kinds.values())


def _parted(hidden: Sequence[str], plain: Seen) -> list[list[str]]:
    kinds = _by_kind(hidden, plain)
    return kinds if len(kinds) > 1 else []


def _less_an_input(hidden: Sequence[str], plain: Seen, tried: Seen) -> list[str]:
    """A failure comes of the last file that was missed."""
    missed = [path for path in tried.files.missed() if path in hidden]
    blamed = missed[-1] if missed else hidden[0]
    its_kind = next(kind for kind in _by_kind(hidden, plain) if blamed in kind)
    needed = set(its_kind if len(its_kind) > FEW else [blamed])
    return [path for path in hidden if path not in needed]
