"""Profiles that need no permission to attach, since they are taken from inside."""

import contextlib
import json
import os
import re
import tempfile
import time
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterator, List, Pattern

from . import operators
from .call_graph import Profilers

if TYPE_CHECKING:
    from ..worker import Worker

Message = Dict[str, Any]
CHILDRENS_PROFILES = "BISECTOR_PROFILES"
"""As in `in_children/sitecustomize.py`."""
WAITS_FOR_A_CHILD = re.compile(r"posix\.waitpid|of 'select\.poll'|'read' of '_io\.")
"""Where the children's own profiles are at hand, these would count their time twice."""
WAITS_FOR_A_THREAD = re.compile(r"'acquire' of '_thread\.|'get' of '_queue\.")
WORKED_MEANWHILE = 0.5
"""The main thread's waits are left out too, if other threads were at work for this share of them."""


def _call_for(seconds: float, worker: "Worker", before: Callable[[], None], after: Callable[[], None]) -> Message:
    """At least one call. A benchmark's set-up stays outside `before` and `after`."""
    calls, start, frameworks = 0, time.perf_counter(), worker.frameworks

    def one_call() -> None:
        before()
        frameworks.wait(worker.call())
        if not calls:
            frameworks.find_devices()
        frameworks.barrier()
        after()

    benchmark = worker.benchmark if worker.benchmark and worker.benchmark.sets_up else None
    while not calls or time.perf_counter() - start < seconds:
        worker.progress.advance()
        if benchmark:
            benchmark.around(one_call)
        else:
            one_call()
        calls += 1
    return {"calls": calls, "each": (time.perf_counter() - start) / calls, "sets_up": bool(benchmark)}


def keep_busy(worker: "Worker", seconds: float) -> Message:
    """For a sampler outside."""
    return _call_for(seconds, worker, lambda: None, lambda: None)


def trace_calls(worker: "Worker", seconds: float) -> Message:
    profilers: Profilers = worker.profiler
    graph: List[Any] = []
    profilers.clear()
    with _children_profiled(graph), _off_while_the_script_imports(worker, profilers):
        reply = _call_for(seconds, worker, profilers.enable, profilers.disable)
    can_list = operators.can_list(worker.frameworks, is_script=not worker.function)
    main: List[Any] = profilers.graph(slice(1))
    if not worker.function and not worker.job.get("shell"):
        main = _under_the_script(main, worker.job["path"], profilers.seconds)
    threads = _without(WAITS_FOR_A_THREAD, profilers.graph(slice(1, None)))
    if _own_seconds(threads) >= WORKED_MEANWHILE * (
        _own_seconds(main) - _own_seconds(_without(WAITS_FOR_A_THREAD, main))
    ):
        main = _without(WAITS_FOR_A_THREAD, main)
    own = _without(WAITS_FOR_A_CHILD, main + threads) if graph else main + threads
    return dict(reply, graph=graph + own, has_operators=can_list)


def _without(names: Pattern[str], graph: List[Any]) -> List[Any]:
    return [row for row in graph if not names.search(row[0][2])]


def _own_seconds(graph: List[Any]) -> float:
    return float(sum(row[2] for row in graph))


def _under_the_script(graph: List[Any], path: str, seconds: float) -> List[Any]:
    """Turning cProfile off for an import makes it forget the script's own frame. This puts that back, with the time
    that no function accounts for, and with the calls that have no caller."""
    script = [path, 1, "<module>"]
    rows = [row for row in graph if [row[0][0], row[0][2]] != script[::2]]
    uncalled = {tuple(place): [calls, total] for place, calls, _, total, _ in rows}
    for row in rows:
        row[-1] = [callee for callee in row[-1] if tuple(callee[0]) in uncalled]
        for place, calls, total in row[-1]:
            uncalled[tuple(place)][0] -= calls
            uncalled[tuple(place)][1] -= total
    callees = [[list(place), calls, max(total, 0.0)] for place, (calls, total) in uncalled.items() if calls > 0]
    return [*rows, [script, 1, max(seconds - _own_seconds(rows), 0.0), seconds, callees]]


def trace_operators(worker: "Worker", seconds: float) -> Message:
    with operators.watched(worker.frameworks, is_script=not worker.function) as found:
        reply = keep_busy(worker, seconds)
    return dict(reply, operators=found)


@contextlib.contextmanager
def _off_while_the_script_imports(worker: "Worker", profilers: Profilers) -> Iterator[None]:
    """Imports are not what a script is judged on, and would bury the rest."""

    def without_profile(load: Callable[[], Any], name: str, importer: str) -> Any:
        if importer != worker.job["path"]:
            return load()
        profilers.disable()
        try:
            return load()
        finally:
            profilers.enable()

    if not worker.function and worker.job["timed_imports"]:
        worker.imports.around = without_profile
    try:
        yield
    finally:
        worker.imports.around = None


@contextlib.contextmanager
def _children_profiled(graph: List[Any]) -> Iterator[None]:
    """Adds to `graph` what each Python that was started, and has ended, did."""
    hook = os.path.join(os.path.dirname(__file__), "in_children")
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join([hook, *(path for path in paths if path and path != hook)])
    with tempfile.TemporaryDirectory() as folder:
        os.environ[CHILDRENS_PROFILES] = folder
        yield
        os.environ.pop(CHILDRENS_PROFILES, None)
        for name in os.listdir(folder):
            with contextlib.suppress(ValueError), open(os.path.join(folder, name)) as file:  # it may be half-written
                graph += json.load(file)
