"""The report as a list of parts, which Markdown and HTML both render."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

from bisector.model.events import Record
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.report import tables
from bisector.report.cautions import finished
from bisector.report.difference import Side, side
from bisector.report.links import command, commit_of, ref_of, repository_of
from bisector.report.summary import TO_FIND
from bisector.report.text import cost_text, machine_text
from bisector.report.trail import GATE, Trail
from bisector.words import counted, duration_text, percent, times, worse


@dataclass(frozen=True)
class Part:
    kind: Literal["title", "heading", "text", "item", "table", "code", "link", "plot"]
    text: str = ""
    rows: tables.Table = field(default_factory=list)
    detail: str = ""
    """A link's address, or the code's language."""
    folded: str = ""
    """The line that a long part is folded under."""


def _title(record: Record, result: RunResult | GateResult | DiagnoseResult) -> str:
    name = record.question.checks[0].workload.name
    if isinstance(result, GateResult):
        return f"Performance gate: {result.baseline} → {result.candidate}"
    if isinstance(result, DiagnoseResult):
        return f"Diagnosis of {name} on {result.package} {result.version}"
    trail, metric = Trail(record, 0), record.question.checks[0].metric
    if trail.step and result.ratio:
        version = trail.step.after.id if trail.step.after.kind != "pins" or not result.culprit else result.first_bad
        return f"{result.package} {version}: {name} is {times(result.ratio.estimate)} {worse(metric)}"
    return f"{result.package} {trail.axis[0].id} → {trail.axis[-1].id}: {result.verdict.replace('_', ' ')} in {name}"


def _profile(record: Record, check: int, pair: tuple[Side, Side]) -> Iterator[Part]:
    names = pair[0].candidate.id, pair[1].candidate.id
    old, new = (record.profiles.get((name, check)) for name in names)
    if not old or not new:
        return
    yield Part("heading", "Where the time went")
    yield Part("text", "Each function's own time for one call, from a separate run under a profiler.")
    for label, table in (
        ("Python function", tables.grown(old.python, new.python, names)),
        ("native function", tables.grown(old.native, new.native, names)),
    ):
        if len(table) > 1 and (label.startswith("Python") or not old.note):
            yield Part("table", rows=[[label, *table[0][1:]], *table[1:]])
    if note := new.note or old.note:
        yield Part("text", f"The profile is partial: {note}.")


def _changes(record: Record, check: int, pair: tuple[Side, Side]) -> Iterator[Part]:
    yield Part("heading", "What changed")
    table = tables.changed_packages(*pair)
    yield Part("table", rows=table[:200], folded=counted(len(table) - 1, "package") if len(table) > 12 else "")
    for one in pair:
        if commit := commit_of(record, check, one):
            subject = f', "{one.candidate.subject}", of {one.candidate.date[:10]}' if one.candidate.subject else ""
            yield Part("item", f"{one.candidate.id} is built from commit {commit}{subject}")
        if one.environment.image:
            yield Part("item", f"{one.candidate.id} ran in {one.environment.image} ({one.environment.digest})")
    url, (old, new) = repository_of(record, pair[1]), (ref_of(record, check, one) for one in pair)
    if url and new and pair[1].candidate.kind == "commit":
        yield Part("link", "The commit", detail=f"{url}/commit/{new}")
    if url and old and new and old != new:
        yield Part("link", f"Compare {old[:12]} with {new[:12]}", detail=f"{url}/compare/{old}...{new}")


def _install_lines(record: Record, one: Side, folder: str) -> list[str]:
    candidate, made, workload = one.candidate, one.environment, record.question.checks[0].workload
    own = {one.distribution} if candidate.kind in ("commit", "wheel") else set()
    pins = [f"{item.name}=={item.version}" for item in made.installed if item.name not in own]
    if candidate.kind == "commit":
        origin = repository_of(record, one) or "file:///path/to/the/repository"
        inside = f"#subdirectory={record.question.subdirectory}" * bool(record.question.subdirectory)
        pins.append(f"git+{origin}@{candidate.version}{inside}")
    elif candidate.kind == "wheel":
        pins.append(candidate.location.rpartition("/")[2])
    pins += ["--extra-index-url", candidate.channel] * bool(candidate.channel)
    module = workload.copy.removesuffix(".py")
    setup = f"import runpy; f = runpy.run_path({workload.copy!r})[{workload.function!r}]; f()"
    setup = f"from {module} import {workload.function} as f; f()" if module.isidentifier() else setup
    timed = ["-m", "timeit", "-s", setup, "f()"] if workload.function else [workload.copy, *workload.args]
    return [
        f"# {candidate.id}",
        f"python{made.python.rpartition('.')[0]} -m venv {folder} && {folder}/bin/pip install -U pip",
        f"{folder}/bin/pip install --no-deps {shlex.join(pins)}",
        f"{'' if workload.function else 'time '}{folder}/bin/python {shlex.join(timed)}",
    ]


def _reproduce(record: Record, pair: tuple[Side, Side] | None) -> Iterator[Part]:
    workload = record.question.checks[0].workload
    yield Part("heading", "How to reproduce it")
    yield Part("code", workload.source, detail="python", folded=workload.copy)
    if workload.siblings:
        yield Part("text", f"It also needs, beside it: {', '.join(name for name, _ in workload.siblings[:20])}.")
    if pair:
        lines = [*_install_lines(record, pair[0], "good"), "", *_install_lines(record, pair[1], "bad")]
        yield Part(
            "code", "\n".join(lines), detail="sh", folded=f"Without bisector, on Python {pair[1].environment.python}"
        )
        if any(
            outcome.device == "gpu" or "jax" in outcome.loaded for outcome in finished(record, 0, pair[1].candidate.id)
        ):
            yield Part("text", "timeit does not wait for queued work: make the function wait for its result first.")
    if record.question.command == "run":
        yield Part("code", command(record.question, 0, record.start.package), detail="sh")


def _method(record: Record, result: RunResult | GateResult | DiagnoseResult) -> Iterator[Part]:
    yield Part("heading", "Machine and method")
    machines = [block.machine for block in record.blocks] or [record.start.machine]
    for text in list(dict.fromkeys(map(machine_text, machines)))[:8]:
        yield Part("item", text)
    load = median(machine.load for machine in machines)
    yield Part("item", f"Load average {load:g}. {cost_text(result)}, with bisector {record.start.bisector}.")
    if record.blocks:
        how = "taking turns" if any(block.interleaved for block in record.blocks) else "one after the other"
        yield Part(
            "item", f"A block measures a fresh process of each of two versions, {how}, and keeps only their ratio."
        )
    if isinstance(result, RunResult):
        which = "mean" if result.statistic == "mean" else "typical call"
        seen = f" This run could have seen a ratio of {times(result.detectable)}." if result.detectable else ""
        threshold = percent(record.question.checks[0].threshold)
        yield Part(
            "item",
            f"A step of {threshold} or more in the {which} counts once fresh blocks confirm it; only those give its "
            f"interval.{seen}",
        )
    for name in record.finished.step or () if record.finished else ():
        firsts = [outcome.warmup[0].wall for outcome in finished(record, 0, name) if outcome.warmup]
        if firsts and record.question.checks[0].workload.function:
            yield Part("item", f"Warm-up is left out: the first call of {name} took {duration_text(median(firsts))}.")
    if result.warnings:
        yield Part("heading", "Warnings")
        yield from (Part("item", f"{notice.kind}: {notice.message}") for notice in result.warnings[:30])


def document(record: Record) -> list[Part]:
    assert record.finished
    result, table = record.finished.result, tables.main_table(record)
    names = record.finished.step
    pair = (side(record, names[0]), side(record, names[1])) if names else None
    parts = [Part("title", _title(record, result)), Part("text", result.summary)]
    if isinstance(result, DiagnoseResult):
        for finding in result.findings:
            parts += [
                Part("heading", finding.kind),
                Part("text", finding.message),
                Part("text", f"Remedy: {finding.remedy}"),
            ]
    parts += [Part("heading", "What was measured"), Part("plot")]
    if len(table) > 1:
        parts.append(Part("table", rows=table, folded=counted(len(table) - 1, "row") if len(table) > 25 else ""))
    if isinstance(result, RunResult):
        parts += [
            Part("item", f"Not tested, {item.version}: {item.reason}")
            for item in result.untested[:20]
            if len(item.reason) > 160
        ]
        parts += [Part("item", line) for line in result.next_steps if not line.startswith(TO_FIND)]
    if isinstance(result, GateResult):
        parts += [Part("item", f"{item.name}: {item.bisection.summary}") for item in result.workloads if item.bisection]
        if all(candidate.id in record.built for candidate in record.axes[GATE].candidates):
            old, new = (side(record, candidate.id) for candidate in record.axes[GATE].candidates)
            parts += _changes(record, 0, (old, new))
    else:
        parts += [*_profile(record, 0, pair), *_changes(record, 0, pair)] if pair else []
        parts += _reproduce(record, pair)
    if isinstance(result, RunResult):
        for label, _, line in (step.partition(": ") for step in result.next_steps if step.startswith(TO_FIND)):
            parts += [Part("text", f"{label}:"), Part("code", line, detail="sh")]
    return [*parts, *_method(record, result)]
