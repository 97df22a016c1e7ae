"""Each workload, with its metric and threshold."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bisector.axes.package import project_name
from bisector.errors import InputError
from bisector.model.metrics import Metric, metric_named
from bisector.model.question import Check
from bisector.options.given import Options
from bisector.options.validation import Table, validated
from bisector.options.values import SPELT_OUT, Arguments, Text, Threshold
from bisector.workload.parameters import read_sweep, with_parameter
from bisector.workload.read import read_workload


class WorkloadEntry(Table):
    """One workload. What it leaves unsaid comes from the command's options."""

    file: Text
    name: Text | None = None
    metric: Text | None = None
    threshold: Threshold | None = None
    higher_is_better: bool | None = None
    args: Arguments | None = None


_KEYS = "|".join(key.replace("_", "-") for key in WorkloadEntry.model_fields)
COMMA_BEFORE_A_KEY = re.compile(rf",(?=(?:{_KEYS})(?:=|,|$))")
"""Any other comma belongs to the file's name or to a metric's pattern."""


def read_checks(options: Options, home: Path | None) -> tuple[Check, ...]:
    """`home` is the folder of the pyproject.toml that lists the workloads, where one does."""
    if not options.workloads:
        raise InputError(
            "No workload. Give --workload FILE, or list `workloads` under [tool.bisector] in pyproject.toml."
        )
    return _distinct([_check(_entry(given), options, home) for given in options.workloads])


def _entry(given: object) -> WorkloadEntry:
    """From `FILE`, `FILE,threshold=10%,metric=memory`, or a table with those keys."""
    table: dict[str, object]
    if isinstance(given, Mapping):
        table = {"file" if key == "path" else key: value for key, value in given.items()}
    elif isinstance(given, SPELT_OUT):
        file, *parts = COMMA_BEFORE_A_KEY.split(os.fsdecode(given))
        table = {"file": file}
        for part in parts:
            key, _, value = part.partition("=")
            table[key] = value or True  # a key alone is a switch
    else:
        raise InputError(f"{given!r} is not a workload. Give the name of a file, or FILE::function.")
    return validated(WorkloadEntry, table, lambda key: f"{key} of a workload")


def _check(entry: WorkloadEntry, options: Options, home: Path | None) -> Check:
    sweeps = [read_sweep(sweep) for sweep in options.sweep]
    workload = read_workload(
        _located(entry.file, home),
        args=options.args if entry.args is None else entry.args,
        keywords=[sweep.name for sweep in sweeps],
        under_test=_modules_under_test(options),
    )
    for sweep in sweeps:
        with_parameter(workload, sweep.name, sweep.values[0])  # refuses an unknown name before anything is built
    metric = _metric(entry, options)
    if metric.needs_function and not workload.function:
        raise InputError(
            f"--metric {metric.name} measures a function's call, so {workload.name} needs a `def workload():`."
        )
    name = workload.name if entry.name is None else entry.name
    return Check(workload, metric, entry.threshold or options.threshold, name)


def _located(spec: str, home: Path | None) -> str:
    """A file that is not beside the settings may still be a bundled workload."""
    file = spec.partition("::")[0]
    return str(home / spec) if home and (home / file).exists() else spec


def _metric(entry: WorkloadEntry, options: Options) -> Metric:
    higher_is_better = entry.higher_is_better
    if higher_is_better is None:  # the command's --higher-is-better is about the command's metric
        higher_is_better = options.higher_is_better and entry.metric is None
    return metric_named(options.metric if entry.metric is None else entry.metric, higher_is_better)


def _modules_under_test(options: Options) -> set[str]:
    """The likely modules of the package: from --package, and from a project folder that is being measured."""
    names = [options.package]
    for place in (options.repo, options.good, options.bad, options.baseline, options.candidate, options.version):
        if place and os.path.isdir(place):
            folder = Path(place).resolve()
            names += [folder.name, project_name(folder)]
    return {name.lower().replace("-", "_") for name in names if name}


def _distinct(checks: Sequence[Check]) -> tuple[Check, ...]:
    """Gives each check a name and a number of its own, and each file a copy of its own in the run folder."""
    found: list[Check] = []
    for number, check in enumerate(checks, 1):
        workload = check.workload
        same_copy = [earlier.workload for earlier in found if earlier.workload.copy == workload.copy]
        if any(other.path != workload.path for other in same_copy):
            workload = replace(workload, copy=f"{number}-{workload.copy}")
        name, taken = check.name, {earlier.name for earlier in found}
        if name in taken:
            name = f"{name} ({check.metric.keyword})"
        if name in taken:
            name = f"{name} ({number})"
        found.append(replace(check, workload=workload, name=name, number=len(found)))
    return tuple(found)
