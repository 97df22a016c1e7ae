"""The times of the same steps on two sides: their ratio, and which of them stand for the job.

Steps differ, so no typical one is taken. Their times are added up, and a validation then counts at its share.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Self

STILL_WARMING = 2.0
"""Leading samples that take this many times a usual one are warm-up."""
HEAVY, SHARE_OF_THE_HEAVIEST = 3.0, 0.2
"""A sample that takes this many times a usual one holds something that recurs. Beside far larger ones, as a log line
is beside validation, it does not count."""
MOST_OF_THE_SURVEY = 0.4
"""Whole cycles stand for the job only if they are this share of what was seen. Less may be two stalls."""
LATE, FEWEST_LATE, TREND = 1 / 3, 10, 0.1
"""The share of the samples that are late, how many that must be, and the log ratio by which they must differ."""
ERRORS_IN_A_CHANGE = 15
"""A large change need not be matched more closely than a fifteenth of itself."""
LIKE_MIX = 0.2
"""As a log ratio. A stretch whose mean step is further from the whole's has another mix of steps."""


@dataclass(frozen=True)
class SameSteps:
    before: Sequence[float]
    after: Sequence[float]
    first: int = 0
    """The place of the first of them among each side's samples."""

    @classmethod
    def of(cls, before: Sequence[float], after: Sequence[float]) -> Self:
        """Those that both sides made, less the warm-up of either."""
        count = min(len(before), len(after))
        cold = max(_warming(before[:count]), _warming(after[:count]))
        return cls(before[cold:count], after[cold:count], cold)

    def __len__(self) -> int:
        return len(self.before)

    def part(self, start: int, end: int) -> Self:
        return type(self)(self.before[start:end], self.after[start:end], self.first + start)

    @property
    def change(self) -> float:
        return math.log(sum(self.after) / sum(self.before))

    @property
    def changes(self) -> list[float]:
        return [math.log(after / before) for before, after in zip(self.before, self.after, strict=True)]

    def _ends_of_cycles(self) -> list[int]:
        """The place after each heavy sample of either side."""
        usual = median(self.before), median(self.after)
        excess = [
            max(value - level if value > HEAVY * level else 0.0 for value, level in zip(pair, usual, strict=True))
            for pair in zip(self.before, self.after, strict=True)
        ]
        heaviest = sorted(filter(None, excess))[-2:]  # the very heaviest may have compiled
        return [place + 1 for place, one in enumerate(excess) if one and one >= SHARE_OF_THE_HEAVIEST * heaviest[0]]

    def whole_cycles(self) -> Self:
        """From one heavy sample to a later one, so that those have their true share.

        Without such, the late samples stand for a long job if the early ones were unlike them, as while a loader's
        queue was still full.
        """
        ends = self._ends_of_cycles()
        for start, end in [(ends[0], ends[-1]), (0, ends[-1])] if ends else []:
            if end - start >= MOST_OF_THE_SURVEY * len(self):
                return self.part(start, end)
        late = self.part(len(self) - math.ceil(LATE * len(self)), len(self))
        is_a_trend = not ends and len(late) >= FEWEST_LATE and abs(late.change - self.change) > TREND
        return late if is_a_trend else self

    def shows(self, other: "SameSteps", tolerance: float) -> bool:
        """Whether it can stand for the other."""
        is_alike = abs(self.change - other.change) <= max(tolerance, abs(other.change) / ERRORS_IN_A_CHANGE)
        return is_alike and abs(math.log(fmean(self.before) / fmean(other.before))) <= LIKE_MIX

    def shortest_stand_in(self, fewest: int, tolerance: float) -> Self:
        """The stretch of at least so many samples that shows what the whole cycles do, and is over soonest."""
        whole, ends = self.whole_cycles(), self._ends_of_cycles()
        spans = [(0, fewest), *((start, end) for end in ends for start in (0, ends[0]) if end - start >= fewest)]
        return next((part for part in (self.part(*span) for span in spans) if part.shows(whole, tolerance)), whole)


def _warming(values: Sequence[float]) -> int:
    settled = median(values[len(values) // 2 :])
    return next(place for place, value in enumerate(values) if value <= STILL_WARMING * settled)
