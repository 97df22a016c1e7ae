"""The fourth proof: nothing else that was seen is clearly worse. A `--metric` says that only that counts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from bisector.inquiry import figures, jobs, printed, worse
from bisector.inquiry.proof import work
from bisector.inquiry.proof.passing import so_far
from bisector.inquiry.proof.passing.detours import Detour, was_taken
from bisector.inquiry.proof.passing.evidence import Evidence
from bisector.model.doubts import Direction, Doubt, Unjudged, UntimedCells
from bisector.model.result import Notice
from bisector.model.testimony import AFTERWARDS
from bisector.words import duration_text, times

PROCESSES_FOR_A_HINT = 2
SHARE_OF_THE_TIMEOUT, SHARE_OF_THE_BUDGET = 1 / 2, 1 / 5
"""A job is run past its loop if that takes less. Each side runs once, or twice if it has bytecode to write."""
MARGIN = 1.25
"""A job that runs for this many times what its loop foretold has gone on to other work."""


def doubts(evidence: Evidence) -> Iterator[Doubt]:
    measured = evidence.measured
    if measured.check.as_posted and measured.check.workload.afterwards is not None:
        yield from _untimed_cells(evidence)
    if (unit := work.contrary_unit(measured)) and so_far.seems_better(measured):
        moved, advice = ("rose", "leave out") if measured.check.metric.higher_is_better else ("fell", "add")
        yield Direction(f"The number is in {unit} and {moved}, which was taken as better: {advice} --higher-is-better")
    if measured.record.sitting.out_of_time:
        for detour in (one for one in detours(evidence) if one.hint and not was_taken(measured, one)):
            yield Unjudged(f"In {evidence.name}, {detour.hint} seemed slower, and no time was left to judge that")


def _untimed_cells(evidence: Evidence) -> Iterator[Doubt]:
    good, bad, name = evidence.good, evidence.bad, evidence.name
    factor = max(worse.CLEARLY, 1 + evidence.threshold)
    if good.afterwards is not None and bad.afterwards is not None:
        after = f"The code after the timed line of {name}"
        if bad.afterwards > max(factor * good.afterwards, good.afterwards + worse.LEAST_GROWTH):
            took = f"{duration_text(bad.afterwards)} with {bad.candidate}, and {duration_text(good.afterwards)}"
            yield UntimedCells(f"{after} took {took} with {good.candidate}")
        elif bad.afterwards >= AFTERWARDS:
            yield UntimedCells(f"{after} runs for over {duration_text(AFTERWARDS)}, and was not timed")
    slower = worse.growth(worse.SET_UP, evidence.measured, *evidence.measured.record.ends())
    if slower and slower > factor:
        yield UntimedCells(
            f"The code before the timed line of {name} took about {times(slower)} as long with {bad.candidate}"
        )


def detours(evidence: Evidence) -> Iterator[Detour]:
    measured, name = evidence.measured, evidence.name
    if not (measured.check.as_posted and measured.check.metric.takes_turns):
        return
    whole = replace(measured.plan, figure=None)
    if measured.plan.job:
        yield from _of_a_job(evidence)
        return
    if measured.check.has_calls:
        slower = worse.growth(worse.FIRST_CALL, measured, *measured.record.ends(), PROCESSES_FOR_A_HINT)
        if slower and slower > 1 + evidence.threshold:
            message = f"The later calls of {name} showed no slowdown, so its first was judged, as by --metric warmup."
            yield Detour(replace(whole, first_call=True), Notice("first-call", message), "the first call")
    if measured.check.workload.function:
        return
    for choice in printed.to_follow(measured):
        yield Detour(replace(whole, figure=choice), hint=f"`{choice.label}`" if choice else "the whole run")
    if _import_slows_the_whole(evidence):
        message = f"{name} seemed slower for its import, so that was judged, as by --metric import."
        yield Detour(replace(whole, imports=True), Notice("import-time", message), "the import")


def _of_a_job(evidence: Evidence) -> Iterator[Detour]:
    """Its start-up counts at its share. And a loop that ends in time may not be all of it."""
    measured, record, name = evidence.measured, evidence.measured.record, evidence.name
    job, seconds = measured.plan.job, jobs.seconds_in_all(measured)
    if job is None or seconds is None or measured.check.step:
        return
    ends = [[one.warmup[0].wall for one in measured.completed(end.id)] for end in record.ends()]
    if min(ends[1]) - median(ends[0]) > evidence.threshold * seconds:
        message = f"The steps of {name} showed no slowdown, so the time until the first has ended was judged."
        yield Detour(replace(measured.plan, first_call=True), Notice("first-call", message), "the start-up")
    left = (record.sitting.budget or math.inf) - record.age
    if seconds < min(SHARE_OF_THE_TIMEOUT * record.question.timeout, SHARE_OF_THE_BUDGET * left):
        passed_over, over_by = (*measured.plan.passed_over, job.loop), MARGIN * (median(ends[0]) + seconds)
        message = f"The step {job.loop.label} showed no slowdown, so {name} was judged on what follows that loop too."
        rest = replace(measured.plan, job=None, passed_over=passed_over, beyond=round(over_by, 1))
        yield Detour(rest, Notice("rest-of-the-job", message))


def _import_slows_the_whole(evidence: Evidence) -> bool:
    """A slower import may be made up for by the rest, as when work has only moved there."""
    pairs = [(good, bad) for good, bad in figures.pairs(evidence.measured) if good.imported and bad.imported]
    if len(pairs) < PROCESSES_FOR_A_HINT:
        return False
    imports = [[worse.running(one.imported) or 0.0 for one in pair] for pair in pairs]
    wholes = [[one.whole_run for one in pair] for pair in pairs]
    least = max(worse.LEAST_GROWTH, evidence.threshold * median(good for good, _ in wholes))
    has_grown = (
        median(bad - good for good, bad in imports) > least and min(bad - good for good, bad in imports) > least / 2
    )
    return has_grown and median(math.log(bad / good) for good, bad in wholes) > so_far.bar(evidence.measured)
