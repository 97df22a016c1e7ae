"""One upgrade often slows many workloads. A cause that has been found is tried first, and is searched only once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.blocks import search
from bisector.inquiry.wants import Note, Want
from bisector.model.events import Listed
from bisector.model.evidence import Policy, Ratio
from bisector.model.findings import FoundStep
from bisector.model.record import CheckRecord
from bisector.model.stage import ENDS, Stage

MOST_OF_IT = 2 / 3
"""Of a workload's slowdown, in log terms. With so much explained, no other step can be the largest."""
MOST_CAUSES = 5
"""That are tried for one workload. Trying more would take as long as a search."""


@dataclass(frozen=True)
class SameCause:
    searched: CheckRecord
    """The workload for which it was found."""
    ratio: Ratio
    """Of the other workload, across the same step."""


def _causes(measured: CheckRecord, searched: Sequence[CheckRecord]) -> Iterator[tuple[CheckRecord, FoundStep, Stage]]:
    steps: dict[tuple[str, str], tuple[CheckRecord, FoundStep, Stage]] = {}
    for other in searched if measured.check.metric.is_a_number else ():
        if step := Bisection(other).largest.blamed:
            steps.setdefault(step.ids, (other, step, Stage("same-cause", measured.check.number, step.ids)))
    yield from list(steps.values())[:MOST_CAUSES]


def found(measured: CheckRecord, searched: Sequence[CheckRecord]) -> SameCause | None:
    whole = _slowdown(measured, ENDS)
    for other, _, stage in _causes(measured, searched):
        part = _slowdown(measured, stage)
        if whole and part and math.log(part.estimate) >= MOST_OF_IT * math.log(whole.estimate):
            return SameCause(other, part)
    return None


def _slowdown(measured: CheckRecord, stage: Stage) -> Ratio | None:
    verdict = measured.verdict(stage)
    return verdict.ends if verdict and verdict.answer == "regression" else None


def wants(measured: CheckRecord, searched: Sequence[CheckRecord]) -> Iterator[Want | None]:
    """Fresh blocks of this workload on both sides of each cause, until one explains it."""
    for _, step, stage in _causes(measured, searched):
        if found(measured, searched):
            return
        if stage not in measured.record.listings:
            yield Note(Listed(stage, (step.before, step.after)))
        yield search(measured, stage, Policy(measured.check.threshold, "compare", shortcuts=True))
