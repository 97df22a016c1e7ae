"""`--metric result`: whether what the workload returns or prints is still the same."""

import contextlib
from dataclasses import dataclass
from typing import Self

from bisector.errors import InputError
from bisector.model.metrics.base import Metric
from bisector.model.metrics.behaviour import Behaviour

DEFAULT_TOLERANCE = 1e-5
"""As in numpy.isclose and pandas.testing: above what adding float32 values in another order usually does."""


@dataclass(frozen=True)
class Result(Behaviour):
    keyword = "result"
    argument = "TOLERANCE"
    argument_is_optional = True
    bad = "differing"
    changed = "differs"
    unchanged = "same"

    given_tolerance: float | None = None
    with_files: bool = False
    """The files that it writes are a part of it. That is for ways back, and `--metric` cannot ask for it."""

    @classmethod
    def from_options(cls, argument: str, higher_is_better: bool) -> Self:
        plain = super().from_options(argument, higher_is_better)
        if not argument:
            return plain
        with contextlib.suppress(ValueError):
            share = float(argument.removesuffix("%")) / (100 if argument.endswith("%") else 1)
            if 0 <= share < 1:
                return cls(share)
        raise InputError(
            f"The tolerance of --metric is a share of each number, from 0 to under 1, and {argument} is not. "
            "An example: result:1e-3."
        )

    @property
    def tolerance(self) -> float:
        return DEFAULT_TOLERANCE if self.given_tolerance is None else self.given_tolerance

    @property
    def name(self) -> str:
        return self.keyword if self.given_tolerance is None else f"{self.keyword}:{self.given_tolerance!r}"

    def limit_text(self, threshold: float) -> str:
        return f"{self.tolerance:g}"


def tolerance_of(metric: Metric) -> float | None:
    return metric.tolerance if isinstance(metric, Result) else None


def tolerance_text(metric: Metric) -> str:
    return f"the relative tolerance of {tolerance_of(metric):g}"
