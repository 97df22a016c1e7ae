"""A sequential test of one pair: slower, faster, the same, or not yet known."""

import math
from dataclasses import dataclass, field

from bisector.model.evidence import Observation, Ratio, Statistic
from bisector.stats.interval import Estimate, Noise, estimate, estimate_of_one

OBVIOUS = math.log(2)
"""A doubling, which noise does not fake twice in a row."""
LARGE = math.log(1.5)
"""A change that one block can show beyond doubt, and that is worth looking for with glances."""
LARGE_IN_BARS = 2
"""Under a coarse threshold, a change must be this large too."""
FEWEST_BLOCKS = 2
"""One block has no spread, so it decides only what is plain. Two are enough when each shows an obvious change."""
BLOCKS_FOR_A_CHANGE = 3
"""For anything smaller, since two blocks can agree by luck."""

# When the mean is followed in place of the typical call
MEAN_RISK = 0.01
"""Of turning to the mean for no reason, which would make the rest of the search far noisier."""
MEAN_EXCESS = 0.5
"""What the mean must surely show beyond the typical call, as a share of the bar."""

# When the mean lets "the same" be said. It is too noisy to be held to the same test as the typical call.
QUIET_MEAN_RISK = 0.1
"""Lenient, or a noisy mean would hold up every verdict."""
QUIET_MEAN = 2
"""In bars. A mean that is estimated under the bar is quiet once it is surely under this."""
BLOCKS_FOR_A_HINT = 6
"""After this many, only a mean that hints at a change holds up the verdict."""
HINT = 0.5
"""In bars. A mean that is surely larger hints at a change."""
MOST_BLOCKS_FOR_THE_MEAN = 16
"""After this many, a mean that is estimated under the bar holds up nothing."""

# How many more blocks to suggest
ERRORS_TO_DECIDE = 2.8
"""The usual rule for a sample's size: 1.96 standard errors for a 5% risk, and 0.84 for 80% power."""
LEAST_DISTANCE = 0.25
"""In bars. An estimate right on the edge would otherwise ask for endless blocks."""


@dataclass(frozen=True)
class Rule:
    bar: float
    """The smallest log ratio that counts."""
    floor: float
    """A change is shown once it is surely larger than this, and estimated at `bar` or more."""
    risk: float
    """Of a false alarm at one look. It is small because the test looks after every block."""
    miss: float = 0.01
    """Of calling a change of `bar` "the same", at one look."""
    least_blocks: int = 3
    """Blocks before "the same" may be said."""

    @property
    def large(self) -> float:
        return max(LARGE, LARGE_IN_BARS * self.bar)


@dataclass
class Comparison:
    rule: Rule
    noise: dict[Statistic, Noise]
    """For each statistic that is watched, from before this comparison began."""
    found: list[Observation] = field(default_factory=list)

    def estimate(self, statistic: Statistic | None = None) -> Estimate:
        statistic = statistic or self.statistic
        if len(self.found) == 1:
            [only] = self.found
            return estimate_of_one(only.value(statistic), only.typical - only.least, self.noise[statistic])
        return estimate([item.value(statistic) for item in self.found], self.noise[statistic])

    def ratio(self, threshold: float) -> Ratio:
        return self.estimate().ratio(threshold, any(item.cut_short for item in self.found))

    @property
    def statistic(self) -> Statistic:
        """The mean is far noisier. It is taken only for a change that typical calls show too little of."""
        if len(self.noise) == 1:
            return next(iter(self.noise))
        if len(self.found) >= FEWEST_BLOCKS and (sign := self._change("mean")):
            excess = estimate([item.mean - item.typical for item in self.found], self.noise["mean"])
            sure_excess = sign * excess.centre - excess.margin(MEAN_RISK)
            typical = sign * self.estimate("typical").centre
            if sign < 0 and typical <= -self.rule.bar:
                return "typical"  # a better mean does not make up for slower typical calls
            if sure_excess > max(MEAN_EXCESS * self.rule.bar, typical):
                return "mean"
            if sign > 0 and sure_excess > 0 and self._change("typical") <= 0:
                return "mean"
        return "typical"

    def is_plain(self, sign: int) -> bool:
        """Whether its only block shows a large change in that direction, whatever its noise was."""
        return len(self.found) == 1 and self.statistic == "typical" and sign * self.found[0].least >= self.rule.large

    def _change(self, statistic: Statistic) -> int:
        """The sign of a change that has been shown, or 0."""
        size = self.estimate(statistic)
        sign = 1 if size.centre > 0 else -1
        obvious = all(sign * item.value(statistic) > OBVIOUS for item in self.found)
        if len(self.found) < (FEWEST_BLOCKS if obvious else BLOCKS_FOR_A_CHANGE):
            return 0
        surely_over_the_floor = abs(size.centre) - size.margin(self.rule.risk) > self.rule.floor
        return sign if surely_over_the_floor and abs(size.centre) >= self.rule.bar else 0

    def _mean_is_quiet(self) -> bool:
        if len(self.noise) == 1:
            return True
        mean = self.estimate("mean")
        if len(self.found) >= MOST_BLOCKS_FOR_THE_MEAN and mean.centre < self.rule.bar:
            return True
        size, margin = abs(mean.centre), mean.margin(QUIET_MEAN_RISK)
        if size < self.rule.bar and size + margin < QUIET_MEAN * self.rule.bar:
            return True
        return len(self.found) >= BLOCKS_FOR_A_HINT and size - margin < HINT * self.rule.bar

    def rules_out(self, sign: int) -> bool:
        """Whether a change of the bar's size in that direction is ruled out."""
        if len(self.found) < self.rule.least_blocks:
            return False
        size = self.estimate()
        return sign * size.centre + size.margin(self.rule.miss) < self.rule.bar and self._mean_is_quiet()

    def direction(self) -> int | None:
        """1 for slower, -1 for faster, 0 for the same, None when more blocks are needed."""
        if len(self.found) < FEWEST_BLOCKS:
            return None
        if sign := self._change(self.statistic):
            return sign
        return 0 if self.rules_out(1) and self.rules_out(-1) else None

    def blocks_left(self) -> int:
        """For the progress display: the fewest that could decide, and after those as many as seem to be wanted."""
        is_obvious = bool(self.found) and all(abs(item.typical) > OBVIOUS for item in self.found)
        fewest = (FEWEST_BLOCKS if is_obvious else BLOCKS_FOR_A_CHANGE) - len(self.found)
        return fewest if fewest > 0 else min(self.blocks_wanted() or 1, len(self.found))

    def blocks_wanted(self) -> int | None:
        """About how many more blocks would decide, if the estimate is right."""
        if len(self.found) < FEWEST_BLOCKS:
            return None
        size = self.estimate()
        edge = self.rule.floor if abs(size.centre) >= self.rule.bar else self.rule.bar
        distance = max(abs(abs(size.centre) - edge), LEAST_DISTANCE * self.rule.bar)
        count = len(self.found)
        needed = math.ceil(count * (ERRORS_TO_DECIDE * size.error / distance) ** 2)
        return max(BLOCKS_FOR_A_CHANGE, needed - count)
