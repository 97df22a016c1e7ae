"""Each candidate's own times, against which a glance is placed. They were taken at different moments, so only a
large difference between them means anything."""

from collections import defaultdict
from statistics import median

from bisector.model.evidence import Observation, Reading
from bisector.stats.interval import pool
from bisector.stats.levels import Rough

LEAST_NOISE = 0.12
"""The deviation of one level from another, however steady the machine has been so far."""
CUT_TELLS = 1 / 3
"""Of a step. A glance is cut at half of the one that it was taken for, and may tell nothing of another."""


class LoneTimes:
    def __init__(self) -> None:
        self._of_blocks: dict[int, list[float]] = defaultdict(list)
        self._glances: dict[int, Reading] = {}
        self._changes: dict[tuple[int, int], float] = {}
        self.have_misled = False

    def add_block(self, observation: Observation) -> None:
        if observation.levels:
            self._of_blocks[observation.before].append(observation.levels[0])
            self._of_blocks[observation.after].append(observation.levels[1])

    def add_glance(self, reading: Reading, against: int) -> None:
        base = self.level(against)
        if reading.level is None or base is None:
            return
        self._glances[reading.point] = reading
        if not reading.cut_short:
            self._changes[against, reading.point] = reading.level - base

    def distrust(self) -> None:
        """If there are glances, forget them and take no more."""
        self.have_misled |= bool(self._glances)
        self._glances, self._changes = {}, {}

    @property
    def placed(self) -> set[int]:
        return set(self._glances)

    def _levels(self, point: int) -> list[float]:
        glance = self._glances.get(point)
        alone = [glance.level] if glance and glance.level is not None and not glance.cut_short else []
        return [*self._of_blocks.get(point, ()), *alone]

    def level(self, point: int) -> float | None:
        found = self._levels(point)
        return median(found) if found else None

    @property
    def noise(self) -> float:
        return max(LEAST_NOISE, pool(map(self._levels, self._of_blocks), LEAST_NOISE).deviation)

    @property
    def widest_spread(self) -> float:
        """Between two processes of one candidate."""
        return max((max(found) - min(found) for found in map(self._levels, self._of_blocks)), default=0.0)

    def changes(self) -> Rough:
        """Of each glance that ran to its end, from the candidate that it was held against."""
        noise = self.noise if self._changes else 0.0
        return {pair: (change, noise) for pair, change in self._changes.items()}

    def above(self, fast: int, size: float) -> dict[int, float]:
        """How much worse than `fast` each glance was. One that was cut well above it counts as `size` worse."""
        base, found = self.level(fast), {}
        for point, glance in self._glances.items():
            if base is None or glance.level is None:
                continue
            if not glance.cut_short:
                found[point] = glance.level - base
            elif glance.level - base > CUT_TELLS * size:
                found[point] = size
        return found
