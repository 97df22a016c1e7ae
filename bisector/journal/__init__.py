"""The append-only record of a run: one JSON object a line, on disk before anything is done about it."""

import copy
import fcntl
import json
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from bisector.errors import InputError
from bisector.journal.format1 import Format1
from bisector.journal.format2 import Format2
from bisector.journal.keyring import Keyring, Withheld
from bisector.journal.lines import Line, decode, encode
from bisector.journal.secrets import WORKLOAD, published
from bisector.model.events import JOURNAL_FORMAT, Event, Resumed, Started
from bisector.model.question import IndexOptions, Workload
from bisector.model.record import Record

NAME = "journal.jsonl"


def _parse(data: bytes, path: Path) -> list[Line]:
    """`data` holds whole lines only."""
    lines: list[Line] = []
    migrations: list[Callable[[dict[str, Any]], dict[str, Any]]] = []
    format2 = Format2()
    for number, text in enumerate(data.splitlines(), 1):
        try:
            fields = json.loads(text)
            if number == 1 or "format" in fields:  # it holds until the next line that names one
                _refuse_newer(fields["format"], path)
                migrations = [Format1().migrate, format2.migrate][fields["format"] - 1 :]
            for migrate in migrations:
                fields = migrate(fields)
            line = decode(fields)
            if isinstance(line.event, Started) != (number == 1):
                raise ValueError("a journal has one start, on its first line")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise InputError(
                f"{path} is damaged at line {number} ({why}). To keep what was measured before that, "
                f"cut the file to its first {number - 1} lines."
            ) from None
        lines.append(line)
    if not lines:
        raise InputError(f"{path} is empty: the run ended before it began. Start it again.")
    return lines


def _refuse_newer(found: int, path: Path) -> None:
    if found > JOURNAL_FORMAT:
        raise InputError(
            f"{path} has format {found}, and this bisector reads up to {JOURNAL_FORMAT}. Upgrade bisector."
        )


def _whole_lines(folder: Path) -> bytes:
    """A last line without its end is a torn write."""
    data = _path(folder).read_bytes()
    return data[: data.rfind(b"\n") + 1]


def _path(folder: Path) -> Path:
    if not (folder / NAME).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {NAME}. Look under bisect-runs/.")
    return folder / NAME


def _record(events: list[tuple[float, Event]]) -> Record:
    start = events[0][1]
    assert isinstance(start, Started)
    record = Record(start)
    for age, event in events:
        record.add(age, event)
    return record


def read(folder: Path) -> Record:
    """As it is on disk, which is without secrets."""
    return _record([(line.age, line.event) for line in _parse(_whole_lines(folder), folder / NAME)])


def _beside_the_text(line: Line) -> dict[str, Withheld]:
    """What a line lacks, other than the secrets in its workloads."""
    return {field: need for field, need in line.withheld.items() if field != WORKLOAD}


def _still_needed(line: Line, index_url: str | None) -> Iterable[Withheld]:
    """The login of an index that has been replaced is not."""
    needs = _beside_the_text(line)
    naming_the_index = line.event.question.indexes if isinstance(line.event, Started) else line.event
    if isinstance(naming_the_index, IndexOptions | Resumed) and naming_the_index.index_url != index_url:
        needs.pop("index_url", None)
    return needs.values()


class Journal:
    """The one writer of a run folder."""

    record: Record
    """With the true values. Everything that is decided, built and run comes from this one."""
    published: Record
    """As it is on disk, without secrets. Everything that is shown comes from this one."""

    def __init__(self, path: Path, flags: int, began: float) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | flags, 0o666)
        self._zero = began
        self._earlier_lines: list[Line] = []
        self._is_on_disk = True
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError(f"Another bisector is working in {path.parent}. Wait for it, or stop it.") from None

    @classmethod
    def create(cls, folder: Path, start: Started, began: float) -> Self:
        """`began` is when the command started, on the monotonic clock."""
        journal = cls(folder / NAME, os.O_CREAT, began)
        if os.fstat(journal._file).st_size:
            journal.close()
            raise InputError(f"{folder} already holds a run. Choose another --out.")
        line = journal._write(start)
        journal.record = _record([(line.age, start)])
        journal.published = _record([(line.age, line.event)])
        return journal

    @classmethod
    def reopen(cls, folder: Path) -> Self:
        """It has no `record` until `restore` has put the secrets back."""
        journal = cls(_path(folder), 0, time.monotonic())
        try:
            data = _whole_lines(folder)
            journal._earlier_lines = _parse(data, folder / NAME)
        except InputError:
            journal.close()
            raise
        os.ftruncate(journal._file, len(data))
        journal.published = _record([(line.age, line.event) for line in journal._earlier_lines])
        journal._zero -= journal.published.age
        return journal

    def restore(self, keyring: Keyring, text_of: Callable[[Workload], str], index_url: str | None) -> None:
        """Raises InputError, which names each secret that the keyring lacks.

        `text_of` gives a workload's true text. `index_url` is the index from now on, as it would be published.
        """
        keyring.require(need for line in self._earlier_lines for need in _still_needed(line, index_url))
        events = [(line.age, keyring.restored(line.event, _beside_the_text(line))) for line in self._earlier_lines]
        age, start = events[0]
        assert isinstance(start, Started)

        def as_it_was(workload: Workload) -> Workload:
            return replace(workload, source=text_of(workload), server=workload.server and as_it_was(workload.server))

        checks = tuple(replace(check, workload=as_it_was(check.workload)) for check in start.question.checks)
        self.record = _record([(age, replace(start, question=replace(start.question, checks=checks))), *events[1:]])

    @property
    def withheld_variables(self) -> set[str]:
        return {name for line in self._earlier_lines for need in line.withheld.values() for name in need.variables}

    @property
    def withheld_from_workloads(self) -> Withheld | None:
        """What their copies in the run folder lack."""
        return self._earlier_lines[0].withheld.get(WORKLOAD)

    @property
    def age(self) -> float:
        return time.monotonic() - self._zero

    def scratch(self) -> Self:
        """A copy that keeps what is added to it in memory."""
        other = copy.copy(self)
        other._is_on_disk = False
        # Ctrl-C may have come between the two records' additions.
        count = min(len(self.record.history), len(self.published.history))
        other.record, other.published = _record(self.record.history[:count]), _record(self.published.history[:count])
        return other

    def append(self, event: Event) -> Line:
        line = self._write(event)
        self.record.add(line.age, event)
        self.published.add(line.age, line.event)
        return line

    def _write(self, event: Event) -> Line:
        line = Line(round(self.age, 2), *published(event))
        if not self._is_on_disk:
            return line
        rest = memoryview(encode(line))
        while rest:
            rest = rest[os.write(self._file, rest) :]
        os.fdatasync(self._file)
        return line

    def close(self) -> None:
        os.close(self._file)
