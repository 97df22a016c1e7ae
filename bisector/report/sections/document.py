"""The report as a list of parts, which Markdown and HTML both render."""

import re
from collections.abc import Iterator

from bisector.model.findings import Bisected, Findings, Sides
from bisector.model.record import CheckRecord
from bisector.model.result import DiagnoseResult, GateResult, Result, RunResult
from bisector.report.command_line import command_line
from bisector.report.links import commit_of, is_of_its_commit, refs_of
from bisector.report.sections import explanation, tables
from bisector.report.sections.method import machine_and_method
from bisector.report.sections.part import MOST_ITEMS, Part
from bisector.report.sections.reproduce import reproducing_lines
from bisector.report.sentences import entries
from bisector.report.sentences.advice import advice, gate_advice
from bisector.report.sentences.explanation import explained_at_the_gate, explanation_lines
from bisector.report.sentences.timed import timed_lines
from bisector.report.sentences.verdict import behaviour_text
from bisector.words import base_name, counted, listed, short, times

# An issue has to stay readable, and under GitHub's limit. result.json has everything.
UNFOLDED_ROWS = 25
UNFOLDED_PACKAGES = 12
MOST_PACKAGES = 200
SHORT_REF = 12
PUBLIC_NAME = re.compile(r"[A-Za-z]\w*(\.[A-Za-z]\w*)?")


def document(findings: Findings) -> list[Part]:
    result = findings.result
    if isinstance(result, RunResult):
        parts = _of_bisection(findings, findings.followed, result)
    elif isinstance(result, GateResult):
        parts = _of_gate(findings, result)
    else:
        parts = _of_diagnosis(findings, result)
    return [*parts, *_warnings(result), *machine_and_method(findings)]


def _of_bisection(findings: Findings, found: Bisected, result: RunResult) -> Iterator[Part]:
    record, next_steps = findings.record, list(advice(found, result))
    yield Part("title", _title_of_bisection(found, result))
    yield Part("text", result.summary)
    if found.explanation:
        yield from explanation.opening(found, found.explanation)
    yield from _measured(findings)
    if findings.checks_at_the_ends:
        yield Part("text", "The bad end against the good one, in all that was measured:")
        yield Part("table", rows=tables.checks_of_a_run(findings))
    elif result.timed and result.also_timed:
        heading, *others = timed_lines(result.timed, result.also_timed)
        yield Part("text", heading)
        yield from (Part("item", line.strip()) for line in others)
    cut_in_the_table = [item for item in result.untested if len(item.reason) > tables.LONGEST_REASON]
    for untested in cut_in_the_table[:MOST_ITEMS]:
        yield Part("item", f"Not tested, {untested.version}: {untested.reason}")
    yield from (Part("item", item.text) for item in next_steps if not item.command)
    if found.explanation:
        yield from explanation.sections(found.explanation, found.metric)
    if findings.compared:
        yield from _changes(found.measured, findings.compared)
    yield from _reproduce(found.measured, findings.compared)
    workload = found.check.workload
    if not (workload.suite or workload.command) and workload.copy != base_name(workload.path):
        yield Part("text", f"That file was made from {base_name(workload.path)}, which bisector takes as it is:")
    yield Part("code", command_line(record.question, found.check, record.start.package), detail="sh")
    for item in (item for item in next_steps if item.command):
        yield Part("text", f"{item.text}:")
        yield Part("code", item.command, detail="sh")


def _title_of_bisection(found: Bisected, result: RunResult) -> str:
    axis, main = found.axis, found.largest
    workload = found.check.name if len(found.record.checks) > 1 else found.check.workload.name
    if main is None:
        return f"{result.package} {axis[0].id} → {axis[-1].id}: {result.verdict.replace('_', ' ')} in {workload}"
    slow, suspects = main.narrowest.after, main.narrowest.suspects
    version = main.first_bad if main.culprit and not slow.source.is_a_version else slow.id
    if slow.source.is_a_version and len(suspects) > 1:  # those before it could not be tested
        version = f"{suspects[0].id} to {slow.id}"
    does = f"is {times(main.ratio.estimate)} {found.metric.worse}" if main.ratio else behaviour_text(found.metric)
    is_whole = not slow.source.is_a_version and not main.culprit
    title = f"{workload} {does} since {'' if is_whole else f'{main.package} '}{short(version or '')}"
    return f"{title}, in {entry}" if (entry := _way_into_the_package(found)) else title


def _way_into_the_package(found: Bisected) -> str:
    """The function by which the workload reaches the reason, if that is a name that the package's users know."""
    explanation = found.explanation
    cause = explanation.causes[0] if explanation and explanation.causes else None
    if not (explanation and cause and cause.kind == "function" and cause.file):
        return ""
    inside = cause.callers_in_its_package(explanation.graphs[1].values())
    outermost = inside[-1].name if inside else cause.bare_name
    is_whole = len(inside) < len(cause.callers)  # a long chain is cut short
    return outermost if is_whole and PUBLIC_NAME.fullmatch(outermost) else ""


