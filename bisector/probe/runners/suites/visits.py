"""Takes over the conversation for a suite, and goes from one benchmark to the next.

A test holds its benchmark only while it runs, perhaps inside a `with`. So commands are served from within it.
A process for one benchmark opens it when it loads. One for several is told to open and close each.
"""

import contextlib
import functools
import importlib
import sys
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Optional

from ... import clock, protocol
from ...failures import failure_from
from ...protocol import Called, CloseBenchmark, Command, Facts, OpenBenchmark, ProcessFacts, Reply, Samples, Span
from ...protocol.cases import counterpart, key_of
from .. import timing
from .benchmark import Benchmark, Failed, NotLoaded, Ready, Timed

if TYPE_CHECKING:
    from ...worker import Worker

BETWEEN_BENCHMARKS = (OpenBenchmark, CloseBenchmark, protocol.Finish)
LONG_CALL = 0.5
"""Seconds. Such calls are few, so it costs less to set up for each than to find out whether that is needed."""
ALIKE, COLD_START = 1.5, 3e-5
"""A call just after the set-up is like later ones within this factor, and these seconds for cold caches."""


class Abandoned(Exception):
    """Ends a test without the further call that its assertions would need."""


class Visits:
    def __init__(self, worker: "Worker", suite: protocol.Suite) -> None:
        self._worker, self._suite, self._conversation = worker, suite, worker.conversation
        self._next: Optional[Command] = None
        """The command that ended the last visit. None once the conversation is over."""
        self._facts: Optional[ProcessFacts] = None
        self._modules_at_facts = 0

    def start(self) -> None:
        """Returns when the conversation is over. Raises if the suite cannot be loaded."""
        tool = importlib.import_module("." + self._suite.kind, __package__)
        tool.load(self._worker.program, self._suite, self._serve)

    def _serve(self, found: List[Benchmark], tear_down: Callable[[], None]) -> None:
        by_key = {benchmark.key: benchmark for benchmark in found}
        if self._suite.key:
            self._next = OpenBenchmark(self._suite.key, self._suite.files[0])
        else:
            self._answer(self._worker.loaded()._replace(benchmarks=[one.found() for one in by_key.values()]))
        while isinstance(self._next, (OpenBenchmark, CloseBenchmark)):
            if isinstance(self._next, OpenBenchmark):
                self._visit(self._next, by_key)
            else:
                self._answer(self._closing_facts())
        with contextlib.suppress(Exception):
            tear_down()
        if self._next is not None:
            self._conversation.obey(self._next)
        self._conversation.serve()

    def _answer(self, reply: Reply) -> None:
        self._conversation.answer(reply)
        self._next = self._conversation.serve(until=BETWEEN_BENCHMARKS)

    def _visit(self, command: OpenBenchmark, by_key: Dict[str, Benchmark]) -> None:
        self._worker.enter("setup")
        self._worker.benchmark = None
        following = by_key.get(counterpart(command.following, by_key) or "") if command.following else None
        try:
            _wanted(command, by_key).run(self._use, following)
        except BaseException as error:
            if self._next is None:
                return
            is_absent = isinstance(error, NotLoaded) and not self._suite.key
            self._answer(protocol.Absent(str(error)) if is_absent else failure_from(error))
        assert self._next is not command

    def _use(self, ready: Ready) -> None:
        worker = self._worker
        worker.function = worker.function_for(ready.call)
        worker.benchmark = Calls(ready, worker)
        worker.frameworks.find_devices()
        worker.frameworks.barrier()
        self._answer(worker.loaded())
        worker.background.watching = False
        worker.enter("setup")
        if self._next is None:
            raise Abandoned

    def _closing_facts(self) -> Facts:
        """Those about the whole process take long to gather, and change only with an import."""
        worker = self._worker
        if len(sys.modules) != self._modules_at_facts or not (self._facts and self._facts.imported):
            self._facts, self._modules_at_facts = worker.process_facts(), len(sys.modules)
        calls = worker.call_facts()
        worker.function = worker.benchmark = None  # they hold the benchmark's data
        return Facts(self._facts, calls, worker.frameworks.facts())


