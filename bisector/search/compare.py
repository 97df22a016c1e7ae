"""A sequential test of one pair: slower, faster, the same, or not yet known."""

import math
from dataclasses import dataclass, field

from bisector.model.evidence import Observation, Ratio, Statistic
from bisector.stats.interval import Estimate, Noise, estimate

OBVIOUS = math.log(2)
"""Two blocks that both show this much are enough; anything smaller needs three."""
MEAN_LOOKS = (6, 16)
"""After how many blocks a noisy mean stops holding up a verdict: when it hints at nothing, and anyway."""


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
    least: int = 3
    """Blocks before "the same" may be said."""


@dataclass
class Comparison:
    rule: Rule
    noise: dict[Statistic, Noise]
    """For each statistic that is watched, from before this comparison began."""
    found: list[Observation] = field(default_factory=list)

    def estimate(self, statistic: Statistic | None = None) -> Estimate:
        statistic = statistic or self.statistic
        return estimate([item.value(statistic) for item in self.found], self.noise[statistic])

    def ratio(self, threshold: float) -> Ratio:
        return self.estimate().ratio(threshold, any(item.cut_short for item in self.found))

    @property
    def statistic(self) -> Statistic:
        """The mean only when most of the change does not show in typical calls: it is far noisier."""
        if len(self.noise) == 1:
            return next(iter(self.noise))
        if len(self.found) >= 2 and (sign := self._change("mean")):
            extra = estimate([item.mean - item.typical for item in self.found], self.noise["mean"])
            typical = sign * self.estimate("typical").centre
            if sign * extra.centre - extra.margin(0.01) > max(self.rule.bar / 2, typical):
                return "mean"
        return "typical"

    def _change(self, statistic: Statistic) -> int:
        size = self.estimate(statistic)
        sign = 1 if size.centre > 0 else -1
        enough = 2 if all(sign * item.value(statistic) > OBVIOUS for item in self.found) else 3
        shown = abs(size.centre) - size.margin(self.rule.risk) > self.rule.floor
        return sign if len(self.found) >= enough and shown and abs(size.centre) >= self.rule.bar else 0

    def _mean_is_quiet(self) -> bool:
        if len(self.noise) == 1 or len(self.found) >= MEAN_LOOKS[1]:
            return True
        mean = self.estimate("mean")
        if abs(mean.centre) + mean.margin(0.1) < 2 * self.rule.bar and abs(mean.centre) < self.rule.bar:
            return True
        return len(self.found) >= MEAN_LOOKS[0] and abs(mean.centre) - mean.margin(0.1) < self.rule.bar / 2

    def rules_out(self, sign: int) -> bool:
        """Whether a change of the bar's size in that direction is ruled out."""
        if len(self.found) < self.rule.least:
            return False
        size = self.estimate()
        return sign * size.centre + size.margin(self.rule.miss) < self.rule.bar and self._mean_is_quiet()

    def direction(self) -> int | None:
        """1 for slower, -1 for faster, 0 for the same, None when more blocks are needed."""
        if len(self.found) < 2:
            return None
        if sign := self._change(self.statistic):
            return sign
        return 0 if self.rules_out(1) and self.rules_out(-1) else None

    def blocks_wanted(self) -> int | None:
        """About how many more blocks would decide, if the estimate is right."""
        if len(self.found) < 2:
            return None
        size = self.estimate()
        edge = self.rule.floor if abs(size.centre) >= self.rule.bar else self.rule.bar
        distance = max(abs(abs(size.centre) - edge), self.rule.bar / 4)
        count = len(self.found)
        return max(3, math.ceil(count * (2.8 * size.error / distance) ** 2) - count)
