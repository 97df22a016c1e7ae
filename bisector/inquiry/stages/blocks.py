"""The search along one stage's axis: the blocks that it wants next, and how to measure them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

from bisector.inquiry import behaviour, jobs, known
from bisector.inquiry.failures import may_run_together
from bisector.inquiry.stages.glances import readings, yardstick
from bisector.inquiry.wants import GiveUp, Measure, Note, Want, WantedBlock, WantedGlance
from bisector.model.candidate import Candidate
from bisector.model.events import Decided
from bisector.model.evidence import Batch, Evidence, Policy, Verdict
from bisector.model.measurement import Block, EarlierBlocks, Effort, MemoryNeed, Outcome
from bisector.model.record import CheckRecord
from bisector.model.stage import ENDS, Stage
from bisector.search import advise
from bisector.stats.blocks import observations

ERRORS_IN_A_THRESHOLD = 5
"""A block aims at a standard error of a fifth of the threshold: then three blocks usually decide."""
THOROUGH_PURPOSES = ("endpoints", "scan")
"""These blocks decide whether anything changed at all, so they must also see a rare slow call."""
FAILURES_TO_SHARE = 3
"""Blocks in a row whose scripts could not share a core, after which that is given up. Each costs two processes."""
BLOCKS_BEFORE_THE_LONG_ONE = 2
"""A pass needs a third block in any case, and a plain slowdown needs no long one."""
LONG_BLOCK_SECONDS = 3.5
"""For each side: time for the 150th call of 20 ms, which even a quick gate can afford."""
LONG_BLOCK_SHARE = 1 / 20
"""Of the run so far, for each side, where that is more. Both together then add a tenth."""
STRETCH_AFTER_A_HINT = 2
"""A slowdown that began in the last calls of a long block takes in most calls of one that is twice as long."""
FEWEST_CALLS_WORTH_IT = 100
"""Fewer would not meet every fiftieth call twice, and so would add little to a usual block."""


def search(measured: CheckRecord, stage: Stage, policy: Policy, optional: bool = False) -> Want | None:
    """None when the stage has its verdict, or can get none: its axis is empty, or an end cannot be measured."""
    record = measured.record
    ids = [candidate.id for candidate in record.axis(stage)]
    if measured.is_decided(stage) or len(ids) < 2 or broken_end(measured, stage):
        return None
    if not measured.check.metric.is_a_number:
        return behaviour.search(measured, stage, policy, earlier_blocks(measured), optional)

    allowed = known.accepted(measured) if stage == ENDS else None
    seen = observations(measured.blocks, measured.check.metric, ids)
    evidence = Evidence(
        size=len(ids),
        observations=tuple(known.beyond(one, allowed) if allowed else one for one in seen),
        untested=frozenset(position for position, name in enumerate(ids) if name in measured.untested),
        readings=readings(measured, ids),
    )
    policy = replace(policy, jobs=record.question.jobs, patience=record.sitting.patience)
    policy = replace(policy, stops_if_hopeless=measured.plan.threads == "its own again")
    policy = replace(policy, shortcuts=policy.shortcuts and _may_take_shortcuts(measured))
    advice = advise(evidence, policy)
    long = _is_time_for_a_long_block(measured, stage, evidence, advice)
    if allowed and isinstance(advice, Verdict):
        advice = known.in_full(advice, allowed)
    elif allowed and isinstance(advice, Batch):
        advice = replace(advice, so_far=known.in_full(advice.so_far, allowed))
    if isinstance(advice, Verdict):
        if not long:
            return Note(Decided(stage, measured.check.number, advice))
        ends = 0, len(ids) - 1
        advice = Batch((ends,), "endpoints", ends, (), 1, so_far=Verdict("inconclusive", advice.ends))
    want = _measure(measured, stage, advice, optional, long or measured.plan.long)
    if wanted := advice.reading:
        glance = WantedGlance(record.axis(stage)[wanted.point], yardstick(measured, ids[wanted.fast], wanted.size))
        return replace(want, glance=glance, effort=Effort(warmup=want.effort.warmup, brief=True), builds_ahead=True)
    effort = replace(want.effort, ends_when_plain=policy.shortcuts and advice.so_far.statistic == "typical")
    return replace(want, effort=effort, builds_ahead=policy.shortcuts and not measured.all_blocks)


def _may_take_shortcuts(measured: CheckRecord) -> bool:
    """A cluster's jobs run on different machines. And what only long blocks show, no brief process would."""
    is_unsurveyed = measured.check.metric.adds_up and not (measured.plan.job and measured.plan.job.window)
    return measured.record.question.executor == "local" and not (measured.plan.long or is_unsurveyed)


