"""Saves a call's whole result in files, for `--metric result`. bisector compares them, and then deletes them."""

import contextlib
import os
import shutil
import sys
from typing import Any, Callable

from ..protocol import wire
from ..protocol.files import RESULT_NUMBERS, RESULT_PARTS, RESULT_PRINTED
from .parts import parts_of

STDOUT, STDERR = 1, 2


def called(call: Callable[[], Any], folder: str) -> Any:
    """Standard output goes to a file of its own from here on, since warnings and progress bars are no result."""
    printed = os.path.join(folder, RESULT_PRINTED)
    _flush()
    with open(printed, "ab") as file:
        os.dup2(file.fileno(), STDOUT)
    pid = os.getpid()
    try:
        result = call()
    finally:
        _flush()
        with contextlib.suppress(OSError), open(printed, "rb") as source, open(STDERR, "wb", closefd=False) as log:
            shutil.copyfileobj(source, log)
    if result is not None and os.getpid() == pid:
        with open(os.path.join(folder, RESULT_NUMBERS), "wb") as numbers:
            parts = parts_of(result, numbers)
        with open(os.path.join(folder, RESULT_PARTS), "wb") as file:
            file.write(wire.encode(parts))
    return result


def _flush() -> None:
    with contextlib.suppress(Exception):
        sys.stdout.flush()
