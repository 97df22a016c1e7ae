"""A script or a command as a client. Each run is a forked process, so it can be called again as a function is."""

import os
import sys
import tempfile
from typing import TYPE_CHECKING, List, Optional, Tuple, Union

from ..failures import failure_from, failure_from_status
from ..output import Output
from ..protocol import Called, ClientRun, Ending, Failure, FirstCall, Readings, Sample, Samples, wire

if TYPE_CHECKING:
    from ..worker import Worker

READ_SIZE = 1 << 16
Result = Tuple[Called, Ending, Optional[Readings]]


class Client:
    def __init__(self, worker: "Worker") -> None:
        self._worker = worker
        self.runs: List[ClientRun] = []

    def carry_out(self, command: Union[FirstCall, Sample]) -> Union[Called, Samples, Failure]:
        self._worker.enter("call")
        if isinstance(command, FirstCall):
            return self._run()
        spans = []
        for _ in range(command.samples):
            self._worker.progress.advance()
            reply = self._run()
            if not isinstance(reply, Called):
                return reply
            spans.append(reply.span)
        return Samples(spans)

    def _run(self) -> Union[Called, Failure]:
        with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as result:
            pid = os.fork()
            if pid == 0:
                os.dup2(printed.fileno(), 1)
                os.dup2(printed.fileno(), 2)
                os.write(result.fileno(), wire.encode(self._in_the_child()))
                os._exit(0)
            _, status = os.waitpid(pid, 0)
            output = Output("")
            printed.seek(0)
            for data in iter(lambda: printed.read(READ_SIZE), b""):
                output.add(data)
                sys.stdout.buffer.write(data)
            result.seek(0)
            reply = result.read()
        if not reply:
            return failure_from_status(status)
        found = wire.decode(reply)
        if hasattr(found, "_fields"):
            failure: Failure = found
            return failure
        called: Called = found[0]
        self.runs.append(ClientRun(output.text(), *found[1:]))
        return called

    def _in_the_child(self) -> Union[Result, Failure]:
        try:
            return self._worker.run_as_a_client()
        except BaseException as error:
            return failure_from(error, self._worker.program.path)
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
