"""From an experiment that `diagnose` wants to the task that runs it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from bisector.inquiry.wants import LongSeries, Pacing, RunExperiment, SweepValue
from bisector.measure.diagnose import Experiment
from bisector.measure.session import Setting, Subject
from bisector.model.events import Tried
from bisector.model.question import Question, Workload
from bisector.workload.python.parameters import with_parameter


def experiment_task(
    want: RunExperiment, question: Question, workload: Workload, subject: Subject, setting: Setting
) -> Callable[[], tuple[Tried, str]]:
    """The task gives the event, and what the workload printed."""
    usual: dict[str, Any] = {}
    for sweep in question.sweeps:  # a function that needs its swept parameter is otherwise run with the first value
        _, keywords = with_parameter(workload, sweep.name, sweep.values[0])
        usual = keywords | usual
    experiment = Experiment(want.name, subject, workload, setting, want.seconds, usual)
    return partial(_with_output, experiment, _run_of(want, experiment))


def _with_output(experiment: Experiment, run: Callable[[], Tried]) -> tuple[Tried, str]:
    return run(), "\n".join(dict.fromkeys(experiment.printed))


def _run_of(want: RunExperiment, experiment: Experiment) -> Callable[[], Tried]:
    match want.experiment:
        case LongSeries(calls, stretch):
            return partial(experiment.long_series, calls, stretch)
        case Pacing(call_seconds, unwaited_too):
            return partial(experiment.pacing, call_seconds, unwaited_too)
        case SweepValue(parameter, value):
            varied, keywords = with_parameter(experiment.workload, parameter, value)
            point = replace(experiment, workload=varied, keywords=experiment.keywords | keywords)
            return partial(_sweep_point, point, parameter, value)


def _sweep_point(experiment: Experiment, parameter: str, value: str) -> Tried:
    return replace(experiment.sweep_point(), parameter=(parameter, value))
