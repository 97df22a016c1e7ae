"""Reads the ledgers of a process and its children, while they still run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from bisector.probe.protocol.files import ledger

T = TypeVar("T")
ROW_SIZE = ledger.WIDTH * ledger.NUMBER_SIZE


class Counts(NamedTuple):
    runs: float = 0.0
    seconds: float = 0.0
    raised: float = 0.0
    entered: float = 0.0


class Counted(NamedTuple):
    """`ledger.Row` explains the fields."""

    kind: str
    name: str
    key: str
    line: int


@dataclass(frozen=True)
class Page:
    """What all the processes had written down at one moment."""

    counts: dict[Counted, Counts] = field(default_factory=dict)
    notes: tuple[Any, ...] = ()
    pids: frozenset[int] = frozenset()

    def since(self, earlier: "Page") -> "Page":
        counts = {}
        for counted, now in self.counts.items():
            then = earlier.counts.get(counted, Counts())
            if now.runs > then.runs or now.seconds > then.seconds:
                counts[counted] = Counts(
                    now.runs - then.runs, now.seconds - then.seconds, now.raised - then.raised, now.entered
                )
        return Page(counts, self.notes[len(earlier.notes) :], self.pids)

    def rows(self, kind: str) -> Iterator[tuple[Counted, Counts]]:
        return ((counted, counts) for counted, counts in self.counts.items() if counted.kind == kind)

    def of(self, kind: type[T]) -> list[T]:
        return [note for note in self.notes if isinstance(note, kind)]


class Pages:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read_to: dict[Path, int] = defaultdict(int)
        self._rows: dict[Path, list[ledger.Row]] = defaultdict(list)
        self._notes: list[Any] = []

    def now(self) -> Page:
        for path in sorted(self.folder.glob(f"*{ledger.NOTES}")):
            self._read_on(path)
        totals: dict[Counted, Counts] = defaultdict(Counts)
        for path, rows in self._rows.items():
            with path.with_suffix(ledger.COUNTS).open("rb") as file:
                numbers = memoryview(file.read((max(row.number for row in rows) + 1) * ROW_SIZE)).cast("d")
            for row in rows:
                own, counted = numbers[row.number * ledger.WIDTH :][: ledger.WIDTH], Counted(*row[1:])
                totals[counted] = Counts(*(one + other for one, other in zip(totals[counted], own, strict=True)))
        pids = frozenset(int(path.name.partition("-")[0]) for path in self._read_to)
        return Page(dict(totals), tuple(self._notes), pids)

    def _read_on(self, path: Path) -> None:
        with path.open("rb") as file:
            file.seek(self._read_to[path])
            *lines, _ = file.read().split(b"\n")
        for line in lines:
            self._read_to[path] += len(line) + 1
            note = ledger.decode(line.decode())
            (self._rows[path] if isinstance(note, ledger.Row) else self._notes).append(note)
