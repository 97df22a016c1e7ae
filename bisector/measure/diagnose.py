"""The experiments of `diagnose`."""

import contextlib
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

import psutil

from bisector.inquiry.diagnose.queueing import UNWAITED, WAITED
from bisector.measure.outcomes import what_ran
from bisector.measure.session import OutOfTime, Session, Setting, Subject
from bisector.measure.starting import session
from bisector.measure.view.lessons import started_again_as_needed
from bisector.model.events import Tried
from bisector.model.measurement import Series
from bisector.model.question import Workload
from bisector.probe.protocol import Facts, Finish, Loaded, Observe, ObservedCall, Placement, Watch

AS_IT_IS, FLUSHED = "as it is", "subnormals flushed"
"""The names of the two long series."""
DIGITS = 4
"""Significant digits that are stored. Timings hold no more, and a long series has thousands of them."""

# The long series
TURN = 0.03
"""Seconds of calls before the twin has its turn: short enough that both meet the same load."""
MOST_CALLS_IN_A_TURN = 50
"""The machine's speed is read once in a turn, and has to be known all along the series."""
LEAST_CALLS = 4
"""Made even when the time is up, so that some call is past the warm-up."""
LATE_DRIFT = 1000
"""Calls that are worth extra time to reach, since drift often starts late."""
ROOM_FOR_A_TWIN = 1.5
"""Free memory that a twin needs, as a multiple of the first process's after set-up. Calls allocate more."""
SHORTEST_CALL = 1e-6
"""Seconds. A floor, since a time less its wait for a core can come out as zero."""

# Pacing
PACING_ROUNDS = 5
"""Enough that a finding can allow one of them to disagree."""
LEAST_PACING_ROUNDS = 2
"""A finding needs two rounds that agree."""
PACING_OVERRUN = 3
"""Calls that keep growing end the experiment at this multiple of its time."""
WARMUP_CALLS = 3
"""These often compile or allocate."""
SPACED_CALLS = 3
"""In each round: the fewest whose median ignores one stall."""
PAUSE_IN_CALLS = 3
"""A pause lasts as long as this many calls, so that work which a call left queued is over by the next."""
SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
"""Seconds: long enough for a device to fall idle, and short enough for several rounds."""
BURST_SECONDS = 0.5
"""Long enough for a queue to fill or a rate limit to set in."""
SHORTEST_BURST, LONGEST_BURST = 6, 80
"""Calls. Only the later half of a burst is judged, which takes three for a median."""

# Sweeps
SWEEP_CALLS = 30
"""Enough for a steady median at one value of the parameter."""


NamedCalls = list[tuple[str, list[ObservedCall]]]
"""A name may come several times, once for each round."""


def _calls(opened: Session, count: int, wait: bool = True, pause: float = 0.0) -> list[ObservedCall]:
    reply = opened.ask(Observe(count, wait, pause))
    return list(reply.calls) if reply else []


