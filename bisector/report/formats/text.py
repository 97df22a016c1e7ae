"""The run as plain text: a line for each event, and the closing table."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from bisector.inquiry.conclusion.timed import timing_of
from bisector.inquiry.stages.bisection import Bisection
from bisector.model import events
from bisector.model.measurement import Block, Machine, Method
from bisector.model.question import Timing
from bisector.model.record import Record
from bisector.model.result import DiagnoseResult, GateResult, Result, RunResult
from bisector.report import behaviour
from bisector.report.log import steps, suites
from bisector.report.sections import tables
from bisector.report.sentences import entries, explanation
from bisector.report.sentences.advice import ANY_FOLDER, Advice, advice, gate_advice
from bisector.report.sentences.timed import timed_lines, timing_text
from bisector.stats.blocks import observe, summaries
from bisector.words import counted, duration_text, printable, size_text, times

MEAN_WORTH_SHOWING = 0.3
"""A block's line also gives the ratio of the means when its log is this far from the typical call's."""


def machine_text(machine: Machine) -> str:
    kinds = Counter(card.name for card in machine.cards)
    card = "".join(f", {count} × {name}" if count > 1 else f", {name}" for name, count in kinds.items())
    if machine.gpu:
        card += f" (driver {machine.gpu.driver})"
    return f"{machine.cpu}, {counted(machine.cores, 'core')}, {size_text(machine.memory)}, {machine.system}{card}"


def _block(record: Record, block: Block) -> str:
    check = record.check_of(block.check, block.number)
    if not check.metric.is_a_number:
        return behaviour.block_text(record, block)
    names = {outcome.candidate for outcome in block.outcomes}
    axes = ([candidate.id for candidate in listing.candidates] for listing in record.listings.values())
    axis = next(ids for ids in axes if names <= set(ids))
    positions = {name: position for position, name in enumerate(axis)}
    outcomes = sorted(block.outcomes, key=lambda outcome: positions[outcome.candidate])
    sides = []
    for outcome, summary in zip(outcomes, summaries(outcomes, check.metric, block.long), strict=True):
        value = check.metric.value_text(summary["typical"]) if summary else "not timed"
        sides.append(f"{outcome.candidate}: {outcome.reason or value}")

    text = "  |  ".join(sides)
    if seen := observe(block, check.metric, positions):
        ratios = times(math.exp(seen.typical))
        if abs(seen.mean - seen.typical) > MEAN_WORTH_SHOWING:
            ratios += f"; mean {times(math.exp(seen.mean))}"
        text += f"  ({ratios})"
    if block.long and (calls := min(outcome.calls_made for outcome in outcomes)):
        text += f"  in {counted(calls, 'call')}"
    return f"{check.name}  {text}" if len(record.checks) > 1 else text


def _built(built: events.Built) -> str:
    made = built.environment
    how = "from the cache" if built.cached else f"in {duration_text(built.seconds)}"
    facts = [f"{built.candidate} {how}: Python {made.python}, {counted(len(made.installed), 'package')}"]
    if made.from_base:
        facts[0] += f", {len(made.from_base)} of them from the base environment"
    facts += [f"{name} for {title}" for name, title in made.gpu_builds.items()]
    if made.built_from_source:
        facts.append(f"built from source: {', '.join(made.built_from_source)}")
    return "; ".join([*facts, *made.notes])


def _followed(record: Record, event: events.Followed | events.Chosen) -> str:
    if isinstance(event, events.Chosen):
        return f"going on with {timing_text(timing_of(record.check_of(event.check)))}"
    name = record.check_of(event.check).workload.name
    text = timing_text(Timing("printed", event.choice.label) if event.choice else Timing("script", name))
    return f"{text}, which seems to have changed; fresh blocks will tell" if event.afresh else text


def _for_a_busy_machine(method: Method) -> str:
    if method.one_core:
        return "the machine's speed is unsteady, so from now on the two scripts share a core"
    if method.threads == "one":
        return "its threads have to wait for cores, so from now on it runs on one"
    if method.threads == "its own again":
        return "asking for one thread did not settle it, so it gets its threads back"
    return "sharing a core may hide a change that the scripts showed alone, so they run one after the other again"


def _label_and_text(record: Record, event: events.Event) -> tuple[str, str] | None:
    match event:
        case events.Listed(stage=stage, candidates=axis) if axis and stage.kind != "way-back":
            span = f"{axis[0].id} to {axis[-1].id}" if len(axis) > 1 else axis[0].id
            return "range", f"{stage.kind}: {span} ({len(axis)})"
        case events.Built():
            return "built", _built(event)
        case events.Failed():
            has_several = event.check is not None and len(record.checks) > 1
            name = f"{record.check_of(event.check or 0).name}  " if has_several else ""
            return "untested", f"{name}{event.candidate}: {event.reason}"
        case events.Discovered() | events.Screened() | events.Sifted() | events.NotRun():
            return suites.label_and_text(record, event)
        case events.Timed():
            return event.block.purpose, _block(record, event.block)
        case events.EndsDiffer() | events.Confirmed() | events.WentOn() | events.Decided():
            return steps.label_and_text(record, event)
        case events.Mended():
            return "again", event.notice.message if event.notice else _for_a_busy_machine(event.method)
        case events.Followed() | events.Chosen():
            return "timing", _followed(record, event)
        case events.Profiled():
            return explanation.profiled_line(record, event)
        case events.OfAStep():
            return explanation.label_and_text(record, event)
        case events.Tried():
            calls = sum(len(series.finished) for series in event.series)
            return "experiment", f"{event.name}: {event.failure or counted(calls, 'call')}"
        case events.BudgetEnded():
            return "stopped", "it was interrupted" if event.interrupted else "the budget is used up"
        case events.Resumed():
            return "resumed", f"at {event.time}"
    return None


def event_line(record: Record, age: float, event: events.Event) -> str | None:
    """None for an event that is not worth a line."""
    match _label_and_text(record, event):
        case label, text:
            return stamped(age, f"{label:<10} {text}")
    return None


def stamped(age: float, text: str) -> str:
    minutes, seconds = divmod(int(age), 60)
    return f"[{minutes:>2}:{seconds:02}] {' '.join(printable(text).splitlines())}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def closing_table(record: Record) -> list[str]:
    table = tables.main_table(record)
    return list(map(printable, aligned(table))) if len(table) > 1 else []


def closing_notes(record: Record, result: Result, folder: str = ANY_FOLDER) -> Iterator[Advice]:
    if isinstance(result, DiagnoseResult):
        for finding in result.findings:
            yield Advice(f"{finding.kind}: {finding.message}\n  Remedy: {finding.remedy}")
    if isinstance(result, GateResult):
        for workload in result.workloads:
            if workload.timed and workload.also_timed:
                yield Advice(f"{workload.name}: " + "\n".join(timed_lines(workload.timed, workload.also_timed)))
        yield from map(Advice, entries.notes(result.workloads))
        for name, bisection, bisected in explanation.explained_at_the_gate(record, result):
            yield from (Advice(f"{name}: {line}") for line in explanation.findings(bisection, bisected))
        yield from gate_advice(record, result)
    if isinstance(result, RunResult):
        yield from map(Advice, explanation.findings(Bisection(record.of_followed_check()), result))
        yield from map(Advice, timed_lines(result.timed, result.also_timed))
    for notice in result.warnings:
        yield Advice(f"Warning ({notice.kind}): {notice.message}")
    if isinstance(result, RunResult):
        yield from advice(Bisection(record.of_followed_check()), result, folder)


def cost_text(result: Result) -> str:
    cost = result.cost
    environments = f"{counted(cost.environments, 'environment')} ({cost.built} built)"
    answer = f" (the answer after {duration_text(cost.seconds_to_answer)})" if cost.seconds_to_answer else ""
    return f"{environments}, {counted(cost.processes, 'process')}, {duration_text(cost.seconds)}{answer}"


def log(record: Record) -> str:
    start = record.start
    lines = [f"bisector {start.bisector}, {start.question.command} of {start.package}, {start.time}"]
    for check in start.question.checks:
        threshold = f"; threshold: {check.threshold:.1%}" if check.metric.is_a_number else ""
        lines.append(f"workload: {check.workload.name}; metric: {check.metric.name}{threshold}")
    lines += [f"machine: {machine_text(start.machine)}; load {start.machine.load}", ""]
    lines += filter(None, (event_line(record, age, event) for age, event in record.history))
    if record.finished:
        result = record.finished.result
        lines += ["", *closing_table(record), "", result.summary]
        lines += [note.line for note in closing_notes(record, result)]
        lines.append(f"Cost: {cost_text(result)}.")
    return printable("\n".join(lines)) + "\n"
