"""Each workload, with its metric and threshold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bisector.axes.package import project_name
from bisector.errors import InputError
from bisector.model.question import METRICS, Check, Metric
from bisector.options.quantities import threshold
from bisector.options.settings import refuse_unknown
from bisector.workload.parameters import read_sweep, with_parameter
from bisector.workload.read import read_workload

CHECK_KEYS = ("file", "name", "metric", "threshold", "higher-is-better", "args")


def _metric(name: str, higher_is_better: bool) -> Metric:
    metric = Metric(name, higher_is_better)
    if metric.kind != "output" or not metric.pattern:
        if name not in METRICS:
            raise InputError(f"There is no metric {name}. Choose from {', '.join(METRICS)} and output:REGEX.")
        if higher_is_better:
            raise InputError("--higher-is-better goes with --metric output:REGEX.")
        return metric
    try:
        re.compile(metric.pattern)
    except re.error as error:
        raise InputError(
            f"The pattern of --metric is not valid: {error}. An example: 'output:took ([0-9.]+) s'."
        ) from None
    return metric


def _under_test(given: Mapping[str, Any]) -> set[str]:
    """The likely modules of the package: from --package, and from a project folder that is being measured."""
    names = [str(given.get("package", ""))]
    for key in ("repo", "good", "bad", "baseline", "candidate", "version"):
        if key in given and (folder := Path(given[key]).resolve()).is_dir():
            names += [folder.name, project_name(folder) or ""]
    return {name.lower().replace("-", "_") for name in names}


def read_check(entry: Any, given: Mapping[str, Any], home: Path | None) -> Check:
    """`entry` is `FILE`, `FILE,threshold=10%,metric=memory`, or a table with those keys."""
    if isinstance(entry, str | Path):
        file, *parts = re.split(rf",(?=(?:{'|'.join(CHECK_KEYS)})(?:=|,|$))", str(entry))
        entry = {"file": file} | {key: value or True for key, _, value in (part.partition("=") for part in parts)}
    if not isinstance(entry, dict):
        raise InputError(f"A workload is a file's name or a table, not {entry!r}.")
    entry = {key.replace("_", "-").replace("path", "file"): value for key, value in entry.items()}
    refuse_unknown(entry, dict.fromkeys(CHECK_KEYS, object) | {"args": list, "file": str, "metric": str}, "a workload")
    if "file" not in entry:
        raise InputError("A workload in [tool.bisector] needs a `file`.")
    beside = home and (home / entry["file"].partition("::")[0]).exists()
    sweeps = [read_sweep(sweep) for sweep in given.get("sweep", ())]
    args = [str(word) for word in entry.get("args", given.get("args", ()))]
    workload = read_workload(
        str(home / entry["file"]) if home and beside else entry["file"],
        args,
        [name for name, _ in sweeps],
        _under_test(given),
    )
    for name, values in sweeps:
        with_parameter(workload, name, values[0])
    higher = entry.get("higher-is-better", "metric" not in entry and given.get("higher-is-better", False))
    metric = _metric(entry.get("metric", given.get("metric", "time")), higher not in (False, "false"))
    if metric.kind == "warmup" and not workload.function:
        raise InputError(f"--metric warmup times the first call, so {workload.name} needs a `def workload():`.")
    return Check(
        workload,
        metric,
        threshold(entry.get("threshold", given.get("threshold", "5%"))),
        str(entry.get("name", workload.name)),
    )


def distinct(checks: Sequence[Check]) -> tuple[Check, ...]:
    found: list[Check] = []
    for number, check in enumerate(checks, 1):
        if any(c.workload.copy == check.workload.copy and c.workload.path != check.workload.path for c in found):
            check = replace(check, workload=replace(check.workload, copy=f"{number}-{check.workload.copy}"))
        for suffix in (check.metric.kind, number):
            if any(other.name == check.name for other in found):
                check = replace(check, name=f"{check.name} ({suffix})")
        found.append(check)
    return tuple(found)
