"""Where one step of a known size lies, and which comparison would teach most about it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bisector.stats.levels import Groups, Rough

Array = NDArray[np.float64]
TAILS = 4
"""Degrees of freedom of the likelihood: one wild block moves the posterior only so far."""
FAVOURITE_WEIGHT = 2
"""The gap where the step is expected starts out about twice as likely as all the others together."""
NEW_SERIES_WEIGHT = 10
"""The first release of a series brings months of changes, and a patch release a few fixes."""
NEARLY_ZERO = 1e-12
"""Keeps a probability away from 0 and 1, where the entropy's logarithms are not defined."""


def _log_likelihood(residual: float, scale: float) -> float:
    return -(TAILS + 1) / 2 * math.log1p((residual / scale) ** 2 / TAILS)


def posterior(
    points: Sequence[int],
    groups: Groups,
    size: float,
    scale: float,
    favourite: int | None = None,
    new_series: Sequence[int] = (),
    rough: Rough | None = None,
) -> Array:
    """The probability that the step lies in each gap between consecutive `points`."""
    ends = np.asarray(points[1:])
    logs = np.zeros(len(ends))
    inside = [start for start in new_series if points[0] < start <= points[-1]]
    logs[np.searchsorted(ends, inside)] = math.log(NEW_SERIES_WEIGHT)
    logs[ends == favourite] = math.log(FAVOURITE_WEIGHT * len(ends))
    found = [(pair, values, scale) for pair, values in groups.items()]
    found += [(pair, [change], deviation) for pair, (change, deviation) in (rough or {}).items()]
    for (before, after), values, spread in found:
        if points[0] <= before and after <= points[-1]:
            odds = sum(_log_likelihood(v - size, spread) - _log_likelihood(v, spread) for v in values)
            logs[(ends > before) & (ends <= after)] += odds
    mass: Array = np.exp(logs - logs.max())
    mass /= mass.sum()
    return mass


def _entropy(p: Array) -> Array:
    p = np.clip(p, NEARLY_ZERO, 1 - NEARLY_ZERO)
    entropy: Array = -(p * np.log2(p) + (1 - p) * np.log2(1 - p))
    return entropy


def information(mass: Array, size: float, scale: float) -> Array:
    """Bits gained by comparing each inner point with an end."""
    # The chance that noise takes a block past half of the step, so that it points the wrong way.
    misleads = 0.5 * math.erfc(abs(size) / (2 * scale) / math.sqrt(2))
    step_is_before = np.cumsum(mass)[:-1]
    looks_changed = step_is_before * (1 - misleads) + (1 - step_is_before) * misleads
    return _entropy(looks_changed) - _entropy(np.array([misleads]))
