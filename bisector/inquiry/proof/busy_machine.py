"""Other programs' load can hide a small step in a script, or in calls that run on threads. Each has a way around it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median, stdev

from bisector.model.events import Planned
from bisector.model.measurement import Block, Outcome, Span
from bisector.model.plan import THREAD_COUNTS
from bisector.model.record import CheckRecord
from bisector.model.result import Notice
from bisector.model.stage import CANDIDATES
from bisector.stats.blocks import CROWDED, observations, paired_changes, quantile

FEWEST_BLOCKS = 2
"""Of the ends. One block shows nothing of the noise between blocks."""
LARGE_CHANGE = math.log(1.5)
"""One of this size shows through the noise, and needs no other method."""
MOST_TURNS = 3 / 4
FIXED_WORK = 0.8
"""A script's wall time varies at least this share as much as its time on a core, unless it runs until a deadline."""
TIME_OUT_SHARE = 1 / 4
"""One thread must do the work of all within this share of the time-out."""


def next_plan(measured: CheckRecord) -> Planned | None:
    if measured.plan.threads == "one":
        return _back_to_threads(measured)
    if measured.plan.one_core:
        return _back_to_running_alone(measured)
    if measured.check.workload.server or not _is_still_looking(measured):
        return None
    return _to_one_thread(measured) if measured.check.has_calls else _to_one_core(measured)


def _is_still_looking(measured: CheckRecord) -> bool:
    """For a small change in time, with nothing confirmed that starting over would lose."""
    record = measured.record
    if not measured.check.metric.takes_turns or record.question.executor != "local" or record.sitting.out_of_time:
        return False
    if any(check == measured.check.number for _, check in record.verdicts) or measured.interim.verdict:
        return False
    turns = _turns_at_the_ends(measured, measured.blocks)
    return len(turns) >= FEWEST_BLOCKS and not _seems_large(turns)


def _blocks_of_the_ends(measured: CheckRecord, blocks: Sequence[Block]) -> list[Block]:
    ends = {end.id for end in measured.record.ends()}
    return [block for block in blocks if {outcome.candidate for outcome in block.outcomes} == ends]


def _turns_at_the_ends(measured: CheckRecord, blocks: Sequence[Block]) -> list[list[float]]:
    """The changes that each block's turns show, or its only one. Above zero where the bad end was the slower."""
    ends, metric, found = [end.id for end in measured.record.ends()], measured.check.metric, []
    for block in _blocks_of_the_ends(measured, blocks):
        good, bad = sorted(block.outcomes, key=lambda outcome: ends.index(outcome.candidate))
        if block.interleaved and good.turns and bad.turns:
            found.append(paired_changes(good, bad, metric))
        else:
            found += [[seen.typical] for seen in observations([block], metric, ends)]
    return found


def _seems_large(turns: Sequence[Sequence[float]]) -> bool:
    """A hint of a large slowdown is enough, or a small step on one thread might be named in its place.

    A speed-up has to show in most turns of every block, since crowded threads can fake a block's median.
    """
    is_faster = all(quantile(changes, MOST_TURNS) < -LARGE_CHANGE for changes in turns)
    return is_faster or fmean(map(median, turns)) > LARGE_CHANGE


# Scripts


def _to_one_core(measured: CheckRecord) -> Planned | None:
    """Once two runs of one version have differed by more than the threshold."""
    if measured.contacts or any(block.interleaved for block in measured.all_blocks):  # then it has been tried
        return None
    if not all(map(measured.check.metric.may_share_a_core, measured.outcomes)):
        return None
    for name in {outcome.candidate for outcome in measured.outcomes}:
        runs = [(outcome.wall[0], outcome.wall[0] - outcome.queued[0]) for outcome in measured.completed(name)]
        walls, on_a_core = zip(*runs, strict=True)
        spread = max(on_a_core) - min(on_a_core)
        if spread > measured.check.threshold * min(on_a_core) and max(walls) - min(walls) > FIXED_WORK * spread:
            return Planned(measured.check.number, replace(measured.plan, one_core=True))
    return None


