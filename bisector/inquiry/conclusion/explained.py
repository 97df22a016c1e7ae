"""The reason, the way back and the commit of one slowdown."""

from collections.abc import Iterable

from bisector.inquiry.explain.reason import causes, graphs
from bisector.inquiry.explain.trials import Trials
from bisector.model.events import Traced
from bisector.model.explaining import Workaround
from bisector.model.findings import CommitTrace, Explanation


def explanation_of(trials: Trials) -> Explanation:
    so_far = trials.so_far
    good, slow = trials.bisection.sides(trials.pair)
    old, new = map(trials.bisection.measured.profile, trials.pair.ids)
    profiles = (old, new) if old and new else None
    return Explanation(
        good=good,
        slow=slow,
        profiles=profiles,
        graphs=graphs(*profiles) if profiles else ({}, {}),
        causes=causes(*profiles) if profiles else (),
        workarounds=_best_first(found.way for found in so_far.ways if not found.is_tip),
        tips=_best_first(found.way for found in so_far.ways if found.is_tip),
        ways_tried=so_far.ways_tried,
        history=so_far.history,
        commit=commit_trace(trials, so_far.traced) if so_far.traced else None,
    )


def commit_trace(trials: Trials, ended: Traced) -> CommitTrace:
    moved = tuple(trials.bisection.suspect_moves(trials.pair))
    return CommitTrace(ended, trials.so_far.history, trials.pair.step.ratio, moved)


def _best_first(ways: Iterable[Workaround]) -> tuple[Workaround, ...]:
    """One that changes the result may be fast because it skips the work."""
    return tuple(sorted(ways, key=lambda way: (way.same_result is False, way.ratio.estimate)))
