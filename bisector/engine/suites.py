"""From what each end found in a suite to the benchmarks that get a verdict."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.model.suite import Benchmark
from bisector.privacy import hide_secrets
from bisector.probe.protocol.cases import counterpart


def chosen_benchmarks(workload: Workload, of_each_end: Sequence[Sequence[Benchmark]]) -> tuple[Benchmark, ...]:
    """Those that either end has, and the user has asked for."""
    suite = workload.suite
    assert suite
    found = _matched(of_each_end[0], of_each_end[-1])
    runnable = [benchmark for benchmark in found if benchmark.kind != "file"]
    # If one end can import a file, its benchmarks show the other end's error.
    loaded = {benchmark.file for benchmark in runnable}
    unloadable = [benchmark for benchmark in found if benchmark.kind == "file" and benchmark.file not in loaded]
    chosen = [benchmark for benchmark in runnable if suite.selects(benchmark.name)]
    if not (suite.part and chosen):
        chosen += unloadable
    if not chosen:
        raise InputError(_nothing_found(workload, [benchmark.name for benchmark in runnable]))
    return tuple(replace(one, name=hide_secrets(one.name), other_name=hide_secrets(one.other_name)) for one in chosen)


def _matched(earlier: Sequence[Benchmark], later: Sequence[Benchmark]) -> list[Benchmark]:
    """In the later end's order. One that both have is known by the earlier end's name and key."""
    found = {benchmark.key: benchmark for benchmark in later}
    keys, gone = set(found), []
    for benchmark in earlier:
        if key := benchmark.key if benchmark.key in keys else counterpart(benchmark.key, keys):
            name = found[key].name
            found[key] = benchmark if name == benchmark.name else replace(benchmark, other_name=name)
        else:
            gone.append(benchmark)
    return [*found.values(), *gone]


def _nothing_found(workload: Workload, names: Sequence[str]) -> str:
    assert workload.suite
    if not names:
        left_out = "Check the arguments after `--`, and" if workload.args else "Check"
        return f"No benchmark was found in {workload.name}. {left_out} that {workload.suite.kind} itself finds one."
    [nearest] = difflib.get_close_matches(workload.suite.part, names, n=1, cutoff=0)
    return f"{workload.name} names no benchmark. The nearest is {hide_secrets(nearest)}."
