"""The process that runs the workload. Each `do_` method is a command."""

import atexit
import contextlib
import importlib
import json
import os
import resource
import signal
import sys
import traceback
from typing import TYPE_CHECKING, Any, Dict, List, Optional, Sequence

from . import clock, processes
from .frameworks import Frameworks
from .progress import Progress
from .results import returned
from .runners import exiting, loading, timing, work
from .runners.background import Background
from .runners.one_core import OneCore
from .witness import imports, opening, origins

if TYPE_CHECKING:
    from .runners.suites.visits import Calls

Message = Dict[str, Any]
LONGEST_REASON = 2000
"""Characters of an error's message in a reply. The log has the whole of it."""
MOST_REASON_LINES = 3
"""A longer message is a framework's general advice, and the error that it was raised from says more."""
LONGEST_TURN = 1.0
"""Seconds. Batches that were planned for quick calls can prove slow, as when a loader's queue runs empty."""
KIBIBYTE = 1024
"""The unit of `ru_maxrss` on Linux."""
BUSY_SHARE = 0.7
"""Of a script's time, less its waits for a core, that is CPU time if it only computes. A virtual machine's host may
take the rest."""


def serve(commands: int, replies: int, progress: Progress) -> None:
    """Never returns."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    conversation = Conversation(commands, replies, progress)
    with contextlib.suppress(KeyboardInterrupt):
        conversation.serve()
    worker = conversation.worker
    worker.function = worker.benchmark = None  # our hooks outlast the interpreter's last collection, and so would these
    exiting.as_python_would(at_once=not worker.job)


class Conversation:
    def __init__(self, commands: int, replies: int, progress: Progress) -> None:
        self._pid, self._progress = os.getpid(), progress
        self._commands, self._replies = os.fdopen(commands, "rb"), os.fdopen(replies, "wb")
        self.worker = Worker(self, progress)

    def send(self, message: Message) -> None:
        if os.getpid() == self._pid:
            self._replies.write(json.dumps(message).encode() + b"\n")
            self._replies.flush()

    def serve(self, until: Sequence[str] = ()) -> Message:
        """Obeys commands until one of those comes, and returns that one. The supervisor's last is no line at all."""
        for line in self._commands:
            command: Message = json.loads(line.decode())
            if command["do"] in until:
                return command
            self.obey(command)
        return {"do": "exit"}

    def obey(self, command: Message) -> None:
        try:
            reply = getattr(self.worker, "do_" + command["do"])(command)
        except BaseException as error:
            reply = _failure(error)
        self.answer(reply)

    def failure(self, error: BaseException) -> Message:
        return _failure(error)

    def answer(self, reply: Message) -> None:
        self._progress.advance()  # so that no allowance is left over for the next command
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if os.getpid() != self._pid:  # a child that the workload forked has come back here
            os._exit(0)
        self.send(reply)


def _failure(error: BaseException) -> Message:
    if type(error).__name__ == "SkipNotImplemented":  # asv_runner's, which a benchmark may raise in its call
        return {"status": "raised", "reason": "skipped: {}".format(error)}
    if type(error).__module__.endswith("probe.runners.suites.benchmark"):  # these are in the user's words already
        return {"status": "raised", "reason": str(error)[:LONGEST_REASON]}
    if isinstance(error, SystemExit):
        return {"status": "raised", "reason": "called sys.exit({!r})".format(error.code)}
    own = os.path.dirname(__file__)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame[0].startswith(own)]
    with contextlib.suppress(Exception):
        lines = traceback.format_list(frames) + traceback.format_exception_only(type(error), error)
        sys.stderr.write("Traceback (most recent call last):\n" + "".join(lines))
    while len(str(error).splitlines()) > MOST_REASON_LINES and (error.__cause__ or error.__context__):
        error = error.__cause__ or error.__context__ or error
    message = str(error).strip()[:LONGEST_REASON]
    return {"status": "raised", "reason": "{}: {}".format(type(error).__name__, message)}


def _less(span: Sequence[float], part: Sequence[float]) -> List[float]:
    return [whole - some for whole, some in zip(span, part)]


