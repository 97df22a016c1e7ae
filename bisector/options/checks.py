"""Each workload, with its metric and threshold."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bisector.errors import InputError
from bisector.model.metrics import DEFAULT_METRIC, Metric, metric_named
from bisector.model.question import Check, Workload
from bisector.options.declared import OPTIONS, Options
from bisector.options.reading import read_table
from bisector.options.values import SPELT_OUT, TEXT, Kind
from bisector.versions.package.own_project import project_name
from bisector.workload.job import read_step
from bisector.workload.python.parameters import read_sweep, with_parameter
from bisector.workload.read import Reading, read_command, read_server, read_workloads, shown


@dataclass(frozen=True)
class WorkloadEntry:
    """One workload. What it leaves unsaid comes from the command's options."""

    file: str | None = None
    command: str | None = None
    name: str | None = None
    metric: str | None = None
    threshold: float | None = None
    higher_is_better: bool | None = None
    args: tuple[str, ...] | None = None
    serve: str | None = None
    step: str | None = None
    steps: int | None = None


KEYS_OF_AN_ENTRY: dict[str, Kind[Any]] = {
    **dict.fromkeys(("file", "command", "name"), TEXT),
    **{
        name: OPTIONS[name].kind
        for name in ("metric", "threshold", "higher_is_better", "args", "serve", "step", "steps")
    },
}
_KEYS = "|".join(key.replace("_", "-") for key in KEYS_OF_AN_ENTRY if key != "command")
COMMA_BEFORE_A_KEY = re.compile(rf",(?=(?:{_KEYS})(?:=|,|$))")
"""Any other comma belongs to the file's name or to a metric's pattern."""


def read_checks(options: Options, home: Path | None) -> tuple[Check, ...]:
    """`home` is the folder of the pyproject.toml that lists the workloads, where one does."""
    if not options.workloads and not options.commands:
        raise InputError(
            "No workload. Give --workload FILE or --command 'SHELL LINE', or list `workloads` under [tool.bisector] in "
            "pyproject.toml."
        )
    entries = [*map(_entry, options.workloads), *(WorkloadEntry(command=line) for line in options.commands)]
    return _distinct([check for entry in entries for check in _checks(entry, options, home)])


def _entry(given: object) -> WorkloadEntry:
    """From `FILE`, `FILE,threshold=10%,metric=memory`, or a table with those keys."""
    table: dict[str, object]
    if isinstance(given, Mapping):
        table = dict(given)
    elif isinstance(given, SPELT_OUT):
        file, *parts = COMMA_BEFORE_A_KEY.split(os.fsdecode(given))
        table = {"file": file}
        for part in parts:
            key, _, value = part.partition("=")
            table[key] = value or True  # a key alone is a switch
    else:
        raise InputError(f"{given!r} is not a workload. Give the name of a file, or FILE::function.")
    entry = WorkloadEntry(**read_table(table, KEYS_OF_AN_ENTRY, lambda key: f"{key} of a workload"))
    if entry.file is None and entry.command is None:
        raise InputError("file of a workload is missing. Add it, or a command.")
    if entry.file is not None and entry.command is not None:
        raise InputError("A workload has a file or a command, and not both. Take one out.")
    return entry


def _checks(entry: WorkloadEntry, options: Options, home: Path | None) -> list[Check]:
    metric, as_posted = _metric(entry, options), entry.metric is None and options.metric is None
    reading = Reading(
        args=options.args if entry.args is None else entry.args,
        keywords=[read_sweep(sweep).name for sweep in options.sweep],
        under_test=_modules_under_test(options),
        must_work=not metric.ends_at_import,
        as_posted=as_posted or metric.needs_function,  # then only what its author timed can be meant
        reads_output=bool(metric.pattern),
        shows_values=not (metric.is_a_number or metric.counts_failures),
    )
    if entry.command is None:
        workloads = read_workloads(_located(entry.file or "", home), reading)
    else:
        workloads = read_command(entry.command, reading, home)
    if (line := options.serve if entry.serve is None else entry.serve) is not None:
        workloads = [_with_its_server(workload, read_server(line, reading, home), metric) for workload in workloads]
    checks = []
    for workload in workloads:
        check = Check(workload, metric, entry.threshold or options.threshold, as_posted=as_posted)
        step = entry.step or options.step
        check = replace(check, step=read_step(step, check, home) if step else None, steps=entry.steps or options.steps)
        checks.append(replace(_fitted(check, options), name=_name(workload, entry.name, len(workloads) > 1)))
    return checks


