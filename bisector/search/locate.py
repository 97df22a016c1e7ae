"""Narrow a change down to two neighbours, or find a candidate that divides it."""

import math
from dataclasses import dataclass

import numpy as np

from bisector.model.evidence import Policy, Statistic
from bisector.search.tape import Pair, Tape
from bisector.stats.interval import trimmed_mean
from bisector.stats.posterior import Array, information, posterior

SURE = 0.9
"""Confirming is the real test; this only decides when to try it."""
NEW_ENVIRONMENT = 3.0
"""What a block costs when a candidate has to be built for it, in blocks."""


@dataclass
class Locator:
    tape: Tape
    policy: Policy
    statistic: Statistic
    span: Pair
    """The range that holds 95% of the posterior."""

    def locate(self, size: float) -> Pair:
        """Two neighbours; or one candidate twice, when its level is neither end's."""
        low, high = self.span
        while True:
            points = self.tape.points(low, high)
            groups = self.tape.groups(self.statistic)
            noise = self.tape.noise(self.statistic, size).deviation
            # Other, smaller steps may be in the range, so no block is trusted too far.
            scale = max(noise, abs(size) / 8)
            mass = posterior(points, groups, size, scale, self.policy.favourite)
            start, end = np.searchsorted(np.cumsum(mass), [0.025, 0.975])
            self.span = points[int(start)], points[int(end) + 1]
            # The faster end is the cheaper partner, and never times out.
            pair_of = {point: (low, point) if size > 0 else (point, high) for point in points[1:-1]}
            best = int(mass.argmax())
            if mass[best] >= SURE:
                seen = {point for pair in groups for point in pair}
                untried = [point for point in points[best : best + 2] if point not in seen]
                if not untried:
                    return points[best], points[best + 1]
                self.tape.take([pair_of[point] for point in untried], "locate")
                continue

            enough = min(6 + 16 * (noise / size) ** 2, 24) * self.policy.patience * self.policy.jobs
            for point, pair in pair_of.items():
                values = groups.get(pair)
                if values and (len(values) >= enough or _between(values, size, noise)):
                    return point, point
            chosen = self._choose(points, mass, size, scale)
            upcoming = _next_midpoints(points, mass, chosen[0])
            self.tape.take([pair_of[point] for point in chosen], "locate", upcoming)

    def _choose(self, points: list[int], mass: Array, size: float, scale: float) -> list[int]:
        inner = np.asarray(points[1:-1])
        if self.policy.jobs == 1:
            built = np.isin(inner, [point for pair in self.tape.read for point in pair])
            worth = information(mass, size, scale) / np.where(built, 1.0, NEW_ENVIRONMENT / self._may_work(inner))
            return [int(inner[worth.round(9).argmax()])]
        passed = np.cumsum(mass)[:-1]
        shares = np.arange(1, self.policy.jobs + 1) / (self.policy.jobs + 1)
        chosen = [int(inner[np.abs(passed - share).argmin()]) for share in shares]
        repeats = math.ceil(1 + 16 * (scale / size) ** 2)
        return [point for i, point in enumerate(chosen) if chosen[:i].count(point) < repeats]

    def _may_work(self, points: Array) -> Array:
        """Broken releases come in runs, so the more of them are known, the further the search stays away."""
        broken = np.asarray([point for point in self.tape.broken if points[0] <= point <= points[-1]])
        if not broken.size:
            return np.ones(len(points))
        distance = np.abs(points[:, None] - broken).min(axis=1)
        chance: Array = 1 - 0.95 * np.exp(-distance / (2 * broken.size))
        return chance


def _between(values: list[float], size: float, noise: float) -> bool:
    level = trimmed_mean(values)
    distance = min(level / size, 1 - level / size) * abs(size)
    return distance > max(abs(size) / 4, 3 * noise / math.sqrt(len(values)))


def _next_midpoints(points: list[int], mass: Array, chosen: int) -> list[int]:
    """Where the search would look next, on either outcome."""
    inner, passed = points[1:-1], np.cumsum(mass)[:-1]
    here = passed[inner.index(chosen)]
    nearest = (inner[int(np.abs(passed - share).argmin())] for share in (here / 2, (1 + here) / 2))
    return [point for point in nearest if point != chosen]
