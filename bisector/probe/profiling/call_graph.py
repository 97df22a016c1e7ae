"""cProfile's findings as plain tuples. A workload's children load it too, so it imports nothing else of ours."""

import cProfile
import sys
import threading
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

    from ..protocol import GraphRow, Place  # noqa: F401

ONE_FOR_ALL_THREADS = sys.version_info >= (3, 12)
"""From then on, cProfile is told of every thread's calls, and keeps them all on one stack."""
EVENTS = ("PY_START", "PY_RESUME", "PY_THROW", "PY_RETURN", "PY_YIELD", "PY_UNWIND", "CALL", "C_RETURN", "C_RAISE")
"""Those of `sys.monitoring` that it listens to."""


class Profilers:
    """One for the thread that makes this, which is turned on and off, and one for each thread that starts later."""

    def __init__(self):  # type: () -> None
        self._all = [cProfile.Profile()]
        self.seconds = self._since = 0.0
        """For how long the first has been on."""
        self._is_on = self._are_apart = False
        if not ONE_FOR_ALL_THREADS:
            threading.setprofile(self._in_a_new_thread)
            return
        start = threading.Thread.start

        def start_apart(thread):  # type: (threading.Thread) -> None
            self._keep_threads_apart()
            start(thread)

        threading.Thread.start = start_apart  # type: ignore[method-assign, assignment]

    def clear(self):  # type: () -> None
        for profiler in self._all:
            profiler.clear()
        self.seconds = 0.0

    def enable(self):  # type: () -> None
        self._since = time.perf_counter()
        self._all[0].enable()
        self._is_on, self._are_apart, self._thread = True, False, threading.get_ident()
        if ONE_FOR_ALL_THREADS and threading.active_count() > 1:
            self._keep_threads_apart()

    def disable(self):  # type: () -> None
        self._all[0].disable()
        self._is_on = False
        self.seconds += time.perf_counter() - self._since

    def _in_a_new_thread(self, *_):  # type: (object) -> None
        profiler = cProfile.Profile()
        self._all.append(profiler)
        profiler.enable()

    def _keep_threads_apart(self):  # type: () -> None
        """Hands each event to its own thread's profiler. That is slower, so it begins only with a second thread."""
        if self._are_apart or not self._is_on:
            return
        self._are_apart = True
        by_thread, monitoring, thread = {self._thread: self._all[0]}, vars(sys)["monitoring"], threading.get_ident

        def handing_on(method):  # type: (str) -> Any
            def callback(*arguments):  # type: (object) -> None
                if thread() not in by_thread:
                    by_thread[thread()] = cProfile.Profile()
                    self._all.append(by_thread[thread()])
                getattr(by_thread[thread()], method)(*arguments)

            return callback

        for event in (getattr(monitoring.events, name) for name in EVENTS):
            direct = monitoring.register_callback(monitoring.PROFILER_ID, event, None)
            monitoring.register_callback(monitoring.PROFILER_ID, event, direct and handing_on(direct.__name__))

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
