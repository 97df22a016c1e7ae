"""From what a process replied to its Outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from bisector.measure import results
from bisector.measure.printed import read_figures
from bisector.measure.session import Reply, Session
from bisector.model.measurement import Outcome, Span
from bisector.model.metrics import Metric
from bisector.model.metrics.result import Result
from bisector.model.metrics.units import converted, read_quantity


@dataclass
class Reader:
    metric: Metric
    unit: str | None
    """That of the check's first printed number, into which all others are put."""
    _results: list[results.Kept] = field(default_factory=list)
    """The latest of each candidate, where results are compared."""

    def result_folder(self, opened: Session) -> str:
        """Where the process is to keep its result. Empty when it need not."""
        return str(results.folder_of(opened)) if isinstance(self.metric, Result) else ""

    def outcome(self, opened: Session, facts: Reply, spans: Sequence[Span]) -> Outcome:
        """`facts` is the reply to `finish`."""
        name = opened.subject.candidate
        printed, unit = read_quantity(facts["printed"] or "", facts["after_printed"]) or (None, "")
        if printed is not None:
            self.unit = unit if self.unit is None else self.unit
            printed = converted(printed, unit, self.unit)
            if printed is None:
                units = f"{unit or 'no unit'}, and another version with {self.unit or 'none'}"
                return Outcome(name, "crashed", f"printed its number with {units}")
        outcome = replace(
            opened.outcome_from(facts),
            imported=rounded_span(Span(*facts["imported"])) if facts["imported"] else None,
            set_up=rounded_span(Span(*facts["set_up"])) if facts["set_up"] else None,
            wall=tuple(_rounded(span.wall) for span in spans),
            queued=tuple(_rounded(span.queued) for span in spans),
            others=_rounded(fmean(span.others for span in spans)) if spans else 0.0,
            memory=facts["memory"],
            gpu_memory=facts["gpu_memory"],
            compiles=facts["compiles"],
            printed=printed,
            unit=self.unit,
            commits=facts["commits"],
            returned=tuple(facts["returned"]) if facts["returned"] else None,
        )
        if stopwatch := facts["stopwatch"]:
            conduct = replace(outcome.conduct, clock_ran_ahead=stopwatch["ran_ahead"])
            outcome = replace(outcome, figures=read_figures(opened.log, stopwatch["printed"]), conduct=conduct)
        if reason := self.metric.why_no_value(outcome, facts["printed"]):
            return Outcome(name, "crashed", reason)
        return self._with_comparison(outcome, opened, self.metric) if isinstance(self.metric, Result) else outcome

    def _with_comparison(self, outcome: Outcome, opened: Session, metric: Result) -> Outcome:
        """Against the block's other candidate, or else against an earlier process of its own."""
        own = results.read(opened)
        if own is None:
            return Outcome(outcome.candidate, "crashed", "left no result to compare")
        others = [kept for kept in self._results if kept.candidate != own.candidate]
        earlier, self._results = others or self._results, [*others, own]
        return replace(outcome, compared=results.compare(own, earlier[-1], metric)) if earlier else outcome


def _rounded(value: float) -> float:
    """To five digits, which is finer than any noise, and keeps the journal short."""
    return float(f"{value:.5g}")


def rounded_span(span: Span) -> Span:
    return Span(_rounded(span.wall), _rounded(span.queued), _rounded(span.others))
