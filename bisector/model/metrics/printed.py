"""A time or a rate that a script prints. Nobody asks for it by name: it takes the place of the default metric."""

from dataclasses import dataclass

from bisector.model.measurement import Outcome
from bisector.model.metrics.call_time import CallTime
from bisector.model.printed import Choice
from bisector.words import duration_text


@dataclass(frozen=True)
class Printed(CallTime):
    choice: Choice

    def values(self, outcome: Outcome, without_waits: bool) -> list[float]:
        if outcome.status != "ok":
            return super().values(outcome, without_waits)
        return list(self.choice.values(outcome.figures))

    def why_no_value(self, outcome: Outcome, printed: str | None) -> str | None:
        return None if self.choice.values(outcome.figures) else f"printed no line like `{self.choice.label}`"

    def longest_call(self, outcome: Outcome) -> float:
        """A time-out is for the whole script."""
        return CallTime().longest_call(outcome)

    @property
    def heading(self) -> str:
        return "rate" if self.choice.is_rate else "time"

    def value_text(self, value: float) -> str:
        if self.choice.is_rate:
            return f"{1 / value:.4g}{'/s' if self.choice.has_unit else ''}"
        return duration_text(value) if self.choice.has_unit else f"{value:.4g}"
