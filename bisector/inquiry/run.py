"""`run`: where a workload times several things, find the one that changed. Then bisect it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from bisector.inquiry import explain, gate
from bisector.inquiry.proof import passing
from bisector.inquiry.stages import going_back, other_packages
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.sequence import wants_of_bisection
from bisector.inquiry.wants import Note, Want
from bisector.model.events import Listed, Planned
from bisector.model.evidence import Verdict
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import ENDS


def wants(record: Record) -> Iterator[Want | None]:
    if len(record.checks) > 1 and record.chosen is None:
        yield from (going_back.instead_of(want, record) for want in _choose(record))
    yield from going_back.wants(record)
    yield passing.next_want(record.of_followed_check())
    yield from wants_of_bisection(record.of_followed_check())
    yield other_packages.want(record)
    yield from explain.wants(Bisection(record.of_followed_check()).largest)


def _choose(record: Record) -> Iterator[Want | None]:
    if ENDS not in record.listings:
        yield Note(Listed(ENDS, record.ends()))
        return
    yield from gate.compare_ends(record, until_one_fails=True)
    if not record.sitting.out_of_time or all(map(_is_settled, record.of_each_check())):
        check = max(record.of_each_check(), key=_interest).check
        yield Note(Planned(check.number, replace(check.plan, is_chosen=True), starts_over=False))


def _is_settled(measured: CheckRecord) -> bool:
    """Once the budget has ended, the choice waits for a resumed run unless all was measured."""
    verdict = measured.verdict(ENDS)
    return bool(gate.why_untested(measured)) or (verdict is not None and not verdict.is_open)


def _interest(measured: CheckRecord) -> tuple[int, float]:
    """A slowdown comes first, and then what may be one. Among like verdicts, the larger change."""
    if gate.why_untested(measured):
        return -1, 0.0
    verdict = measured.verdict(ENDS) or Verdict("inconclusive")
    answer = passing.standing(measured, verdict).answer
    rank = ("no_regression", "improvement", "inconclusive", "regression").index(answer)
    return rank, abs(math.log(verdict.ends.estimate)) if verdict.ends else 0.0
