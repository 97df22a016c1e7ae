"""Which events get a line, and with which label."""

from bisector.model import events
from bisector.model.findings import LogEntry, Shown
from bisector.model.measurement import Method
from bisector.model.profile import Cause
from bisector.model.question import Timing
from bisector.model.record import Record
from bisector.model.timing import timing_of
from bisector.report.log import explanation, steps, suites
from bisector.report.log.blocks import block_text
from bisector.report.sentences.explanation import cause_text
from bisector.report.sentences.timed import timing_text
from bisector.words import counted, duration_text, printable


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
        case events.Discovered() | events.Screened() | events.Sifted() | events.NotRun():
            return suites.label_and_text(record, event)
        case events.Timed():
            return event.block.purpose, block_text(record, event.block)
        case events.EndsDiffer() | events.Confirmed() | events.WentOn() | events.Decided():
            return steps.label_and_text(record, event, found)
        case events.Mended():
            return "again", event.notice.message if event.notice else _for_a_busy_machine(event.method)
        case events.Followed() | events.Chosen():
            return "timing", _followed(record, event)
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
