"""The result of the gate."""

from bisector.inquiry.conclusion import cautions
from bisector.inquiry.conclusion.run import result_of_bisection
from bisector.model.events import Finished
from bisector.model.evidence import Answer, Verdict
from bisector.model.record import CheckRecord, Record
from bisector.model.result import GateResult, Judged
from bisector.model.stage import CANDIDATES, ENDS

WORST_FIRST: tuple[Answer, ...] = ("regression", "inconclusive")
"""One workload with such a verdict gives it to the whole gate."""


def conclude_gate(record: Record) -> Finished:
    baseline, candidate = record.axis(ENDS)
    checks = record.of_each_check()
    judged = tuple(map(_judged, checks))
    verdicts = {workload.verdict for workload in judged}
    warnings = [notice for measured in checks for notice in cautions.about_pair(measured, baseline, candidate)]
    warnings += cautions.about_run(record)
    result = GateResult(
        verdict=next((answer for answer in WORST_FIRST if answer in verdicts), "no_regression"),
        workloads=judged,
        package=record.start.package,
        baseline=baseline.version,
        candidate=candidate.version,
        device=cautions.device_used(record),
        warnings=tuple(dict.fromkeys(warnings)),
        cost=record.cost(),
    )
    return Finished(gate=result)


def _judged(measured: CheckRecord) -> Judged:
    check = measured.check
    verdict = measured.verdict(ENDS) or Verdict("inconclusive")
    bisection = result_of_bisection(measured) if measured.verdict(CANDIDATES) else None
    return Judged(check.name, verdict.answer, verdict.ends, check.metric.name, check.threshold, bisection)
