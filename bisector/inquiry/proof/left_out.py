"""A session goes on after a line that fails. Here every version then leaves that line out, so all do the same work."""

from dataclasses import replace

from bisector.model.doubts import LeftOut
from bisector.model.events import Planned
from bisector.model.measurement import Outcome
from bisector.model.optional_lines import OptionalLines
from bisector.model.record import CheckRecord
from bisector.model.result import Notice


def next_plan(measured: CheckRecord) -> Planned | None:
    check, conditions = measured.check, measured.plan.conditions
    if not (check.workload.optional_lines and check.asked_metric.is_a_number):
        return None
    failures = [(lines, outcome) for outcome in _that_matter(measured) if (lines := _stopped_at(measured, outcome))]
    if not failures:
        return None
    lines, outcome = min(failures, key=lambda failure: failure[0].first)
    failed = {other.candidate for its_lines, other in failures if its_lines == lines}
    on_both = failed >= {end.id for end in measured.record.ends()}
    if lines.allows_a_pass == "if both ends fail":
        lines = replace(lines, allows_a_pass="yes" if on_both else "no")
    message = (
        f"In {check.workload.name}, {lines.quoted_from(check.workload.source)} failed with "
        f"{'both ends' if on_both else outcome.candidate} ({outcome.reason}). So every version ran without it."
    )
    plan = replace(measured.plan, conditions=replace(conditions, left_out=(*conditions.left_out, lines)))
    return Planned(check.number, plan, Notice(LeftOut.kind, message))


def _that_matter(measured: CheckRecord) -> list[Outcome]:
    """Once there is an answer, a version that fails is stepped around, since a new plan would undo that answer."""
    if measured.verdict(measured.record.first_stage) or measured.interim.answered:
        return []
    return [*measured.outcomes, *measured.glances]


def _stopped_at(measured: CheckRecord, outcome: Outcome) -> OptionalLines | None:
    """An input's statements each reach to its end, so the last that holds the line is the one that failed."""
    holding = [lines for lines in measured.check.workload.optional_lines if lines.first <= outcome.line <= lines.last]
    return max(holding, key=lambda lines: lines.first, default=None)