class Worker:
    def __init__(self, conversation: Conversation, progress: Progress) -> None:
        self.conversation, self.progress = conversation, progress
        self.phase = "setup"
        self.frameworks = Frameworks()
        self.job: Message = {}
        self.returned: Optional[List[Any]] = None
        self.function: Optional[work.Function] = None
        self.benchmark: Optional["Calls"] = None
        """The one of a suite that `function` calls."""
        self.set_up: Optional[List[float]] = None
        self.only_computed = False
        self.one_core: Optional[OneCore] = None
        self.stopwatch: Any = None
        self.profiler: Any = None
        self.memory_with_children = 0

    def enter(self, phase: str) -> str:
        """Tell the supervisor what a time-out would now interrupt."""
        outer, self.phase = self.phase, phase
        self.conversation.send({"phase": phase})
        return outer

    def do_check(self, command: Message) -> Message:
        from .environment.bytecode import borrow_from

        borrow_from(command["donors"])
        for module in command["modules"]:
            importlib.import_module(module)
        return {}

    def do_ask_python(self, command: Message) -> Message:
        """What some code prints in a Python of its own, which it may end."""
        import subprocess

        variables = dict(os.environ, **command["variables"])
        words, pipe = [sys.executable, "-c", command["code"]], subprocess.PIPE
        done = subprocess.run(words, env=variables, stdout=pipe, stderr=subprocess.STDOUT)
        return {"text": done.stdout.decode("utf-8", "replace")}

    def do_load(self, job: Message) -> Message:
        self.job = job
        self.one_core = OneCore() if job["pinned"] else None
        clock.move_to(job["core"] if job["alone"] else None, stay=job["pinned"])
        if job["flush_subnormals"]:
            from .diagnose import flush_subnormals

            flush_subnormals()
        self.frameworks.watch(job["path"], job["watch"])
        if job.get("on_gpu"):
            self.frameworks.expect_a_gpu(job["watch_memory"])
        self.origins, self.background = origins.Origins(job["modules"]), Background()
        self.imports = imports.Imports(job["timed_imports"], self._loaded, self.enter)
        if job.get("may_time_itself"):
            from .printed.stopwatch import Stopwatch

            self.stopwatch = Stopwatch(self.frameworks, job["path"])
        for module in ("subprocess", "timeit"):  # a .pth file may have imported them
            self._loaded(module)
        self._prepare_profile(job.get("profile"))
        if job.get("suite"):
            from .runners.suites.visits import Visits

            Visits(self, self.conversation).start()
            return {}
        self.run_file = loading.prepare(job, self.stopwatch)
        if job["bare"]:
            imports.forget_the_probes()
        if job["function"]:
            start = clock.start()
            self.function = work.Function(loading.callable_in(self.run_file(), job), self.background)
            self.set_up = _less(clock.since(start), self.imports.span or clock.NO_TIME)
            self.frameworks.find_devices()
            self.frameworks.barrier()
        return self.loading_facts()

    def loading_facts(self) -> Message:
        return {"imported": self.imports.span is not None, "memory": _peak_memory()}

    def _loaded(self, module: str) -> None:
        self.frameworks.loaded(module)
        if module in self.job.get("after_import", ()) and not imports.is_loading(module):
            exec(self.job["after_import"].pop(module), {module: sys.modules[module]})
        self.origins.loaded(module)
        if self.stopwatch:
            self.stopwatch.loaded(module)
        if self.job["function"]:
            self.background.loaded(module)

    def call(self) -> Any:
        return self.function.call() if self.function else work.run_script(self.run_file)

    def do_first(self, command: Message) -> Message:
        """The first call of a function, or the one run of a script. Importing the package is left out."""
        return self.benchmark.first(lambda: self._first(command)) if self.benchmark else self._first(command)

    def _first(self, command: Message) -> Message:
        self.enter("call")
        imported_before = self.imports.span or clock.NO_TIME
        if self.function:
            self.function.finisher.keeps_items = bool(command.get("digest") or self.job.get("result_folder"))
        clock.move_to(self.job["core"])
        computed_before = clock.computed() - self.imports.computed
        start = clock.start()
        result = self._first_call()
        self.frameworks.wait(result)
        span = timing.until_finished(start, result, self.frameworks)
        if self.function:
            span = _less(span, self.function.looking)
        else:
            span = [running + ending for running, ending in zip(span, self._end_script())]
        span = _less(span, _less(self.imports.span or clock.NO_TIME, imported_before))
        if not self.function:
            wall, queued, _ = span
            was_busy = clock.computed() - self.imports.computed - computed_before > BUSY_SHARE * (wall - queued)
            was_fair = self.one_core is None or self.one_core.was_fair()
            self.only_computed = was_busy and was_fair
        if command.get("digest") and self.function:
            # The call is over. If the digest passes the time-out, that must not be read as a slow call.
            self.progress.advance()
            self.enter("setup")
            self.returned = [returned.SOMETHING]
            with contextlib.suppress(Exception):  # a value that cannot be read is only not compared
                self.returned = returned.digest(result, self.job["prefix"])
        left_running = bool(self.function and self.function.left_running)
        return {"span": span, "memory": _peak_memory(), "left_running": left_running}

    def _first_call(self) -> Any:
        if not self.job.get("result_folder"):
            return self.call()
        from .results import saving

        return saving.called(self.call, self.job["result_folder"])

    def _end_script(self) -> List[float]:
        """The span of its exit functions, which wait for its children, and may flush its work or print its number."""
        self._look_at_children()
        self.frameworks.before_exit()
        start = clock.start()
        atexit._run_exitfuncs()
        if self.frameworks.driver:  # the frameworks themselves may have shut down
            self.frameworks.driver.wait()
        return clock.since(start)

    def _look_at_children(self) -> None:
        together = processes.memory_with_children(os.getppid(), os.getpid())
        self.memory_with_children = max(self.memory_with_children, together)

    def do_sample(self, command: Message) -> Message:
        """With `linger`, it then watches for that many seconds whether work goes on between the calls."""
        assert self.function
        opening.stop_watching()
        self.enter("call")
        if self.benchmark and self.benchmark.sets_up:
            return self.benchmark.samples(command)
        spans: List[List[float]] = []
        while len(spans) < command["samples"]:
            if command["calls"] > 1 and sum(span[0] for span in spans) * command["calls"] > LONGEST_TURN:
                break
            clock.move_to(command.get("core"))
            spans.append(timing.sample(self.function, command["calls"], self.frameworks, self.progress))
        if not command.get("linger"):
            return {"spans": spans}
        self.progress.advance(allowance=command["linger"])
        return {"spans": spans, "works_between_calls": processes.works_between_calls(command["linger"])}

    def do_can_reuse(self, command: Message) -> Message:
        """Whether a benchmark's calls can share one set-up."""
        return {"can_reuse": bool(self.benchmark and self.benchmark.can_reuse())}

    def do_reuse(self, command: Message) -> Message:
        assert self.benchmark
        self.benchmark.reuse()
        return {}

    def do_series(self, command: Message) -> Message:
        from .diagnose import series

        if self.benchmark:
            self.benchmark.must_reuse()
        self.enter("call")
        return series(self.call, self.frameworks, self.progress, command)

    def _prepare_profile(self, kind: Optional[str]) -> None:
        """Before the set-up, whose imports, allocations and threads belong to the profile."""
        if kind in ("calls", "first call"):
            from .profiling.call_graph import Profilers

            self.profiler = Profilers()
        elif kind == "imports":
            from .profiling.import_times import ImportTimes

            self.profiler = self.imports.around = ImportTimes()
        elif kind == "allocations":
            from .profiling.allocations import Allocations

            self.profiler = self.imports.around = Allocations()

    def do_profile(self, command: Message) -> Message:
        self.enter("call")
        if command["of"] == "allocations":
            return {"allocations": self.profiler.at_the_peak()}
        if command["of"] == "imports":
            if not (self.function and self.imports.span):
                self.call()
            return {"graph": self.profiler.graph, "calls": 1}
        from .profiling import calls

        ways = {"calls": calls.trace_calls, "operators": calls.trace_operators, "nothing": calls.keep_busy}
        return ways[command["of"]](self, command["seconds"])

    def do_finish(self, command: Message) -> Message:
        if not self.job:
            return {}
        facts = self.process_facts()
        if not self.function:
            atexit._run_exitfuncs()  # where `first` has not
        with contextlib.suppress(Exception):
            import ctypes

            ctypes.CDLL(None).fflush(None)
        return dict(facts, **self.frameworks.facts())

    def process_facts(self) -> Message:
        self._look_at_children()
        return {
            "memory": max(_peak_memory(), self.memory_with_children),
            "imported": self.imports.span,
            "compiled": self.imports.compiled,
            "returned": self.returned,
            "loaded": origins.loaded(),
            "ports": processes.listening(os.getppid()) if self.job["has_company"] else [],
            "set_up": self.set_up,
            "stopwatch": self.stopwatch.facts() if self.stopwatch else None,
            "figure": self.benchmark.figure if self.benchmark else None,
            "conduct": dict(
                self.origins.facts(),
                **self.conduct_of_calls(),
                own_context=bool(self.frameworks.driver and self.frameworks.driver.met_own_context),
                only_computed=self.only_computed,
                uncalled_workload=loading.has_uncalled_workload(self.job),
            ),
        }

    def conduct_of_calls(self) -> Message:
        """The part that belongs to the timed function, and so changes from one benchmark of a suite to the next."""
        return {
            "finished_by_us": self.function.finished_by_us() if self.function else [],
            "only_planned": self.function.only_planned if self.function else "",
            "runs_once": bool(self.benchmark and self.benchmark.runs_once),
        }


def _peak_memory() -> int:
    usage = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return max(usage) * KIBIBYTE
