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
LEAST_CALLS = 20


@dataclass(frozen=True)
class Drift:
    call: int
    before: float
    after: float


def _last_fifth(values: Sequence[float]) -> Sequence[float]:
    return values[-max(1, len(values) // 5) :]


def change_point(values: Sequence[float]) -> int:
    """The split with the largest rise in the mean of the logs."""
    logs = np.log(np.maximum(values, 1e-9))
    count, split = len(logs), np.arange(1, len(logs))
    return int(split[(-np.cumsum(logs - logs.mean())[:-1] / np.sqrt(split * (count - split))).argmax()])


def drift(series: Series) -> Drift | None:
    if len(series.finished) < LEAST_CALLS:
        return None
    start = min(10, len(series.finished) // 10)
    call = start + change_point(series.finished[start:])
    early = slice(start, max(start + 5, min(call, len(series.finished) // 5)))
    before, after = max(quantile(series.finished[early]), 1e-9), quantile(_last_fifth(series.finished))
    machine = max(1.0, quantile(_last_fifth(series.reference)) / quantile(series.reference[early]))
    beyond_load = quantile(_last_fifth(series.least), 0.75) > 1.2 * before
    return Drift(call, before, after) if after > FACTOR * machine * before + 1e-5 and beyond_load else None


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
    plain, flushed = (max(quantile(_last_fifth(series.finished)), 1e-9) for series in pair)
    beyond_load = quantile(_last_fifth(pair[0].least), 0.75) > 1.2 * flushed
    return plain / flushed if plain > FACTOR * flushed + 1e-5 and beyond_load else None


def subnormals(pair: Sequence[Series], again: Sequence[Series]) -> Finding | None:
    if not (factor := subnormal_factor(pair)) or not subnormal_factor(again):
        return None
    return Finding(
        "subnormals",
        round(factor, 2),
        f"With subnormals flushed to zero, the same calls run {times(factor)} faster, in two pairs of processes.",
        "Flush them (torch.set_flush_denormal(True) in PyTorch), or keep values from decaying below about 1e-38.",
    )