def _back_to_running_alone(measured: CheckRecord) -> Planned | None:
    """If the ends differed in every block alone, and do not on one core. Native code can count its cores."""

    def changes(on_one_core: bool) -> list[float]:
        blocks = [block for block in measured.all_blocks if block.interleaved == on_one_core]
        return [median(turns) for turns in _turns_at_the_ends(measured, blocks)]

    alone, shared, bar = changes(False), changes(True), math.log1p(measured.check.threshold)
    if min(len(alone), len(shared)) < FEWEST_BLOCKS or abs(fmean(shared)) > bar:
        return None
    if min(alone) < bar and max(alone) > -bar:
        return None
    return Planned(measured.check.number, replace(measured.plan, one_core=False))


# Threads


def _to_one_thread(measured: CheckRecord) -> Planned | None:
    """Only `run` does, to find a step. One thread says nothing of how threads are used, so it can pass nothing."""
    record, threshold = measured.record, measured.check.threshold
    if measured.plan.threads != "its own" or record.question.command != "run" or record.question.scan:
        return None
    outcomes = [outcome for block in _blocks_of_the_ends(measured, measured.blocks) for outcome in block.outcomes]
    if len(record.checks) > 1 or not all(_fits_one_thread(outcome, measured) for outcome in outcomes):
        return None
    if not all(_is_crowded(measured.completed(end.id)) for end in record.ends()):
        return None
    if not _are_unsteady(_turns_at_the_ends(measured, measured.blocks), threshold):
        return None
    return Planned(measured.check.number, replace(measured.plan, threads="one"))


def _fits_one_thread(outcome: Outcome, measured: CheckRecord) -> bool:
    if outcome.status != "ok" or outcome.device not in (None, "cpu") or not measured.check.metric.is_threaded(outcome):
        return False
    spans = [outcome.set_up or Span(0.0), *outcome.warmup]
    return max(span.wall + span.others for span in spans) < TIME_OUT_SHARE * measured.record.question.timeout


def _is_crowded(outcomes: Sequence[Outcome]) -> bool:
    return fmean(sum(outcome.queued) / sum(outcome.wall) for outcome in outcomes) > CROWDED


def _are_unsteady(turns: Sequence[Sequence[float]], threshold: float) -> bool:
    """Between blocks, or within one, since two blocks can agree by luck."""
    errors = [stdev(changes) / math.sqrt(len(changes)) for changes in turns if len(changes) > 1]
    return max([stdev(map(median, turns)), *errors]) > threshold


def _back_to_threads(measured: CheckRecord) -> Planned | None:
    """What one thread shows is only a lead: the user may never take that path."""
    known, lead = measured.known(CANDIDATES), None
    if not _all_keep_to_one_thread(measured):
        return Planned(measured.check.number, replace(measured.plan, threads="its own again"))
    if known and (step := known.largest_slowdown):
        axis = measured.record.axis(CANDIDATES)
        lead = axis[step.before].id, axis[step.after].id
    elif not measured.verdict(CANDIDATES) and _may_show_the_slowdown(measured):
        return None
    return Planned(measured.check.number, replace(measured.plan, threads="its own again", lead=lead))


def _all_keep_to_one_thread(measured: CheckRecord) -> bool:
    """A version that sets its own count would be blamed for being the only one with threads."""
    return not any(map(measured.check.metric.is_threaded, measured.outcomes))


def _may_show_the_slowdown(measured: CheckRecord) -> bool:
    """Whether what the ends do on one thread can be what the user came about."""
    first = [outcome for block in _blocks_of_the_ends(measured, measured.blocks)[:1] for outcome in block.outcomes]
    if any(outcome.status != "ok" for outcome in first):
        return False
    if not measured.interim.ends_differ:
        return True
    return median(map(median, _turns_at_the_ends(measured, measured.blocks))) > 0


def notices(measured: CheckRecord) -> Iterator[Notice]:
    crowded = f"The threads of {measured.check.workload.name} had to wait for cores, which hides a small step."
    verdict = measured.verdict(CANDIDATES)
    if verdict is not None and not verdict.is_open:
        return
    if measured.plan.lead:
        yield Notice(
            "one-thread",
            f"{crowded} With {THREAD_COUNTS[0]}=1, and the like for BLAS, {measured.plan.lead[1]} is slower than "
            f"{measured.plan.lead[0]}. With its threads that may be larger, smaller or absent. "
            "A quiet machine would tell.",
        )
    elif measured.plan.threads == "its own again":
        yield Notice(
            "busy-machine",
            f"{crowded} Asking for one thread did not settle it. Try again when the machine is quiet.",
        )