def _wanted(command: OpenBenchmark, by_key: Dict[str, Benchmark]) -> Benchmark:
    key = counterpart(command.key, by_key)
    if key:
        return by_key[key]
    for other in by_key.values():
        if key_of(other.name) == command.key:  # as a resumed run of format 2 knows each
            return other
        if other.kind == "file" and other.file == command.file:
            return other
    raise NotLoaded("the suite has no such benchmark with this version")


def _mean(spans: List[Span]) -> Span:
    return functools.reduce(Span.plus, spans).for_each_of(len(spans))


class Calls:
    """The calls of the open benchmark, each with its own set-up if it needs one."""

    def __init__(self, ready: Ready, worker: "Worker") -> None:
        self._ready, self._worker = ready, worker
        self.sets_up, self.runs_once = ready.afresh is not None, ready.runs_once

    @property
    def figure(self) -> Optional[float]:
        return self._ready.figure

    def around(self, timed: Callable[[], Any]) -> Any:
        """Returns what `timed` does, which makes one call. It is the first, if the benchmark asks for several."""
        if not self.sets_up:
            return timed()
        results: List[Any] = []

        def batch(calls: int) -> None:
            if not results:
                results.append(timed())
                calls -= 1
            if calls:
                self.sample(calls)

        self._afresh(batch)
        return results[0]

    def _afresh(self, timed: Timed) -> None:
        worker = self._worker

        def batch(calls: int) -> None:
            worker.frameworks.barrier()
            worker.progress.advance()
            worker.enter("call")
            worker.background.watching = True
            timed(calls)
            worker.background.watching = False
            worker.enter("setup")

        worker.background.watching = False  # a thread that the set-up starts is not the call's work
        worker.progress.advance()
        worker.enter("setup")
        assert self._ready.afresh
        self._ready.afresh(batch)

    def first(self, timed: Callable[[], Called]) -> Called:
        def call() -> Called:
            with self._ready.while_timed():
                called = timed()
            self._ready.timings.append((called.span.wall, 1))
            return called

        called: Called = self.around(call)
        may_reuse = self._ready.may_reuse and called.span.wall < LONG_CALL
        return called._replace(span=self._ready.own_span or called.span, may_reuse=may_reuse, sets_up=self.sets_up)

    def sample(self, calls: int) -> Span:
        worker = self._worker
        assert worker.function
        with self._ready.while_timed():
            span = timing.sample(worker.function, calls, worker.frameworks, worker.progress)
        self._ready.timings.append((span.wall, calls))
        return self._ready.own_span or span

    def _on_a_new_set_up(self) -> Span:
        spans: List[Span] = []
        self._afresh(lambda calls: spans.append(self.sample(calls)))
        return _mean(spans)

    def samples(self, command: protocol.Sample) -> Samples:
        samples, start = [], clock.start()
        for _ in range(command.samples):
            clock.move_to(command.core)
            samples.append(_mean([self._on_a_new_set_up() for _ in range(command.calls)]))
        untimed = clock.since(start).running / command.calls - sum(span.running for span in samples)
        return Samples(samples, untimed=max(untimed / len(samples), 0.0))

    def can_reuse(self) -> bool:
        """Whether calls on a used set-up take as long as one on a new set-up. Then they do the same work."""
        if not self._ready.may_reuse:
            return False
        try:
            used = min(self.sample(1).running for _ in range(2))
        except Exception:
            return False
        fresh = self._on_a_new_set_up().running
        return fresh < ALIKE * used + COLD_START and used < ALIKE * fresh + COLD_START

    def reuse(self) -> None:
        self.sets_up, self._worker.background.watching = False, True

    def in_a_row(self, experiment: Callable[[], protocol.Observed]) -> protocol.Observed:
        """For those of `diagnose`, which make as many calls as they need on one set-up."""
        if self._ready.may_reuse:
            self.reuse()
        if self.sets_up and not self._ready.has_a_series:
            raise Failed("it is set up anew for each call, so there is no series of calls to look into")
        observed: protocol.Observed = self.around(experiment)
        return observed
