"""The reason, the way back and the commit, as a result has them."""

from collections.abc import Iterable
from dataclasses import replace

from bisector.inquiry.explain.reason import explanation
from bisector.inquiry.explain.trials import Trials
from bisector.inquiry.stages.bisection import Bisection
from bisector.model.explaining import FoundCommit, Workaround
from bisector.model.result import RunResult


def with_explanation(result: RunResult, largest: Bisection) -> RunResult:
    result = _with_the_commit_among_the_candidates(result, largest)
    trials = Trials.of(largest)
    if trials is None:
        return result
    ways, traced = trials.so_far.ways, trials.so_far.traced
    result = replace(
        result,
        explanation=explanation(largest.measured, trials.pair),
        workarounds=_best_first(found.way for found in ways if not found.is_tip),
        tips=_best_first(found.way for found in ways if found.is_tip),
    )
    if traced is None:
        return result
    return replace(result, commit=traced.commit, likely_commits=traced.likely, commit_search=traced.outcome)


def _best_first(ways: Iterable[Workaround]) -> tuple[Workaround, ...]:
    """One that changes the result may be fast because it skips the work."""
    return tuple(sorted(ways, key=lambda way: (way.same_result is False, way.ratio.estimate)))


def _with_the_commit_among_the_candidates(result: RunResult, largest: Bisection) -> RunResult:
    """Under `--repo`."""
    step, blamed = largest.step, largest.blamed
    if not (step and blamed and step.after.source.commit and largest.guilty_package(blamed) == step.after.package):
        return result
    source, is_confirmed = step.after.source, len(step.suspects) == 1
    commit = FoundCommit(source.commit, source.subject, None, step.step.ratio, is_confirmed)
    return replace(result, commit=commit, commit_search="found" if is_confirmed else "narrowed")
