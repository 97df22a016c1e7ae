"""Where one process writes down what it does. It is two files, so that all of it outlasts a kill or `os._exit`.

The counts are numbers in a mapped file. Everything else is a line of notes.
"""

import json
import mmap
import os
import time
from _thread import allocate_lock
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

FOLDER, SETTINGS = "witness", "settings"
"""Beside the guard's notes, and the file in there that holds `Settings`."""
NOTES, COUNTS = ".notes", ".counts"
RUNS, SECONDS, RAISED, ENTERED = range(4)
"""What is counted in each row. The last is not zero once a package's function has run for that line."""
WIDTH, MOST_ROWS, NUMBER_SIZE = 4, 30_000, 8
"""Row 0 takes whatever does not fit."""


class Settings(NamedTuple):
    probe: str
    """Its folder."""
    compared: Sequence[str]
    """Modules that are a package's, wherever they lie."""
    slowed: str
    """The key of a line or a function that is to be reached half as often in a second."""


class Row(NamedTuple):
    """Names a row of the counts."""

    number: int
    kind: str
    """`line` of the user's, `function` of a package, `imports`, or `answers` to HTTP requests. An `entry` is a call
    from the user's code into a package. In a `handed entry`, a pool, a task or another package makes the call."""
    name: str
    """A file, a package's top module, or whether the answers were `good`, `bad` or `bad at first`."""
    key: str = ""
    line: int = 0


class Source(NamedTuple):
    file: str
    text: str


class Names(NamedTuple):
    """Those of a user's file that stood for something of a package's, each with its top module."""

    file: str
    packages: Dict[str, str]
    functions: Sequence[str]
    """Those that are written in Python, so that a call of one would be seen. `module.name` may be among them."""


class Uncounted(NamedTuple):
    """These lines ran so often that they were left alone."""

    file: str
    lines: Sequence[int]


class Exit(NamedTuple):
    """SystemExit passed through that line."""

    file: str
    line: int
    failed: bool


class Look(NamedTuple):
    """The first time that the process turned to a path."""

    time: float
    path: str
    how: str
    """It `asked` whether that is there, `listed` it, `read` it, `needed` to read it, or `emptied` it."""
    was_there: bool


class Port(NamedTuple):
    number: int
    what: str
    """The process found it `taken`, `listens` on it, or `called` it."""


KINDS = {kind.__name__: kind for kind in (Row, Source, Names, Uncounted, Exit, Look, Port)}
_open, _write, _close = os.open, os.write, os.close  # as they are before `looks.py` watches them


def key_of(file: str, part: object) -> str:
    """The same in every environment and view."""
    return "{}:{}".format("/".join(file.split(os.sep)[-2:]), part)


def decode(line: str) -> Any:
    kind, *fields = json.loads(line)
    return KINDS[kind](*fields)


class Ledger:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._rows: List[Row] = []
        self._places: Dict[Tuple[str, str, str], int] = {}
        self._begin()
        if hasattr(os, "register_at_fork"):  # in Python 3.6, a forked child counts in its parent's file
            os.register_at_fork(after_in_child=self._begin)

    def _begin(self) -> None:
        self._lock, self._pid = allocate_lock(), os.getpid()
        self._path = os.path.join(self._folder, "{}-{}".format(self._pid, time.monotonic()))
        descriptor = _open(self._path + COUNTS, os.O_RDWR | os.O_CREAT, 0o600)
        os.ftruncate(descriptor, MOST_ROWS * WIDTH * NUMBER_SIZE)
        self.counts: Any = memoryview(mmap.mmap(descriptor, 0)).cast("d")
        _close(descriptor)
        self.note(*self._rows)

    def note(self, *notes: Sequence[object]) -> None:
        try:
            descriptor = _open(self._path + NOTES, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        except OSError:  # the measurement has ended
            return
        _write(descriptor, "".join(json.dumps([type(note).__name__, *note]) + "\n" for note in notes).encode())
        _close(descriptor)

    def row(self, kind: str, name: str, key: str = "", line: int = 0) -> int:
        """Where its numbers begin in `counts`."""
        place: Optional[int] = self._places.get((kind, name, key))
        if place is None:
            if len(self._rows) + 1 >= MOST_ROWS or os.getpid() != self._pid:
                return 0
            if not self._lock.acquire(timeout=1):  # a signal's handler has interrupted this very function
                return 0
            row = Row(len(self._rows) + 1, kind, name, key, line)
            self._rows.append(row)
            self._lock.release()
            place = self._places[kind, name, key] = row.number * WIDTH
            self.note(row)
        return place
