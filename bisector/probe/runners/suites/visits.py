"""Takes over the conversation for a suite, and goes from one benchmark to the next.

A test holds its benchmark only while it runs, perhaps inside a `with`. So commands are served from within it.
A process for one benchmark opens it at `load`. One for several is told to `open` and `close` each.
"""

import contextlib
import importlib
import sys
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Optional

from ... import clock
from .. import timing, work
from .benchmark import Benchmark, Failed, NotLoaded, Ready

if TYPE_CHECKING:
    from ...worker import Conversation, Worker

Message = Dict[str, Any]
BETWEEN_BENCHMARKS = ("open", "close", "finish")
LONG_CALL = 0.5
"""Seconds. Such calls are few, so it costs less to set up for each than to find out whether that is needed."""
ALIKE, COLD_START = 1.5, 3e-5
"""A call just after the set-up is like later ones within this factor, and these seconds for cold caches."""


class Abandoned(Exception):
    """Ends a test without the further call that its assertions would need."""


class Visits:
    def __init__(self, worker: "Worker", conversation: "Conversation") -> None:
        self._worker, self._conversation = worker, conversation
        self._ended_by: Optional[Message] = None
        self._facts: Message = {}
        self._modules_at_facts = 0

    def start(self) -> None:
        """Returns when the conversation is over. Raises if the suite cannot be loaded."""
        tool = importlib.import_module("." + self._worker.job["suite"]["kind"], __package__)
        tool.load(self._worker.job, self._serve)

    def _serve(self, found: List[Benchmark], tear_down: Callable[[], None]) -> None:
        suite = self._worker.job["suite"]
        by_key = {benchmark.key: benchmark for benchmark in found}
        if suite["key"]:
            command = {"do": "open", "key": suite["key"], "file": suite["files"][0], "following": None}
        else:
            listed = [benchmark.facts() for benchmark in by_key.values()]
            command = self._answer(dict(self._worker.loading_facts(), benchmarks=listed))
        while command["do"] in ("open", "close"):
            command = self._visit(command, by_key) if command["do"] == "open" else self._answer(self._closing_facts())
        with contextlib.suppress(Exception):
            tear_down()
        if command["do"] != "exit":
            self._conversation.obey(command)
        self._conversation.serve()

    def _answer(self, reply: Message) -> Message:
        self._conversation.answer(reply)
        return self._conversation.serve(until=BETWEEN_BENCHMARKS)

    def _visit(self, command: Message, by_key: Dict[str, Benchmark]) -> Message:
        """Returns the next command that is not for this benchmark."""
        worker = self._worker
        worker.enter("setup")
        worker.benchmark, self._ended_by = None, None
        try:
            _wanted(command, by_key).run(self._use, by_key.get(command["following"]))
        except BaseException as error:
            if isinstance(error, NotLoaded) and not worker.job["suite"]["key"]:
                return self._answer({"not_loaded": str(error)})
            if self._ended_by is None or self._ended_by["do"] != "exit":
                return self._answer(self._conversation.failure(error))
        assert self._ended_by
        return self._ended_by

    def _use(self, ready: Ready) -> None:
        worker = self._worker
        worker.function = work.Function(ready.call, worker.background)
        worker.benchmark = Calls(ready, worker)
        worker.frameworks.find_devices()
        worker.frameworks.barrier()
        self._ended_by = self._answer(worker.loading_facts())
        worker.background.watching = False
        worker.enter("setup")
        if self._ended_by["do"] == "exit":
            raise Abandoned

    def _closing_facts(self) -> Message:
        """As for `finish`. Those about the whole process take long to gather, and change only with an import."""
        worker = self._worker
        if len(sys.modules) != self._modules_at_facts or not self._facts["imported"]:
            self._facts, self._modules_at_facts = worker.process_facts(), len(sys.modules)
        conduct = dict(self._facts["conduct"], **worker.conduct_of_calls())
        figure = worker.benchmark.figure if worker.benchmark else None
        worker.function = worker.benchmark = None  # they hold the benchmark's data
        return dict(self._facts, conduct=conduct, figure=figure, **worker.frameworks.facts())


def _wanted(command: Message, by_key: Dict[str, Benchmark]) -> Benchmark:
    if command["key"] in by_key:
        return by_key[command["key"]]
    for other in by_key.values():
        if other.kind == "file" and other.file == command["file"]:
            return other
    raise NotLoaded("the suite has no such benchmark with this version")


def _running(span: List[float]) -> float:
    return span[0] - span[1]


class Calls:
    """The calls of the open benchmark, each with its own set-up if it needs one."""

    def __init__(self, ready: Ready, worker: "Worker") -> None:
        self._ready, self._worker = ready, worker
        self.sets_up, self.runs_once = ready.afresh is not None, ready.runs_once

    @property
    def figure(self) -> Optional[float]:
        return self._ready.figure

    def around(self, timed: Callable[[], Any]) -> Any:
        """Returns what `timed` does, which makes one call."""
        worker, results = self._worker, []
        if not (self.sets_up and self._ready.afresh):
            return timed()

        def call() -> None:
            worker.frameworks.barrier()
            worker.progress.advance()
            worker.enter("call")
            worker.background.watching = True
            results.append(timed())
            worker.background.watching = False
            worker.enter("setup")

        worker.background.watching = False  # a thread that the set-up starts is not the call's work
        worker.progress.advance()
        worker.enter("setup")
        self._ready.afresh(call)
        return results[0]

    def first(self, timed: Callable[[], Message]) -> Message:
        reply: Message = self.around(timed)
        may_reuse = self._ready.may_reuse and reply["span"][0] < LONG_CALL
        return dict(reply, span=self._ready.own_span or reply["span"], may_reuse=may_reuse, sets_up=self.sets_up)

    def _one_call(self) -> List[float]:
        worker = self._worker
        assert worker.function
        span = timing.sample(worker.function, 1, worker.frameworks, worker.progress)
        return self._ready.own_span or span

    def samples(self, command: Message) -> Message:
        """The reply to `sample`. `untimed` is what each call cost besides, in seconds."""
        samples, count, start = [], command["calls"], clock.start()
        for _ in range(command["samples"]):
            clock.move_to(command.get("core"))
            spans = [self.around(self._one_call) for _ in range(count)]
            samples.append([sum(parts) / count for parts in zip(*spans)])
        untimed = _running(clock.since(start)) / count - sum(map(_running, samples))
        return {"spans": samples, "untimed": max(untimed / len(samples), 0.0), "works_between_calls": False}

    def can_reuse(self) -> bool:
        """Whether calls on a used set-up take as long as one on a new set-up. Then they do the same work."""
        if not self._ready.may_reuse:
            return False
        try:
            used = min(_running(self._one_call()) for _ in range(2))
        except Exception:
            return False
        fresh = _running(self.around(self._one_call))
        return fresh < ALIKE * used + COLD_START and used < ALIKE * fresh + COLD_START

    def reuse(self) -> None:
        self.sets_up, self._worker.background.watching = False, True

    def must_reuse(self) -> None:
        """For the experiments of `diagnose`, which are about calls in a row."""
        if self.sets_up and not self._ready.may_reuse:
            raise Failed("it is set up anew for each call, so there is no series of calls to look into")
        self.reuse()
