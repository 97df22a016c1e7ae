"""What the search sees and says. Candidates are positions on an axis, and changes are log ratios."""

import operator
from dataclasses import dataclass
from itertools import accumulate
from typing import ClassVar, Literal

from bisector.words import times

Statistic = Literal["typical", "mean"]
Answer = Literal["regression", "no_regression", "improvement", "inconclusive"]
LASTING_SHARE = 1 / 4
"""A slowdown of which less than this is left after later speed-ups explains little of how the ends differ."""


@dataclass(frozen=True)
class Ratio:
    """An estimate with its 95% interval. Above 1 is worse."""

    estimate: float
    low: float
    high: float | None
    """None when a time-out makes the estimate a lower bound."""

    def interval_text(self) -> str:
        if self.high is None:
            return "a lower bound: it timed out"
        return f"{times(self.low)} to {times(self.high)}"

    def text(self) -> str:
        return f"{times(self.estimate)} ({self.interval_text()})"

    def inverted(self) -> "Ratio":
        """The same comparison, read the other way round."""
        return Ratio(1 / self.estimate, 1 / (self.high or 1), 1 / self.low if self.low else None)


@dataclass(frozen=True)
class Observation:
    """One block: how much worse `after` was than `before`."""

    before: int
    after: int
    typical: float
    mean: float
    cut_short: bool = False
    """One side timed out, so the true change is larger."""
    least: float = 0.0
    """The part of `typical` that this block shows whatever its noise was."""
    levels: tuple[float, float] | None = None
    """Each side's own value, as a `Reading` has it."""

    def value(self, statistic: Statistic) -> float:
        return self.typical if statistic == "typical" else self.mean


@dataclass(frozen=True)
class Reading:
    """What a glance showed: one process of one candidate, with no other to compare it with."""

    point: int
    level: float | None
    """The log of its value, turned so that higher is worse. None if it gave none."""
    cut_short: bool = False
    """It was stopped, so its true level is higher."""


@dataclass(frozen=True)
class Evidence:
    size: int
    observations: tuple[Observation, ...] = ()
    untested: frozenset[int] = frozenset()
    readings: tuple[Reading, ...] = ()


@dataclass(frozen=True)
class Policy:
    threshold: float = 0.05
    goal: Literal["locate", "scan", "compare"] = "locate"
    """Find the steps between the ends, test every neighbour, or only judge the ends."""
    jobs: int = 1
    """How many blocks can run at once."""
    patience: int = 1
    """Multiplies the number of blocks spent before giving up."""
    checks: int = 1
    """How many comparisons share one false-alarm rate."""
    favourite: int | None = None
    """The position where the step is expected."""
    new_series: tuple[int, ...] = ()
    """The positions of releases that begin a series, as 1.3.0 does."""
    fix: bool = False
    """The user is looking for a speed-up."""
    stops_if_hopeless: bool = False
    """A comparison ends early when its noise is too large for the blocks that it may still take."""
    shortcuts: bool = False
    """A large change may be located by glances, and shown by one block. Times must all come from one machine."""
    blocks_at_the_ends: int = 1
    """The fewest, however plain the first one is."""


@dataclass(frozen=True)
class Step:
    before: int
    after: int
    ratio: Ratio
    statistic: Statistic = "typical"
    within_a_gain: bool = False
    """It only gives back some of an earlier speed-up, so `after` is no slower than the first candidate."""

    @property
    def is_slowdown(self) -> bool:
        return self.ratio.estimate > 1 and not self.within_a_gain


@dataclass(frozen=True)
class OpenRange:
    """It may hold a step that has not been confirmed."""

    before: int
    after: int
    ratio: Ratio | None
    """Of its ends, from all the blocks that connect them. None where none do."""


@dataclass(frozen=True)
class Switch:
    """The step of a metric that is no number: from working to failing, or from one result to another."""

    before: int
    after: int
    to: Literal["bad", "good", "another"]
    """`another` is a further result, after one that differed already."""
    message: str = ""
    """The error, or the difference."""

    ratio: ClassVar[None] = None
    statistic: ClassVar[Statistic] = "typical"


@dataclass(frozen=True)
class Verdict:
    answer: Answer
    ends: Ratio | None = None
    """The last candidate against the first."""
    steps: tuple[Step, ...] = ()
    statistic: Statistic = "typical"
    slope: bool = False
    """Part of the change is spread over candidates, none of which passes the threshold."""
    unsettled: tuple[int, int] | None = None
    """The earliest range that may hold a step which was not confirmed."""
    detectable: float | None = None
    blocks_wanted: int | None = None
    """About how many more blocks would settle it."""
    switches: tuple[Switch, ...] = ()
    """In place of `steps`, for a metric that is no number."""
    reason: str = ""
    """What stands in the way of a verdict, where that is not noise."""
    open_ranges: tuple[OpenRange, ...] = ()
    """Beside the confirmed steps, in order."""

    @property
    def changes(self) -> tuple[Step | Switch, ...]:
        """Whichever kind the metric has."""
        return (*self.steps, *self.switches)

    @property
    def is_open(self) -> bool:
        """Whether more blocks could still change it."""
        return self.answer == "inconclusive" or self.unsettled is not None

    @property
    def largest_slowdown(self) -> Step | None:
        """The one that explains most of how the ends differ. One that is undone later counts only if all are."""

        def weight(step: Step) -> tuple[bool, float]:
            size, left = step.ratio.estimate, self.left_of(step)[0]
            return (True, left) if left >= size**LASTING_SHARE else (False, size)

        return max((step for step in self.steps if step.is_slowdown), key=weight, default=None)

    def left_of(self, step: Step) -> tuple[float, Step]:
        """The least that later steps leave of its ratio, and the step after which that is so."""
        later = self.steps[self.steps.index(step) :]
        levels = accumulate((one.ratio.estimate for one in later), operator.mul)
        return min(zip(levels, later, strict=True), key=lambda pair: pair[0])

    @property
    def main_step(self) -> Step | None:
        """The largest slowdown; or for an improvement, the largest speed-up."""
        if self.answer != "improvement":
            return self.largest_slowdown if self.answer == "regression" else None
        speed_ups = [step for step in self.steps if step.ratio.estimate < 1]
        return min(speed_ups, key=lambda step: step.ratio.estimate, default=None)


@dataclass(frozen=True)
class WantedReading:
    """A glance that the search wants."""

    point: int
    fast: int
    """The candidate whose times it will be held against."""
    size: float
    """How much worse than that one a slow candidate is."""


@dataclass(frozen=True)
class Batch:
    """The blocks to measure next."""

    pairs: tuple[tuple[int, int], ...]
    purpose: str
    span: tuple[int, int]
    """The range that is left."""
    upcoming: tuple[int, ...]
    """Candidates that will likely be wanted next, the likeliest first."""
    blocks_left: int
    so_far: Verdict
    """What to say if the budget ends here."""
    ends_differ: bool = False
    """That has been shown, and `so_far.ends` says by how much."""
    has_answer: bool = False
    """The main step is confirmed, and no range that is left could hold a larger one."""
    reading: WantedReading | None = None
    """In place of `pairs`."""
