"""The result of the gate."""

from dataclasses import replace

from bisector.inquiry import known
from bisector.inquiry.conclusion import cautions
from bisector.inquiry.conclusion.levels import values_at_the_ends
from bisector.inquiry.conclusion.observed import observed_at_the_gate
from bisector.inquiry.conclusion.run import result_of_bisection
from bisector.inquiry.conclusion.timed import job_seen, other_figures
from bisector.inquiry.gate import same_causes, why_untested
from bisector.inquiry.proof import passing
from bisector.inquiry.suites import was_skipped
from bisector.inquiry.worse import calls_seen, more_memory, other_changes
from bisector.model.events import Finished
from bisector.model.evidence import Answer, Verdict
from bisector.model.metrics.result import tolerance_of
from bisector.model.record import CheckRecord, Record
from bisector.model.result import GateResult, Judged, Notice, RunResult
from bisector.model.stage import CANDIDATES, ENDS
from bisector.model.timing import timing_of

WORST_FIRST: tuple[Answer, ...] = ("regression", "inconclusive")
"""One workload with such a verdict gives it to the whole gate."""


def conclude_gate(record: Record) -> Finished:
    baseline, candidate = record.axis(ENDS)
    checks = record.of_each_check()
    judged = _with_same_causes(record, {measured.check.number: _judged(measured) for measured in checks})
    if all(workload.skipped for workload in judged):  # a gate that has measured nothing does not pass
        judged = tuple(replace(workload, skipped=False) for workload in judged)
    verdicts = {"inconclusive" if item.verdict == "untested" else item.verdict for item in judged if not item.skipped}
    warnings = [notice for measured in checks for notice in cautions.about_pair(measured, baseline, candidate)]
    bisections = [(item.name, item.bisection) for item in judged if item.bisection]
    for name, bisection in bisections:
        unsettled = (notice for notice in bisection.warnings if notice.kind in ("unsettled", "another-culprit"))
        warnings += [replace(notice, message=f"{name}: {notice.message}") for notice in unsettled]
    warnings += cautions.about_run(record)
    warnings += known.notices(record) if "regression" in verdicts else ()
    if record.sitting.out_of_time and not record.sitting.interrupted and "inconclusive" in verdicts:
        warnings.append(Notice("budget", "The budget ended before every workload was judged. Give a larger --budget."))
    answers = filter(None, (bisection.cost.seconds_to_answer for _, bisection in bisections))
    result = GateResult(
        verdict=next((answer for answer in WORST_FIRST if answer in verdicts), "no_regression"),
        workloads=judged,
        package=record.start.package,
        baseline=baseline.version,
        candidate=candidate.version,
        device=cautions.device_used(record),
        warnings=tuple(dict.fromkeys(warnings)),
        cost=replace(record.cost(), seconds_to_answer=min(answers, default=None)),
        other_packages=record.other_packages or (),
    )
    return Finished(gate=result)


def _with_same_causes(record: Record, judged: dict[int, Judged]) -> tuple[Judged, ...]:
    for number, cause in same_causes(record).items():
        searched, own = judged[cause.searched.check.number], judged[number]
        if (found := searched.bisection) and found.largest:
            largest = replace(found.largest, ratio=cause.ratio)
            bisection = RunResult(
                verdict="regression",
                package=found.package,
                metric=own.metric,
                device=found.device,
                last_good=largest.last_good,
                first_bad=largest.first_bad,
                suspects=found.suspects if found.first_bad == largest.first_bad else (),
                ratio=cause.ratio,
                culprit=largest.culprit,
                endpoints=own.ratio,
                largest=largest,
            )
            judged[number] = replace(own, bisection=bisection, same_cause_as=searched.name)
    return tuple(judged.values())


def checks_at_the_ends(record: Record) -> tuple[Judged, ...]:
    """A run with several checks compares its ends in each, as a gate does."""
    return (
        tuple(map(_at_the_ends, record.of_each_check())) if len(record.checks) > 1 and ENDS in record.listings else ()
    )


def _at_the_ends(measured: CheckRecord) -> Judged:
    check, verdict = measured.check, measured.verdict(ENDS) or Verdict("inconclusive")
    if reason := why_untested(measured):
        return Judged(check.name, "untested", None, check.metric.name, check.threshold, reason=reason)
    return Judged(check.name, verdict.answer, verdict.ends, check.metric.name, check.threshold)


def _judged(measured: CheckRecord) -> Judged:
    verdict = measured.verdict(ENDS)
    judged = replace(
        _at_the_ends(measured),
        timed=timing_of(measured.check),
        job=job_seen(measured),
        observed=observed_at_the_gate(measured, verdict),
        tolerance=tolerance_of(measured.check.metric),
    )
    if judged.verdict == "untested":
        return replace(judged, skipped=was_skipped(measured))
    standing = passing.standing(measured, verdict or Verdict("inconclusive"))
    if standing.doubt:
        return replace(judged, verdict="untested", ratio=None, reason=standing.doubt.message, doubt=standing.doubt.kind)
    judged, has_failed = replace(judged, verdict=standing.answer), standing.answer == "regression"
    ends = measured.record.ends()
    return replace(
        judged,
        bisection=result_of_bisection(measured) if measured.known(CANDIDATES) else None,
        statistic=verdict.statistic if verdict else judged.statistic,
        values=values_at_the_ends(measured, verdict.statistic if verdict else "typical"),
        accepted=known.accepted(measured),
        calls=calls_seen(measured) or _calls_in_looks(measured),
        other_changes=more_memory(measured, ends) if has_failed else tuple(other_changes(measured, *ends)),
        also_timed=tuple(other_figures(measured)),
    )


def _calls_in_looks(measured: CheckRecord) -> int | None:
    looks = measured.looks if measured.check.metric.takes_turns else ()
    return max((min(outcome.calls_made for outcome in look.outcomes) for look in looks), default=0) or None
