"""Narrow a change down to two neighbours, or find a candidate that divides it."""

import math
from dataclasses import dataclass

import numpy as np

from bisector.model.evidence import Policy, Statistic, WantedReading
from bisector.search.compare import LARGE
from bisector.search.tape import Pair, Tape
from bisector.stats.interval import trimmed_mean
from bisector.stats.posterior import Array, information, posterior

SURE = 0.9
"""Confirming is the real test; this only decides when to try it."""
NEW_ENVIRONMENT = 2.0
"""What building a candidate costs, in blocks."""
GLANCE = 0.3
"""What a glance costs. It is one brief process in place of two, and tries the new environment's import as well."""
WORTH_BUILDING = 0.01
"""A candidate is named as upcoming if this much of the posterior would be left to tell apart there."""
SPAN_QUANTILES = (0.025, 0.975)
"""The range that is reported as left holds 95% of the posterior."""
LEAST_SCALE = 1 / 8
"""As a share of the change. Other, smaller steps may be in the range, so no block is trusted further than this."""
TIE_DIGITS = 9
"""Choices that are equal to this many places are a tie, so that rounding cannot alter a resumed search."""

# How often one candidate is measured
SEPARATION = 4
"""Standard errors between the two ends' levels, at which it is plain which of them a candidate has."""
SPARE_BLOCKS = 6
"""Beyond those that the separation takes. A candidate that is still unclear then divides the range."""
MOST_BLOCKS_AT_A_POINT = 24
"""However noisy the blocks are. Dividing the range is then the cheaper way on."""

# When a candidate is at neither end's level
BETWEEN_SHARE = 1 / 4
"""Of the change, from the nearer end. Anything closer is left for the accounting to find."""
BETWEEN_ERRORS = 3
"""Standard errors from the nearer end, so that noise seldom divides a range."""

# Broken releases come in runs
BROKEN_NEARBY = 0.95
"""The chance that a candidate is broken, at no distance from a broken one. Under 1, so that it can still be tried."""
BROKEN_REACH = 2
"""That chance fades over this many candidates for each one that is known to be broken."""


