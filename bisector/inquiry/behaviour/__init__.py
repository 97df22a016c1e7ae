"""The search of one stage, for the metrics that are no number: a version fails, or gives another result."""

import math

from bisector.inquiry.behaviour.differing import Differing
from bisector.inquiry.behaviour.failing import Failing
from bisector.inquiry.behaviour.judge import Judge, Unmeasured
from bisector.inquiry.behaviour.narrowing import Narrowing
from bisector.inquiry.wants import Measure, Note, Want, WantedBlock
from bisector.model.events import Decided
from bisector.model.evidence import Policy
from bisector.model.measurement import EarlierBlocks, Effort
from bisector.model.record import CheckRecord
from bisector.model.stage import CANDIDATES, Stage

BLOCKS_TO_CONFIRM = 4
"""For the progress display: about how many follow the narrowing."""


def judge_of(measured: CheckRecord) -> Judge:
    return Failing(measured) if measured.check.metric.counts_failures else Differing(measured)


def search(measured: CheckRecord, stage: Stage, policy: Policy, earlier: EarlierBlocks, optional: bool) -> Want | None:
    """The next block or the verdict, for a stage whose ends can both be measured."""
    record, number = measured.record, measured.check.number
    axis, judge = record.axis(stage), judge_of(measured)
    if judge.good_end in measured.untested:
        return None  # it broke after the first stage, and nothing can be held against it any more
    narrowing = Narrowing([candidate.id for candidate in axis], measured.untested, policy, stage == CANDIDATES)
    try:
        return Note(Decided(stage, number, narrowing.verdict(judge)))
    except Unmeasured as wanted:
        one, other = (record.candidates[name] for name in wanted.pair)
    low, high = narrowing.span
    return Measure(
        check=measured.check,
        blocks=(WantedBlock((one, other), together=False, memory=None),),
        purpose=narrowing.purpose,
        effort=Effort(),
        earlier=earlier,
        so_far=Decided(stage, number, narrowing.so_far()),
        range_left=axis[low : high + 1],
        blocks_left=math.ceil(math.log2(max(high - low, 1))) + BLOCKS_TO_CONFIRM,
        upcoming=(),
        latest_is_upcoming=stage == CANDIDATES and narrowing.purpose == "confirm",
        optional=optional,
    )
