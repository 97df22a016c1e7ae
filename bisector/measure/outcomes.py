"""From what a process replied to its Outcome."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from bisector.measure import results
from bisector.measure.gpu.device import with_device
from bisector.measure.printed import read_figures
from bisector.measure.servers.reports import over_the_runs
from bisector.measure.servers.served import Served
from bisector.measure.session import Session
from bisector.model.measurement import Outcome, Span, Witnessed
from bisector.model.metrics import Metric
from bisector.model.metrics.result import Result
from bisector.model.metrics.units import converted, read_quantity
from bisector.probe import protocol
from bisector.probe.protocol import Facts

NEVER_AWAITED = r"RuntimeWarning: coroutine '(?P<name>[^']+)' was never awaited"
FAILED = 400
"""From this status up, a request has."""


@dataclass
class Reader:
    metric: Metric
    unit: str | None
    """That of the check's first printed number, into which all others are put."""
    _results: list[results.Kept] = field(default_factory=list)
    """The latest of each candidate, where results are compared."""

    def result_folder(self, opened: Session) -> str:
        """Where the process is to keep its result. Empty when it need not."""
        return opened.view.need.scratch if isinstance(self.metric, Result) else ""

    def outcome(self, opened: Session, facts: Facts, spans: Sequence[protocol.Span]) -> Outcome:
        name, log, process, frameworks = opened.subject.candidate, opened.last_words, facts.process, facts.frameworks
        printed, unit = read_quantity(log.match or "", log.after_match) or (None, "")
        if printed is not None:
            self.unit = unit if self.unit is None else self.unit
            printed = converted(printed, unit, self.unit)
            if printed is None:
                units = f"{unit or 'no unit'}, and another version with {self.unit or 'none'}"
                return Outcome(name, "crashed", f"printed its number with {units}")
        outcome = replace(
            what_ran(opened, facts),
            imported=rounded_span(process.imported) if process.imported else None,
            set_up=rounded_span(process.set_up) if process.set_up else None,
            wall=tuple(_rounded(span.wall) for span in spans),
            queued=tuple(_rounded(span.queued) for span in spans),
            others=_rounded(fmean(span.others for span in spans)) if spans else 0.0,
            memory=process.memory,
            gpu_memory=frameworks.gpu_memory,
            compiles=frameworks.compiles,
            printed=printed,
            unit=self.unit,
            commits=frameworks.commits,
            returned=tuple(process.returned) if process.returned else None,
            figure=facts.calls.figure,
        )
        if stopwatch := process.stopwatch:
            witnessed = replace(outcome.witnessed, clock_ran_ahead=stopwatch.ran_ahead)
            outcome = replace(outcome, figures=read_figures(opened.log, stopwatch.readings), witnessed=witnessed)
        if isinstance(opened, Served):
            outcome = _with_its_client(outcome, opened, len(spans))
        if reason := self.metric.why_no_value(outcome, log.match):
            return Outcome(name, "crashed", reason)
        return self._with_comparison(outcome, opened, self.metric) if isinstance(self.metric, Result) else outcome

    def _with_comparison(self, outcome: Outcome, opened: Session, metric: Result) -> Outcome:
        """Against the block's other candidate, or else against an earlier process of its own."""
        own = results.read(opened, metric)
        if own is None:
            return Outcome(outcome.candidate, "crashed", "left no result to compare")
        others = [kept for kept in self._results if kept.candidate != own.candidate]
        earlier, self._results = others or self._results, [*others, own]
        return replace(outcome, compared=results.compare(own, earlier[-1], metric)) if earlier else outcome


def _with_its_client(outcome: Outcome, served: Served, samples: int) -> Outcome:
    """A client that is none of the usual ones is taken to make as many requests in each run as in its first."""
    in_a_run = served.traffic[0].requests
    counts = [(traffic.with_a_status_from(FAILED), traffic.requests) for traffic in served.traffic]
    told = [report for report in served.reports if report.requests or report.failed]
    counts += [(report.failed, report.requests or max(in_a_run, report.failed)) for report in told]
    return replace(
        outcome,
        figures=over_the_runs(served.reports[-samples:]) if samples else (),
        failed_requests=sum(failed for failed, _ in counts),
        requests=sum(made for _, made in counts),
        requests_in_a_run=in_a_run,
    )


def what_ran(opened: Session, facts: Facts) -> Outcome:
    """The part of an outcome that every kind of task keeps: whose code ran, and where."""
    assert opened.workload
    process, calls, origins = facts.process, facts.calls, facts.process.origins
    dropped = re.search(rf"^{re.escape(opened.workload.path)}:\d+: {NEVER_AWAITED}", opened.log, re.MULTILINE)
    is_a_venv = bool(opened.subject.environment.mounts)  # an image may hold the package in other Pythons too
    witnessed = Witnessed(
        finished_by_us=tuple(calls.finished_by_us),
        only_planned=calls.only_planned,
        runs_once=calls.runs_once,
        own_context=process.own_context,
        uncalled_workload=process.uncalled_workload,
        only_computed=process.only_computed,
        never_awaited=dropped["name"] if dropped else "",
        child_loaded=origins.child_loaded if is_a_venv else None,
        passed_over=origins.passed_over,
        strays=origins.strays,
        uninstalled=origins.uninstalled,
        view=None if opened.view.in_a_container else opened.view.means,
        linked=opened.view.linked,
    )
    name, device = opened.subject.candidate, facts.frameworks.device
    outcome = Outcome(name, device=device, loaded=tuple(process.loaded), witnessed=witnessed)
    return with_device(outcome, facts, opened.log, opened.cards) if opened.on_gpu else outcome


def _rounded(value: float) -> float:
    """To five digits, which is finer than any noise, and keeps the journal short."""
    return float(f"{value:.5g}")


def rounded_span(span: protocol.Span) -> Span:
    return Span(_rounded(span.wall), _rounded(span.queued), _rounded(span.others))
