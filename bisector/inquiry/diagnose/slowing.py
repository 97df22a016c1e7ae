"""Calls that get slower as the process goes on, and subnormal numbers as the cause."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bisector.model.measurement import Series
from bisector.model.result import Finding
from bisector.stats.blocks import quantile
from bisector.words import duration_text, times

FACTOR = 1.4
"""A virtual machine's speed alone can move by nearly this much."""
LEAST_RISE = 1e-5
"""Seconds. Timing a single call is no more exact than this."""
FACTOR_WITHOUT_WAITS = 1.2
"""What must remain once every thread's wait for a core is taken out. That takes out too much, so less is asked."""
UPPER_QUARTILE = 0.75
"""Of those times, for the same reason: the lower ones have lost the most."""
LEAST_CALLS = 20
"""Fewer leave too little for an early and a late part."""
PARTS = 5
"""The early and the late calls are each a fifth of the series at most."""
LEAST_EARLY_CALLS = 5
"""So that their quartile is not one lucky call."""
WARMUP_CALLS, WARMUP_PARTS = 10, 10
"""The first ten calls are left out, or the first tenth of a short series."""
SHORTEST_CALL = 1e-9
"""Seconds. A floor under logarithms and divisors."""


@dataclass(frozen=True)
class Drift:
    call: int
    before: float
    after: float


def _late(values: Sequence[float]) -> Sequence[float]:
    return values[-max(1, len(values) // PARTS) :]


def _typical(seconds: Sequence[float]) -> float:
    return max(quantile(seconds), SHORTEST_CALL)


def _beyond_load(series: Series, baseline: float) -> bool:
    """Whether the late calls are slower than the baseline even with all waiting for a core taken out."""
    return quantile(_late(series.least), UPPER_QUARTILE) > FACTOR_WITHOUT_WAITS * baseline


def change_point(values: Sequence[float]) -> int:
    """The split with the largest rise in the mean of the logs."""
    logs = np.log(np.maximum(values, SHORTEST_CALL))
    splits = np.arange(1, len(logs))
    shortfall_before = -np.cumsum(logs - logs.mean())[:-1]
    # Scaled by how far noise alone would take it at each split.
    rise = shortfall_before / np.sqrt(splits * (len(logs) - splits))
    return int(splits[rise.argmax()])


def drift(series: Series) -> Drift | None:
    count = len(series.finished)
    if count < LEAST_CALLS:
        return None
    start = min(WARMUP_CALLS, count // WARMUP_PARTS)
    call = start + change_point(series.finished[start:])
    early = slice(start, max(start + LEAST_EARLY_CALLS, min(call, count // PARTS)))
    before, after = _typical(series.finished[early]), quantile(_late(series.finished))
    machine_slowed = max(1.0, quantile(_late(series.reference)) / quantile(series.reference[early]))
    if after > FACTOR * machine_slowed * before + LEAST_RISE and _beyond_load(series, before):
        return Drift(call, before, after)
    return None


def drift_finding(series: Series, again: Series) -> Finding | None:
    if not (found := drift(series)) or not drift(again):
        return None
    return Finding(
        "drift",
        round(found.after / found.before, 2),
        f"Calls go from {duration_text(found.before)} to {duration_text(found.after)} "
        f"({times(found.after / found.before)}), changing most near call {found.call}. A fresh process does the same.",
        "Look for state that grows from call to call (a list, a graph, a cache), or values that decay towards zero.",
    )


def subnormal_factor(pair: Sequence[Series]) -> float | None:
    """The two series took turns, so the machine's load hit both alike."""
    if len(pair) < 2 or len(pair[0].finished) != len(pair[1].finished):
        return None
    plain, flushed = (_typical(_late(series.finished)) for series in pair)
    if plain > FACTOR * flushed + LEAST_RISE and _beyond_load(pair[0], flushed):
        return plain / flushed
    return None


def subnormals(pair: Sequence[Series], again: Sequence[Series]) -> Finding | None:
    if not (factor := subnormal_factor(pair)) or not subnormal_factor(again):
        return None
    return Finding(
        "subnormals",
        round(factor, 2),
        f"With subnormals flushed to zero, the same calls run {times(factor)} faster, in two pairs of processes.",
        "Flush them (torch.set_flush_denormal(True) in PyTorch), or keep values from decaying below about 1e-38.",
    )
