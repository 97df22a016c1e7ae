"""Relays commands to the worker, and outlives it: whatever the workload does, it answers and cleans up."""

import contextlib
import os
import select
import signal
import socket
import sys
import time
from typing import TYPE_CHECKING, Dict, Optional, Tuple, Union

from . import clock, processes, protocol
from .environment import guard
from .failures import failure_from_status
from .gpu.mappings import Children, use_of_a_card
from .output import Output
from .progress import Progress
from .protocol import Answer, Command, Entered, Facts, Hello, Log, Reply, Request, TimedOut, wire

if TYPE_CHECKING:
    from .jobs.oversight import Oversight
    from .protocol import Phase
    from .servers.waits import Waits
    from .witness.programs import Programs

POLL = 0.1
"""Seconds between looks at the worker: rare enough not to disturb a timing. A time-out may strike this much late."""
POLL_WHILE_ENDING = 0.002
"""The same once the worker has closed its pipe, and its exit status is about to come."""
POLL_FOR_MEMORY = 0.01
"""The same while children's memory is watched. No time is measured then, and a child may be short-lived."""
POLL_FOR_PROGRAMS = 0.02
"""Likewise for the witness."""
STALL = 2.0
"""Seconds between looks at whether the worker does anything. Its first look comes after as long again."""
IDLE_SHARE = 0.02
"""Of a core. Polling for a lock takes less than this, and a download more."""
TIME_TO_EXIT = 1.0
"""Seconds for a worker that has no workload. `Load` names its own."""
READ_SIZE = 1 << 16
"""Bytes. A pipe holds this much."""
MOST_READS = 16
"""At the end. They empty the largest pipe, and a server that still prints cannot hold us up."""


class Pipe:
    def __init__(self) -> None:
        self.reading, self.writing = os.pipe()


def main(address: str) -> None:
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(address)
    guard.watch_this_python()  # a ready-made image may have no folder from which a .pth file is read
    if guard.RECEIVED in os.environ:
        from .witness import receiving

        receiving.stand_in_for_programs(os.path.dirname(address))
    commands, replies, output = Pipe(), Pipe(), Pipe()
    progress = Progress()
    pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
        channel.close()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output.writing, 1)
        os.dup2(output.writing, 2)
        for descriptor in (commands.writing, replies.reading, output.reading, output.writing):
            os.close(descriptor)
        from . import conversation

        conversation.serve(commands.reading, replies.writing, progress)
    with contextlib.suppress(OSError):
        os.setpgid(pid, pid)
    for descriptor in (commands.reading, replies.writing, output.writing):
        os.close(descriptor)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    supervisor = Supervisor(channel, pid, commands.writing, replies.reading, output.reading, progress)
    try:
        processes.adopt_orphans()
        with contextlib.suppress(EOFError, ConnectionError):
            supervisor.serve()
    finally:
        supervisor.end_the_worker()


class Deadline:
    """The time limit of one command, which starts afresh at each call."""

    def __init__(self, limit: float, progress: Progress, worker: int, cut_after: float) -> None:
        self._progress, self._limit, self._worker, self._cut_after = progress, limit, worker, cut_after
        self._phase: "Phase" = "setup"
        self._restart(progress.read().position)

    def _restart(self, position: Tuple[int, int]) -> None:
        self._position = position
        self._call_began = self._last_look = time.monotonic()
        self._seconds_in_phase: Dict[str, float] = {}
        self._queued_before = clock.queued_by(self._worker) if self._cut_after else 0.0

    def _look(self) -> float:
        """Book the time since the last look, and return when the present call passes its limit."""
        now = time.monotonic()
        seen = self._progress.read()
        if seen.position == self._position:
            self._seconds_in_phase[self._phase] = self._seconds_in_phase.get(self._phase, 0.0) + now - self._last_look
            self._last_look = now
        else:
            self._restart(seen.position)
        return float(self._call_began + self._limit + seen.allowance)

    def enter(self, phase: "Phase") -> None:
        self._look()
        self._phase = phase

    def timeout(self) -> Optional[TimedOut]:
        """The reply to give if the limit has passed."""
        end_of_call = self._look()
        if self._cut_after and self._phase == "call":
            running = self._seconds_in_phase.get("call", 0.0) - (clock.queued_by(self._worker) - self._queued_before)
            if running > self._cut_after:
                return TimedOut("call", running)
        if self._last_look < end_of_call:
            return None
        return TimedOut(self._phase, self._seconds_in_phase.get(self._phase, 0.0))


