"""A detour judges a check from another side, on fresh blocks. Only a slowdown there changes the verdict."""

import math
from dataclasses import dataclass, replace
from statistics import fmean

from bisector.inquiry.proof.passing import so_far
from bisector.model.events import Planned
from bisector.model.evidence import Verdict
from bisector.model.plan import Plan
from bisector.model.record import CheckRecord
from bisector.model.result import Notice

ONE_BLOCK_SHOWS = math.log(1.15)
"""A second run or the rest of a job is only looked at, with no hint against it. One block under this ends that."""
BLOCKS_TO_LET_GO = 8
"""After these, it is enough that the estimate is under the threshold: what is so hard to see is not clearly worse."""


@dataclass(frozen=True)
class Detour:
    plan: Plan
    notice: Notice | None = None
    """It is shown only if the check stays on the detour."""
    hint: str = ""
    """What seemed worse, if anything did."""

    def begun(self, measured: CheckRecord) -> Planned:
        return Planned(measured.check.number, self.plan, self.notice, detour="begins")


def is_on_one(measured: CheckRecord) -> bool:
    return measured.check.number in measured.record.detours


def taken(measured: CheckRecord) -> list[Plan]:
    """Under the present conditions."""
    planned = measured.record.plans.get(measured.check.number, ())
    return [
        one.plan for _, one in planned if one.detour == "begins" and one.plan.conditions == measured.plan.conditions
    ]


def was_taken(measured: CheckRecord, detour: Detour) -> bool:
    def side(plan: Plan) -> object:
        return plan.figure, plan.first_call, plan.imports, plan.caches, bool(plan.beyond)

    return side(detour.plan) in map(side, taken(measured))


def ending(measured: CheckRecord, verdict: Verdict | None) -> Planned | None:
    has_passed = verdict is not None and not verdict.is_open
    # A second run may well refuse to write over the first one's output.
    cannot_be_taken = measured.plan.caches == "warm" and any(one.status == "crashed" for one in measured.outcomes)
    if not (has_passed or cannot_be_taken or _is_not_clearly_worse(measured)):
        return None
    back = replace(measured.record.detours[measured.check.number].plan, is_chosen=measured.plan.is_chosen)
    return Planned(measured.check.number, back, detour="ends")


def _is_not_clearly_worse(measured: CheckRecord) -> bool:
    found, bar = so_far.changes(measured), so_far.bar(measured)
    if (measured.plan.caches == "warm" or measured.plan.beyond) and len(found) == 1:
        return found[0] < max(bar, ONE_BLOCK_SHOWS)
    if measured.interim.ends_differ:
        return so_far.seems_better(measured)
    return so_far.shows_nothing(measured) or (len(found) >= BLOCKS_TO_LET_GO and fmean(found) < bar)
