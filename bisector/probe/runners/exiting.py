"""How a script or a command ended. Whether that was a crash is decided outside, where its output is known too."""

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
from _thread import get_ident
from typing import Any, Iterator

from ..protocol import Ending

FILES = (io.FileIO, io.BufferedWriter, io.BufferedRandom)
TIME_FOR_THREADS = 1.0
"""Seconds. Python would wait for ever for a thread that the set-up has left running."""

_ending = Ending()


class _AtOnce(BaseException):
    """Stands for `os._exit`, which would take our answer with it."""


def ending() -> Ending:
    return _ending


def note(ending: Ending) -> None:
    global _ending
    _ending = ending


def was_abrupt() -> bool:
    """Then Python would have waited for no thread."""
    return _ending.by == "os._exit"


@contextlib.contextmanager
def watched() -> Iterator[None]:
    """Around a script's top level."""
    really_exit, owner = os._exit, (os.getpid(), get_ident())

    def exit_at_once(status: int) -> Any:
        if (os.getpid(), get_ident()) != owner or os._exit is really_exit:
            really_exit(status)
        note(Ending(status & 0xFF, "os._exit"))
        atexit._clear()
        raise _AtOnce

    os._exit = exit_at_once
    try:
        yield
    except _AtOnce:
        pass
    except SystemExit as stop:
        if stop.code and not isinstance(stop.code, int):  # a message
            raise
        if os.getpid() != owner[0]:  # a child that it forked
            sys.stdout.flush()
            os._exit(stop.code or 0)
        note(Ending(int(stop.code or 0) & 0xFF, "sys.exit"))
    finally:
        os._exit = really_exit


def join_threads() -> None:
    """And the executors' jobs, by the function that Python itself calls at exit. It can be called only once."""
    threading: Any = sys.modules.get("threading")
    if threading and not was_abrupt():
        executors: Any = sys.modules.get("concurrent.futures.thread")
        if executors and sys.version_info < (3, 9):  # there they are daemons, and are waited for later
            executors._python_exit()
        join, threading._shutdown = threading._shutdown, lambda: None
        join()


def as_python_would(at_once: bool) -> None:
    """Ends the process: threads, exit functions, and then every object, which flushes the files that are open."""
    if at_once or was_abrupt():
        atexit._run_exitfuncs()
        os._exit(0)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, TIME_FOR_THREADS)
        join_threads()
        signal.setitimer(signal.ITIMER_REAL, 0)
    atexit._run_exitfuncs()
    # Among garbage, a file may be closed before the buffer over it is flushed (bpo-17852). Held here, it goes last.
    sys._open_files = [thing for thing in gc.get_objects() if type(thing) in FILES]  # type: ignore[attr-defined]
    sys.exit(0)
