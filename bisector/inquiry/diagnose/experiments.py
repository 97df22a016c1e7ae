"""`diagnose`: the experiments on one version, in order."""

from collections.abc import Iterator
from statistics import median

from bisector.inquiry.diagnose import symptoms
from bisector.inquiry.wants import (
    Build,
    CannotDiagnose,
    GiveUp,
    LongSeries,
    Note,
    Pacing,
    RunExperiment,
    SweepValue,
    Want,
)
from bisector.model.candidate import Candidate
from bisector.model.events import Built, Resumed, Warned
from bisector.model.measurement import Series
from bisector.model.record import Record
from bisector.model.result import Notice
from bisector.model.stage import ENDS

LONG_SECONDS = 40.0
"""For the long series, without a budget: a whole diagnosis then takes a minute or two."""
STRETCH = 3.0
"""Without a budget, the long series may take this many times as long to reach the calls where drift begins."""
LONG_SHARE = 0.25
"""Of the budget, for the long series. Its repeat, the pacing and the sweeps share the rest."""
REPEAT_ALLOWANCE = 1.5
"""A repeat has to make as many calls as the first series did, on a machine that may be busier by then."""
PACING_SHARE = 0.5
"""Of the long series' time."""
PACING_CALLS = 50
"""The shortest pacing experiment, with its pauses, lasts about as long as this many calls."""
SWEEP_SECONDS = 2.0
"""For each value. A sweep only shows the shape of the cost, so a few calls will do."""
SHORTEST_CALL = 1e-6
"""Seconds. The clock may read zero for an empty function."""


def wants(record: Record) -> Iterator[Want | None]:
    [candidate] = record.axis(ENDS)
    if reason := record.of_followed_check().untested.get(candidate.id):
        yield GiveUp(candidate, reason)
    elif candidate.id not in record.built:
        yield Build(candidate)
    elif symptoms.LONG not in record.experiments:
        plan = LongSeries(record.question.calls, _stretch(record))
        yield RunExperiment(symptoms.LONG, candidate, _long_seconds(record), plan)
    elif problem := _why_not_diagnosable(record, candidate):
        yield CannotDiagnose(problem, candidate)
    else:
        plain = record.experiments[symptoms.LONG].series[0]
        yield _repeat(record, candidate, plain)
        yield _pacing(record, candidate, plain)
        yield from _sweeps(record, candidate)


def _long_seconds(record: Record) -> float:
    if record.sitting.budget is None:
        return LONG_SECONDS
    ready_at = max(age for age, event in record.history if isinstance(event, Built | Resumed))
    return LONG_SHARE * (record.sitting.budget - ready_at)


def _stretch(record: Record) -> float:
    return STRETCH if record.sitting.budget is None else 1.0


def _why_not_diagnosable(record: Record, candidate: Candidate) -> str | None:
    long = record.experiments[symptoms.LONG]
    name = record.of_followed_check().check.workload.name
    if long.failure:
        return f"Cannot run {name} on {candidate.title}: {long.failure}. Try another --version."
    if record.question.device == "gpu" and long.series[0].device != "gpu":
        because = f", because {long.ran.fell_back}" if long.ran and long.ran.fell_back else ""
        return f"{name} ran on the CPU{because}. Use --device auto to have that diagnosed."
    return None


def _repeat(record: Record, candidate: Candidate, plain: Series) -> Want | None:
    if symptoms.AGAIN in record.experiments or not symptoms.needs_repeating(record.experiments[symptoms.LONG]):
        return None
    seconds = REPEAT_ALLOWANCE * _stretch(record) * _long_seconds(record)
    return RunExperiment(symptoms.AGAIN, candidate, seconds, LongSeries(len(plain.finished)))


def _pacing(record: Record, candidate: Candidate, plain: Series) -> Want | None:
    if symptoms.PACING in record.experiments:
        return None
    if not record.of_followed_check().check.workload.function:
        message = "A plain script is run once. Give it a `def workload():` to test drift and pacing."
        return _warn_once(record, Notice("plain-script", message))
    later_half = plain.finished[len(plain.finished) // 2 :]
    call_seconds = max(median(later_half), SHORTEST_CALL)
    if PACING_CALLS * call_seconds > _long_seconds(record):
        message = "Its calls are too long to test pacing in the time. Give a larger --budget."
        return _warn_once(record, Notice("pacing-untested", message))
    plan = Pacing(call_seconds, unwaited_too=plain.device is not None)
    return RunExperiment(symptoms.PACING, candidate, PACING_SHARE * _long_seconds(record), plan)


def _warn_once(record: Record, notice: Notice) -> Want | None:
    return None if notice in record.notices else Note(Warned(notice))


def _sweeps(record: Record, candidate: Candidate) -> Iterator[Want]:
    for sweep in record.question.sweeps:
        for value in sweep.values:
            name = f"{sweep.name}={value}"
            if name not in record.experiments:
                yield RunExperiment(name, candidate, SWEEP_SECONDS, SweepValue(sweep.name, value))
