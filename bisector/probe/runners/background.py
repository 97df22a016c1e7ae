"""Threads, processes and executors' jobs that a call starts and leaves running. Python waits for them at exit."""

import functools
import math
import sys
from _thread import get_ident
from typing import TYPE_CHECKING, Any, Callable, List, Optional

if TYPE_CHECKING:
    from ..witness.leftovers import Leftovers

STARTERS = {
    "threading": ("Thread", "start"),
    "multiprocessing.process": ("BaseProcess", "start"),
    "concurrent.futures.thread": ("ThreadPoolExecutor", "submit"),
    "concurrent.futures.process": ("ProcessPoolExecutor", "submit"),
}
"""For each module, the class and the method that begin such work."""
FORGET_AT = 1000
"""Finished work is dropped from the list at this length, so that we keep no results alive."""
LONGEST_AFTER_A_FIRST_CALL = 2.0
"""Seconds. What it has started, and still sleeps after that, is a service."""


class Background:
    def __init__(self, leftovers: Optional["Leftovers"]) -> None:
        """With `leftovers`, it also waits for all else that goes on working: daemons, pools and any child."""
        self._leftovers = leftovers
        self.watching = False
        """True during calls. What the set-up starts is a service, and is not waited for."""
        self.waited = False
        self._started: List[Any] = []
        self._caller = get_ident()
        self._inside = False
        self._collects_its_own = False
        for name in STARTERS:
            self.loaded(name)

    def loaded(self, name: str) -> None:
        if name in STARTERS:
            class_name, method = STARTERS[name]
            kind = getattr(sys.modules.get(name), class_name, None)
            if kind and not hasattr(getattr(kind, method), "__wrapped__"):
                setattr(kind, method, self._noting(getattr(kind, method)))

    def _noting(self, start: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(start)
        def noted(*args: Any, **kwargs: Any) -> Any:
            if not self.watching or self._inside or get_ident() != self._caller:
                return start(*args, **kwargs)
            self._inside = True  # an executor's own workers only end when they are told to
            try:
                future = start(*args, **kwargs)
            finally:
                self._inside = False
            if future is not None:
                self._started.append(_Job(future))
            elif not args[0].daemon and not _is_a_manager(args[0]):
                self._started.append(args[0])
            if len(self._started) % FORGET_AT == 0:
                self._started = self._running()
            return future

        return noted

    def _running(self) -> List[Any]:
        started, self._started = self._started, []
        running = []
        for work in started:
            try:
                if work.is_alive():
                    running.append(work)
            except ValueError:  # a process that has been closed
                continue
        return running

    def wait(self, first_call: bool = False) -> bool:
        """Returns whether anything was still running.

        A thread that only the first call starts may be a service that never ends, so that one is left alone.
        """
        running = self._running() if self._started else []
        for work in () if self._collects_its_own else running:
            if isinstance(work, _Job):
                work.join(on_collecting=self._note_collecting)
                self.waited = True
            elif not first_call:
                work.join()
                self.waited = True
        if self._leftovers and not self._collects_its_own:
            tail = self._leftovers.wait(LONGEST_AFTER_A_FIRST_CALL if first_call else math.inf, first_call)
            self.waited |= bool(tail.name)
            return bool(running or tail.name)
        return bool(running)

    def _note_collecting(self) -> None:
        """A later call asks for the job's result, as a prefetcher does. Waiting would undo that overlap."""
        self._collects_its_own, self.waited = True, False


def _is_a_manager(process: Any) -> bool:
    """multiprocessing ends its own managers at exit, before it waits for children."""
    return type(process).__module__.startswith("multiprocessing") and "Manager-" in process.name


class _Job:
    """An executor's future. It is held only until it is done, so that its result is freed when it would have been."""

    def __init__(self, future: Any) -> None:
        self._future = future
        future.add_done_callback(self._forget)

    def _forget(self, _: Any) -> None:
        self._future = None

    def is_alive(self) -> bool:
        future = self._future
        return future is not None and not future.done()

    def join(self, on_collecting: Callable[[], None]) -> None:
        future = self._future
        if future is None:
            return
        sys.modules["concurrent.futures"].wait([future])
        result = future.result

        def collected(*args: Any, **kwargs: Any) -> Any:
            on_collecting()
            return result(*args, **kwargs)

        future.result = collected
