"""A robust estimate of one change from a few blocks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bisector.model.evidence import Ratio

TRIM = 0.2
"""The share of blocks left out at each end. It costs little on calm data, and one wild block in five is ignored."""
FAR_APART = 0.5
"""Two versions whose log ratio is larger do different work, and their ratio is the noisier for it."""
BORROWED = 4
"""Degrees of freedom that a comparison may take from the rest of the run. They are few, so that its own blocks
soon outweigh them."""
SHARE_THAT_VARIES = 0.04
"""Of a large change's log, from one block to the next. The slow side's extra work feels the machine in its own way."""
ERRORS_IN_A_DOUBT = 3
"""What one block leaves in doubt is about the half-width of its interval."""
ENVIRONMENT_BIAS = 0.005
"""Two builds of the same code differ by about this much, however often they are measured."""
BIASES_IN_A_THRESHOLD = 8
"""Whoever asks for a fine threshold has a metric with less bias, so it is taken as an eighth of that at most."""
EACH_TAIL = 0.025
"""The risk on each side of a 95% interval."""
NORMAL_95 = 1.96
"""Standard deviations that leave `EACH_TAIL` of a normal distribution outside."""
DIGITS = 5
"""Significant digits of a ratio: finer than any interval."""
CACHED_QUANTILES = 4096
"""The search replays every comparison for each piece of advice, so it asks for the same quantiles again and again."""


@dataclass(frozen=True)
class Noise:
    """The standard deviation of one block's log ratio, and how well that is known."""

    deviation: float
    freedom: float


@dataclass(frozen=True)
class Estimate:
    """A log ratio."""

    centre: float
    error: float
    freedom: float

    def margin(self, risk: float) -> float:
        """The truth is further than this above (or below) the centre with probability `risk`."""
        return self.error * _student(round(self.freedom, 1), risk)

    def ratio(self, threshold: float, cut_short: bool = False) -> Ratio:
        """With its 95% interval, which allows for the bias of both environments."""
        bias = min(ENVIRONMENT_BIAS, threshold / BIASES_IN_A_THRESHOLD) * math.sqrt(2)
        half_width = math.hypot(self.margin(EACH_TAIL), NORMAL_95 * bias)
        estimate = _as_ratio(self.centre)
        low, high = _as_ratio(self.centre - half_width), _as_ratio(self.centre + half_width)
        if cut_short:
            return Ratio(estimate, low, None) if self.centre > 0 else Ratio(estimate, 0.0, high)
        return Ratio(estimate, low, high)


def _as_ratio(log_ratio: float) -> float:
    return float(f"{math.exp(log_ratio):.{DIGITS}g}")


@lru_cache(maxsize=CACHED_QUANTILES)
def _student(freedom: float, risk: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - risk))


def trimmed_mean(values: Sequence[float]) -> float:
    cut = int(len(values) * TRIM)
    kept = sorted(values)[cut : len(values) - cut]
    return sum(kept) / len(kept)


def _spread(values: Sequence[float]) -> tuple[float, int]:
    """Yuen's sum of squares for a trimmed mean, scaled to one block, and its degrees of freedom."""
    ordered = sorted(values)
    count, cut = len(ordered), int(len(ordered) * TRIM)
    kept = count - 2 * cut
    clipped = [min(max(value, ordered[cut]), ordered[-cut - 1]) for value in ordered]
    mean = sum(clipped) / count
    return sum((value - mean) ** 2 for value in clipped) * count / kept, kept - 1


def pool(groups: Iterable[Sequence[float]], guess: float) -> Noise:
    """The noise that repeated comparisons show. `guess` weighs as much as one block."""
    squares, freedom = guess**2, 1
    for values in groups:
        if len(values) > 1:
            more_squares, more_freedom = _spread(values)
            squares, freedom = squares + more_squares, freedom + more_freedom
    return Noise(math.sqrt(squares / freedom), freedom)


def estimate(values: Sequence[float], noise: Noise) -> Estimate:
    """The trimmed mean. `noise` keeps two blocks that agree by luck from looking certain."""
    squares, freedom = _spread(values)
    borrowed = min(noise.freedom, BORROWED)
    variance = (squares + borrowed * noise.deviation**2) / (freedom + borrowed)
    return Estimate(trimmed_mean(values), math.sqrt(variance / len(values)), freedom + borrowed)


def estimate_of_one(change: float, doubt: float, noise: Noise) -> Estimate:
    """One block has no spread. `doubt` is the part of its change that may be noise, going by its own turns."""
    return Estimate(
        change, math.hypot(noise.deviation, SHARE_THAT_VARIES * change, doubt / ERRORS_IN_A_DOUBT), BORROWED
    )