def _stored(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(float(f"{value:.{DIGITS}g}") for value in values)


def _series(name: str, calls: list[ObservedCall], facts: Facts) -> Series:
    frameworks = facts.frameworks
    return Series(
        name,
        returned=_stored(call.returned for call in calls),
        finished=_stored(call.finished for call in calls),
        least=_stored(call.least for call in calls),
        compiles=_stored(call.compiles for call in calls),
        compile_seconds=_stored(call.compile_seconds for call in calls),
        syncs=_stored(call.syncs for call in calls),
        sync_seconds=_stored(call.sync_seconds for call in calls),
        reference=_stored(call.reference for call in calls),
        lines={kind: line for kind, (line, _) in frameworks.busiest_lines.items()},
        repeats={kind: count for kind, (_, count) in frameworks.busiest_lines.items()},
        device=frameworks.device,
        asked_for_gpu=frameworks.asked_for_gpu,
    )


def _next_turn_size(turn: list[ObservedCall]) -> int:
    """As many calls as fill a turn, but at most twice the last number, in case those were quick by chance."""
    typical = max(median(call.finished for call in turn), SHORTEST_CALL)
    return max(1, min(MOST_CALLS_IN_A_TURN, 2 * len(turn), int(TURN / typical)))


@dataclass(frozen=True)
class Experiment:
    name: str
    subject: Subject
    workload: Workload
    setting: Setting
    seconds: float
    keywords: dict[str, Any] = field(default_factory=dict)
    printed: list[str] = field(default_factory=list)
    """By each process that has ended."""

    def _open(self, stack: contextlib.ExitStack, flush: bool = False) -> tuple[Session, int]:
        """The session once it is set up, and its memory."""
        opened = stack.enter_context(session(self.subject, self.setting, self.workload, cold=True))
        # The twin may meet a lock that the first process holds. It is then left out.
        placement = Placement(has_company=flush, flushes_subnormals=flush)
        opened.load(self.workload, Watch(counters=True), placement, keywords=self.keywords)
        loaded = opened.receive(Loaded)
        return opened, loaded.memory if loaded else 0

    def _tried(self, opened: Session, named: NamedCalls) -> Tried:
        facts = opened.ask(Finish())
        self.printed.append(opened.log)
        if facts is None:
            return Tried(self.name, (), opened.failure.reason if opened.failure else "")
        series = tuple(_series(name, calls, facts) for name, calls in named if calls)
        return Tried(self.name, series, ran=what_ran(opened, facts))

    @started_again_as_needed
    def long_series(self, most: int, stretch: float = 1.0) -> Tried:
        """The workload as it is, taking turns with a twin that flushes subnormal numbers to zero.

        It may take `stretch` times its time, if that gets it past `LATE_DRIFT` calls.
        """
        with contextlib.ExitStack() as stack:
            plain, memory = self._open(stack)
            twin = None
            has_room = ROOM_FOR_A_TWIN * memory < psutil.virtual_memory().available
            if not plain.failure and has_room and not self.setting.views.shared:  # the two would meet there
                twin, _ = self._open(stack, flush=True)
            calls, flushed = self._take_turns(plain, twin, most if self.workload.function else 1, stretch)
            tried = self._tried(plain, [(AS_IT_IS, calls)])
            series = tried.series
            if twin and series:
                series += self._tried(twin, [(FLUSHED, flushed)]).series
        return replace(tried, series=series, processes=2 if twin else 1)

    def _take_turns(
        self, plain: Session, twin: Session | None, most: int, stretch: float
    ) -> tuple[list[ObservedCall], list[ObservedCall]]:
        calls: list[ObservedCall] = []
        flushed: list[ObservedCall] = []
        count, stretched = 1, False
        end = time.monotonic() + self.seconds
        while len(calls) < most and (len(calls) < LEAST_CALLS or time.monotonic() < end):
            turn = _calls(plain, count)
            if not turn:
                break
            calls += turn
            if twin:
                flushed += _calls(twin, count)
            if not stretched and time.monotonic() >= end and len(calls) * stretch >= LATE_DRIFT:
                end += (stretch - 1) * self.seconds
                stretched = True
            count = _next_turn_size(turn)
        return calls, flushed

    @started_again_as_needed
    def pacing(self, call: float, unwaited_too: bool) -> Tried:
        """Rounds of spaced calls and of calls back to back. `call` is about how many seconds one takes."""
        limit = time.monotonic() + PACING_OVERRUN * self.seconds
        if self.setting.deadline and self.setting.deadline < limit:
            return self._pacing(call, unwaited_too)
        try:
            return replace(self, setting=replace(self.setting, deadline=limit))._pacing(call, unwaited_too)
        except OutOfTime:
            return Tried(self.name, (), "its calls grew too long for the time")

    def _pacing(self, call: float, unwaited_too: bool) -> Tried:
        pause = min(max(PAUSE_IN_CALLS * call, SHORTEST_PAUSE), LONGEST_PAUSE)
        burst = min(max(int(BURST_SECONDS / call), SHORTEST_BURST), LONGEST_BURST)
        modes = [WAITED, UNWAITED] if unwaited_too else [WAITED]
        named: NamedCalls = []
        with contextlib.ExitStack() as stack:
            opened, _ = self._open(stack)
            _calls(opened, WARMUP_CALLS)
            end = time.monotonic() + self.seconds
            for rounds_done in range(PACING_ROUNDS):
                if rounds_done >= LEAST_PACING_ROUNDS and time.monotonic() > end:
                    break
                for mode in modes:
                    named.append((mode.spaced, _calls(opened, SPACED_CALLS, mode.waits, pause)))
                    named.append((mode.burst, _calls(opened, burst, mode.waits)))
            return self._tried(opened, named)

    @started_again_as_needed
    def sweep_point(self) -> Tried:
        with contextlib.ExitStack() as stack:
            opened, _ = self._open(stack)
            calls = _calls(opened, 1)
            end = time.monotonic() + self.seconds
            if self.workload.function:
                calls = _calls(opened, 1)  # the first one was warm-up
                while len(calls) < SWEEP_CALLS and time.monotonic() < end and not opened.failure:
                    calls += _calls(opened, 1)
            return self._tried(opened, [(self.name, calls)])