@dataclass
class Odds:
    """Where a step of that size lies."""

    points: list[int]
    mass: Array
    """For each gap between the points."""
    size: float
    scale: float
    """The noise of a block."""
    glance_scale: float = 0.0
    """That of a glance. Zero where none may be taken."""

    @property
    def fast(self) -> int:
        """The faster end is the cheaper partner, and never times out."""
        return self.points[0 if self.size > 0 else -1]

    def pair(self, point: int) -> Pair:
        return min(point, self.fast), max(point, self.fast)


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
            odds = self._odds((low, high), size)
            points, mass, groups = odds.points, odds.mass, self.tape.groups(self.statistic)
            start, end = np.searchsorted(np.cumsum(mass), SPAN_QUANTILES)
            self.span = points[int(start)], points[int(end) + 1]
            best = int(mass.argmax())
            if mass[best] >= SURE:
                seen = {point for pair in groups for point in pair} | self.tape.times.placed
                untried = [point for point in points[best : best + 2] if point not in seen]
                if not untried:
                    return points[best], points[best + 1]
                if odds.glance_scale and untried[0] not in self.tape.glanced:
                    self._glance(odds, untried[0], untried[1:])
                else:
                    self.tape.take([odds.pair(point) for point in untried], "locate")
                continue

            noise = self.tape.noise(self.statistic, size).deviation
            blocks = min(SPARE_BLOCKS + _blocks_to_separate(size, noise), MOST_BLOCKS_AT_A_POINT)
            enough = blocks * self.policy.patience * self.policy.jobs
            for point in points[1:-1]:
                values = groups.get(odds.pair(point))
                if values and (len(values) >= enough or _between(values, size, noise)):
                    return point, point
            self._measure_next(odds)

    def likely_first(self) -> list[int]:
        """Where the search would begin, should the ends differ."""
        odds = self._odds(self.span, LARGE)
        return [_halfway(odds.points, odds.mass)] if len(odds.points) > 2 else []

    def _odds(self, span: Pair, size: float) -> Odds:
        points, times, policy = self.tape.points(*span), self.tape.times, self.policy
        scale = max(self.tape.noise(self.statistic, size).deviation, LEAST_SCALE * abs(size))
        odds = Odds(points, np.empty(0), size, scale)
        rough = {}
        if self._may_glance(odds):
            odds.glance_scale, sign = max(times.noise, scale), math.copysign(1, size)
            inside = (
                (point, worse) for point, worse in times.above(odds.fast, abs(size)).items() if point in points[1:-1]
            )
            rough = {odds.pair(point): (sign * worse, odds.glance_scale) for point, worse in inside}
        groups = self.tape.groups(self.statistic)
        odds.mass = posterior(points, groups, size, scale, policy.favourite, policy.new_series, rough)
        return odds

    def _may_glance(self, odds: Odds) -> bool:
        """A glance makes too few calls to show a change in the mean."""
        times, is_large = self.tape.times, abs(odds.size) >= LARGE and self.statistic == "typical"
        return self.policy.shortcuts and is_large and not times.have_misled and times.level(odds.fast) is not None

    def _glance(self, odds: Odds, point: int, upcoming: list[int]) -> None:
        self.tape.glance(WantedReading(point, odds.fast, abs(odds.size)), odds.pair(point), upcoming)

    def _measure_next(self, odds: Odds) -> None:
        """One candidate for each job."""
        points, mass = odds.points, odds.mass
        if self.policy.jobs == 1:
            point, by_a_glance = self._best_for_its_cost(odds)
            if by_a_glance:
                self._glance(odds, point, _next_midpoints(points, mass, point))
                return
            chosen = [point]
        else:
            shares = np.arange(1, self.policy.jobs + 1) / (self.policy.jobs + 1)
            spread = [_at_share(points, mass, share) for share in shares]
            most_repeats = math.ceil(1 + _blocks_to_separate(odds.size, odds.scale))
            chosen = [point for index, point in enumerate(spread) if spread[:index].count(point) < most_repeats]
        self.tape.take([odds.pair(point) for point in chosen], "locate", _next_midpoints(points, mass, chosen[0]))

    def _best_for_its_cost(self, odds: Odds) -> tuple[int, bool]:
        """The candidate that teaches most for its cost, and whether it does so by a glance. Each gets one at most."""
        inner = np.asarray(odds.points[1:-1])
        built = np.isin(inner, [*self.tape.glanced, *(point for pair in self.tape.read for point in pair)])

        def worth(scale: float, cost: float) -> Array:
            whole_cost = np.where(built, cost, (NEW_ENVIRONMENT + cost) / self._may_work(inner))
            found: Array = (information(odds.mass, odds.size, scale) / whole_cost).round(TIE_DIGITS)
            return found

        of_a_block = worth(odds.scale, 1.0)
        of_a_glance = worth(odds.glance_scale, GLANCE) * ~built if odds.glance_scale else np.zeros(1)
        by_a_glance = bool(of_a_glance.max() > of_a_block.max())
        return int(inner[(of_a_glance if by_a_glance else of_a_block).argmax()]), by_a_glance

    def _may_work(self, points: Array) -> Array:
        """Broken releases come in runs, so the more of them are known, the further the search stays away."""
        broken = np.asarray([point for point in self.tape.broken if points[0] <= point <= points[-1]])
        if not broken.size:
            return np.ones(len(points))
        distance = np.abs(points[:, None] - broken).min(axis=1)
        chance: Array = 1 - BROKEN_NEARBY * np.exp(-distance / (BROKEN_REACH * broken.size))
        return chance


def _blocks_to_separate(size: float, noise: float) -> float:
    return SEPARATION**2 * (noise / size) ** 2


def _between(values: list[float], size: float, noise: float) -> bool:
    """Whether these blocks put a candidate at neither end's level."""
    share = trimmed_mean(values) / size
    from_the_nearer_end = min(share, 1 - share) * abs(size)
    return from_the_nearer_end > max(BETWEEN_SHARE * abs(size), BETWEEN_ERRORS * noise / math.sqrt(len(values)))


def _at_share(points: list[int], mass: Array, share: float) -> int:
    """The inner point that has most nearly that share of the posterior before it."""
    before_each = np.cumsum(mass)[:-1]
    return points[1 + int(np.abs(before_each - share).argmin())]


def _halfway(points: list[int], mass: Array) -> int:
    return _at_share(points, mass, mass.sum() / 2)


def _next_midpoints(points: list[int], mass: Array, chosen: int) -> list[int]:
    """Where the search would look next on each outcome, the likelier first. An outcome may leave nothing to look at."""
    place = points.index(chosen)
    sides = [(points[: place + 1], mass[:place]), (points[place:], mass[place:])]
    still_open = [(side, odds) for side, odds in sides if odds.sum() - odds.max() > WORTH_BUILDING]
    return [_halfway(*side) for side in sorted(still_open, key=lambda side: -side[1].sum().round(TIE_DIGITS))]
