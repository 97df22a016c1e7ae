"""The report as a list of parts, which Markdown and HTML both render."""

from collections.abc import Iterator
from statistics import median

from bisector.inquiry.explain.trials import Trials
from bisector.inquiry.stages.bisection import Bisection
from bisector.model.candidate import Side
from bisector.model.record import CheckRecord, Record
from bisector.model.result import DiagnoseResult, GateResult, Result, RunResult
from bisector.model.stage import ENDS
from bisector.report import behaviour
from bisector.report.command_line import command_line
from bisector.report.formats.text import cost_text, machine_text
from bisector.report.links import commit_of, refs_of
from bisector.report.sections import explanation, tables
from bisector.report.sections.part import Part
from bisector.report.sections.reproduce import reproducing_lines
from bisector.report.sentences import entries
from bisector.report.sentences.advice import advice, gate_advice, leading
from bisector.report.sentences.explanation import explained_at_the_gate, findings
from bisector.report.sentences.timed import timed_lines
from bisector.words import counted, duration_text, listed, percent, times

# An issue has to stay readable, and under GitHub's limit. result.json has everything.
UNFOLDED_ROWS = 25
UNFOLDED_PACKAGES = 12
MOST_PACKAGES = 200
MOST_ITEMS = 30
"""Of warnings, untested versions, files or machines."""
SHORT_REF = 12


def document(record: Record) -> list[Part]:
    assert record.finished
    result, step = record.finished.result, record.finished.step
    pair = (record.side(step[0]), record.side(step[1])) if step else None
    if isinstance(result, RunResult):
        parts = _of_bisection(Bisection(record.of_followed_check()), result, pair)
    elif isinstance(result, GateResult):
        parts = _of_gate(record, result)
    else:
        parts = _of_diagnosis(record, result)
    return [*parts, *_method(record, result, pair), *_warnings(result)]


