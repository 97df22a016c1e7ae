"""All that the reports say, worked out from the record in one go."""

from dataclasses import replace

from bisector.inquiry.conclusion.bisected import bisected
from bisector.inquiry.conclusion.gate import checks_at_the_ends
from bisector.inquiry.conclusion.log import log_entry
from bisector.inquiry.diagnose import symptoms
from bisector.inquiry.proof.sides import are_same
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.moves import moves
from bisector.model.events import Finished
from bisector.model.findings import Bisected, Findings, Moved, Sides
from bisector.model.record import Record
from bisector.model.stage import ENDS


def findings_of(record: Record, conclusion: Finished | None = None) -> Findings:
    """`conclusion` is for a record that does not hold its own yet."""
    conclusion = conclusion or record.finished
    assert conclusion
    log = tuple(log_entry(record, age, event) for age, event in record.history)
    if conclusion.run:
        measured = record.of_followed_check()
        followed = _up_to(conclusion.step, bisected(Bisection(measured)))
        return Findings(
            record,
            conclusion,
            log,
            bisected={measured.check.number: followed},
            compared=_sides(record, *conclusion.step) if conclusion.step else None,
            checks_at_the_ends=checks_at_the_ends(record),
        )
    if conclusion.gate:
        pairs = zip(record.of_each_check(), conclusion.gate.workloads, strict=True)
        searched = [measured for measured, judged in pairs if judged.bisection and not judged.same_cause_as]
        baseline, candidate = record.axis(ENDS)
        return Findings(
            record,
            conclusion,
            log,
            bisected={measured.check.number: bisected(Bisection(measured)) for measured in searched},
            compared=_sides(record, baseline.id, candidate.id),
            ends_are_same=are_same(record),
        )
    long = record.experiments.get(symptoms.LONG)
    return Findings(record, conclusion, log, bisected={}, long_series=long.series if long else ())


def _up_to(step: tuple[str, str] | None, found: Bisected) -> Bisected:
    """A report leads with the step that its conclusion names."""
    if found.largest and found.largest.compared.ids != step:
        return replace(found, slowdowns=found.slowdowns[:1])
    return found


def _sides(record: Record, before: str, after: str) -> Sides | None:
    if before not in record.built or after not in record.built:
        return None
    sides = record.side(before), record.side(after)
    return Sides(*sides, tuple(Moved(name, *move) for name, move in moves(*sides).items()))
