"""One loaded workload, and what each command does with it."""

import atexit
import contextlib
import importlib
import os
import resource
import sys
from typing import TYPE_CHECKING, Any, Callable, List, Optional, Tuple

from . import clock, processes, protocol
from .environment import guard
from .frameworks import Frameworks
from .protocol import Called, CallFacts, Command, Done, Facts, Loaded, ProcessFacts, Reply, Samples, Span
from .results import returned
from .runners import exiting, loading, plots, timing, work
from .runners.background import Background
from .runners.one_core import OneCore
from .witness import imports, opening, origins

if TYPE_CHECKING:
    from .conversation import Conversation
    from .jobs.marks import Marks
    from .printed.stopwatch import Stopwatch
    from .profiling.profiler import Profiler
    from .runners.suites.visits import Calls
    from .servers.client import Client
    from .servers.server import Server
    from .witness.leftovers import Leftovers

_FOLDER = os.path.dirname(__file__)
LONGEST_TURN = 1.0
"""Seconds. Batches that were planned for quick calls can prove slow, as when a loader's queue runs empty."""
BUSY_SHARE = 0.7
"""Of a script's time, less its waits for a core, that is CPU time if it only computes. A virtual machine's host may
take the rest."""


class Worker:
    def __init__(self, conversation: "Conversation", job: protocol.Load) -> None:
        self.conversation, self.progress, self.enter = conversation, conversation.progress, conversation.enter
        self.program, self.watch, self.placement = job.program, job.watch, job.placement
        self.function: Optional[work.Function] = None
        self.benchmark: Optional["Calls"] = None
        """The one of a suite that `function` calls."""
        self.supervisor = os.getppid()
        self._load, self._on_gpu = job, job.on_gpu
        self._marks: Optional["Marks"] = None
        self._server: Optional["Server"] = None
        self._client: Optional["Client"] = None
        self._after_import = list(job.program.after_import)
        self._returned: Optional[returned.Digest] = None
        self.set_up: Optional[Span] = None
        self._only_computed = False
        self._stopwatch: Optional["Stopwatch"] = None
        self.profiler: Optional["Profiler"] = None
        self._memory_with_children = 0
        self._leftovers: Optional["Leftovers"] = None

    def load(self) -> Loaded:
        self._take_its_place()
        if self.watch.untried:
            from .environment.bytecode import borrow_from

            borrow_from(self.watch.untried.donors)
        self._begin_watching()
        hooks = None
        if self.watch.recording:
            from . import recording

            hooks = recording.in_the_worker(self.watch.recording)
        if self.program.suite:
            from .runners.suites.visits import Visits

            Visits(self, self.program.suite).start()
            return self.loaded()
        self._prepare_for_a_job()
        self._run_file = loading.prepare(self.program, self._stopwatch, self._marks or hooks)
        if self.watch.bare:
            imports.forget_the_probes()
        if self.program.function:
            start = clock.start()
            self.function = self.function_for(loading.callable_in(self._run_file(), self.program))
            self.set_up = clock.since(start).less(self.imports.span or Span())
            self.frameworks.find_devices()
            self.frameworks.barrier()
        elif self.program.is_a_client:
            from .servers.client import Client

            self._client = Client(self)
        elif self.program.serves_on:
            from .servers.server import Server

            self._server = Server(self)
        return self.loaded()

    def _prepare_for_a_job(self) -> None:
        if self.watch.scouting:
            from . import announcing, jobs

            announcing.announce(jobs.folder(), guard.SCOUTING, self.watch.scouting)
            guard.await_the_scout(jobs.folder())
        if self.program.loop:
            from .jobs.marks import Marks

            self._marks = Marks(self.program.loop)

    def join_a_job(self, supervisor: int) -> None:
        """In place of `load`, in a process that the job has started. The guard has begun its witness."""
        self.supervisor, self.watch = supervisor, self.watch._replace(witness=None, timed_imports=())
        self._begin_watching()
        for module in list(sys.modules):
            self.frameworks.loaded(module)

    def run_as_a_client(self) -> Tuple[Called, protocol.Ending, Optional[protocol.Readings]]:
        """In a process that is forked for it."""
        called = self._first(protocol.FirstCall())
        return called, exiting.ending(), self._stopwatch.readings() if self._stopwatch else None

    def function_for(self, call: Callable[[], Any]) -> work.Function:
        """Once the set-up is over."""
        if self._leftovers:
            self._leftovers.after_the_set_up()
        return work.Function(call, self.background, self.program.runs_plans)

    def _take_its_place(self) -> None:
        place = self.placement
        self._one_core = OneCore() if place.pinned else None
        clock.move_to(place.core if place.alone else None, stay=place.pinned)
        if place.flushes_subnormals:
            from .diagnose import flush_subnormals

            flush_subnormals()

    def _begin_watching(self) -> None:
        program, watch = self.program, self.watch
        self.frameworks = Frameworks(program.path, watch.counters)
        if self._on_gpu:
            self.frameworks.expect_a_gpu(watch.memory)
        if watch.witness or program.waits_for_all:
            from .witness.leftovers import Leftovers

            self._leftovers = Leftovers(with_threads=bool(program.function or program.suite))
        self._origins = origins.Origins()
        self.background = Background(self._leftovers if program.waits_for_all else None)
        timed_imports = program.package_modules if watch.timed_imports is None else watch.timed_imports
        self.imports = imports.Imports(timed_imports, self._on_import, self.enter)
        if watch.stopwatch:
            from .printed.stopwatch import Stopwatch

            self._stopwatch = Stopwatch(self.frameworks, program.path)
        self._on_import("timeit")  # a .pth file may have imported it
        if watch.profile:
            from .profiling.profiler import Profiler

            self.profiler = Profiler(self, watch.profile)
        if watch.witness:
            from .witness.tracing import begin, ledger

            folder, compared, slowed = watch.witness
            self._lines = begin.in_the_worker(folder, ledger.Settings(_FOLDER, compared, slowed))

    def _on_import(self, module: str) -> None:
        self.frameworks.loaded(module)
        if module in dict(self._after_import) and not imports.is_loading(module):
            due = [statement for name, statement in self._after_import if name == module]
            self._after_import = [pair for pair in self._after_import if pair[0] != module]
            exec("\n".join(due), {module: sys.modules[module]})
        plots.loaded(module)
        if self._stopwatch:
            self._stopwatch.loaded(module)
        if self.program.function:
            self.background.loaded(module)

    def loaded(self) -> Loaded:
        return Loaded(self.imports.span is not None, _peak_memory())

    def carry_out(self, command: Command) -> Reply:
        if isinstance(command, protocol.FirstCall) and self._marks:
            from .jobs.leader import run_the_job

            return run_the_job(self, self._load, self._marks)
        if isinstance(command, protocol.FirstCall) and self._server:
            return self._server.start()
        if isinstance(command, (protocol.FirstCall, protocol.Sample)) and self._client:
            return self._client.carry_out(command)
        if isinstance(command, protocol.FirstCall):
            return self.benchmark.first(lambda: self._first(command)) if self.benchmark else self._first(command)
        if isinstance(command, protocol.Sample):
            return self._sample(command)
        if isinstance(command, protocol.Observe):
            return self._observe(command)
        if isinstance(command, protocol.TryReuse):
            return protocol.Reusable(bool(self.benchmark and self.benchmark.can_reuse()))
        if isinstance(command, protocol.Reuse) and self.benchmark:
            self.benchmark.reuse()
            return Done()
        if isinstance(command, protocol.Trace) and self.profiler:
            return self.profiler.trace(command)
        if isinstance(command, protocol.FindPeak) and self.profiler:
            return self.profiler.peak()
        if isinstance(command, protocol.Linger) and self._leftovers:
            return self._leftovers.wait(command.seconds, command.is_first_call)
        if isinstance(command, protocol.RunAfterwards):
            from .runners import afterwards

            self._lines.pause()
            return Called(afterwards.run(command.source, command.seconds, self.frameworks))
        assert isinstance(command, protocol.Finish), command
        return (self._server.check() if self._server else None) or self._finish()

    def call(self) -> Any:
        return self.function.call() if self.function else work.run_script(self._run_file)

    def _first(self, command: protocol.FirstCall) -> Called:
        """Importing the package is left out."""
        self.enter("call")
        imported_before = self.imports.span or Span()
        if self.function:
            self.function.finisher.keeps_items = bool(command.digest or self.watch.result_folder)
        clock.move_to(self.placement.core)
        computed_before = clock.computed() - self.imports.computed
        start = clock.start()
        result = self._first_call()
        self.frameworks.wait(result)
        span = timing.until_finished(start, result, self.frameworks)
        span = span.less(self.function.looking) if self.function else span.plus(self._end_script())
        span = span.less((self.imports.span or Span()).less(imported_before))
        if not self.function:
            was_busy = clock.computed() - self.imports.computed - computed_before > BUSY_SHARE * span.running
            self._only_computed = was_busy and (self._one_core is None or self._one_core.was_fair())
        elif command.digest:
            self._digest(result)
        return Called(span, left_running=bool(self.function and self.function.left_running))

    def _first_call(self) -> Any:
        if not self.watch.result_folder:
            return self.call()
        from .results import saving

        return saving.called(self.call, self.watch.result_folder)

    def _digest(self, result: Any) -> None:
        # The call is over. If the digest passes the time-out, that must not be read as a slow call.
        self.progress.advance()
        self.enter("setup")
        self._returned = [returned.SOMETHING]
        with contextlib.suppress(Exception):  # a value that cannot be read is only not compared
            self._returned = returned.digest(result, self.program.prefix)

    def _end_script(self) -> Span:
        """The span of its exit functions, which wait for its children, and may flush its work or print its number."""
        self._look_at_children()
        self.frameworks.before_exit()
        start = clock.start()
        atexit._run_exitfuncs()
        if self.program.waits_for_all:
            self.background.wait()
        if self.frameworks.driver:  # the frameworks themselves may have shut down
            self.frameworks.driver.wait()
        return clock.since(start)

    def _look_at_children(self) -> None:
        together = processes.memory_with_children(self.supervisor, os.getpid())
        self._memory_with_children = max(self._memory_with_children, together)

    def _sample(self, command: protocol.Sample) -> Samples:
        assert self.function
        opening.stop_watching()
        self.enter("call")
        if self.benchmark and self.benchmark.sets_up:
            return self.benchmark.samples(command)
        spans: List[Span] = []
        while len(spans) < command.samples:
            if command.calls > 1 and sum(span.wall for span in spans) * command.calls > LONGEST_TURN:
                break
            clock.move_to(command.core)
            if self.benchmark:
                spans.append(self.benchmark.sample(command.calls))
            else:
                spans.append(timing.sample(self.function, command.calls, self.frameworks, self.progress))
        if not command.linger:
            return Samples(spans)
        self.progress.advance(allowance=command.linger)
        return Samples(spans, works_between_calls=processes.works_between_calls(command.linger))

    def _observe(self, command: protocol.Observe) -> protocol.Observed:
        from .diagnose import observe

        def experiment() -> protocol.Observed:
            self.enter("call")
            return observe(self.call, self.frameworks, self.progress, command, self.conversation.limit)

        return self.benchmark.in_a_row(experiment) if self.benchmark else experiment()

    def _finish(self) -> Facts:
        process, calls = self.process_facts(), self.call_facts()
        for module in self.watch.untried.modules if self.watch.untried else ():
            importlib.import_module(module)  # the workload may have caught the error
        if not (self.function or self.program.loop):
            atexit._run_exitfuncs()  # where the first call has not
        with contextlib.suppress(Exception):
            import ctypes

            ctypes.CDLL(None).fflush(None)
        return Facts(process, calls, self.frameworks.facts())

    def memory(self) -> int:
        self._look_at_children()
        return max(_peak_memory(), self._memory_with_children)

    def process_facts(self) -> ProcessFacts:
        return ProcessFacts(
            ending=exiting.ending(),
            memory=self.memory(),
            set_up=self.set_up,
            imported=self.imports.span,
            compiled=self.imports.compiled,
            loaded=origins.loaded(),
            origins=self._origins.facts(),
            returned=self._returned,
            stopwatch=self._stopwatch.readings() if self._stopwatch else None,
            ports=processes.listening(self.supervisor) if self.placement.has_company and not self._server else (),
            own_context=bool(self.frameworks.driver and self.frameworks.driver.met_own_context),
            only_computed=self._only_computed,
            uncalled_workload=not self.program.loop and loading.has_uncalled_workload(self.program),
        )

    def call_facts(self) -> CallFacts:
        return CallFacts(
            finished_by_us=self.function.finished_by_us() if self.function else (),
            only_planned=self.function.finisher.only_planned if self.function else "",
            runs_once=bool(self.benchmark and self.benchmark.runs_once),
            figure=self.benchmark.figure if self.benchmark else None,
            runs=self._client.runs if self._client else (),
        )


def _peak_memory() -> int:
    return max(processes.own_peak(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * processes.KIBIBYTE)