def _of_bisection(bisection: Bisection, result: RunResult, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    record, next_steps = bisection.record, list(advice(bisection, result))
    yield Part("title", _title_of_bisection(bisection, result))
    yield Part("text", result.summary)
    if trials := Trials.of(leading(bisection, result)):
        yield from explanation.opening(trials, result)
    yield from _measured(record)
    if len(checks := tables.checks_of_a_run(record)) > 1:
        yield Part("text", "The bad end against the good one, in all that was measured:")
        yield Part("table", rows=checks)
    elif result.timed and result.also_timed:
        heading, *others = timed_lines(result.timed, result.also_timed)
        yield Part("text", heading)
        yield from (Part("item", line.strip()) for line in others)
    cut_in_the_table = [item for item in result.untested if len(item.reason) > tables.LONGEST_REASON]
    for untested in cut_in_the_table[:MOST_ITEMS]:
        yield Part("item", f"Not tested, {untested.version}: {untested.reason}")
    yield from (Part("item", item.text) for item in next_steps if not item.command)
    if trials:
        yield from explanation.sections(trials, result)
    if pair:
        yield from _changes(bisection.measured, *pair)
    yield from _reproduce(bisection.measured, pair)
    yield Part("code", command_line(record.question, bisection.check, record.start.package), detail="sh")
    for item in (item for item in next_steps if item.command):
        yield Part("text", f"{item.text}:")
        yield Part("code", item.command, detail="sh")


def _title_of_bisection(bisection: Bisection, result: RunResult) -> str:
    check, axis = bisection.check, bisection.axis
    workload = check.name if len(bisection.record.checks) > 1 else check.workload.name
    if not bisection.step:
        return f"{result.package} {axis[0].id} → {axis[-1].id}: {result.verdict.replace('_', ' ')} in {workload}"
    step, main = leading(bisection, result).step or bisection.step, result.largest or result
    slow = step.after
    version = main.first_bad if main.culprit and not slow.source.names_package else slow.id
    if slow.source.names_package and len(step.suspects) > 1:  # those before it could not be tested
        version = f"{step.suspects[0].id} to {slow.id}"
    does = f"is {times(main.ratio.estimate)} {check.metric.worse}" if main.ratio else behaviour.change(check.metric)
    return f"{result.package} {version}: {workload} {does}"


def _of_gate(record: Record, result: GateResult) -> Iterator[Part]:
    title = "Performance gate" if any(check.metric.is_a_number for check in record.checks) else "Gate"
    yield Part("title", f"{title}: {result.baseline} → {result.candidate}")
    yield Part("text", result.summary)
    yield from _measured(record)
    yield from (Part("item", note) for note in entries.notes(result.workloads))
    for name, bisection, bisected in explained_at_the_gate(record, result):
        yield Part("heading", f"Why {name} got worse")
        yield from (Part("item", line) for line in (bisected.summary, *findings(bisection, bisected)))
    for item in gate_advice(record, result):
        yield Part("text", f"{item.text}:")
        yield Part("code", item.command, detail="sh")
    baseline, candidate = record.axis(ENDS)
    if baseline.id in record.built and candidate.id in record.built:
        yield from _changes(record.of_each_check()[0], record.side(baseline.id), record.side(candidate.id))


def _of_diagnosis(record: Record, result: DiagnoseResult) -> Iterator[Part]:
    measured = record.of_followed_check()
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
    is_long = len(table) > UNFOLDED_ROWS and record.question.command != "gate"  # a gate's has only what matters
    if len(table) > 1:
        yield Part("table", rows=table, folded=counted(len(table) - 1, "row") if is_long else "")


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
        for name, title in made.gpu_builds.items():
            yield Part("item", f"{candidate.id} has the build of {name} for {title}")
        if made.from_base:
            own = [item.name for item in made.installed if item.name not in made.from_base]
            but = f", but for {listed(own)}" if own else ""
            yield Part("item", f"{candidate.id} took its packages from an existing environment{but}")
        if made.image:
            yield Part("item", f"{candidate.id} ran in {made.image} ({made.digest})")
    url, old, new = refs_of(measured, before, after)
    if url and after.candidate.source.commit:
        yield Part("link", "The commit", detail=f"{url}/commit/{new}")
    if url and old and new and old != new:
        yield Part("link", f"Compare {old[:SHORT_REF]} with {new[:SHORT_REF]}", detail=f"{url}/compare/{old}...{new}")


def _reproduce(measured: CheckRecord, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    workload = measured.check.workload
    yield Part("heading", "How to reproduce it")
    others = ", ".join(name for name, _ in workload.siblings[:MOST_ITEMS])
    if workload.suite:
        yield Part("text", f"Run the lines below in the folder that has the suite's files: {others}.")
    else:
        yield Part("text", f"Save this as {workload.copy}:")
        yield Part("code", workload.source, detail="sh" if workload.shell else "python", folded=workload.copy)
    if others and not workload.suite:
        yield Part("text", f"It also needs, beside it: {others}.")
    if pair is None:
        return
    before, after = pair
    lines = [*_reproducing(measured, before, "good"), "", *_reproducing(measured, after, "bad")]
    yield Part("code", "\n".join(lines), detail="sh", folded=f"Without bisector, on Python {after.environment.python}")
    if pattern := measured.check.metric.pattern:
        yield Part("text", f"Compare the printed number that matches {pattern}")
    timed = measured.completed(after.candidate.id) if measured.check.metric.is_a_number else []
    if any(outcome.device == "gpu" or "jax" in outcome.loaded for outcome in timed):
        yield Part("text", "timeit does not wait for queued work: make the function wait for its result first.")


def _reproducing(measured: CheckRecord, side: Side, venv: str) -> list[str]:
    workload = measured.check.workload
    *installing, timing = reproducing_lines(measured.record, workload, side, venv)
    if measured.check.metric.is_a_number or workload.suite:
        return [*installing, timing]
    python = f"{venv}/bin/python"
    return [
        *installing,
        behaviour.calling_line(workload, python) if workload.function else timing.removeprefix("time "),
    ]


def _method(record: Record, result: Result, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    yield Part("heading", "Machine and method")
    machines = [block.machine for block in record.blocks] or [record.start.machine]
    for text in list(dict.fromkeys(map(machine_text, machines)))[:MOST_ITEMS]:
        yield Part("item", text)
    load = median(machine.load for machine in machines)
    yield Part("item", f"Load average {load:g}. {cost_text(result)}, with bisector {record.start.bisector}.")
    if supplied := {name for built in record.built.values() for name in built.environment.from_base}:
        yield Part("item", f"An existing environment supplied {counted(len(supplied), 'package')}.")
    if record.blocks and any(check.metric.is_a_number for check in record.checks):
        how = "taking turns" if any(block.interleaved for block in record.blocks) else "one after the other"
        yield Part(
            "item", f"A block measures a fresh process of each of two versions, {how}, and keeps only their ratio."
        )
    of_scripts = (measured for measured in record.of_each_check() if measured.method.one_core)
    if any(block.interleaved for measured in of_scripts for block in measured.blocks):
        yield Part(
            "item",
            "The machine's speed was unsteady, so scripts that could ran at once on one core, each timed by its share.",
        )
    if isinstance(result, RunResult):
        yield from _method_of_bisection(record.of_followed_check(), result, pair)


def _method_of_bisection(measured: CheckRecord, result: RunResult, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    if not measured.check.metric.is_a_number:
        yield Part("item", behaviour.method(measured))
        return
    statistic = "mean" if result.statistic == "mean" else "typical call"
    rule = (
        f"A step of {percent(measured.check.threshold)} or more in the {statistic} counts once fresh blocks confirm "
        "it; only those give its interval."
    )
    if result.detectable:
        rule += f" This run could have seen a ratio of {times(result.detectable)}."
    yield Part("item", rule)
    for side in pair if pair and measured.check.workload.function and measured.check.metric.takes_turns else ():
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
