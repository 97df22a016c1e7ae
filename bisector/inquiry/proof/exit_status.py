"""An exit status that both ends share is no crash. A linter that finds something exits so, and has done its work."""

from dataclasses import replace

from bisector.model.events import Planned
from bisector.model.record import CheckRecord
from bisector.model.result import Notice


def next_plan(measured: CheckRecord) -> Planned | None:
    check, ends = measured.check, {end.id for end in measured.record.ends()}
    if measured.plan.exit_status or check.metric.counts_failures or check.workload.server:
        return None
    outcomes = [outcome for outcome in measured.outcomes if outcome.candidate in ends]
    statuses = {outcome.exit_status for outcome in outcomes}
    if {outcome.candidate for outcome in outcomes} != ends or len(statuses) > 1 or not outcomes[-1].exit_status:
        return None
    message = (
        f"{check.workload.name} ends in the same way on both ends, so that was taken as a normal run. Check that it "
        f"has done its work: it {outcomes[-1].reason}"
    )
    plan = replace(measured.plan, exit_status=outcomes[-1].exit_status)
    return Planned(check.number, plan, Notice("exit-status", message))
