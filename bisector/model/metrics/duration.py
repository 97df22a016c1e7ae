"""What the metrics that are lengths of time share."""

from abc import abstractmethod
from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar

from bisector.model.measurement import Outcome, Span
from bisector.model.metrics.base import Metric
from bisector.words import duration_text

THREADED = 0.1
"""A workload counts as threaded when its other threads use this share of the time that the main one runs."""
LEAST_SHARE = 0.01
"""Of a span, that is left when its wait is taken out. The kernel may book a wait just outside the span."""
SHORTEST = 1e-12
"""Seconds. Ratios are taken of the values, so none may be zero."""
SAME_MOMENT, CALLS_AT_A_DEADLINE, OTHER_WORK = 20e-6, 3, 1e-3
"""Seconds, calls and seconds. A loop on the clock ends within microseconds of its deadline, if it has a core then."""


def deadline_of(spans: Sequence[Span]) -> float:
    """The length of a busy-wait, or zero. The clock runs on while it waits for a core, so that costs it nothing.

    Its quickest calls then last exactly as long, though they had a core for very different times.
    """
    shortest = min((span.wall for span in spans), default=0.0)
    queued = [span.queued for span in spans if span.wall < shortest + SAME_MOMENT]
    return shortest if len(queued) >= CALLS_AT_A_DEADLINE and max(queued) - min(queued) > OTHER_WORK else 0.0


class Duration(Metric):
    phase: ClassVar[str]
    """The part of a process that is timed. A time-out there is a value too: it took at least that long."""
    bad = "slow"

    @abstractmethod
    def spans(self, outcome: Outcome) -> list[Span]: ...

    def values(self, outcome: Outcome, without_waits: bool) -> list[float]:
        if outcome.status == "timeout" and outcome.phase == self.phase:
            return [outcome.stuck]
        if outcome.status != "ok":
            return []
        spans = self.spans(outcome)
        if not without_waits:
            return [max(span.wall, SHORTEST) for span in spans]
        least = max(deadline_of(spans), SHORTEST)
        return [max(span.wall - span.queued, LEAST_SHARE * span.wall, least) for span in spans]

    def is_threaded(self, outcome: Outcome) -> bool:
        spans = self.spans(outcome)
        if not spans:
            return False
        running = fmean(span.wall - span.queued for span in spans)
        return fmean(span.others for span in spans) >= THREADED * running

    def longest_call(self, outcome: Outcome) -> float:
        values = self.values(outcome, without_waits=False)
        return fmean(values) if values else 0.0

    def value_text(self, value: float) -> str:
        return duration_text(value)