def _of_gate(findings: Findings, result: GateResult) -> Iterator[Part]:
    record = findings.record
    title = "Performance gate" if any(check.metric.is_a_number for check in record.checks) else "Gate"
    yield Part("title", f"{title}: {result.baseline} → {result.candidate}")
    yield Part("text", result.summary)
    yield from _measured(findings)
    yield from (Part("item", note) for note in entries.notes(result.workloads, said=result.summary))
    for found, bisection in explained_at_the_gate(findings, result):
        yield Part("heading", f"Why {found.check.name} got worse")
        yield from (Part("item", line) for line in (bisection.summary, *explanation_lines(found, bisection)))
    for item in gate_advice(record, result):
        yield Part("text", f"{item.text}:")
        yield Part("code", item.command, detail="sh")
    if findings.compared:
        yield from _changes(record.of_each_check()[0], findings.compared)


def _of_diagnosis(findings: Findings, result: DiagnoseResult) -> Iterator[Part]:
    measured = findings.record.of_followed_check()
    yield Part("title", f"Diagnosis of {measured.check.workload.name} on {result.package} {result.version}")
    yield Part("text", result.summary)
    for finding in result.findings:
        yield Part("heading", finding.kind)
        yield Part("text", finding.message)
        yield Part("text", f"Remedy: {finding.remedy}")
    yield from _measured(findings)
    yield from _reproduce(measured, sides=None)


def _measured(findings: Findings) -> Iterator[Part]:
    yield Part("heading", "What was measured")
    yield Part("plot")
    table = tables.main_table(findings)
    is_long = len(table) > UNFOLDED_ROWS and not findings.conclusion.gate  # a gate's has only what matters
    if len(table) > 1:
        yield Part("table", rows=table, folded=counted(len(table) - 1, "row") if is_long else "")


def _changes(measured: CheckRecord, sides: Sides) -> Iterator[Part]:
    before, after = sides.before, sides.after
    yield Part("heading", "What changed")
    table = tables.changed_packages(sides)
    folded = counted(len(table) - 1, "package") if len(table) > UNFOLDED_PACKAGES else ""
    yield Part("table", rows=table[:MOST_PACKAGES], folded=folded)
    for side in (before, after):
        candidate, made = side.candidate, side.environment
        if commit := commit_of(measured, side) if not candidate.code or is_of_its_commit(before, after) else None:
            day = candidate.day
            about = f', "{candidate.source.subject}", of {day}' if candidate.source.subject else ""
            yield Part("item", f"{candidate.id} is built from commit {commit}{about}")
        for name, title in made.gpu_builds.items():
            yield Part("item", f"{candidate.id} has the build of {name} for {title}")
        if made.from_base:
            own = [item.name for item in made.installed if item.name not in made.from_base]
            but = f", but for {listed(own)}" if own else ""
            yield Part("item", f"{candidate.id} took its packages from an existing environment{but}")
        if made.image:
            yield Part("item", f"{candidate.id} ran in {made.image} ({made.digest})")
    url, old, new = refs_of(measured, before, after)
    if url and is_of_its_commit(before, after):
        yield Part("link", "The commit", detail=f"{url}/commit/{new}")
    yield from compare_link(url, old, new)


def compare_link(url: str | None, old: str | None, new: str | None) -> Iterator[Part]:
    if url and old and new and old != new:
        yield Part("link", f"Compare {old[:SHORT_REF]} with {new[:SHORT_REF]}", detail=f"{url}/compare/{old}...{new}")


def _reproduce(measured: CheckRecord, sides: Sides | None) -> Iterator[Part]:
    workload = measured.check.workload
    yield Part("heading", "How to reproduce it")
    others = ", ".join(name for name, _ in sorted({*workload.siblings, *workload.under_test.siblings})[:MOST_ITEMS])
    if workload.suite:
        yield Part("text", f"Run the lines below in the folder that has the suite's files: {others}.")
    else:
        yield Part("text", f"Save this as {workload.copy}:")
        yield Part("code", workload.source, detail="sh" if workload.shell else "python", folded=workload.copy)
    if server := workload.server:
        yield Part("text", f"That is the client. Save its server as {server.copy}:")
        yield Part("code", server.source, detail="sh", folded=server.copy)
    if others and not workload.suite:
        yield Part("text", f"It also needs, beside it: {others}.")
    if sides is None:
        return
    before, after = sides.before, sides.after
    lines = [*reproducing_lines(measured, before, "good"), "", *reproducing_lines(measured, after, "bad")]
    yield Part("code", "\n".join(lines), detail="sh", folded=f"Without bisector, on Python {after.environment.python}")
    if pattern := measured.check.metric.pattern:
        yield Part("text", f"Compare the printed number that matches {pattern}")
    timed = measured.completed(after.candidate.id) if measured.check.metric.is_a_number else []
    if any(outcome.device == "gpu" or "jax" in outcome.loaded for outcome in timed):
        yield Part("text", "timeit does not wait for queued work: make the function wait for its result first.")


def _warnings(result: Result) -> Iterator[Part]:
    if result.warnings:
        yield Part("heading", "Warnings")
    for notice in result.warnings[:MOST_ITEMS]:
        yield Part("item", f"{notice.kind}: {notice.message}")
