"""The append-only record of a run: one JSON object a line, on disk before anything is done about it."""

import dataclasses
import fcntl
import json
import os
import time
from pathlib import Path
from typing import Annotated, Any, Self

from bisector.errors import InputError
from bisector.model.events import Event, Record, Started
from bisector.model.result import FORMAT
from bisector.privacy import anonymous, hide_secrets

NAME = "journal.jsonl"
PUBLISHED = {"reason", "message", "problem", "notes", "summary", "next_steps", "note", "failure", "source"}
PUBLISHED |= {"args", "env", "requirements", "build_command", "lines"}
ADDRESSES = {"index_url", "extra_index_urls", "find_links", "repo", "pins", "channel", "links", "lock"}


def _clean(value: Any, name: str = "") -> Any:
    """A copy that is safe to share. Fields that identify things are left as they are."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {f.name: _clean(getattr(value, f.name), f.name) for f in dataclasses.fields(value)}
        return type(value)(**fields)
    if isinstance(value, tuple) and value and not isinstance(value[0], float):
        return tuple(_clean(item, name) for item in value)
    if isinstance(value, dict):
        return {key: _clean(item, name) for key, item in value.items()}
    if isinstance(value, str) and value and name in PUBLISHED | ADDRESSES:
        return anonymous(value) if name in PUBLISHED else hide_secrets(value)
    return value


def _parse(data: bytes, path: Path) -> tuple[Record, int]:
    """The record, and the length of its whole lines. A last line without its end is a torn write."""
    from pydantic import Field, TypeAdapter, ValidationError

    adapter: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])
    whole = data[: data.rfind(b"\n") + 1]
    record = None
    for number, line in enumerate(whole.splitlines(), 1):
        try:
            fields = json.loads(line)
            if number == 1 and fields["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {fields['format']}, and this bisector reads up to {FORMAT}. Upgrade bisector."
                )
            age, event = float(fields.pop("at")), adapter.validate_python(fields)
            if isinstance(event, Started) and record is None:
                record = Record(event)
            elif record is None or isinstance(event, Started):
                raise ValueError("a journal has one start, on its first line")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise InputError(
                f"{path} is damaged at line {number} ({why}). To keep what was measured before that, "
                f"cut the file to its first {number - 1} lines."
            ) from None
        record.add(age, event)
    if record is None:
        raise InputError(f"{path} is empty: the run ended before it began. Start it again.")
    return record, len(whole)


def _path(folder: Path) -> Path:
    if not (folder / NAME).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {NAME}. Look under bisect-runs/.")
    return folder / NAME


def read(folder: Path) -> Record:
    return _parse(_path(folder).read_bytes(), folder / NAME)[0]


class Journal:
    """The one writer of a run folder."""

    record: Record

    def __init__(self, folder: Path, flags: int, began: float) -> None:
        self._file, self._zero = os.open(folder / NAME, os.O_WRONLY | os.O_APPEND | flags, 0o666), began
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError(f"Another bisector is working in {folder}. Wait for it, or stop it.") from None

    @classmethod
    def create(cls, folder: Path, start: Started, began: float) -> Self:
        journal = cls(folder, os.O_CREAT, began)
        if os.fstat(journal._file).st_size:
            journal.close()
            raise InputError(f"{folder} already holds a run. Choose another --out.")
        journal.record = Record(_clean(start))
        journal.append(start)
        return journal

    @classmethod
    def reopen(cls, folder: Path) -> Self:
        path = _path(folder)
        journal = cls(folder, 0, time.monotonic())
        try:
            journal.record, length = _parse(path.read_bytes(), path)
        except InputError:
            journal.close()
            raise
        os.ftruncate(journal._file, length)
        journal._zero -= journal.record.age
        return journal

    @property
    def age(self) -> float:
        return time.monotonic() - self._zero

    def append(self, event: Event) -> tuple[float, Event]:
        age, event = round(self.age, 2), _clean(event)
        fields = {"at": age, "event": event.event} | dataclasses.asdict(event)
        line = memoryview(json.dumps(fields, separators=(",", ":"), allow_nan=False).encode() + b"\n")
        while line:
            line = line[os.write(self._file, line) :]
        os.fdatasync(self._file)
        self.record.add(age, event)
        return age, event

    def close(self) -> None:
        os.close(self._file)