def _with_its_server(client: Workload, server: Workload, metric: Metric) -> Workload:
    if client.suite:
        raise InputError(f"A suite cannot be the client of --serve. Give one function or script of {client.name}.")
    if metric.ends_at_import or metric.counts_compiles or metric.needs_gpu or metric.keyword == "result":
        raise InputError(
            f"--metric {metric.keyword} cannot be measured of a server. Leave it out, or leave out --serve."
        )
    return replace(client, server=server, indirect=True, only_imports=False)


def _name(workload: Workload, given: str | None, is_one_of_several: bool) -> str:
    label = shown(workload.timing.label) if workload.timing else ""
    if given is not None:
        return f"{given}: {label}" if is_one_of_several else given
    return f"{workload.name} {label}" if workload.part else workload.name


def _fitted(check: Check, options: Options) -> Check:
    """With the metric that suits its workload. Raises InputError where the one that was given cannot."""
    workload, metric, sweeps = check.workload, check.metric, map(read_sweep, options.sweep)
    for sweep in sweeps:
        with_parameter(workload, sweep.name, sweep.values[0])  # refuses an unknown name before anything is built
    is_the_project = workload.command and (
        options.repo or ":" in options.good + options.baseline + options.bad + options.candidate
    )
    if check.step or is_the_project:  # then its own lines may be what got slow
        workload = replace(workload, only_imports=False)
    if workload.only_imports and metric == DEFAULT_METRIC and (options.bad or options.baseline):
        note = f"{workload.name} only imports, so the import was timed, as by --metric import."
        metric, workload = metric_named("import"), replace(workload, notes=(*workload.notes, note))
    if metric.needs_function and not (workload.function or check.step or workload.server):
        raise InputError(
            f"--metric {metric.name} measures a function's call, so {workload.name} needs a `def workload():`."
        )
    if workload.shell and (metric.ends_at_import or metric.counts_compiles):
        raise InputError(
            f"--metric {metric.name} looks inside one Python, and {workload.name} is run by a shell. "
            "Give its Python as --workload, or leave out --metric."
        )
    return replace(check, workload=workload, asked_metric=metric)


def _located(spec: str, home: Path | None) -> str:
    """A file that is not beside pyproject.toml may still be a bundled workload."""
    file = spec.partition("::")[0]
    return str(home / spec) if home and (home / file).exists() else spec


def _metric(entry: WorkloadEntry, options: Options) -> Metric:
    higher_is_better = entry.higher_is_better
    if higher_is_better is None:  # the command's --higher-is-better is about the command's metric
        higher_is_better = options.higher_is_better and entry.metric is None
    name = options.metric if entry.metric is None else entry.metric
    return metric_named(DEFAULT_METRIC.name if name is None else name, higher_is_better)


def _modules_under_test(options: Options) -> set[str]:
    """The likely modules of the package: from --package, and from a project folder that is being measured."""
    names = [options.package, (options.package or "").partition("-")[0]]  # the second may be its namespace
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
        if any((other.path, other.source) != (workload.path, workload.source) for other in same_copy):
            workload = replace(workload, copy=f"{number}-{workload.copy}")
        if workload.server:
            workload = replace(workload, server=replace(workload.server, copy=f"serve{f'-{number}' * (number > 1)}.sh"))
        name, taken = check.name, {earlier.name for earlier in found}
        if name in taken:
            name = f"{name} ({check.metric.keyword})"
        if name in taken:
            name = f"{name} ({number})"
        found.append(replace(check, workload=workload, name=name, number=len(found)))
    return tuple(found)
