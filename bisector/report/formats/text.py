"""The run as plain text: what the terminal shows at its end, and bisect.log."""

from collections.abc import Iterator, Sequence

from bisector.model import events
from bisector.model.findings import Findings
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.report.log.lines import event_line
from bisector.report.sections import tables
from bisector.report.sentences import entries
from bisector.report.sentences.advice import ANY_FOLDER, Advice, advice, gate_advice
from bisector.report.sentences.explanation import explained_at_the_gate, explanation_lines
from bisector.report.sentences.machine import cost_text, machine_text
from bisector.report.sentences.timed import timed_lines
from bisector.words import printable


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def closing_table(findings: Findings) -> list[str]:
    table = tables.main_table(findings)
    return list(map(printable, aligned(table))) if len(table) > 1 else []


def closing_notes(findings: Findings, folder: str = ANY_FOLDER, here: str = "") -> Iterator[Advice]:
    result = findings.result
    if isinstance(result, DiagnoseResult):
        for finding in result.findings:
            yield Advice(f"{finding.kind}: {finding.message}\n  Remedy: {finding.remedy}")
    if isinstance(result, GateResult):
        for workload in result.workloads:
            if workload.timed and workload.also_timed:
                yield Advice(f"{workload.name}: " + "\n".join(timed_lines(workload.timed, workload.also_timed)))
        yield from map(Advice, entries.notes(result.workloads, said=result.summary))
        for found, bisection in explained_at_the_gate(findings, result):
            yield from (Advice(f"{found.check.name}: {line}") for line in explanation_lines(found, bisection))
        yield from gate_advice(findings.record, result, here)
    if isinstance(result, RunResult):
        yield from map(Advice, explanation_lines(findings.followed, result))
        yield from map(Advice, timed_lines(result.timed, result.also_timed))
    for notice in result.warnings:
        yield Advice(f"Warning ({notice.kind}): {notice.message}")
    if isinstance(result, RunResult):
        yield from advice(findings.followed, result, folder, here)


def log_heading(start: events.Started) -> str:
    lines = [f"bisector {start.bisector}, {start.question.command} of {start.package}, {start.time}"]
    for check in start.question.checks:
        threshold = f"; threshold: {check.threshold:.1%}" if check.metric.is_a_number else ""
        lines.append(f"workload: {check.workload.name}; metric: {check.metric.name}{threshold}")
    lines.append(f"machine: {machine_text(start.machine)}; load {start.machine.load}")
    return printable("\n".join(lines)) + "\n\n"


def log(findings: Findings) -> str:
    lines = [line for entry in findings.log if (line := event_line(findings.record, entry))]
    lines += ["", *closing_table(findings), "", findings.result.summary]
    lines += [note.line for note in closing_notes(findings)]
    lines.append(f"Cost: {cost_text(findings.result)}.")
    return log_heading(findings.record.start) + printable("\n".join(lines)) + "\n"
