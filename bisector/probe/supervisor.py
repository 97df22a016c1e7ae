"""Relays commands to the worker, and outlives it: whatever the workload does, it answers and cleans up."""

import contextlib
import json
import os
import select
import signal
import socket
import sys
import time
from typing import Any, Dict, List, Optional

from .output import Output

Message = Dict[str, Any]
SET_CHILD_SUBREAPER = 36


def main(address: str) -> None:
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(address)
    commands, replies, output = os.pipe(), os.pipe(), os.pipe()
    pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
        channel.close()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output[1], 1)
        os.dup2(output[1], 2)
        for descriptor in (commands[1], replies[0], output[0], output[1]):
            os.close(descriptor)
        from . import worker

        worker.serve(commands[0], replies[1])
    with contextlib.suppress(OSError):
        os.setpgid(pid, pid)
    for descriptor in (commands[0], replies[1], output[1]):
        os.close(descriptor)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        _adopt_orphans()
        with contextlib.suppress(EOFError, ConnectionError):
            Supervisor(channel, pid, commands[1], replies[0], output[0]).serve()
    finally:
        _end_descendants(pid)


class Supervisor:
    def __init__(self, channel: socket.socket, pid: int, commands: int, replies: int, output: int) -> None:
        self.channel, self.pid = channel, pid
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
            reply = self._relay(line, command["limit"])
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
            data = os.read(self.output_pipe, 1 << 16)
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

    def _relay(self, line: bytes, limit: float) -> Message:
        self._signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            self.commands.write(line)
            self.commands.flush()
        start = since = time.monotonic()
        phase = "setup"
        spent: Dict[str, float] = {}
        while True:
            message, now = self._message(), time.monotonic()
            spent[phase], since = spent.get(phase, 0.0) + now - since, now
            if message is not None:
                if "phase" not in message:
                    return message
                phase = message["phase"]
                continue
            if now - start > limit:
                return {"status": "timeout", "phase": phase, "stuck": spent[phase]}
            patience = 0.1 if self.replies in self.open else 0.002
            ready = select.select([self.channel.fileno(), *self.open], [], [], patience)[0]
            if self.channel.fileno() in ready:
                raise EOFError  # bisector sends nothing while it waits, so it has gone
            if self.output_pipe in ready:
                self._drain()
            if self.replies in ready:
                data = os.read(self.replies, 1 << 20)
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
            if stat.read().rpartition(b")")[2].split()[1] == own:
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
