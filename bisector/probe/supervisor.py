"""Relays commands to the worker, and outlives it: whatever the workload does, it answers and cleans up.

Every command has a `limit`: the seconds that each call of the workload may take, or the command itself where it
makes no call.
"""

import contextlib
import json
import os
import select
import signal
import socket
import sys
import time
from typing import Any, Dict, Optional, Tuple

from . import processes
from .environment import guard
from .gpu.mappings import Children, use_of_a_card
from .output import Output
from .progress import Progress

Message = Dict[str, Any]
SET_CHILD_SUBREAPER = 36
"""The option of prctl(2)."""
POLL = 0.1
"""Seconds between looks at the worker: rare enough not to disturb a timing. A time-out may strike this much late."""
POLL_WHILE_ENDING = 0.002
"""The same once the worker has closed its pipe, and its exit status is about to come."""
POLL_FOR_MEMORY = 0.01
"""The same while children's memory is watched. No time is measured then, and a child may be short-lived."""
STALL = 2.0
"""Seconds between looks at whether the worker does anything. Its first look comes after as long again."""
IDLE_SHARE = 0.02
"""Of a core. Polling for a lock takes less than this, and a download more."""
TIME_TO_EXIT = 1.0
"""Seconds for a worker that has no workload. A job names its own."""
READ_SIZE = 1 << 16
"""Bytes. A pipe holds this much."""


class Pipe:
    def __init__(self) -> None:
        self.reading, self.writing = os.pipe()


def main(address: str) -> None:
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(address)
    guard.watch_this_python()  # a ready-made image has no guard of its own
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
        from . import worker

        worker.serve(commands.reading, replies.writing, progress)
    with contextlib.suppress(OSError):
        os.setpgid(pid, pid)
    for descriptor in (commands.reading, replies.writing, output.writing):
        os.close(descriptor)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    supervisor = Supervisor(channel, pid, commands.writing, replies.reading, output.reading, progress)
    try:
        _adopt_orphans()
        with contextlib.suppress(EOFError, ConnectionError):
            supervisor.serve()
    finally:
        supervisor.end_the_worker()


class Deadline:
    """The time limit of one command, which starts afresh at each call."""

    def __init__(self, command: Message, progress: Progress) -> None:
        self._progress, self._limit = progress, command["limit"]
        self._phase = "setup"
        self._restart(progress.read().position)

    def _restart(self, position: Tuple[int, int]) -> None:
        self._position = position
        self._call_began = self._last_look = time.monotonic()
        self._seconds_in_phase: Dict[str, float] = {}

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

    def enter(self, phase: str) -> None:
        self._look()
        self._phase = phase

    def timeout(self) -> Optional[Message]:
        """The reply to give if the limit has passed. `stuck` is how long the present call has been in its phase."""
        end_of_call = self._look()
        if self._last_look < end_of_call:
            return None
        return {
            "status": "timeout",
            "phase": self._phase,
            "stuck": self._seconds_in_phase.get(self._phase, 0.0),
        }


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
        self.survives_errors = False
        """It runs several benchmarks, and goes on to the next when one raises."""
        self.memory: Optional[int] = None
        """The most that the worker and its children were seen to hold together. None unless it is watched."""
        self.children: Optional[Children] = None
        """None on the CPU."""
        os.set_blocking(output, False)

    def serve(self) -> None:
        self._send({"pid": self.pid})
        for line in self.channel.makefile("rb"):
            command = json.loads(line.decode())
            if command.get("pattern"):
                self.output = Output(command["pattern"])
            if command["do"] == "load":
                self.has_company, self.time_to_exit = command["has_company"], command["time_to_exit"]
                self.survives_errors = bool(command.get("survives_errors"))
                self.memory = 0 if command["watch_memory"] else None
                self.children = Children(os.getpid(), self.pid) if command.get("on_gpu") else None
            if self.children and command["do"] in ("finish", "close"):
                self.children.look()
            # A child that later calls use was there in the first call too, so samples are left in peace.
            watched = None if command["do"] == "sample" else self.children
            reply = self._relay(line, Deadline(command, self.progress), watched)
            if self.memory and "memory" in reply:
                reply["memory"] = max(reply["memory"], self.memory)
            if self.children and reply.get("status") == "timeout":  # the worker cannot be asked where it ran
                self.children.look()
                reply.update(worker=use_of_a_card(self.pid))
            goes_on = self.survives_errors and reply.get("status") == "raised" and command["do"] != "load"
            last = ("status" in reply and not goes_on) or command["do"] == "finish"
            if last:
                self.end_the_worker()
                while self._drain():
                    pass
                reply.update(log=self.output.text(), printed=self.output.last_match())
                reply.update(after_printed=self.output.after_match)
                if self.children:
                    reply.update(children=self.children.seen)
            else:
                if self.children and command["do"] == "close":
                    reply.update(children=self.children.seen)
                # A waiting process must not spin, nor work off a queue, while the other one is timed.
                self._signal(signal.SIGSTOP)
            self._send(reply)
            if last:
                return

    def end_the_worker(self) -> None:
        """It ends as under Python itself: by Ctrl-C if it is at work. Only what is left after that is killed."""
        if self.commands.closed:
            return
        with contextlib.suppress(BrokenPipeError):
            self.commands.close()
        ending = processes.interruptible(self.pid, os.getpid()) if self.is_busy else [self.pid]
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

    def _send(self, message: Message) -> None:
        self.channel.sendall(json.dumps(message).encode() + b"\n")

    def _signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self.pid, number)

    def _drain(self) -> bool:
        try:
            data = os.read(self.output_pipe, READ_SIZE)
        except BlockingIOError:
            return False
        if not data and self.output_pipe in self.open:
            self.open.remove(self.output_pipe)
        self.output.add(data)
        return bool(data)

    def _message(self) -> Optional[Message]:
        line, newline, rest = self.unread.partition(b"\n")
        if not newline:
            return None
        self.unread = rest
        message: Message = json.loads(line.decode())
        return message

    def _relay(self, line: bytes, deadline: Deadline, children: Optional[Children] = None) -> Message:
        self._signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            self.commands.write(line)
            self.commands.flush()
        stall, self.is_busy = Stall(), True
        while True:
            message = self._message()
            if message is not None:
                if "phase" not in message:
                    self.is_busy = False
                    return message
                deadline.enter(message["phase"])
                continue
            timeout = deadline.timeout()
            if timeout is not None:
                return timeout
            if self.has_company and stall.has_come():
                return {"status": "stalled"}
            poll = POLL if self.replies in self.open else POLL_WHILE_ENDING
            if self.memory is not None:
                self.memory = max(self.memory, processes.memory_with_children(os.getpid(), self.pid))
                poll = min(poll, POLL_FOR_MEMORY)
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
            if ended and os.WIFSIGNALED(status):
                return {"status": "killed", "signal": os.WTERMSIG(status)}
            if ended:
                return {"status": "exited", "code": os.WEXITSTATUS(status)}


def _adopt_orphans() -> None:
    """Daemons that the workload leaves become our children, so they can be found."""
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)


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
