"""The result of `diagnose`."""

from statistics import median

from bisector.inquiry.conclusion import cautions
from bisector.inquiry.diagnose import symptoms
from bisector.model.events import Finished, Tried
from bisector.model.record import Record
from bisector.model.result import DiagnoseResult, Notice, SweepPoint
from bisector.model.stage import ENDS


def conclude_diagnosis(record: Record) -> Finished:
    [candidate] = record.axis(ENDS)
    warnings = list(cautions.about_run(record))
    if record.sitting.out_of_time:
        warnings.append(
            Notice("budget", "The budget ended before all the experiments had run. Resume with a larger one.")
        )
    sweep = []
    for tried in record.experiments.values():
        if tried.parameter:
            sweep.append(_sweep_point(tried, *tried.parameter))
        elif tried.failure:
            warnings.append(Notice("experiment", f"The experiment '{tried.name}' failed: {tried.failure}"))
    result = DiagnoseResult(
        findings=symptoms.find(record.experiments, record.start.device == "gpu"),
        complete=not record.sitting.out_of_time,
        package=record.start.package,
        version=candidate.version,
        device=cautions.device_used(record),
        sweep=tuple(sweep),
        warnings=tuple(dict.fromkeys(warnings)),
        cost=record.cost(),
    )
    return Finished(diagnose=result)


def _sweep_point(tried: Tried, name: str, value: str) -> SweepPoint:
    if not tried.series:
        return SweepPoint(name, value, None, None, tried.failure)
    calls = tried.series[0]
    return SweepPoint(name, value, median(calls.finished), median(calls.returned))
