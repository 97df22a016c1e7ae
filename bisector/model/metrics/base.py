"""What every metric knows: how it is measured, read, compared and printed."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from bisector.errors import InputError
from bisector.model.evidence import Ratio
from bisector.model.measurement import Outcome
from bisector.model.profile import ProfileKind
from bisector.words import percent, times


@dataclass(frozen=True)
class Metric(ABC):
    keyword: ClassVar[str]
    """What `--metric` calls it."""
    argument: ClassVar[str] = ""
    """What follows the keyword and a colon, as the help shows it. Empty when nothing does."""
    argument_is_optional: ClassVar[bool] = False

    # How it is measured
    takes_turns: ClassVar[bool] = False
    """A function is called again and again, in turns with the other side. Otherwise each side runs alone."""
    further_calls: ClassVar[int] = 0
    """Calls after the first. The number is fixed, so that a quicker version is not charged for more calls."""
    ends_at_import: ClassVar[bool] = False
    """Nothing more has to run once the package is imported."""
    starts_cold: ClassVar[bool] = False
    """Compiling is what it measures, so no process finds what an earlier one has cached on disk."""
    watches_memory: ClassVar[bool] = False
    counts_compiles: ClassVar[bool] = False
    needs_function: ClassVar[bool] = False
    needs_gpu: ClassVar[bool] = False
    profiled: ClassVar[ProfileKind | None] = None
    """The kind of profile that can show why it changed."""
    pattern = ""
    """What to look for in the workload's output."""

    # How it is compared
    is_a_number: ClassVar[bool] = True
    """Otherwise a version is only good or bad, and there is no ratio, interval or threshold."""
    counts_failures: ClassVar[bool] = False
    """A crash or a time-out is what it looks for, and no reason to step around a version."""
    adds_up: ClassVar[bool] = False
    """The two sides' values are of the same pieces of work, which differ from each other. Their sums are compared."""
    can_be_zero: ClassVar[bool] = False
    higher_is_better = False

    # How it is printed
    worse: ClassVar[str] = "worse"
    better: ClassVar[str] = "better"
    bad: ClassVar[str] = "bad"
    """As in "the first bad release"."""

    @classmethod
    def from_options(cls, argument: str, higher_is_better: bool) -> Self:
        if higher_is_better:
            raise InputError("--higher-is-better goes with --metric output:REGEX.")
        return cls()

    @property
    def name(self) -> str:
        """What to give `--metric` to get this metric again."""
        return self.keyword

    # Reading one process's outcome

    @abstractmethod
    def values(self, outcome: Outcome, without_waits: bool) -> list[float]:
        """Empty when the process gave none. `without_waits` takes out the time spent waiting for a core."""

    def why_no_value(self, outcome: Outcome, printed: str | None) -> str | None:
        """Why a process that ran to its end cannot be judged. `printed` is the last match of `pattern`."""
        return None

    def is_threaded(self, outcome: Outcome) -> bool:
        """Whether several threads worked on what was measured."""
        return False

    def may_share_a_core(self, outcome: Outcome) -> bool:
        """Whether that script's value would hold beside another on the same core. The times it prints would not."""
        on_its_own = outcome.status == "ok" and outcome.witnessed.only_computed and not self.is_threaded(outcome)
        return self.takes_turns and on_its_own and outcome.device in (None, "cpu") and not outcome.figures

    def longest_call(self, outcome: Outcome) -> float:
        """Seconds that another process's time-out is held against. Zero when a time-out says nothing of this metric."""
        return 0.0

    # Comparing

    def log_ratio(self, before: float, after: float) -> float:
        """Above zero when `after` is the worse."""
        if self.can_be_zero:
            before, after = before + 1, after + 1
        change = math.log(after / before)
        return -change if self.higher_is_better else change

    # Printing

    @property
    def heading(self) -> str:
        """Of a table's column."""
        return self.keyword

    def value_text(self, value: float) -> str:
        return f"{value:.6g}"

    def limit_text(self, threshold: float) -> str:
        """How much of a change counts. Empty where any does."""
        return percent(threshold) if self.is_a_number else ""

    def change_text(self, ratio: Ratio) -> str:
        """Such as "7.70× slower (95% interval 7.31× to 8.12×)"."""
        direction = self.worse
        if ratio.estimate < 1:
            ratio, direction = ratio.inverted(), self.better
        if ratio.high is None:
            return f"at least {times(ratio.estimate)} {direction} (cut short by the time-out)"
        return f"{times(ratio.estimate)} {direction} (95% interval {ratio.interval_text()})"


class SingleValue(Metric):
    """A metric of which each process gives one number."""

    @abstractmethod
    def value(self, outcome: Outcome) -> float | None: ...

    def values(self, outcome: Outcome, without_waits: bool) -> list[float]:
        value = self.value(outcome)
        return [value] if outcome.status == "ok" and value is not None else []
