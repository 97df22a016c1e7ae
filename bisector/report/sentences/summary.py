"""Each command's verdict in one sentence, and after it what the user should not miss."""

from collections.abc import Sequence
from dataclasses import replace

from bisector.model.events import Finished
from bisector.model.findings import Bisected, Findings, Moved
from bisector.model.metrics import Metric, metric_named
from bisector.model.metrics.printed import Printed
from bisector.model.result import DiagnoseResult, GateResult, Judged, OtherChange, RunResult
from bisector.model.stage import ENDS
from bisector.report.sentences import entries
from bisector.report.sentences.advice import advice
from bisector.report.sentences.timed import job_text, timing_text
from bisector.report.sentences.verdict import move_text, verdict_text
from bisector.words import counted, listed, short, times


def in_words(findings: Findings) -> Finished:
    """The conclusion, with its summary and its next steps."""
    conclusion, result = findings.conclusion, findings.result
    if isinstance(result, RunResult):
        return replace(conclusion, run=_worded_bisection(findings.followed, result, findings.checks_at_the_ends))
    if isinstance(result, GateResult):
        return replace(conclusion, gate=_worded_gate(findings, result))
    return replace(conclusion, diagnose=replace(result, summary=_diagnosis(findings, result)))


def _diagnosis(findings: Findings, result: DiagnoseResult) -> str:
    [candidate] = findings.record.axis(ENDS)
    about = f"{findings.record.of_followed_check().check.workload.name} on {result.package} {candidate.id}"
    if result.findings:
        return f"{about} shows {listed([finding.kind for finding in result.findings])}."
    calls = len(findings.long_series[0].finished) if findings.long_series else 0
    return f"{about}: no finding in {counted(calls, 'call')}."


def _worded_gate(findings: Findings, result: GateResult) -> GateResult:
    workloads, failures = [], {}
    for judged, measured in zip(result.workloads, findings.record.of_each_check(), strict=True):
        found = findings.bisected.get(measured.check.number)
        bisection = _worded_bisection(found, judged.bisection) if found and judged.bisection else None
        if judged.same_cause_as and judged.bisection:
            bisection = replace(judged.bisection, summary=_same_cause(judged, judged.bisection, measured.check.metric))
        workloads.append(replace(judged, bisection=bisection))
        if judged.verdict == "regression":
            failures[judged.name] = _failure(judged, measured.check.metric)
    ordered = entries.worst_first(workloads)
    summary = _gate_verdict(findings, result, [failures[one.name] for one in ordered if one.name in failures])
    summary += "".join(list(filter(None, map(_what_was_accepted, ordered)))[: entries.NAMED])
    summary += "".join(list(filter(None, map(_what_was_judged, ordered)))[: entries.NAMED])
    for judged in [judged for judged in ordered if judged.other_changes][: entries.NAMED]:
        summary += "".join(_other_change(change, judged.name, judged.verdict) for change in judged.other_changes)
    return replace(result, workloads=tuple(workloads), summary=summary + _other_packages(result.other_packages))


def _same_cause(judged: Judged, found: RunResult, metric: Metric) -> str:
    assert found.culprit and found.ratio
    cause = move_text(Moved(found.culprit["package"] or "", found.culprit["from"], found.culprit["to"]))
    return f"The cause is that of {judged.same_cause_as}, {cause}: {metric.change_text(found.ratio)}."


def _what_was_accepted(judged: Judged) -> str:
    if not (judged.accepted and judged.ratio):
        return ""
    known = f"{times(judged.accepted.factor)} ({judged.accepted.reason.rstrip('.')})"
    if judged.verdict == "regression":
        return f" For {judged.name}, that is more than the known {known}."
    return f" {judged.name} is at {times(judged.ratio.estimate)}, against a known {known}."


def _how_far_back(found: Bisected, result: RunResult) -> str:
    back = result.went_back
    if back is None or result.verdict == "regression":
        return ""
    why = "the time ran out" if found.record.sitting.out_of_time else "older ones do not run the workload"
    end = "which is the oldest" if back.is_the_oldest else f"and {why}"
    return (
        f" No faster version was found. It went back {counted(back.versions, 'version')}, to {short(back.to)}, {end}."
    )


def _what_was_judged(judged: Judged) -> str:
    if judged.timed and judged.job and judged.job.steps:
        return f" {judged.name} was judged on {job_text(judged.timed, judged.job)}."
    is_a_server = judged.timed and judged.timed.kind == "server" and judged.ratio
    return f" The server was judged on {timing_text(judged.timed)}." if judged.timed and is_a_server else ""


