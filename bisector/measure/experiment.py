"""The experiments of `diagnose`."""

import contextlib
import time
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

import psutil

from bisector.measure import gpu
from bisector.measure.session import OutOfTime, Reply, Session, Setting, Subject, session
from bisector.model.events import Tried
from bisector.model.measurement import Series
from bisector.model.question import Workload

Rows = list[list[float]]
CHUNK = 0.03
"""Seconds of calls in one turn of the long series."""
PACING_ROUNDS = 5


def _calls(opened: Session, count: int, wait: bool = True, pause: float = 0.0) -> Rows:
    reply = opened.ask("series", count=count, wait=wait, pause=pause)
    return reply["rows"] if reply else []


def _series(name: str, rows: Rows, facts: Reply) -> Series:
    a, b, c, d, e, f, g, h = (tuple(float(f"{value:.4g}") for value in column) for column in zip(*rows, strict=True))
    busiest = {kind: found for kind, found in facts["lines"].items() if found}
    lines, repeats = ({kind: found[part] for kind, found in busiest.items()} for part in (0, 1))
    return Series(name, a, b, c, d, e, f, g, h, lines, repeats, facts["device"], facts["asked_for_gpu"])


@dataclass(frozen=True)
class Experiment:
    name: str
    subject: Subject
    workload: Workload
    setting: Setting
    seconds: float
    keywords: dict[str, Any] = field(default_factory=dict)

    def _open(self, stack: contextlib.ExitStack, flush: bool = False) -> tuple[Session, int]:
        """The session once it is set up, and its memory."""
        card = gpu.pick() if self.setting.device == "gpu" else None
        opened = stack.enter_context(session(self.subject, self.setting, self.workload, card.uuid if card else None))
        opened.load(self.workload, watch=True, flush_subnormals=flush, keywords=self.keywords)
        loaded = opened.receive()
        return opened, loaded["memory"] if loaded else 0

    def _tried(self, opened: Session, named: dict[str, Rows]) -> Tried:
        facts = opened.ask("finish")
        if facts is None:
            return Tried(self.name, (), opened.failure.reason if opened.failure else "")
        return Tried(self.name, tuple(_series(name, rows, facts) for name, rows in named.items() if rows))

    def long_series(self, most: int, stretch: float = 1.0) -> Tried:
        """The workload as it is, taking turns with a twin that flushes subnormal numbers to zero.

        It may take `stretch` times its time, if that gets it past a thousand calls: drift often starts late.
        """
        with contextlib.ExitStack() as stack:
            plain, memory = self._open(stack)
            fits = not plain.failure and 1.5 * memory < psutil.virtual_memory().available
            twin = self._open(stack, flush=True)[0] if fits else None
            rows, flushed, count, end = Rows(), Rows(), 1, time.monotonic() + self.seconds
            while len(rows) < (most if self.workload.function else 1) and (len(rows) < 4 or time.monotonic() < end):
                if not (turn := _calls(plain, count)):
                    break
                rows += turn
                flushed += _calls(twin, count) if twin else []
                if time.monotonic() >= end and len(rows) * stretch >= 1000:
                    end, stretch = end + (stretch - 1) * self.seconds, 0
                count = max(1, min(50, 2 * count, int(CHUNK / max(median(row[1] for row in turn), 1e-6))))
            tried = self._tried(plain, {"as it is": rows})
            more = self._tried(twin, {"subnormals flushed": flushed}).series if twin and tried.series else ()
        return Tried(self.name, tried.series + more, tried.failure, 1 + fits)

    def pacing(self, call: float, unwaited_too: bool) -> Tried:
        """Rounds of spaced calls and of calls back to back. `call` is about how long one takes; calls that
        grow far longer end the experiment at three times its share."""
        limit = time.monotonic() + 3 * self.seconds
        if self.setting.deadline and self.setting.deadline < limit:
            return self._pacing(call, unwaited_too)
        try:
            return replace(self, setting=replace(self.setting, deadline=limit))._pacing(call, unwaited_too)
        except OutOfTime:
            return Tried(self.name, (), "its calls grew too long for the time")

    def _pacing(self, call: float, unwaited_too: bool) -> Tried:
        pause, burst = min(max(3 * call, 0.1), 2.0), max(6, min(80, int(0.5 / call)))
        named: dict[str, Rows] = {}
        with contextlib.ExitStack() as stack:
            opened, _ = self._open(stack)
            _calls(opened, 3)
            end = time.monotonic() + self.seconds
            for number in range(PACING_ROUNDS):
                if number >= 2 and time.monotonic() > end:
                    break
                for mode in ("waited", "unwaited")[: 1 + unwaited_too]:
                    named[f"spaced {mode} {number}"] = _calls(opened, 3, mode == "waited", pause)
                    named[f"burst {mode} {number}"] = _calls(opened, burst, mode == "waited")
            return self._tried(opened, named)

    def sweep_point(self) -> Tried:
        with contextlib.ExitStack() as stack:
            opened, _ = self._open(stack)
            rows, end = _calls(opened, 1), time.monotonic() + self.seconds
            if self.workload.function:
                rows = _calls(opened, 1)
                while len(rows) < 30 and time.monotonic() < end and not opened.failure:
                    rows += _calls(opened, 1)
            return self._tried(opened, {self.name: rows})
