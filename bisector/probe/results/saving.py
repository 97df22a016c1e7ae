"""Keeps a call's whole result in files, for `--metric result`. bisector compares them, and then deletes them."""

import contextlib
import json
import os
import shutil
import sys
from typing import Any, Callable

from .parts import Flattened

PRINTED, PARTS, NUMBERS = "printed", "parts.json", "numbers"
"""The files' names."""
STDOUT, STDERR = 1, 2


def called(call: Callable[[], Any], folder: str) -> Any:
    """Standard output goes to a file of its own from here on, since warnings and progress bars are no result."""
    printed = os.path.join(folder, PRINTED)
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
        with open(os.path.join(folder, NUMBERS), "wb") as numbers, open(os.path.join(folder, PARTS), "w") as parts:
            json.dump(Flattened(result, numbers).parts, parts)
    return result


def _flush() -> None:
    with contextlib.suppress(Exception):
        sys.stdout.flush()
