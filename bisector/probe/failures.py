"""From an exception in the workload, or the end of its process, to the failure that is reported."""

import contextlib
import os
import sys
import traceback

from .protocol import CalledExit, Exited, Failure, Killed, Raised, Skipped

LONGEST_REASON = 2000
"""Characters of an error's message in a reply. The log has the whole of it."""
MOST_REASON_LINES = 3
"""A longer message is a framework's general advice, and the error that it was raised from says more."""


class Worded(Exception):
    """Its message is in the user's words already, and its traceback would tell them nothing."""

    def failure(self) -> Failure:
        return Raised(str(self)[:LONGEST_REASON])


def failure_from(error: BaseException, path: str = "") -> Failure:
    """`path` is the program's."""
    if isinstance(error, Worded):
        return error.failure()
    if isinstance(error, SystemExit):
        return CalledExit(repr(error.code))
    # An asv benchmark may raise this in its call.
    if isinstance(error, getattr(sys.modules.get("asv_runner.benchmarks.mark"), "SkipNotImplemented", ())):
        return Skipped(str(error))
    _print_traceback(error)
    frames = traceback.extract_tb(error.__traceback__)
    line = next((frame.lineno or 0 for frame in frames if (frame.filename, frame.name) == (path, "<module>")), 0)
    while len(str(error).splitlines()) > MOST_REASON_LINES and (error.__cause__ or error.__context__):
        error = error.__cause__ or error.__context__ or error
    return Raised("{}: {}".format(type(error).__name__, str(error).strip()[:LONGEST_REASON]), line)


def failure_from_status(status: int) -> Failure:
    """For a process that ended without an answer. `status` is from `os.waitpid`."""
    return Killed(os.WTERMSIG(status)) if os.WIFSIGNALED(status) else Exited(os.WEXITSTATUS(status))


def _print_traceback(error: BaseException) -> None:
    """Without the probe's own frames. A package's advice on an import comes after the error that led to it."""
    if isinstance(error, ImportError) and isinstance(error.__context__, ImportError):
        _print_traceback(error.__context__)
    own = os.path.dirname(__file__)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame[0].startswith(own)]
    with contextlib.suppress(Exception):
        lines = traceback.format_list(frames) + traceback.format_exception_only(type(error), error)
        sys.stderr.write("Traceback (most recent call last):\n" + "".join(lines))
