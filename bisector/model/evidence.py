"""What the search sees and says. Candidates are positions on an axis, and changes are log ratios."""

from dataclasses import dataclass
from typing import Literal

from bisector.words import factor_text, times

Statistic = Literal["typical", "mean"]
Answer = Literal["regression", "no_regression", "improvement", "inconclusive"]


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
        return f"{factor_text(self.low)} to {factor_text(self.high)}"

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

    def value(self, statistic: Statistic) -> float:
        return self.typical if statistic == "typical" else self.mean


@dataclass(frozen=True)
class Evidence:
    size: int
    observations: tuple[Observation, ...] = ()
    untested: frozenset[int] = frozenset()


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
    fix: bool = False
    """The user is looking for a speed-up."""


@dataclass(frozen=True)
class Step:
    before: int
    after: int
    ratio: Ratio
    statistic: Statistic = "typical"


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

    @property
    def is_open(self) -> bool:
        """Whether more blocks could still change it."""
        return self.answer == "inconclusive" or self.unsettled is not None

    @property
    def first_slowdown(self) -> Step | None:
        return next((step for step in self.steps if step.ratio.estimate > 1), None)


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