class Stall:
    """Notices a worker that only waits, as it does for a lock or a port that the stopped side holds."""

    def __init__(self) -> None:
        self._next_look = time.monotonic() + STALL
        self._used: Optional[float] = None

    def has_come(self) -> bool:
        if time.monotonic() < self._next_look:
            return False
        before, self._used = self._used, processes.cpu_seconds(os.getpid())
        self._next_look = time.monotonic() + STALL
        return before is not None and abs(self._used - before) < IDLE_SHARE * STALL


class Supervisor:
    def __init__(
        self, channel: socket.socket, pid: int, commands: int, replies: int, output: int, progress: Progress
    ) -> None:
        self.channel, self.pid, self.progress = channel, pid, progress
        self.commands, self.replies, self.output_pipe = os.fdopen(commands, "wb"), replies, output
        self.output = Output("")
        self.unread = b""
        self.open = [replies, output]
        self.is_busy = False
        """The worker has a command that it has not answered."""
        self.time_to_exit = TIME_TO_EXIT
        self.has_company = False
        """Another side's process is alive too."""
        self.cut_after = 0.0
        self.timed: type = protocol.Sample
        """The command that may be cut."""
        self.survives_errors = False
        """It runs several benchmarks, and goes on to the next when one raises."""
        self.memory: Optional[int] = None
        """The most that the worker and its children were seen to hold together. None unless it is watched."""
        self.children: Optional[Children] = None
        """None on the CPU."""
        self.programs: Optional["Programs"] = None
        """None but for the witness."""
        self.job: Optional["Oversight"] = None
        """None but for a long job, or a script that may prove to be one."""
        self.is_a_server = False
        self.waits: Optional["Waits"] = None
        self.groups = {pid}
        """Those that are stopped, and get Ctrl-C. A launcher may give each of a job's workers a group of its own."""
        os.set_blocking(output, False)

    def serve(self) -> None:
        self.channel.sendall(wire.encode(Hello(self.pid)))
        for line in self.channel.makefile("rb"):
            request: Request = wire.decode(line)
            command = request.command
            if isinstance(command, protocol.Serve):
                self._let_it_serve(command.is_on)
                continue
            if isinstance(command, protocol.Load):
                self._prepare_for(command)
            if self.children and isinstance(command, (protocol.Finish, protocol.CloseBenchmark)):
                self.children.look()
            # A child that later calls use was there in the first call too, so samples are left in peace.
            watched = None if isinstance(command, protocol.Sample) else self.children
            cut_after = self.cut_after if isinstance(command, self.timed) else 0.0
            reply = self._relay(line, Deadline(request.limit, self.progress, self.pid, cut_after), watched)
            if self.job:
                self.job.note(reply)
            if self._is_always_at_work:
                self.is_busy = True
                self.groups |= set() if isinstance(reply, protocol.Samples) else processes.groups_under(os.getpid())
            if self._is_the_last(command, reply):
                self.channel.sendall(wire.encode(Answer(self._with_what_we_saw(reply), self._last_words())))
                return
            # A waiting process must not spin, nor work off a queue, while the other one is timed.
            self._signal(signal.SIGSTOP)
            self.channel.sendall(wire.encode(Answer(self._with_what_we_saw(reply))))

    def _let_it_serve(self, is_on: bool) -> None:
        """Until the next command. A server that logs each request would soon fill its pipe."""
        from .servers.waits import Waits

        self.waits = self.waits or Waits()
        reply = self.waits.since_the_last_look()
        self._signal(signal.SIGCONT if is_on else signal.SIGSTOP)
        self.channel.sendall(wire.encode(Answer(reply)))
        while is_on:
            pipes = [pipe for pipe in self.open if pipe == self.output_pipe]
            if self.channel.fileno() in select.select([self.channel.fileno(), *pipes], [], [])[0]:
                return
            self._drain()

    def _prepare_for(self, job: protocol.Load) -> None:
        self.is_a_server = bool(job.program.serves_on)
        self.output = Output(job.watch.pattern)
        self.has_company, self.time_to_exit = job.placement.has_company, job.time_to_exit
        self.cut_after = job.watch.cut_after
        self.timed = protocol.Sample if job.program.function or job.program.suite else protocol.FirstCall
        self.survives_errors = job.program.suite is not None and not job.program.suite.key
        self.memory = 0 if job.watch.memory else None
        self.children = Children(os.getpid(), self.pid) if job.on_gpu else None
        if job.watch.witness:
            from .witness.programs import Programs

            self.programs = Programs(self.pid)
        if job.watch.scouting or job.program.loop:
            from .jobs.oversight import Oversight

            self.job = Oversight(job.watch.scouting)

    def _is_the_last(self, command: Command, reply: Reply) -> bool:
        if isinstance(command, protocol.Finish):
            return True
        if isinstance(reply, protocol.ERRORS):
            return isinstance(command, protocol.Load) or not self.survives_errors
        return isinstance(reply, protocol.FAILURES)

    def _with_what_we_saw(self, reply: Reply) -> Reply:
        if isinstance(reply, Facts):
            process = reply.process._replace(memory=max(reply.process.memory, self.memory or 0))
            reply = reply._replace(programs=self.programs.seen() if self.programs else ())
            return reply._replace(process=process, children=self.children.seen if self.children else "none")
        if isinstance(reply, TimedOut) and self.children:
            self.children.look()
            uses = {use_of_a_card(self.pid), self.children.seen}
            return reply._replace(has_context=bool(uses & {"started", "context"}))
        return reply

    def _last_words(self) -> Log:
        """Without those that our Ctrl-C draws from a job or a server, which would read as a crash."""
        if not self._is_always_at_work:
            self.end_the_worker()
        for _ in range(MOST_READS):
            if not self._drain():
                break
        was_scouted = bool(self.job and self.job.has_scouted)
        log = Log(self.output.text(), self.output.last_match(), self.output.after_match, was_scouted)
        self.end_the_worker()
        return log

    @property
    def _is_always_at_work(self) -> bool:
        return self.is_a_server or bool(self.job and self.job.is_found)

    def end_the_worker(self) -> None:
        """It ends as under Python itself: by Ctrl-C if it is at work. Only what is left after that is killed."""
        if self.commands.closed:
            return
        with contextlib.suppress(BrokenPipeError):
            self.commands.close()
        ending = processes.interruptible(self.groups, os.getpid()) if self.is_busy else [self.pid]
        try:
            if self.is_busy:
                self._signal(signal.SIGINT)
            self._signal(signal.SIGCONT)
            end = time.monotonic() + self.time_to_exit
            while any(map(processes.is_running, ending)) and time.monotonic() < end:
                if not self._drain():
                    time.sleep(POLL_WHILE_ENDING)
        finally:
            _end_descendants(self.pid)

    def _signal(self, number: int) -> None:
        for group in self.groups:
            with contextlib.suppress(OSError):
                os.killpg(group, number)

    def _drain(self) -> bool:
        try:
            data = os.read(self.output_pipe, READ_SIZE)
        except BlockingIOError:
            return False
        if not data and self.output_pipe in self.open:
            self.open.remove(self.output_pipe)
        self.output.add(data)
        return bool(data)

    def _message(self) -> Union[Reply, Entered, None]:
        line, newline, rest = self.unread.partition(b"\n")
        if not newline:
            return None
        self.unread = rest
        message: Union[Reply, Entered] = wire.decode(line)
        return message

    def _relay(self, line: bytes, deadline: Deadline, children: Optional[Children]) -> Reply:
        self._signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            self.commands.write(line)
            self.commands.flush()
        stall, self.is_busy = Stall(), True
        if self.job:
            self.job.begin()
        while True:
            message = self._message()
            if isinstance(message, Entered):
                deadline.enter(message.phase)
                continue
            if message is not None:
                self.is_busy = False
                return message
            stop = deadline.timeout() or (self.job.look_if_due() if self.job else None)
            if stop is not None:
                return stop
            if self.has_company and stall.has_come():
                return protocol.Stalled()
            poll = POLL if self.replies in self.open else POLL_WHILE_ENDING
            if self.memory is not None:
                self.memory = max(self.memory, processes.memory_with_children(os.getpid(), self.pid))
                poll = min(poll, POLL_FOR_MEMORY)
            if self.programs:
                self.programs.look()
                poll = min(poll, POLL_FOR_PROGRAMS)
            ready, _, _ = select.select([self.channel.fileno(), *self.open], [], [], poll)
            if self.channel.fileno() in ready:
                raise EOFError  # bisector sends nothing while it waits, so it has gone
            if self.output_pipe in ready:
                self._drain()
            if self.replies in ready:
                data = os.read(self.replies, READ_SIZE)
                self.unread += data
                if not data:
                    self.open.remove(self.replies)
                continue
            if children:
                children.look_if_due()
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            self.is_busy = not ended
            if ended:
                return failure_from_status(status)


def _end_descendants(worker: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        os.waitpid(worker, 0)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)  # raises once no child is left
            for child in [pid for pid, parent in processes.parents().items() if parent == os.getpid()]:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
