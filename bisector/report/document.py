"""The report as a list of parts, which Markdown and HTML both render."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

from bisector.inquiry.bisection import Bisection
from bisector.model.candidate import Side
from bisector.model.record import CheckRecord, Record
from bisector.model.result import DiagnoseResult, GateResult, Result, RunResult
from bisector.model.stage import ENDS
from bisector.report import tables
from bisector.report.advice import advice
from bisector.report.command_line import command_line
from bisector.report.links import commit_of, ref_of, repository_of
from bisector.report.reproduce import reproducing_lines
from bisector.report.text import cost_text, machine_text
from bisector.words import counted, duration_text, percent, times

# An issue has to stay readable, and under GitHub's limit. result.json has everything.
UNFOLDED_ROWS = 25
UNFOLDED_PACKAGES = 12
MOST_PACKAGES = 200
MOST_ITEMS = 30
"""Of warnings, untested versions, files or machines."""
SHORT_REF = 12


@dataclass(frozen=True)
class Part:
    kind: Literal["title", "heading", "text", "item", "table", "code", "link", "plot"]
    text: str = ""
    rows: tables.Table = field(default_factory=list)
    detail: str = ""
    """A link's address, or the code's language."""
    folded: str = ""
    """The line that a long part is folded under."""


def document(record: Record) -> list[Part]:
    assert record.finished
    result, step = record.finished.result, record.finished.step
    pair = (record.side(step[0]), record.side(step[1])) if step else None
    if isinstance(result, RunResult):
        parts = _of_bisection(Bisection(record.of_only_check()), result, pair)
    elif isinstance(result, GateResult):
        parts = _of_gate(record, result)
    else:
        parts = _of_diagnosis(record, result)
    return [*parts, *_method(record, result, pair), *_warnings(result)]


def _of_bisection(bisection: Bisection, result: RunResult, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    record, next_steps = bisection.record, list(advice(bisection, result))
    yield Part("title", _title_of_bisection(bisection, result))
    yield Part("text", result.summary)
    yield from _measured(record)
    cut_in_the_table = [item for item in result.untested if len(item.reason) > tables.LONGEST_REASON]
    for untested in cut_in_the_table[:MOST_ITEMS]:
        yield Part("item", f"Not tested, {untested.version}: {untested.reason}")
    yield from (Part("item", item.text) for item in next_steps if not item.command)
    if pair:
        yield from _profile(bisection.measured, *pair)
        yield from _changes(bisection.measured, *pair)
    yield from _reproduce(bisection.measured, pair)
    yield Part("code", command_line(record.question, bisection.check, record.start.package), detail="sh")
    for item in (item for item in next_steps if item.command):
        yield Part("text", f"{item.text}:")
        yield Part("code", item.command, detail="sh")


def _title_of_bisection(bisection: Bisection, result: RunResult) -> str:
    workload, axis = bisection.check.workload.name, bisection.axis
    if not bisection.step or not result.ratio:
        return f"{result.package} {axis[0].id} → {axis[-1].id}: {result.verdict.replace('_', ' ')} in {workload}"
    slow = bisection.step.after
    version = result.first_bad if result.culprit and not slow.source.names_package else slow.id
    return f"{result.package} {version}: {workload} is {times(result.ratio.estimate)} {bisection.check.metric.worse}"


def _of_gate(record: Record, result: GateResult) -> Iterator[Part]:
    yield Part("title", f"Performance gate: {result.baseline} → {result.candidate}")
    yield Part("text", result.summary)
    yield from _measured(record)
    for workload in result.workloads:
        if workload.bisection:
            yield Part("item", f"{workload.name}: {workload.bisection.summary}")
    baseline, candidate = record.axis(ENDS)
    if baseline.id in record.built and candidate.id in record.built:
        yield from _changes(record.of_each_check()[0], record.side(baseline.id), record.side(candidate.id))


def _of_diagnosis(record: Record, result: DiagnoseResult) -> Iterator[Part]:
    measured = record.of_only_check()
    yield Part("title", f"Diagnosis of {measured.check.workload.name} on {result.package} {result.version}")
    yield Part("text", result.summary)
    for finding in result.findings:
        yield Part("heading", finding.kind)
        yield Part("text", finding.message)
        yield Part("text", f"Remedy: {finding.remedy}")
    yield from _measured(record)
    yield from _reproduce(measured, pair=None)


def _measured(record: Record) -> Iterator[Part]:
    yield Part("heading", "What was measured")
    yield Part("plot")
    table = tables.main_table(record)
    if len(table) > 1:
        yield Part("table", rows=table, folded=counted(len(table) - 1, "row") if len(table) > UNFOLDED_ROWS else "")


def _profile(measured: CheckRecord, before: Side, after: Side) -> Iterator[Part]:
    old, new = measured.profile(before.candidate.id), measured.profile(after.candidate.id)
    if not old or not new:
        return
    yield Part("heading", "Where the time went")
    yield Part("text", "Each function's own time for one call, from a separate run under a profiler.")
    columns = [before.candidate.id, after.candidate.id, "growth"]
    if rows := tables.grown_functions(old.python, new.python):
        yield Part("table", rows=[["Python function", *columns], *rows])
    # Without the old side's native frames, every one would look new.
    if not old.note and (rows := tables.grown_functions(old.native, new.native)):
        yield Part("table", rows=[["native function", *columns], *rows])
    if note := new.note or old.note:
        yield Part("text", f"The profile is partial: {note}.")


def _changes(measured: CheckRecord, before: Side, after: Side) -> Iterator[Part]:
    yield Part("heading", "What changed")
    table = tables.changed_packages(before, after)
    folded = counted(len(table) - 1, "package") if len(table) > UNFOLDED_PACKAGES else ""
    yield Part("table", rows=table[:MOST_PACKAGES], folded=folded)
    for side in (before, after):
        candidate, made = side.candidate, side.environment
        if commit := commit_of(measured, side):
            day = candidate.day
            about = f', "{candidate.source.subject}", of {day}' if candidate.source.subject else ""
            yield Part("item", f"{candidate.id} is built from commit {commit}{about}")
        if made.image:
            yield Part("item", f"{candidate.id} ran in {made.image} ({made.digest})")
    url = repository_of(measured.record, after)
    old, new = ref_of(measured, before), ref_of(measured, after)
    if url and after.candidate.source.commit:
        yield Part("link", "The commit", detail=f"{url}/commit/{new}")
    if url and old and new and old != new:
        yield Part("link", f"Compare {old[:SHORT_REF]} with {new[:SHORT_REF]}", detail=f"{url}/compare/{old}...{new}")


def _reproduce(measured: CheckRecord, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    workload = measured.check.workload
    yield Part("heading", "How to reproduce it")
    yield Part("code", workload.source, detail="python", folded=workload.copy)
    if workload.siblings:
        yield Part(
            "text", f"It also needs, beside it: {', '.join(name for name, _ in workload.siblings[:MOST_ITEMS])}."
        )
    if pair is None:
        return
    before, after = pair
    lines = reproducing_lines(measured.record, workload, before, "good")
    lines += ["", *reproducing_lines(measured.record, workload, after, "bad")]
    yield Part("code", "\n".join(lines), detail="sh", folded=f"Without bisector, on Python {after.environment.python}")
    if any(outcome.device == "gpu" or "jax" in outcome.loaded for outcome in measured.completed(after.candidate.id)):
        yield Part("text", "timeit does not wait for queued work: make the function wait for its result first.")


def _method(record: Record, result: Result, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    yield Part("heading", "Machine and method")
    machines = [block.machine for block in record.blocks] or [record.start.machine]
    for text in list(dict.fromkeys(map(machine_text, machines)))[:MOST_ITEMS]:
        yield Part("item", text)
    load = median(machine.load for machine in machines)
    yield Part("item", f"Load average {load:g}. {cost_text(result)}, with bisector {record.start.bisector}.")
    if record.blocks:
        how = "taking turns" if any(block.interleaved for block in record.blocks) else "one after the other"
        yield Part(
            "item", f"A block measures a fresh process of each of two versions, {how}, and keeps only their ratio."
        )
    if isinstance(result, RunResult):
        yield from _method_of_bisection(record.of_only_check(), result, pair)


def _method_of_bisection(measured: CheckRecord, result: RunResult, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    statistic = "mean" if result.statistic == "mean" else "typical call"
    rule = (
        f"A step of {percent(measured.check.threshold)} or more in the {statistic} counts once fresh blocks confirm "
        "it; only those give its interval."
    )
    if result.detectable:
        rule += f" This run could have seen a ratio of {times(result.detectable)}."
    yield Part("item", rule)
    for side in pair if pair and measured.check.workload.function else ():
        name = side.candidate.id
        if first_calls := [outcome.warmup[0].wall for outcome in measured.completed(name) if outcome.warmup]:
            yield Part(
                "item", f"Warm-up is left out: the first call of {name} took {duration_text(median(first_calls))}."
            )


def _warnings(result: Result) -> Iterator[Part]:
    if result.warnings:
        yield Part("heading", "Warnings")
    for notice in result.warnings[:MOST_ITEMS]:
        yield Part("item", f"{notice.kind}: {notice.message}")
