"""Work that may never be needed, and that must not disturb a timing. It stands still unless it is given time."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

TIME_TO_STAND_STILL = 0.5
"""Seconds that a timing waits for it. Work that takes longer to notice is waiting for the network."""
LONGEST_PAUSE = 20.0
"""Seconds. After that it is dropped: its connections would time out, and another run may want its locks."""


@dataclass(eq=False)
class Spare:
    """One piece of such work, which has a thread of its own."""

    is_dropped: bool = False
    is_at_work: bool = True
    stood_still: float = 0.0
    """Seconds, so far."""


class SpareTime:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._givers = 0
        self._by_thread: dict[int, Spare] = {}

    @contextlib.contextmanager
    def given(self) -> Iterator[None]:
        """Spare work goes on within this, and has come to rest when it ends."""
        with self._changed:
            self._givers += 1
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._givers -= 1
        with self._changed:
            self._changed.wait_for(self._is_still, TIME_TO_STAND_STILL)

    def _is_still(self) -> bool:
        return bool(self._givers) or not any(spare.is_at_work for spare in self._by_thread.values())

    def drop(self, spare: Spare) -> None:
        with self._changed:
            spare.is_dropped = True
            self._changed.notify_all()

    def drop_all(self) -> None:
        for spare in list(self._by_thread.values()):
            self.drop(spare)

    @contextlib.contextmanager
    def doing(self, spare: Spare) -> Iterator[None]:
        """For the work's own thread."""
        with self._changed:
            self._by_thread[threading.get_ident()] = spare
        try:
            yield
        finally:
            with self._changed:
                del self._by_thread[threading.get_ident()]
                self._changed.notify_all()

    @property
    def own_work(self) -> Spare | None:
        """The calling thread's, if it does spare work."""
        return self._by_thread.get(threading.get_ident())

    def clock(self) -> float:
        """One that stands still when the calling thread does."""
        return time.monotonic() - (self.own_work.stood_still if self.own_work else 0.0)

    def may_go_on(self, tools: int | None = None) -> bool:
        """Holds up a thread that does spare work, and its process group of `tools`, until there is time for it."""
        spare = self.own_work
        if spare is None:
            return True
        with self._changed:
            if not (self._givers or spare.is_dropped):
                _signal(tools, signal.SIGSTOP)
                spare.is_at_work, since = False, time.monotonic()
                self._changed.notify_all()
                has_time = self._changed.wait_for(lambda: self._givers or spare.is_dropped, LONGEST_PAUSE)
                spare.is_at_work, spare.is_dropped = True, spare.is_dropped or not has_time
                spare.stood_still += time.monotonic() - since
                _signal(tools, signal.SIGCONT)
            return not spare.is_dropped


def _signal(group: int | None, number: int) -> None:
    if group:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, number)
