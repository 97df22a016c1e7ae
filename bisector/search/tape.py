"""The recorded observations, read back in the order in which the search asks for them."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from bisector.model.evidence import Evidence, Observation, Statistic, WantedReading
from bisector.stats.interval import FAR_APART, Estimate, Noise, pool
from bisector.stats.levels import levels
from bisector.stats.lone import LoneTimes

Pair = tuple[int, int]
RECENT_COMPARISONS = 32
"""Noise is learnt from this many at most, since the machine's load changes during a long run."""
SIMILAR_SIZE = 2
"""Larger changes are noisier, so only those up to about this multiple of a change tell of its noise."""


@dataclass
class Wanted(Exception):
    """These blocks have not been measured yet."""

    pairs: list[Pair]
    purpose: str
    upcoming: Sequence[int]
    reading: WantedReading | None = None


class Tape:
    """An observation that has not been read has steered nothing, so it is fresh for any test."""

    def __init__(self, evidence: Evidence, guess: float) -> None:
        self._untested, self._guess = evidence.untested, guess
        self._unread: dict[Pair, deque[Observation]] = defaultdict(deque)
        for observation in evidence.observations:
            self._unread[observation.before, observation.after].append(observation)
        self.read: dict[Pair, list[Observation]] = {}
        self._repeated: dict[Pair, list[Observation]] = {}
        self.count = 0
        self.broken: set[int] = set()
        """Candidates that the search has asked for and found untestable."""
        self._readings = {reading.point: reading for reading in reversed(evidence.readings)}
        self.glanced: set[int] = set()
        self.times = LoneTimes()

    def take(self, pairs: Sequence[Pair], purpose: str, upcoming: Sequence[int] = ()) -> list[Observation]:
        """One more observation of each pair, leaving out pairs with an untestable candidate."""
        found, missing = [], []
        for pair in pairs:
            if broken := self._untested.intersection(pair):
                self.broken |= broken
            elif self._unread[pair]:
                found.append(self._unread[pair].popleft())
            else:
                missing.append(pair)
        if missing:
            raise Wanted(missing, purpose, [point for point in upcoming if point not in self._untested])
        for observation in found:
            pair = observation.before, observation.after
            self.read.setdefault(pair, []).append(observation)
            if len(self.read[pair]) == 2:
                self._repeated[pair] = self.read[pair]
            self.times.add_block(observation)
        self.count += len(found)
        return found

    def glance(self, wanted: WantedReading, pair: Pair, upcoming: Sequence[int] = ()) -> None:
        """If a block of that pair is on record in its place, as in a run of an earlier release, that is read."""
        is_untestable = self._untested.intersection(pair)
        if wanted.point in self._readings and not is_untestable:
            self.glanced.add(wanted.point)
            self.times.add_glance(self._readings[wanted.point], wanted.fast)
        elif self._unread[pair] or is_untestable:
            self.take([pair], "locate")
        else:
            raise Wanted([], "locate", [point for point in upcoming if point not in self._untested], wanted)

    def groups(self, statistic: Statistic) -> dict[Pair, list[float]]:
        return {pair: [item.value(statistic) for item in found] for pair, found in self.read.items()}

    def noise(self, statistic: Statistic, size: float = 0.0) -> Noise:
        """For a change of about that size, as shown by the latest repeated comparisons that were not far larger."""
        groups = []
        for found in reversed(self._repeated.values()):
            values = [item.value(statistic) for item in found]
            if abs(sum(values)) / len(values) < FAR_APART + abs(size) * SIMILAR_SIZE:
                groups.append(values)
            if len(groups) == RECENT_COMPARISONS:
                break
        return pool(groups, self._guess)

    def levels(self, statistic: Statistic, origin: int) -> dict[int, Estimate]:
        near, far = self.noise(statistic), self.noise(statistic, math.inf)
        return levels(self.groups(statistic), origin, near, far, self.times.changes())

    def points(self, low: int, high: int) -> list[int]:
        return [point for point in range(low, high + 1) if point not in self.broken]
