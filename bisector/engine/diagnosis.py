"""`diagnose`: experiments on one version."""

import contextlib
from collections.abc import Callable
from functools import partial
from statistics import median

from bisector import findings
from bisector.engine.run import Run
from bisector.errors import CannotMeasure
from bisector.measure.executor import run_one
from bisector.measure.experiment import Experiment
from bisector.measure.session import OutOfTime
from bisector.model.events import Finished, Record, Tried
from bisector.model.result import DiagnoseResult, SweepPoint
from bisector.provision.cache import digest
from bisector.report import cautions
from bisector.report.trail import MAIN
from bisector.words import counted, listed
from bisector.workload.parameters import read_sweep, with_parameter

LONG_SECONDS, SWEEP_SECONDS = 40.0, 2.0
PACING_CALLS = 50
"""The shortest pacing experiment, with its pauses, lasts about as long as this many calls."""


def _once(run: Run, name: str, task: Callable[[], Tried]) -> Tried:
    if name not in run.record.experiments:
        run.check_budget()
        with run.shop.activity.doing(f"experiment: {name}"):
            run.note(run_one(run.executor, digest(name), task))
    return run.record.experiments[name]


def _experiments(run: Run) -> None:
    question, [candidate] = run.shop.question, run.record.axes[MAIN].candidates
    run.prepare([candidate], 0)
    run.require([candidate], 0)
    subject, workload, left = run.ready[candidate.id], question.checks[0].workload, run.seconds_left()
    seconds, stretch = (LONG_SECONDS, 3) if left is None else (left / 4, 1)
    sweeps = [(name, value) for name, values in map(read_sweep, question.sweeps) for value in values]
    # A function that needs its swept parameter is otherwise run with the first value.
    usual = {k: v for name, value in reversed(sweeps) for k, v in with_parameter(workload, name, value)[1].items()}

    def experiment(name: str, share: float = 1.0) -> Experiment:
        return Experiment(name, subject, workload, run.setting(), seconds * share, usual)

    long = _once(run, findings.LONG, partial(experiment(findings.LONG).long_series, question.calls, stretch))
    if long.failure:
        raise CannotMeasure(
            f"Cannot run {workload.name} on {candidate.package} {candidate.id}: {long.failure}. Try another --version."
        )
    plain = long.series[0]
    if question.device == "gpu" and plain.device != "gpu":
        raise CannotMeasure(f"{workload.name} ran on the CPU. Use --device auto to have that diagnosed.")
    if findings.needs_repeating(long):
        _once(run, findings.AGAIN, partial(experiment(findings.AGAIN, 1.5 * stretch).long_series, len(plain.finished)))
    call = max(median(plain.finished[len(plain.finished) // 2 :]), 1e-6)
    if not workload.function:
        run.warn("plain-script", "A plain script is run once. Give it a `def workload():` to test drift and pacing.")
    elif call * PACING_CALLS > seconds:
        run.warn("pacing-untested", "Its calls are too long to test pacing in the time. Give a larger --budget.")
    else:
        task = partial(experiment(findings.PACING, 0.5).pacing, call, plain.device is not None)
        _once(run, findings.PACING, task)
    for name, value in sweeps:
        varied, keywords = with_parameter(workload, name, value)
        point = Experiment(f"{name}={value}", subject, varied, run.setting(), SWEEP_SECONDS, usual | keywords)
        _once(run, point.name, point.sweep_point)


def _sweep(record: Record) -> tuple[SweepPoint, ...]:
    points = []
    for label, tried in record.experiments.items():
        name, equals, value = label.partition("=")
        if equals and tried.series:
            points.append(SweepPoint(name, value, median(tried.series[0].finished), median(tried.series[0].returned)))
        elif equals:
            points.append(SweepPoint(name, value, None, None, tried.failure))
    return tuple(points)


def diagnosis(run: Run) -> Finished:
    record, cut_short = run.record, True
    with contextlib.suppress(OutOfTime):
        _experiments(run)
        cut_short = False
    if cut_short:
        run.warn("budget", "The budget ended before all the experiments had run. Resume with a larger one.")
    for tried in record.experiments.values():
        if tried.failure and "=" not in tried.name:
            run.warn("experiment", f"The experiment '{tried.name}' failed: {tried.failure}")
    found = findings.find(record.experiments, run.shop.device == "gpu")
    [candidate] = record.axes[MAIN].candidates
    calls = sum(len(tried.series[0].finished) for name, tried in record.experiments.items() if name == findings.LONG)
    about = f"{record.question.checks[0].workload.name} on {record.start.package} {candidate.id}"
    summary = (
        f"{about} shows {listed([finding.kind for finding in found])}."
        if found
        else f"{about}: no finding in {counted(calls, 'call')}."
    )
    result = DiagnoseResult(
        findings=found,
        complete=not cut_short,
        package=record.start.package,
        version=candidate.version,
        device=cautions.device_used(record),
        sweep=_sweep(record),
        warnings=tuple(cautions.about_run(record)),
        cost=record.cost(),
        summary=summary,
    )
    return Finished(diagnose=result)
