"""From a suite's check to one check for each of its benchmarks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bisector.model.metrics import DEFAULT_METRIC, Metric
from bisector.model.metrics.tracked import PeakMemory, Tracked
from bisector.model.metrics.units import power_of_time
from bisector.model.question import Check, Timing
from bisector.model.suite import Benchmark

RATE = re.compile(r"\b(?:[fqrt]ps|[kmgt]?(?:flops|hz)|iops|[kmg]bps)\b|[ _]per[ _]s(?:ec|econd)?$", re.IGNORECASE)
"""The units of rates that are written without a slash."""


def with_benchmarks(asked: Sequence[Check], found: Mapping[int, Sequence[Benchmark]]) -> tuple[Check, ...]:
    """Every check by its number: those that were asked, and then the benchmarks in the order of their discovery."""
    checks = list(asked)
    names = {check.name for check in asked if not check.workload.suite}
    for number, benchmarks in found.items():
        for benchmark in benchmarks:
            check = _check_of(benchmark, asked[number], len(checks))
            if check.name in names:
                check = replace(check, name=f"{check.name} in {asked[number].name}")
            names.add(check.name)
            checks.append(check)
    return tuple(checks)


def _check_of(benchmark: Benchmark, whole: Check, number: int) -> Check:
    suite = whole.workload.suite
    assert suite
    title = suite.title_of(benchmark)
    workload = replace(
        whole.workload,
        name=suite.address_of(benchmark),
        timing=Timing("benchmark", title),
        suite=replace(suite, benchmark=benchmark),
    )
    own_metric = _own_metric(benchmark) if whole.metric == DEFAULT_METRIC else None
    return replace(
        whole,
        workload=workload,
        asked_metric=own_metric or whole.metric,
        name=title,
        number=number,
        as_posted=whole.as_posted or own_metric is not None,
    )


def _own_metric(benchmark: Benchmark) -> Metric | None:
    if benchmark.kind == "peakmem":
        return PeakMemory()
    if benchmark.kind in ("track", "mem"):
        return Tracked(higher_is_better=power_of_time(benchmark.unit) == -1 or bool(RATE.search(benchmark.unit)))
    return None
