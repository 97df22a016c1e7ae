"""Profiles that need no permission to attach, since they are taken from inside."""

import contextlib
import re
import time
from typing import TYPE_CHECKING, Any, Callable, Iterator, List, Pattern

from ..protocol import GraphRow, Round, Trace
from . import operators
from .call_graph import Profilers
from .children import Children

if TYPE_CHECKING:
    from ..worker import Worker

WAITS_FOR_A_THREAD = re.compile(r"'acquire' of '_thread\.|'get' of '_queue\.|of 'select\.e?poll'")
"""An event loop polls while a thread does its work, as FastAPI's does for a plain `def`."""
WAITS_FOR_A_PROCESS = re.compile(
    r"posix\.(waitpid|read)\b|'read' of '_io\.|_multiprocessing\.SemLock|^_handle_tasks$|" + WAITS_FOR_A_THREAD.pattern
)
"""Where the other process's own profile is at hand, these would count its time twice."""
WAITS_FOR_A_REQUEST = re.compile(r"'_accept' of '_socket|select\.select\b|" + WAITS_FOR_A_PROCESS.pattern)
WORKED_MEANWHILE = 0.5
"""The main thread's waits are left out too, if other threads were at work for this share of them."""
CHILDREN_WORKED = 0.1
"""The same for children. It is less, since their profiles lack the time that Python takes to start."""


def _call_for(seconds: float, worker: "Worker", before: Callable[[], None], after: Callable[[], None]) -> Round:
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
    return Round(calls, each=(time.perf_counter() - start) / calls, sets_up=bool(benchmark))


def keep_busy(worker: "Worker", seconds: float) -> Round:
    """For a sampler outside."""
    return _call_for(seconds, worker, lambda: None, lambda: None)


@contextlib.contextmanager
def around_steps(worker: "Worker", children: Children, command: Trace) -> Iterator[List[Round]]:
    reply = [Round(0)]
    if command.of == "calls":
        children.begin_a_round()
        children.profilers.clear()
        children.profilers.enable()
        yield reply
        children.profilers.disable()
        reply[0] = _with_the_graph(reply[0], worker, children)
    elif command.of == "operators":
        with operators.watched(worker.frameworks, is_script=False) as found:
            yield reply
        reply[0] = Round(0, operators=found)
    else:
        yield reply


def trace_calls(worker: "Worker", children: Children, seconds: float) -> Round:
    profilers = children.profilers
    children.begin_a_round()
    profilers.clear()
    with _off_while_the_script_imports(worker, profilers):
        reply = _call_for(seconds, worker, profilers.enable, profilers.disable)
    return _with_the_graph(reply, worker, children)


def trace_requests(children: Children) -> Round:
    graphs = children.end_the_round()
    children.begin_a_round()
    rows = [row for _, graph in graphs for row in graph]
    return Round(0, graph=_without(WAITS_FOR_A_REQUEST, rows))


def _with_the_graph(reply: Round, worker: "Worker", children: Children) -> Round:
    profilers, can_list = children.profilers, operators.can_list(worker.frameworks)
    main = profilers.graph(slice(1))
    if not (worker.function or worker.program.shell or worker.program.loop):
        main = _under_the_script(main, worker.program.path, profilers.seconds)
    threads = _without(WAITS_FOR_A_THREAD, profilers.graph(slice(1, None)))
    theirs: List[GraphRow] = []
    for waits_for_work, graph in children.end_the_round():
        theirs += _without(WAITS_FOR_A_PROCESS, graph) if waits_for_work else graph
    if theirs and _own_seconds(theirs) >= CHILDREN_WORKED * _seconds_in(WAITS_FOR_A_PROCESS, main):
        main, threads = _without(WAITS_FOR_A_PROCESS, main), _without(WAITS_FOR_A_PROCESS, threads)
    elif _own_seconds(threads) >= WORKED_MEANWHILE * _seconds_in(WAITS_FOR_A_THREAD, main):
        main = _without(WAITS_FOR_A_THREAD, main)
    return reply._replace(graph=theirs + main + threads, has_operators=can_list)


def _without(names: Pattern[str], graph: List[GraphRow]) -> List[GraphRow]:
    return [row for row in graph if not names.search(row[0][2])]


def _own_seconds(graph: List[GraphRow]) -> float:
    return float(sum(row[2] for row in graph))


def _seconds_in(names: Pattern[str], graph: List[GraphRow]) -> float:
    return _own_seconds(graph) - _own_seconds(_without(names, graph))


def _under_the_script(graph: List[GraphRow], path: str, seconds: float) -> List[GraphRow]:
    """Turning cProfile off for an import makes it forget the script's own frame. This puts that back, with the time
    that no function accounts for, and with the calls that have no caller."""
    rows = [row for row in graph if (row[0][0], row[0][2]) != (path, "<module>")]
    uncalled = {place: (calls, total) for place, calls, _, total, _ in rows}
    rows = [(*row[:4], [callee for callee in row[4] if callee[0] in uncalled]) for row in rows]
    for place, calls, total in (callee for row in rows for callee in row[4]):
        calls_left, total_left = uncalled[place]
        uncalled[place] = calls_left - calls, total_left - total
    callees = [(place, calls, max(total, 0.0)) for place, (calls, total) in uncalled.items() if calls > 0]
    return [*rows, ((path, 1, "<module>"), 1, max(seconds - _own_seconds(rows), 0.0), seconds, callees)]


def trace_operators(worker: "Worker", seconds: float) -> Round:
    with operators.watched(worker.frameworks, is_script=not worker.function) as found:
        reply = keep_busy(worker, seconds)
    return reply._replace(operators=found)


@contextlib.contextmanager
def _off_while_the_script_imports(worker: "Worker", profilers: Profilers) -> Iterator[None]:
    """Imports are not what a script is judged on, and would bury the rest."""

    def without_profile(load: Callable[[], Any], name: str, importer: str) -> Any:
        if importer != worker.program.path:
            return load()
        profilers.disable()
        try:
            return load()
        finally:
            profilers.enable()

    if not worker.function and worker.imports.timed_modules:
        worker.imports.around = without_profile
    try:
        yield
    finally:
        worker.imports.around = None
