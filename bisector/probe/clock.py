"""Wall time, and how much of it went to waiting for a core."""

import contextlib
import os
import resource
import time
from typing import Optional, Tuple

from .protocol import Span

Reading = Tuple[float, float, float]
_now, _process_time = time.perf_counter, time.process_time  # a workload may patch the module
allowed_cores = os.sched_getaffinity  # and `one_core.py` patches this


def _queued(path: str) -> float:
    """The second field of schedstat is the time spent runnable and not running, in nanoseconds."""
    with contextlib.suppress(OSError, IndexError, ValueError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return int(os.read(descriptor, 128).split()[1]) / 1e9
        finally:
            os.close(descriptor)
    return 0.0


def queued_by(process: int) -> float:
    """Its main thread."""
    return _queued("/proc/{}/schedstat".format(process))


def queued_by_all_threads() -> float:
    return sum(_queued("/proc/self/task/{}/schedstat".format(task)) for task in os.listdir("/proc/self/task"))


def computed() -> float:
    """This thread's CPU time."""
    return time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID)


def _others() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    own = computed()
    return _process_time() - own + children.ru_utime + children.ru_stime


def _moment() -> Tuple[float, float]:
    """The time, and the waiting up to that very time: read again if we lost the core in between."""
    queued = _queued("/proc/thread-self/schedstat")
    while True:
        now, before, queued = _now(), queued, _queued("/proc/thread-self/schedstat")
        if queued == before:
            return now, queued


def move_to(turn: Optional[int], stay: bool = False) -> None:
    """Go to the core of that turn, and unless told to stay, at once be free to leave it.

    Cores differ in speed from moment to moment (a busy sibling thread, an efficiency core), so both sides of
    a pair should start on the same one. Staying pinned would hide what threads do.
    """
    if turn is not None:
        with contextlib.suppress(OSError):
            cores = sorted(allowed_cores(0))
            os.sched_setaffinity(0, [cores[turn % len(cores)]])
            if not stay:
                os.sched_setaffinity(0, cores)


def start() -> Reading:
    others = _others()
    now, queued = _moment()
    # Begin after the reading, so that its cost is not timed.
    fresh = _now()
    return (fresh if fresh - now < 1e-4 else now), queued, others


def since(reading: Reading) -> Span:
    end = _now()
    now, queued = _moment()
    return Span((end if now - end < 1e-4 else now) - reading[0], queued - reading[1], _others() - reading[2])
