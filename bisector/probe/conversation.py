"""The worker's end of the protocol: it reads each command, has it carried out, and answers."""

import contextlib
import importlib
import os
import signal
import sys
from typing import TYPE_CHECKING, Optional, Tuple, Union

from . import protocol
from .failures import failure_from
from .progress import Progress
from .protocol import Command, Done, Entered, Reply, Request, wire
from .runners import exiting
from .worker import Worker

if TYPE_CHECKING:
    from .protocol import Phase


def serve(commands: int, replies: int, progress: Progress) -> None:
    """Never returns."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    conversation = Conversation(commands, replies, progress)
    with contextlib.suppress(KeyboardInterrupt):
        conversation.serve()
    worker = conversation.worker
    if worker:  # our hooks outlast the interpreter's last collection, and so would these
        worker.function = worker.benchmark = None
    exiting.as_python_would(at_once=worker is None)


class Conversation:
    def __init__(self, commands: int, replies: int, progress: Progress) -> None:
        self._pid, self.progress = os.getpid(), progress
        self.pipes = commands, replies
        self._commands, self._replies = os.fdopen(commands, "rb"), os.fdopen(replies, "wb")
        self._phase: "Phase" = "setup"
        self.limit = 0.0
        """That of the present command."""
        self.worker: Optional[Worker] = None

    def serve(self, until: Tuple[type, ...] = ()) -> Optional[Command]:
        """Obeys commands until one of those kinds comes, and returns that one. None when no more will come."""
        for line in self._commands:
            request: Request = wire.decode(line)
            self.limit = request.limit
            if isinstance(request.command, until):
                return request.command
            self.obey(request.command)
        return None

    def obey(self, command: Command) -> None:
        try:
            reply = self._carry_out(command)
        except BaseException as error:
            reply = failure_from(error, self.worker.program.path if self.worker else "")
        self.answer(reply)

    def _carry_out(self, command: Command) -> Reply:
        if isinstance(command, protocol.TryImports):
            return _try_imports(command)
        if isinstance(command, protocol.RunCode):
            return _run_code(command)
        if isinstance(command, protocol.Load):
            self.worker = Worker(self, command)
            return self.worker.load()
        assert self.worker
        return self.worker.carry_out(command)

    def answer(self, reply: Reply) -> None:
        self.progress.advance()  # so that no allowance is left over for the next command
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if os.getpid() != self._pid:  # a child that the workload forked has come back here
            os._exit(0)
        self._send(reply)

    def enter(self, phase: "Phase") -> "Phase":
        """Tell the supervisor what a time-out would now interrupt. Returns what that was before."""
        outer, self._phase = self._phase, phase
        self._send(Entered(phase))
        return outer

    def _send(self, message: Union[Reply, Entered]) -> None:
        if os.getpid() == self._pid:
            self._replies.write(wire.encode(message))
            self._replies.flush()


def _try_imports(command: protocol.TryImports) -> Done:
    from .environment.bytecode import borrow_from

    borrow_from(command.donors)
    for module in command.modules:
        importlib.import_module(module)
    return Done()


def _run_code(command: protocol.RunCode) -> protocol.Printed:
    import subprocess

    words, variables = [sys.executable, "-c", command.code], dict(os.environ, **command.variables)
    done = subprocess.run(words, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return protocol.Printed(done.stdout.decode("utf-8", "replace"))
