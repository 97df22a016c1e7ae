"""The first process that comes to a job's mark leads it: it takes the worker's commands, and times the steps.

Between two commands it stays in the mark, and the supervisor stops all the job's other processes. The commands are
carried out by a generator, which yields the number of steps that the job is to make before it is asked again.
"""

import builtins
import contextlib
import math
import os
import signal
import sys
import time
from _thread import get_ident
from typing import TYPE_CHECKING, Any, Generator, Iterator, List, Optional, Tuple

from .. import clock, processes, protocol
from ..announcing import announce, announced
from ..environment import guard
from ..progress import Progress
from ..protocol import Called, Ended, Round, Samples, Span
from ..runners import exiting, timing
from . import LEADER, claim, folder, holding, lengths, syntax
from .marks import MARK, Marks

if TYPE_CHECKING:
    from ..worker import Worker

RANKS = ("RANK", "LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK")
"""Where a launcher numbers its workers, the same one leads on both sides."""


def run_the_job(worker: "Worker", load: protocol.Load, marks: Marks) -> Ended:
    """The leader answers this command and the later ones, so the worker's reply is to the one in which it ends."""
    load = load._replace(program=load.program._replace(source=""))
    announce(
        folder(), guard.MARKED, (load, time.monotonic(), os.getpid(), worker.supervisor, worker.conversation.pipes)
    )
    marks.begin()
    Leader(folder(), worker)
    worker.call()
    return Ended(exiting.ending().status)


def in_a_child(place: str) -> None:
    marks = Marks(announced(place, guard.MARKED)[0].program.loop)
    marks.restart_if_for_the_main_script()
    marks.begin()
    Leader(place, None)


class Leader:
    """Every Python of the job has one, which does nothing unless that process comes to lead."""

    def __init__(self, place: str, worker: Optional["Worker"]) -> None:
        self._folder, self._inherited = place, worker
        self._steps_left, self._rounds = 1.0, 0
        self._commands = self._lead()
        self._owner: Optional[Tuple[int, int]] = None
        self._outermost: List[Tuple[Any, syntax.Found]] = []
        setattr(builtins, MARK, self.at_the_mark)

    def at_the_mark(self, rounds: int) -> bool:
        """`rounds` of the marked loop make one step."""
        self._steps_left -= not self._rounds % rounds
        self._rounds += 1
        if self._steps_left <= 0:
            self._owner = self._owner or (os.getpid(), get_ident())
            if self._owner == (os.getpid(), get_ident()):
                self._steps_left = next(self._commands, math.inf)
        return True

    def _lead(self) -> Iterator[int]:
        arrived = time.monotonic()
        if any(os.environ.get(name, "0") not in ("0", "-1") for name in RANKS) or not claim(self._folder, LEADER):
            return
        load, began, *contact = announced(self._folder, guard.MARKED)
        worker = self._worker = self._take_over(load, *contact)
        worker.set_up = Span(arrived - began)
        worker.conversation.answer((yield from self._first_step(worker.set_up)))
        while True:
            command = worker.conversation.serve(until=(protocol.Sample, protocol.Trace))
            if isinstance(command, protocol.Sample):
                worker.conversation.answer((yield from self._sample(command)))
            elif isinstance(command, protocol.Trace):
                worker.conversation.answer((yield from self._trace(command)))
            else:
                time.sleep(load.time_to_exit)  # Ctrl-C is on its way
                raise KeyboardInterrupt

    def _take_over(self, load: protocol.Load, pid: int, supervisor: int, pipes: Tuple[int, int]) -> "Worker":
        """The worker only waits for the job, so another process can speak through its pipes."""
        from ..conversation import Conversation
        from ..worker import Worker

        if self._inherited and pid == os.getpid():
            return self._inherited
        reading, writing = ("/proc/{}/fd/{}".format(pid, descriptor) for descriptor in pipes)
        conversation = Conversation(os.open(reading, os.O_RDONLY), os.open(writing, os.O_WRONLY), Progress())
        worker = conversation.worker = Worker(conversation, load)
        worker.join_a_job(supervisor)
        return worker

    def _first_step(self, start_up: Span) -> Generator[int, None, Called]:
        frames, supervisor = syntax.frames_down_to(sys._getframe()), self._worker.supervisor
        loops = syntax.loops_around(frames)
        self._outermost = [pair for pair in loops[:1] if not pair[0].f_code.co_flags & syntax.MAY_BE_SUSPENDED]
        with contextlib.suppress(ValueError):  # it is not the main thread
            signal.signal(guard.LOOK, self._look)
            signal.siginterrupt(guard.LOOK, False)
        own = (pair for pair in loops if syntax.is_the_users(pair[0].f_code.co_filename))
        rounds = [lengths.rounds_of(loop, frame) or 0 for frame, loop in own]
        span = yield from self._timed(1)
        return Called(
            span.plus(start_up),
            leader=os.getpid(),
            ports=processes.listening(supervisor),
            memory=self._worker.memory(),
            has_helpers=holding.has_threads() or holding.has_other_workers(supervisor),
            goes_by_a_clock=holding.goes_by_a_clock(frames),
            rounds=[int(count) if count < math.inf else 0 for count in rounds],
        )

    def _look(self, _: int, frame: Any) -> None:
        """The job may have left its loop for other work. The supervisor has us look while a step takes long."""
        for its_frame, loop in self._outermost if self._owner == (os.getpid(), get_ident()) else ():
            is_in_it = its_frame in syntax.frames_down_to(frame) and loop.holds(its_frame.f_lineno)
            if not is_in_it and sys.exc_info()[0] is None and not hasattr(sys, "last_value"):
                self._outermost = []
                self._worker.conversation.answer(Ended())

    def _timed(self, steps: int) -> Generator[int, None, Span]:
        self._worker.enter("call")
        self._worker.progress.advance()
        start = clock.start()
        yield steps
        return timing.until_finished(start, None, self._worker.frameworks).for_each_of(steps)

    def _sample(self, command: protocol.Sample) -> Generator[int, None, Samples]:
        spans = []
        for _ in range(command.samples):
            clock.move_to(command.core)
            spans.append((yield from self._timed(command.calls)))
        return Samples(spans)

    def _trace(self, command: protocol.Trace) -> Generator[int, None, Round]:
        assert self._worker.profiler
        self._worker.enter("call")
        with self._worker.profiler.around_steps(command) as reply:
            steps, began = 0, time.perf_counter()
            while not steps or time.perf_counter() - began < command.seconds:
                self._worker.progress.advance()
                yield command.steps
                steps += command.steps
            self._worker.frameworks.barrier()
            seconds = time.perf_counter() - began
        return reply[0]._replace(calls=steps, each=seconds / steps)
