"""The search along one stage's axis: the blocks that it wants next, and how to measure them."""

from dataclasses import replace

from bisector.inquiry.failures import may_run_together
from bisector.inquiry.wants import GiveUp, Measure, Note, Want, WantedBlock
from bisector.model.candidate import Candidate
from bisector.model.events import Decided
from bisector.model.evidence import Batch, Evidence, Policy, Verdict
from bisector.model.measurement import Effort, MemoryNeed
from bisector.model.record import CheckRecord
from bisector.model.stage import ENDS, Stage
from bisector.search import advise
from bisector.stats.blocks import observations

ERRORS_IN_A_THRESHOLD = 5
"""A block aims at a standard error of a fifth of the threshold: then three blocks usually decide."""
THOROUGH_PURPOSES = ("endpoints", "scan")
"""These blocks decide whether anything changed at all, so they must also see a rare slow call."""


def search(measured: CheckRecord, stage: Stage, policy: Policy, optional: bool = False) -> Want | None:
    """None when the stage has its verdict, or can get none: its axis is empty, or an end cannot be measured."""
    record = measured.record
    ids = [candidate.id for candidate in record.axis(stage)]
    if measured.is_decided(stage) or len(ids) < 2 or _broken_end(measured, stage):
        return None

    evidence = Evidence(
        size=len(ids),
        observations=tuple(observations(measured.blocks, measured.check.metric, ids)),
        untested=frozenset(position for position, name in enumerate(ids) if name in measured.untested),
    )
    policy = replace(policy, jobs=record.question.jobs, patience=record.sitting.patience)
    advice = advise(evidence, policy)
    if isinstance(advice, Verdict):
        return Note(Decided(stage, measured.check.number, advice))
    return _measure(measured, stage, advice, optional)


def search_or_give_up(measured: CheckRecord, stage: Stage, policy: Policy) -> Want | None:
    """For the axis that the user asked about, which needs both of its ends."""
    if not measured.is_decided(stage) and (broken := _broken_end(measured, stage)):
        return GiveUp(broken, measured.untested[broken.id])
    return search(measured, stage, policy)


def _broken_end(measured: CheckRecord, stage: Stage) -> Candidate | None:
    axis = measured.record.axis(stage)
    return next((end for end in (axis[0], axis[-1]) if end.id in measured.untested), None)


def _measure(measured: CheckRecord, stage: Stage, batch: Batch, optional: bool) -> Measure:
    axis = measured.record.axis(stage)
    low, high = batch.span
    step_is_near = stage != ENDS and (bool(batch.so_far.steps) or batch.purpose == "confirm")
    return Measure(
        check=measured.check,
        blocks=tuple(_block(measured, (axis[before], axis[after])) for before, after in batch.pairs),
        purpose=batch.purpose,
        effort=_effort(measured, batch),
        so_far=Decided(stage, measured.check.number, batch.so_far),
        range_left=axis[low : high + 1],
        blocks_left=batch.blocks_left,
        upcoming=tuple(axis[position] for position in batch.upcoming),
        latest_is_upcoming=step_is_near and not batch.upcoming,
        optional=optional,
    )


def _block(measured: CheckRecord, pair: tuple[Candidate, Candidate]) -> WantedBlock:
    ids = [candidate.id for candidate in pair]
    seen = [outcome for name in ids for outcome in measured.completed(name)]
    memory = None
    if seen:  # a candidate that has not run yet is taken to be like the other
        memory = MemoryNeed(
            main=len(pair) * max(outcome.memory for outcome in seen),
            gpu=len(pair) * max(outcome.gpu_memory or 0 for outcome in seen),
        )
    return WantedBlock(pair, may_run_together(measured, ids), memory)


def _effort(measured: CheckRecord, batch: Batch) -> Effort:
    """The first block is never cut short: it shows how long a warm-up lasts, which may look like a slowdown."""
    with_samples = (block for block in measured.blocks if all(outcome.wall for outcome in block.outcomes))
    first = next(with_samples, None)
    by_mean = batch.so_far.statistic == "mean"
    return Effort(
        thorough=by_mean or batch.purpose in THOROUGH_PURPOSES,
        may_cut=first is not None and not by_mean,
        warmup=max(len(outcome.warmup) - 1 for outcome in first.outcomes) if first else 0,
        precision=measured.check.threshold / ERRORS_IN_A_THRESHOLD,
    )