def _long_block_seconds(measured: CheckRecord) -> float:
    return max(LONG_BLOCK_SECONDS, LONG_BLOCK_SHARE * measured.record.age / len(measured.record.checks))


def are_too_slow_for_a_long_block(outcomes: Sequence[Outcome], seconds: float) -> bool:
    call_times = [median(outcome.wall) for outcome in outcomes if outcome.wall]
    return FEWEST_CALLS_WORTH_IT * min(call_times, default=0) > seconds


def _has_no_use_for_a_long_block(measured: CheckRecord) -> bool:
    are_too_slow = are_too_slow_for_a_long_block(measured.outcomes, _long_block_seconds(measured))
    good = measured.record.ends()[0].id
    with_the_good_end = (block for block in measured.blocks if good in (one.candidate for one in block.outcomes))
    return are_too_slow or any(block.long for block in with_the_good_end)


def _is_time_for_a_long_block(measured: CheckRecord, stage: Stage, evidence: Evidence, advice: Batch | Verdict) -> bool:
    """The ends are called alike only after one block has made enough calls to meet late or rare work."""
    check = measured.check
    if stage != measured.record.first_stage or not (check.metric.takes_turns and check.has_calls):
        return False
    if jobs.has_looked_far(measured) if measured.plan.job else _has_no_use_for_a_long_block(measured):
        return False
    if isinstance(advice, Verdict):
        return advice.answer == "no_regression" or (advice.answer == "improvement" and stage == ENDS)
    changes = [seen.typical for seen in evidence.observations]
    if advice.purpose != "endpoints" or len(changes) < BLOCKS_BEFORE_THE_LONG_ONE:
        return False
    return abs(fmean(changes)) < math.log1p(check.threshold) / 2


def search_or_give_up(measured: CheckRecord, stage: Stage, policy: Policy) -> Want | None:
    """For the axis that the user asked about, which needs both of its ends."""
    if not measured.is_decided(stage) and (broken := broken_end(measured, stage)):
        return GiveUp(broken, measured.untested[broken.id])
    return search(measured, stage, policy)


def broken_end(measured: CheckRecord, stage: Stage) -> Candidate | None:
    axis = measured.record.axis(stage)
    return next((end for end in (axis[0], axis[-1]) if end.id in measured.untested), None)


def _measure(measured: CheckRecord, stage: Stage, batch: Batch, optional: bool, long: bool) -> Measure:
    axis = measured.record.axis(stage)
    low, high = batch.span
    step_is_near = stage != ENDS and (bool(batch.so_far.steps) or batch.purpose == "confirm")
    pairs = batch.pairs
    if measured.record.question.shared:
        pairs = pairs[:1]  # jobs on other nodes would meet at the same files
    return Measure(
        check=measured.check,
        blocks=tuple(wanted_block(measured, (axis[before], axis[after])) for before, after in pairs),
        purpose=batch.purpose,
        effort=_effort(measured, batch, axis, long),
        earlier=earlier_blocks(measured),
        so_far=Decided(stage, measured.check.number, batch.so_far),
        range_left=axis[low : high + 1],
        blocks_left=batch.blocks_left,
        upcoming=tuple(axis[position] for position in batch.upcoming),
        latest_is_upcoming=step_is_near and not batch.upcoming,
        optional=optional,
        ends_differ=batch.ends_differ,
        has_answer=batch.has_answer,
    )


