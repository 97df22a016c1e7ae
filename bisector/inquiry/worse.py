"""What else got clearly worse, as the processes that were timed showed in passing."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from bisector.model.candidate import Candidate
from bisector.model.measurement import Outcome, Span
from bisector.model.metrics.duration import SHORTEST
from bisector.model.record import CheckRecord
from bisector.model.result import OtherChange

PROCESSES_TO_JUDGE = 3
"""On each side. Each gives one value, and the first may read from a cold disk."""


@dataclass(frozen=True)
class Aside:
    """These values are not paired as calls are, so only a large change in every process can be believed."""

    metric: str
    value: Callable[[Outcome], float | None]
    least_factor: float
    least_growth: float
    """Nobody minds less. In seconds, or bytes."""
    plain_factor: float = math.inf
    """One process of each side is enough to show this much."""


def running(span: Span | None) -> float | None:
    return max(span.wall - span.queued, SHORTEST) if span else None


def first_call(outcome: Outcome) -> float | None:
    return running(outcome.warmup[0]) if outcome.turns and outcome.warmup else None


CLEARLY, LEAST_GROWTH = 1.5, 0.05
"""A factor and seconds."""
FIRST_CALL = Aside("warmup", first_call, CLEARLY, LEAST_GROWTH)
MEMORY = Aside("memory", lambda outcome: outcome.memory, least_factor=1.25, least_growth=20e6, plain_factor=1.5)
"""A busy machine or a cold disk does not change it."""
ASIDES = (MEMORY, Aside("import", lambda outcome: running(outcome.imported), CLEARLY, LEAST_GROWTH), FIRST_CALL)
SET_UP = Aside("", lambda outcome: running(outcome.set_up), least_factor=2, least_growth=0.1)
"""No metric measures it. Two set-ups run at the same time, so it is the noisiest."""


def growth(
    aside: Aside, measured: CheckRecord, good: Candidate, bad: Candidate, processes: int = PROCESSES_TO_JUDGE
) -> float | None:
    """The factor, if it is clearly worse."""
    before, after = (list(filter(None, map(aside.value, measured.ran_with(end.id)))) for end in (good, bad))
    if not (measured.check.metric.takes_turns and before and after):
        return None
    usual = median(before)
    factor = aside.plain_factor if min(len(before), len(after)) < processes else aside.least_factor
    is_clear = min(after) > max(factor * usual, usual + aside.least_growth)
    return round(median(after) / usual, 2) if is_clear else None


def other_changes(measured: CheckRecord, good: Candidate, bad: Candidate) -> Iterator[OtherChange]:
    """A job's start-up and first step are figures of their own."""
    for aside in () if not measured.blocks else (MEMORY,) if measured.plan.job else ASIDES:
        if factor := growth(aside, measured, good, bad):
            yield OtherChange(aside.metric, factor, bad.id, good.id)


def more_memory(measured: CheckRecord, *pairs: tuple[Candidate, Candidate]) -> tuple[OtherChange, ...]:
    """Beside a slowdown, which a slower import or first call would only repeat. The first pair that shows it counts."""
    for before, after in pairs:
        if factor := growth(MEMORY, measured, before, after):
            return (OtherChange(MEMORY.metric, factor, after.id, before.id),)
    return ()


def calls_seen(measured: CheckRecord) -> int | None:
    """The most calls that both sides of one block made. None where nothing is called again and again."""
    counts = (min(outcome.calls_made for outcome in block.outcomes) for block in measured.blocks)
    return max(counts, default=0) or None
