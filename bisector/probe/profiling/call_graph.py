"""cProfile's findings as plain tuples. A workload's children load this file alone, so it imports no other of ours."""

import cProfile
import sys
import threading
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

    from ..protocol import GraphRow, Place  # noqa: F401


class Profilers:
    """One for the thread that makes this, which is turned on and off, and one for each thread that starts later."""

    def __init__(self):  # type: () -> None
        self._all = [cProfile.Profile()]
        self.seconds = self._since = 0.0
        """For how long the first has been on."""
        if sys.version_info < (3, 12):  # from then on, one profiler sees every thread
            threading.setprofile(self._in_a_new_thread)

    def clear(self):  # type: () -> None
        for profiler in self._all:
            profiler.clear()
        self.seconds = 0.0

    def enable(self):  # type: () -> None
        self._since = time.perf_counter()
        self._all[0].enable()

    def disable(self):  # type: () -> None
        self._all[0].disable()
        self.seconds += time.perf_counter() - self._since

    def _in_a_new_thread(self, *_):  # type: (object) -> None
        profiler = cProfile.Profile()
        self._all.append(profiler)
        profiler.enable()

    def graph(self, threads=slice(None)):  # type: (slice) -> list[GraphRow]
        """Thread 0 is the first."""
        return [
            (
                _place(entry.code),
                entry.callcount,
                entry.inlinetime,
                entry.totaltime,
                [(_place(call.code), call.callcount, call.totaltime) for call in entry.calls or ()],
            )
            for profiler in self._all[threads]
            for entry in profiler.getstats()
        ]


def _place(code):  # type: (Any) -> Place
    if isinstance(code, str):  # a function in C
        return "", 0, code
    return code.co_filename, code.co_firstlineno, code.co_name
