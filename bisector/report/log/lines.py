"""Which events get a line, and with which label."""

from bisector.model import events
from bisector.model.findings import LogEntry, PlanChange, Shown
from bisector.model.profile import Cause
from bisector.model.record import Record
from bisector.model.testimony import Testimony
from bisector.report.log import explanation, plans, steps, suites
from bisector.report.log.blocks import block_text, glance_text
from bisector.report.sentences.explanation import cause_text
from bisector.words import counted, duration_text, listed, printable

MOST_PACKAGES = 4


def _built(built: events.Built) -> str:
    made = built.environment
    how = "from the cache" if built.cached else f"in {duration_text(built.seconds)}"
    facts = [f"{built.candidate} {how}: Python {made.python}, {counted(len(made.installed), 'package')}"]
    if made.from_base:
        facts[0] += f", {len(made.from_base)} of them from the base environment"
    facts += [f"{name} for {title}" for name, title in made.gpu_builds.items()]
    if made.built_from_source:
        facts.append(f"built from source: {', '.join(made.built_from_source)}")
    if built.held:
        facts.append(f"held still for a glance: {', '.join(f'{name} {made.versions()[name]}' for name in built.held)}")
    return "; ".join([*facts, *made.notes])


def _testified(record: Record, event: events.Testified) -> str:
    first, *others = event.accounts
    if others:
        return f"{counted(len(event.accounts), 'benchmark')} watched on both ends"
    name = f"{record.check_of(first.check).name}  " if len(record.checks) > 1 else ""
    if first.slowed:
        [seen] = first.testimonies
        return f"{name}{seen.candidate} with {first.slowed} slowed: {seen.failure or _reached(seen, first.slowed)}"
    return name + "  |  ".join(f"{seen.candidate}: {seen.failure or _used(seen)}" for seen in first.testimonies)


def _reached(seen: Testimony, key: str) -> str:
    return f"reached {counted(seen.tally(key).runs, 'time')}"


def _used(seen: Testimony) -> str:
    lines = sum(line.uses_a_package for line in seen.lines)
    by_lines = f", from {counted(lines, 'line')}" if lines else ""
    return f"used {listed(seen.used, MOST_PACKAGES)}{by_lines}" if seen.used else "no call into a package was seen"


def _label_and_text(record: Record, event: events.Event, found: Shown | None) -> tuple[str, str] | None:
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
        case events.Added() if event.distribution:
            return "adding", f"{event.distribution}, since {event.candidate} lacks `{event.module}`"
        case events.Discovered() | events.Screened() | events.ScreeningEnded() | events.NotRun():
            return suites.label_and_text(record, event)
        case events.Timed():
            return event.block.purpose, block_text(record, event.block)
        case events.Glanced():
            return "glance", glance_text(record, event)
        case events.EndsDiffer() | events.Confirmed() | events.OtherStepsBegun() | events.Decided():
            return steps.label_and_text(record, event, found)
        case events.Planned() if isinstance(found, PlanChange):
            return plans.label_and_text(record.check_of(event.check), event, found)
        case events.Testified():
            return "witness", _testified(record, event)
        case events.Profiled():
            return ("reason", cause_text(found)) if isinstance(found, Cause) else ("profiled", event.profile.candidate)
        case events.OfAStep():
            return explanation.label_and_text(record, event, found)
        case events.Tried():
            calls = sum(len(series.finished) for series in event.series)
            return "experiment", f"{event.name}: {event.failure or counted(calls, 'call')}"
        case events.BudgetEnded():
            return "stopped", "it was interrupted" if event.interrupted else "the budget is used up"
        case events.Resumed():
            return "resumed", f"at {event.time}"
    return None


def event_line(record: Record, entry: LogEntry) -> str | None:
    """None for an event that is not worth a line."""
    match _label_and_text(record, entry.event, entry.found):
        case label, text:
            return stamped(entry.age, f"{label:<10} {text}")
    return None


def stamped(age: float, text: str) -> str:
    minutes, seconds = divmod(int(age), 60)
    return f"[{minutes:>2}:{seconds:02}] {' '.join(printable(text).splitlines())}"
