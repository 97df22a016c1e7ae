"""The reason, the small script, the way back and the commit of one slowdown."""

from collections.abc import Iterable
from dataclasses import replace

from bisector.inquiry.explain.reason import explanation, explanation_of_a_script, graphs
from bisector.inquiry.explain.trials import Trials
from bisector.model.events import Traced
from bisector.model.explaining import Workaround
from bisector.model.findings import CommitTrace, Explanation, FoundScript


def explanation_of(trials: Trials) -> Explanation:
    so_far = trials.so_far
    assert trials.pair.step.ratio
    good, slow = trials.bisection.sides(trials.pair)
    old, new = map(trials.bisection.measured.profile, trials.pair.ids)
    profiles = (old, new) if old and new else None
    return Explanation(
        good=good,
        slow=slow,
        profiles=profiles,
        graphs=graphs(*profiles) if profiles else ({}, {}),
        causes=explanation(trials.bisection.measured, trials.pair),
        workarounds=_best_first(found.way for found in so_far.ways if not found.is_tip),
        tips=_best_first(found.way for found in so_far.ways if found.is_tip),
        ways_tried=so_far.ways_tried,
        history=so_far.history,
        commit=commit_trace(trials, so_far.traced) if so_far.traced else None,
        ratio=trials.pair.step.ratio,
        script=_script(trials),
        scripts_tried=so_far.reproduced.tried if so_far.reproduced and not so_far.reproduced.reproducer else (),
    )


def _script(trials: Trials) -> FoundScript | None:
    ended, package = trials.so_far.reproduced, trials.bisection.blamed_package
    if not (ended and ended.reproducer and ended.script is not None and package):
        return None
    own = replace(trials, script=ended.script)
    good = own.value_of(own.good)
    values = good, good * ended.reproducer.ratio.estimate  # the machine drifts, and the ratio is what was measured
    return FoundScript(
        own.so_far.scripts[ended.script], ended.reproducer, package, values, explanation_of_a_script(own)
    )


def commit_trace(trials: Trials, ended: Traced) -> CommitTrace:
    moved = tuple(trials.bisection.suspect_moves(trials.pair))
    return CommitTrace(ended, trials.so_far.history, trials.pair.step.ratio, moved)


def _best_first(ways: Iterable[Workaround]) -> tuple[Workaround, ...]:
    """One that changes the result may be fast because it skips the work."""
    return tuple(sorted(ways, key=lambda way: (way.same_result is False, way.ratio.estimate)))
