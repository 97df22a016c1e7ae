"""Warnings about a bisection's steps, and about their blame."""

from collections.abc import Iterator, Sequence

from bisector.inquiry.conclusion import cautions
from bisector.inquiry.stages.bisection import Bisection
from bisector.model.candidate import Candidate
from bisector.model.evidence import OpenRange
from bisector.model.findings import Bisected, FoundStep, Slowdown
from bisector.model.result import Notice
from bisector.model.stage import CANDIDATES
from bisector.words import listed, percent, times

MOST_RANGES = 4
"""That a warning names. The key `unlocated` has them all."""


def about_the_bisection(bisection: Bisection, found: Bisected) -> tuple[Notice, ...]:
    """Those of the largest slowdown come first, and those of an earlier one last."""
    of_the_main = _about_slowdown(bisection, found.largest) if found.largest else _about_step(bisection, found.fix)
    notices = [*of_the_main, *cautions.about_run(bisection.record)]
    for earlier in found.slowdowns[:-1]:
        notices += _about_slowdown(bisection, earlier)
    return tuple(dict.fromkeys(notices))


def _about_slowdown(bisection: Bisection, slowdown: Slowdown) -> Iterator[Notice]:
    yield from _about_step(bisection, slowdown.narrowest)
    if not slowdown.culprit:
        suspects = listed(slowdown.suspect_packages)
        why = "the run was stopped before a swap had" if slowdown.likely_when_stopped else "no swap has"
        yield Notice("culprit-unknown", f"{suspects} all moved at this step, and {why} singled one out.")
    if slowdown.moved_with:
        others = listed(slowdown.moved_with)
        yield Notice("moved-together", f"{others} moved with the culprit, and could not be tested apart.")
    stage = bisection.stage("blame", slowdown.narrowest)
    verdict = bisection.measured.verdict(stage)
    all_but_the_largest = sorted(verdict.steps, key=lambda step: step.ratio.estimate)[:-1] if verdict else []
    for step in all_but_the_largest:
        names = listed(list(bisection.suspect_moves(FoundStep(stage, bisection.record.axis(stage), step))))
        yield Notice("another-culprit", f"Moving {names} also changed it, by {times(step.ratio.estimate)}.")


def _about_step(bisection: Bisection, found: FoundStep | None) -> Iterator[Notice]:
    verdict, axis, check = bisection.verdict, bisection.axis, bisection.check
    before, after = (found.before, found.after) if found else (axis[0], axis[-1])
    yield from cautions.about_pair(bisection.measured, before, after)
    if found and after.source.yanked:
        yield Notice("yanked", f"{after.version} has been yanked from the index.")
    if found and found.step.ratio and found.step.ratio.high is None:
        yield Notice("timeout", f"{after.id} passed the time-out, so the ratio is a lower bound.")
    if (found.step.statistic if found else verdict.statistic) == "mean":
        yield Notice("rare-slow-calls", "Typical calls did not change this much; the mean did. Ratios are of the mean.")
    if verdict.slope and verdict.ends:
        how_much = "part of that" if verdict.steps else "that"
        yield Notice(
            "slope",
            f"The ends differ by {verdict.ends.text()}, and {how_much} is a slope: "
            f"it is spread over several versions, none found to add {percent(check.threshold)} alone.",
        )
    if verdict.unsettled and verdict.answer != "inconclusive":
        ranges = verdict.open_ranges or [OpenRange(*verdict.unsettled, None)]
        where = listed([_range_text(axis, left) for left in ranges], MOST_RANGES)
        yield Notice("unsettled", f"There may be another step {where}. `bisector resume` goes on looking.")
    unexpected = "regression" if bisection.record.listings[CANDIDATES].reversed else "improvement"
    if verdict.ends and verdict.answer == unexpected:
        comparison = f"{axis[-1].id} is {check.metric.change_text(verdict.ends)} than {axis[0].id}"
        yield Notice("bad-is-faster", f"The version given as --bad is in fact the faster one: {comparison}.")


def _range_text(axis: Sequence[Candidate], left: OpenRange) -> str:
    size = f" (about {times(left.ratio.estimate)} in all)" if left.ratio else ""
    return f"between {axis[left.before].id} and {axis[left.after].id}{size}"
