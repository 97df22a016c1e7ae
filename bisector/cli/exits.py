"""Turns every way that a command can end into a message and an exit code."""

import gc
import os
import pkgutil
import shlex
import signal
import sys
import time
import traceback
from typing import Any

from bisector.errors import BisectorError, CannotMeasure

INTERRUPTED = 130
"""As a shell reports Ctrl-C."""
OUR_FAULT = BisectorError.exit_code


def _ignore_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)


class Interrupt(KeyboardInterrupt):
    """Python ends by the signal if a plain one has passed through `exec`, as during an import, even if it is caught."""


def _interrupt(*_: object) -> None:
    _ignore_signals()  # a second one must not cut the cleaning up short
    raise Interrupt


def _complain(text: str) -> None:
    from bisector.privacy import hide_secrets
    from bisector.words import printable

    print(printable(hide_secrets(text)), file=sys.stderr)


def guarded(action: str, arguments: dict[str, Any]) -> int:
    """`action` is MODULE:FUNCTION."""
    if sys.platform != "linux":
        print("bisector runs on Linux only. Use WSL 2 on Windows, or its Dockerfile on macOS.", file=sys.stderr)
        return CannotMeasure.exit_code
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    began, progress = time.monotonic(), None
    try:
        gc.disable()  # importing makes no garbage, and looking for it takes a fifth of the time
        _load_numpy_without_threads()
        from bisector.cli.progress import Progress

        command = pkgutil.resolve_name(f"bisector.cli.{action}")
        gc.freeze()
        gc.enable()
        with Progress(began) as progress:
            code: int = command(progress, **arguments)
        _ignore_signals()  # the answer is out, and its exit code stands
        return code
    except KeyboardInterrupt:
        folder = progress and progress.folder
        _complain(f"Interrupted. Go on with: bisector resume {shlex.quote(folder)}" if folder else "Interrupted.")
        return INTERRUPTED
    except BisectorError as error:
        _complain(f"Error: {error}")
        return error.exit_code
    except BrokenPipeError:
        return INTERRUPTED
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        details = traceback.format_exc() if os.environ.get("BISECTOR_DEBUG") else ""
        _complain(
            f"{details}Error: a fault in bisector ({error!r} at {os.path.basename(place.filename)}:{place.lineno}). "
            "What was measured is in the journal. Please report it, with BISECTOR_DEBUG=1 set for the details."
        )
        return OUR_FAULT


def _load_numpy_without_threads() -> None:
    """Our own BLAS threads would spin beside the workload. The workload must not inherit the setting."""
    before = os.environ.get("OPENBLAS_NUM_THREADS")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import numpy  # noqa: F401

    if before is None:
        del os.environ["OPENBLAS_NUM_THREADS"]
    else:
        os.environ["OPENBLAS_NUM_THREADS"] = before
