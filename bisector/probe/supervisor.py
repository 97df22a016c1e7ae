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
from typing import Any, Dict, List, Optional, Tuple

from .output import Output
from .progress import Progress

Message = Dict[str, Any]
SET_CHILD_SUBREAPER = 36
"""The option of prctl(2)."""
POLL = 0.1
"""Seconds between looks at the worker: rare enough not to disturb a timing. A time-out may strike this much late."""
POLL_WHILE_ENDING = 0.002
"""The same once the worker has closed its pipe, and its exit status is about to come."""
READ_SIZE = 1 << 16
"""Bytes. A pipe holds this much."""


class Pipe:
    def __init__(self) -> None:
        self.reading, self.writing = os.pipe()


def main(address: str) -> None:
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(address)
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
    try:
        _adopt_orphans()
        with contextlib.suppress(EOFError, ConnectionError):
            Supervisor(channel, pid, commands.writing, replies.reading, output.reading, progress).serve()
    finally:
        _end_descendants(pid)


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


class Supervisor:
    def __init__(
        self, channel: socket.socket, pid: int, commands: int, replies: int, output: int, progress: Progress
    ) -> None:
        self.channel, self.pid, self.progress = channel, pid, progress
        self.commands, self.replies, self.output_pipe = os.fdopen(commands, "wb"), replies, output
        self.output = Output("")
        self.unread = b""
        self.open = [replies, output]
        os.set_blocking(output, False)

    def serve(self) -> None:
        self._send({"pid": self.pid})
        for line in self.channel.makefile("rb"):
            command = json.loads(line.decode())
            if command.get("pattern"):
                self.output = Output(command["pattern"])
            reply = self._relay(line, Deadline(command, self.progress))
            last = "status" in reply or command["do"] == "finish"
            if last:
                _end_descendants(self.pid)
                while self._drain():
                    pass
                reply.update(log=self.output.text(), printed=self.output.last_match())
            else:
                # A waiting process must not spin, nor work off a queue, while the other one is timed.
                self._signal(signal.SIGSTOP)
            self._send(reply)
            if last:
                return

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

    def _relay(self, line: bytes, deadline: Deadline) -> Message:
        self._signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            self.commands.write(line)
            self.commands.flush()
        while True:
            message = self._message()
            if message is not None:
                if "phase" not in message:
                    return message
                deadline.enter(message["phase"])
                continue
            timeout = deadline.timeout()
            if timeout is not None:
                return timeout
            poll = POLL if self.replies in self.open else POLL_WHILE_ENDING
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
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if ended and os.WIFSIGNALED(status):
                return {"status": "killed", "signal": os.WTERMSIG(status)}
            if ended:
                return {"status": "exited", "code": os.WEXITSTATUS(status)}


def _adopt_orphans() -> None:
    """Daemons that the workload leaves become our children, so they can be found."""
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _children() -> List[int]:
    found, own = [], str(os.getpid()).encode()
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open("/proc/{}/stat".format(name), "rb") as stat:
            _, _, after_the_name = stat.read().rpartition(b")")
            parent = after_the_name.split()[1]
            if parent == own:
                found.append(int(name))
    return found


def _end_descendants(worker: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        os.waitpid(worker, 0)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)  # raises once no child is left
            for child in _children():
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
