"""Where one step of a known size lies, and which comparison would teach most about it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bisector.stats.levels import Groups

Array = NDArray[np.float64]
TAILS = 4
"""Degrees of freedom of the likelihood: one wild block moves the posterior only so far."""


def _log_likelihood(residual: float, scale: float) -> float:
    return -(TAILS + 1) / 2 * math.log1p((residual / scale) ** 2 / TAILS)


def posterior(points: Sequence[int], groups: Groups, size: float, scale: float, favourite: int | None = None) -> Array:
    """The probability that the step lies in each gap between consecutive `points`."""
    ends = np.asarray(points[1:])
    logs = np.zeros(len(ends))
    logs[ends == favourite] = math.log(2 * len(ends))
    for (before, after), values in groups.items():
        if points[0] <= before and after <= points[-1]:
            odds = sum(_log_likelihood(v - size, scale) - _log_likelihood(v, scale) for v in values)
            logs[(ends > before) & (ends <= after)] += odds
    mass: Array = np.exp(logs - logs.max())
    mass /= mass.sum()
    return mass


def _entropy(p: Array) -> Array:
    p = np.clip(p, 1e-12, 1 - 1e-12)
    entropy: Array = -(p * np.log2(p) + (1 - p) * np.log2(1 - p))
    return entropy


def information(mass: Array, size: float, scale: float) -> Array:
    """Bits gained by comparing each inner point with an end."""
    error = 0.5 * math.erfc(abs(size) / (2 * scale) / math.sqrt(2))
    passed = np.cumsum(mass)[:-1]
    return _entropy(passed * (1 - error) + (1 - passed) * error) - _entropy(np.array([error]))
