"""The log's lines about a suite's screening."""

from collections.abc import Iterator

from bisector.model import events
from bisector.model.record import Record
from bisector.words import counted, duration_text, listed, times

MOST_NAMED = 3


def label_and_text(
    record: Record, event: events.Discovered | events.Screened | events.ScreeningEnded | events.NotRun
) -> tuple[str, str]:
    match event:
        case events.Discovered():
            name = record.check_of(event.check).name
            return "suite", f"{name} has {counted(len(event.benchmarks), 'benchmark')}"
        case events.Screened():
            looked_at = counted(len(event.blocks), "benchmark")
            return "screen", f"round {event.round}: {looked_at} in {duration_text(event.seconds)}"
        case events.ScreeningEnded():
            return "screen", "; ".join(_screening_ended(record, event))
        case events.NotRun():
            names = dict.fromkeys(record.check_of(failure.check or 0).name for failure in event.failures)
            return "untested", f"{listed(list(names), MOST_NAMED)}: skipped or missing"


def _screening_ended(record: Record, event: events.ScreeningEnded) -> Iterator[str]:
    if event.passed:
        yield f"{len(event.passed)} passed"
    if event.suspects:
        suspects = sorted(event.suspects, key=lambda suspect: -(suspect.ratio or 0))
        names = [record.check_of(one.check).name + (f" ({times(one.ratio)})" if one.ratio else "") for one in suspects]
        yield f"to be measured alone: {listed(names, MOST_NAMED)}"