def wanted_block(measured: CheckRecord, pair: tuple[Candidate, Candidate]) -> WantedBlock:
    ids = [candidate.id for candidate in pair]
    seen = [outcome for name in ids for outcome in measured.completed(name)]
    memory = None
    if seen:  # a candidate that has not run yet is taken to be like the other
        memory = MemoryNeed(
            main=len(pair) * max(outcome.memory for outcome in seen),
            gpu=len(pair) * max(outcome.gpu_memory or 0 for outcome in seen),
        )
    return WantedBlock(pair, may_run_together(measured, ids), memory)


def earlier_blocks(measured: CheckRecord, also: Sequence[Block] = ()) -> EarlierBlocks:
    blocks = [*measured.all_blocks, *also]
    outcomes = [outcome for block in blocks for outcome in block.outcomes if outcome.status == "ok"]
    unfit = {outcome.candidate for outcome in outcomes if not measured.check.metric.may_share_a_core(outcome)}
    known = {outcome.candidate for outcome in outcomes}
    return EarlierBlocks(
        contacts=tuple(dict.fromkeys((*measured.contacts, *(contact for block in also for contact in block.contacts)))),
        unit=next((outcome.unit for outcome in outcomes if outcome.printed and outcome.unit is not None), None),
        known=tuple(known),
        has_ended=any(outcome.status == "ok" for block in measured.like_blocks for outcome in block.outcomes),
        may_share_a_core=tuple(known - unfit) if _tries_one_core(measured) else None,
    )


def _tries_one_core(measured: CheckRecord) -> bool:
    """Some scripts seem fit alone, and prove unfit only beside another."""
    if not measured.plan.one_core:
        return False
    is_fit = measured.check.metric.may_share_a_core
    tries = [block for block in measured.blocks if all(map(is_fit, block.outcomes))]
    return len(tries) < FAILURES_TO_SHARE or any(block.interleaved for block in tries[-FAILURES_TO_SHARE:])


def _with_samples(measured: CheckRecord) -> list[Block]:
    return [block for block in measured.blocks if all(outcome.wall for outcome in block.outcomes)]


def known_warmup(measured: CheckRecord) -> int:
    """The longest that any block has shown. A release between the ends may have one that neither end has."""
    return max((len(outcome.warmup) - 1 for block in _with_samples(measured) for outcome in block.outcomes), default=0)


def _may_confirm_alone(measured: CheckRecord, batch: Batch, axis: Sequence[Candidate]) -> bool:
    """A pair's first confirming block may be its only one. It must outlast a warm-up that the ends do not have."""
    if batch.purpose != "confirm":
        return False
    pair = {axis[point].id for point in batch.pairs[0]}
    earlier = (block for block in measured.blocks if block.purpose == "confirm")
    return not any(pair == {it.candidate for it in block.outcomes} for block in earlier)


def _effort(measured: CheckRecord, batch: Batch, axis: Sequence[Candidate], long: bool) -> Effort:
    """The first block is never cut short: it shows how long a warm-up lasts, which may look like a slowdown."""
    if measured.plan.job:
        return jobs.effort_of(measured, long)
    by_mean = batch.so_far.statistic == "mean"
    is_thorough = by_mean or batch.purpose in THOROUGH_PURPOSES or _may_confirm_alone(measured, batch, axis)
    workload = measured.check.workload
    return Effort(
        thorough=is_thorough and bool(workload.function or not workload.server),  # a client's run is many requests
        may_cut=bool(_with_samples(measured)) and not by_mean and not long,
        warmup=known_warmup(measured),
        precision=measured.check.threshold / ERRORS_IN_A_THRESHOLD,
        long_seconds=_long_block_seconds(measured) if long else 0.0,
        stretch=STRETCH_AFTER_A_HINT if measured.plan.long else 1,
    )
