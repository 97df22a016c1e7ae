"""What the blocks of a check's two ends have shown so far."""

import math
from statistics import fmean

from bisector.model.evidence import Verdict
from bisector.model.record import CheckRecord
from bisector.model.stage import ENDS, Stage
from bisector.stats.blocks import observations

BLOCKS_TO_SEE = 3
"""As many as the quickest pass takes."""
PLAINLY = math.log(1.5)


def stage(measured: CheckRecord) -> Stage:
    """A run with several checks compares the ends of each, before it searches with one."""
    record = measured.record
    return ENDS if len(record.checks) > 1 and record.chosen != measured.check.number else record.first_stage


def verdict(measured: CheckRecord) -> Verdict | None:
    return measured.verdict(stage(measured)) if measured.is_decided(stage(measured)) else None


def needs_proof(measured: CheckRecord, found: Verdict | None) -> bool:
    """Not what the user was looking for, and not an import: the conditions of every verdict cover that."""
    check, record = measured.check, measured.record
    looks_for_a_fix = record.listings[record.first_stage].reversed
    if found and (found.answer == "regression" or (looks_for_a_fix and found.answer == "improvement")):
        return False
    if found and found.is_open and (found.steps or measured.interim.ends_differ):
        return False
    return not check.asked_metric.ends_at_import and (check.metric.is_a_number or check.workload.indirect)


def may_pass(measured: CheckRecord, found: Verdict | None) -> bool:
    is_broken = any(end.id in measured.untested for end in measured.record.ends())
    is_searching = found is None and (measured.interim.ends_differ or measured.interim.verdict is not None)
    return needs_proof(measured, found) and not (is_broken or is_searching)


def changes(measured: CheckRecord) -> list[float]:
    """The log ratio of each block, above zero where the bad end was the worse."""
    metric, ends = measured.check.metric, [end.id for end in measured.record.ends()]
    blocks = measured.blocks or (measured.looks if measured.has_passed_screening else ())
    return [seen.typical for seen in observations(blocks, metric, ends)] if metric.is_a_number else []


def bar(measured: CheckRecord) -> float:
    return math.log1p(measured.check.threshold)


def shows_nothing(measured: CheckRecord) -> bool:
    found = changes(measured)
    return len(found) >= BLOCKS_TO_SEE and fmean(found) < bar(measured) / 2


def seems_better(measured: CheckRecord) -> bool:
    found = changes(measured)
    return bool(found) and max(found) < 0 and fmean(found) < -bar(measured)


def is_time_to_watch(measured: CheckRecord) -> bool:
    """Once a block has shown no change. A gate that forgives noise must not run out of time before that."""
    found, question = changes(measured), measured.record.question
    if not found:
        return False
    if question.command == "run":
        return abs(fmean(found)) < bar(measured)
    return fmean(found) < (max(PLAINLY, bar(measured)) if question.inconclusive == "pass" else bar(measured))
