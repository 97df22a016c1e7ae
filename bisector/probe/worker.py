"""The process that runs the workload. Each `do_` method is a command."""

import contextlib
import importlib
import json
import os
import resource
import sys
import threading
import traceback
from typing import Any, Callable, Dict, List, Optional

from . import clock, imports, loading, returned, timing
from .adapters import Frameworks
from .progress import Progress

Message = Dict[str, Any]
LONGEST_REASON = 2000
"""Characters of an error's message in a reply. The log has the whole of it."""
MOST_REASON_LINES = 3
"""A longer message is a framework's general advice, and the error that it was raised from says more."""
KIBIBYTE = 1024
"""The unit of `ru_maxrss` on Linux."""


def serve(commands: int, replies: int, progress: Progress) -> None:
    """Never returns."""
    pid, out = os.getpid(), os.fdopen(replies, "wb")

    def send(message: Message) -> None:
        if os.getpid() == pid:
            out.write(json.dumps(message).encode() + b"\n")
            out.flush()

    worker = Worker(send, progress)
    for line in os.fdopen(commands, "rb"):
        command = json.loads(line.decode())
        try:
            reply = getattr(worker, "do_" + command["do"])(command)
        except BaseException as error:
            reply = _failure(error)
        progress.advance()  # so that no allowance is left over for the next command
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if os.getpid() != pid:  # a child that the workload forked has come back here
            break
        send(reply)
    os._exit(0)


def _failure(error: BaseException) -> Message:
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


class Worker:
    call: Callable[[], Any]

    def __init__(self, send: Callable[[Message], None], progress: Progress) -> None:
        self.send, self.progress = send, progress
        self.phase = "setup"
        self.frameworks = Frameworks()
        self.job: Message = {}
        self.returned: Optional[List[Any]] = None

    def enter(self, phase: str) -> str:
        """Tell the supervisor what a time-out would now interrupt."""
        outer, self.phase = self.phase, phase
        self.send({"phase": phase})
        return outer

    def do_check(self, command: Message) -> Message:
        from .bytecode import borrow_from

        borrow_from(command["donors"])
        for module in command["modules"]:
            importlib.import_module(module)
        return {}

    def do_load(self, job: Message) -> Message:
        self.job = job
        clock.move_to(job["core"] if job["alone"] else None)
        if job["flush_subnormals"]:
            from .experiments import flush_subnormals

            flush_subnormals()
        self.frameworks.watch(job["path"], job["watch"])
        self.imports = imports.Imports(job["modules"], self.frameworks.loaded, self.enter)
        run = loading.prepare(job)
        if job["function"]:
            self.call = loading.callable_in(run(), job)
            self.frameworks.barrier()
        else:
            self.call = lambda: _run_script(run)
        return {"imported": self.imports.span is not None, "memory": _peak_memory()}

    def do_first(self, command: Message) -> Message:
        """The first call of a function, or the one run of a script. Importing the package is left out."""
        self.enter("call")
        imported_before = self.imports.span or imports.NO_TIME
        clock.move_to(self.job["core"])
        start = clock.start()
        result = self.call()
        self.frameworks.wait(result)
        whole = timing.until_finished(start, result, self.frameworks)
        imported_after = self.imports.span or imports.NO_TIME
        span = [total - (after - before) for total, before, after in zip(whole, imported_before, imported_after)]
        if command.get("digest") and result is not None:
            # The call is over. If the digest passes the time-out, that must not be read as a slow call.
            self.progress.advance()
            self.enter("setup")
            with contextlib.suppress(Exception):  # a value that cannot be read is only not compared
                self.returned = returned.digest(result) or None
        return {"span": span, "memory": _peak_memory()}

    def do_sample(self, command: Message) -> Message:
        self.enter("call")
        spans = []
        for _ in range(command["samples"]):
            clock.move_to(command.get("core"))
            spans.append(timing.sample(self.call, command["calls"], self.frameworks, self.progress))
        return {"spans": spans}

    def do_series(self, command: Message) -> Message:
        from .experiments import series

        self.enter("call")
        return series(self.call, self.frameworks, self.progress, command)

    def do_profile(self, command: Message) -> Message:
        from .profiling import profile

        self.enter("call")
        return profile(self.call, self.frameworks, self.progress, command)

    def do_finish(self, command: Message) -> Message:
        if not self.job:
            return {}
        facts = {
            "memory": _peak_memory(),
            "imported": self.imports.span,
            "compiled": self.imports.compiled,
            "returned": self.returned,
            "loaded": imports.loaded(),
        }
        if not self.job["function"]:
            import atexit

            atexit._run_exitfuncs()  # a script may print its number, or clean up, on its way out
        with contextlib.suppress(Exception):
            import ctypes

            ctypes.CDLL(None).fflush(None)
        return dict(facts, **self.frameworks.facts())


def _run_script(run: Callable[[], Any]) -> None:
    run()
    for thread in threading.enumerate():
        # As at interpreter exit; but an executor's idle threads only end when told to.
        origin = getattr(getattr(thread, "_target", None), "__module__", type(thread).__module__)
        of_an_executor = "concurrent" in str(origin)
        if thread is not threading.current_thread() and not thread.daemon and not of_an_executor:
            thread.join()


def _peak_memory() -> int:
    usage = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return max(usage) * KIBIBYTE