def _failure(judged: Judged, metric: Metric) -> str:
    if judged.ratio is None:
        return f"{judged.name} {judged.observed or 'got worse'}"
    return f"{judged.name} is {metric.change_text(judged.ratio)}{' in the mean' if judged.statistic == 'mean' else ''}"


def _gate_verdict(findings: Findings, result: GateResult, failures: Sequence[str]) -> str:
    baseline, candidate = findings.record.axis(ENDS)
    pair = f"{candidate.title} against {baseline.id}"
    if findings.ends_are_same:
        pair += ", which is the same environment"
    if result.verdict == "no_regression":
        measured = [judged for judged in result.workloads if not judged.skipped]
        skipped = len(result.workloads) - len(measured)
        return f"Pass, {pair}: {_what_passed(measured)}{f'; the suite skips {skipped} more' if skipped else ''}."
    clauses = [listed(failures, entries.NAMED)] if failures else []
    unsure = [] if failures else [judged for judged in result.workloads if judged.verdict == "inconclusive"]
    clauses += [f"{judged.name} {judged.observed}" for judged in unsure if judged.observed][: entries.NAMED]
    if names := [judged.name for judged in unsure if not judged.observed]:
        clauses.append(f"{listed(names, entries.NAMED)} may or may not have got worse by the threshold")
    if untested := [judged.name for judged in result.workloads if _is_unmeasured(judged)]:
        clauses.append(f"{listed(untested, entries.NAMED)} could not be measured")
    doubted = [judged for judged in result.workloads if judged.doubt]
    if doubted:
        clauses.append(f"{listed([judged.name for judged in doubted], entries.NAMED)} cannot pass without proof")
    if len(result.workloads) > entries.MOST_ENTRIES:
        clauses.append(f"{sum(map(entries.has_passed, result.workloads))} of {len(result.workloads)} passed")
    why = f" {doubted[0].reason}" if doubted and not failures else ""
    return f"{'Fail' if result.verdict == 'regression' else 'Cannot tell'}, {pair}: {'; '.join(clauses)}.{why}"


def _is_unmeasured(judged: Judged) -> bool:
    return judged.verdict == "untested" and not (judged.skipped or judged.doubt)


def _what_passed(workloads: Sequence[Judged]) -> str:
    clauses = [f"{judged.name} {judged.observed}" for judged in workloads if judged.observed]
    if len(clauses) > entries.NAMED:
        clauses = [f"none of {len(clauses)} workloads began to fail or to give another result"]
    if numbers := [judged for judged in workloads if not judged.observed]:
        calls = min((judged.calls for judged in numbers if judged.calls and not judged.job), default=None)
        seen = f"in up to {calls:,} calls of each process" if calls else "in what was measured"
        none = f"none of {len(numbers)} workloads" if len(numbers) > entries.MOST_ENTRIES else "no workload"
        beyond = " beyond what is known" if any(judged.accepted for judged in numbers) else ""
        clauses.append(f"{seen}, {none} got worse by its threshold{beyond}")
    return "; ".join(clauses)


def _other_change(change: OtherChange, subject: str, verdict: str) -> str:
    beginning = f"{subject} is also" if verdict == "regression" else f"But {subject} is"
    worse = f"{metric_named(change.metric).worse} than {change.against}"
    return f" {beginning} about {times(change.factor)} {worse}: run it again with --metric {change.metric}."


def _other_packages(packages: Sequence[str]) -> str:
    if not packages:
        return ""
    return f" The two versions could also be those of {listed(packages)}: try --package {packages[0]}."


def _worded_bisection(found: Bisected, result: RunResult, checks: Sequence[Judged] = ()) -> RunResult:
    summary = verdict_text(found, result) + _how_far_back(found, result) + _among_several(found.check.name, checks)
    if result.timed and result.job:
        summary += f" It was judged on {job_text(result.timed, result.job)}."
    elif result.timed and (
        isinstance(found.metric, Printed) or (found.check.workload.server and found.metric.is_a_number)
    ):
        summary += f" It was judged on {timing_text(result.timed)}."
    for change in result.other_changes:
        summary += _other_change(change, change.version, result.verdict)
    summary += _other_packages(result.other_packages)
    return replace(result, summary=summary, next_steps=tuple(item.line for item in advice(found, result)))


def _among_several(followed: str, checks: Sequence[Judged]) -> str:
    if not checks:
        return ""
    worse = [one.name for one in entries.worst_first(checks) if one.verdict == "regression" and one.name != followed]
    too = f"; {listed(worse, entries.NAMED)} got worse too" if worse else ""
    return f" Of the {len(checks)} things that were measured, this is {followed}{too}."
