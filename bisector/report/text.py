"""The run as plain text: a line for each event, and the closing table."""

import math
from collections.abc import Iterator, Sequence

from bisector.model import events
from bisector.model.events import Event, Record
from bisector.model.measurement import Block, Machine
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.report import tables
from bisector.report.trail import MAIN
from bisector.stats.blocks import observe, summaries
from bisector.words import counted, duration_text, printable, ratio_text, size_text, times, value_text


def machine_text(machine: Machine) -> str:
    card = f", {machine.gpu.name} (driver {machine.gpu.driver})" if machine.gpu else ""
    return f"{machine.cpu}, {counted(machine.cores, 'core')}, {size_text(machine.memory)}, {machine.system}{card}"


def _block(record: Record, block: Block) -> str:
    check = record.question.checks[block.check]
    names = {outcome.candidate for outcome in block.outcomes}
    axes = ([candidate.id for candidate in listing.candidates] for listing in record.axes.values())
    order = next(ids for ids in axes if names <= set(ids))
    outcomes = sorted(block.outcomes, key=lambda outcome: order.index(outcome.candidate))
    parts = []
    for outcome, found in zip(outcomes, summaries(outcomes, check.metric), strict=True):
        said = outcome.reason or (value_text(found["typical"], check.metric) if found else "not timed")
        parts.append(f"{outcome.candidate}: {said}")
    seen = observe(block, check.metric, {name: position for position, name in enumerate(order)})
    ratio = ""
    if seen:
        mean = f"; mean {times(math.exp(seen.mean))}" * (abs(seen.mean - seen.typical) > 0.3)
        ratio = f"  ({times(math.exp(seen.typical))}{mean})"
    name = f"{check.name}  " if len(record.question.checks) > 1 else ""
    return f"{block.purpose:<10} {name}{'  |  '.join(parts)}{ratio}"


def event_line(record: Record, age: float, event: Event) -> str | None:
    match event:
        case events.Listed(axis=axis, candidates=found):
            span = f"{found[0].id} to {found[-1].id}" if len(found) > 1 else found[0].id
            text = f"{'range':<10} {axis.partition('/')[0]}: {span} ({len(found)})"
        case events.Built(environment=made):
            how = "from the cache" if event.cached else f"in {duration_text(event.seconds)}"
            notes = "".join(f"; {note}" for note in made.notes)
            holds = f"Python {made.python}, {counted(len(made.installed), 'package')}"
            text = f"{'built':<10} {event.candidate} {how}: {holds}{notes}"
        case events.Failed():
            text = f"{'untested':<10} {event.candidate}: {event.reason}"
        case events.Timed():
            text = _block(record, event.block)
        case events.Decided(axis=axis, verdict=verdict) if axis == MAIN and verdict.steps:
            ids = [candidate.id for candidate in record.axes[axis].candidates]
            steps = (f"{ids[step.before]} → {ids[step.after]}: {ratio_text(step.ratio)}" for step in verdict.steps)
            text = f"{'found':<10} {'; '.join(steps)}"
        case events.Profiled():
            text = f"{'profiled':<10} {event.profile.candidate}"
        case events.Tried():
            calls = sum(len(series.finished) for series in event.series)
            text = f"{'experiment':<10} {event.name}: {event.failure or counted(calls, 'call')}"
        case events.Resumed():
            text = f"{'resumed':<10} at {event.time}"
        case _:
            return None
    return stamped(age, text)


def stamped(age: float, text: str) -> str:
    return f"[{int(age) // 60:>2}:{int(age) % 60:02}] {' '.join(printable(text).splitlines())}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The last cell of a row may be as long as it likes."""
    widths = [max(len(row[i]) for row in rows if len(row) > i + 1 or i == 0) for i in range(len(rows[0]) - 1)]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, [*widths, 0], strict=False)).rstrip() for row in rows
    ]


def closing_table(record: Record) -> list[str]:
    table = tables.main_table(record)
    return [printable(line) for line in aligned(table)] if len(table) > 1 else []


def closing_notes(result: RunResult | GateResult | DiagnoseResult) -> Iterator[str]:
    if isinstance(result, DiagnoseResult):
        for finding in result.findings:
            yield f"{finding.kind}: {finding.message}\n  Remedy: {finding.remedy}"
    if isinstance(result, GateResult):
        yield from (f"{item.name}: {item.bisection.summary}" for item in result.workloads if item.bisection)
    yield from (f"Warning ({notice.kind}): {notice.message}" for notice in result.warnings)
    if isinstance(result, RunResult):
        yield from result.next_steps


def cost_text(result: RunResult | GateResult | DiagnoseResult) -> str:
    cost = result.cost
    environments = f"{counted(cost.environments, 'environment')} ({cost.built} built)"
    return f"{environments}, {counted(cost.processes, 'process')}, {duration_text(cost.seconds)}"


def log(record: Record) -> str:
    start = record.start
    lines = [f"bisector {start.bisector}, {start.question.command} of {start.package}, {start.time}"]
    for check in start.question.checks:
        lines.append(f"workload: {check.workload.name}; metric: {check.metric.name}; threshold: {check.threshold:.1%}")
    lines += [f"machine: {machine_text(start.machine)}; load {start.machine.load}", ""]
    lines += filter(None, (event_line(record, age, event) for age, event in record.events))
    if record.finished:
        result = record.finished.result
        lines += ["", *closing_table(record), "", result.summary, *closing_notes(result), f"Cost: {cost_text(result)}."]
    return printable("\n".join(lines)) + "\n"
