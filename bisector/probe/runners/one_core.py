"""A script that shares its core has to do the same work as it would alone."""

import functools
import itertools
import os
import time
from typing import Any, Callable, Set

from ..clock import allowed_cores

CLOCKS = ("time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns")
POLLING = 1000
"""A script that reads the clock this often is waiting for a deadline. Fewer readings take too little time to matter."""


class OneCore:
    """Make this before the process is held to its core."""

    def __init__(self) -> None:
        self._cores = allowed_cores(0)
        self._readings = itertools.count()
        # Libraries size their chunks and pools by the answer.
        os.sched_getaffinity = self._cores_as_if_alone
        for name in CLOCKS:
            if hasattr(time, name):
                setattr(time, name, functools.partial(self._counted, getattr(time, name)))

    def _cores_as_if_alone(self, process: int) -> Set[int]:
        return set(self._cores) if process in (0, os.getpid()) else allowed_cores(process)

    def _counted(self, read: Callable[[], Any]) -> Any:
        next(self._readings)
        return read()

    def was_fair(self) -> bool:
        """Not if it left its core. Nor if it worked until a deadline, since it then got only half of that work done."""
        return len(allowed_cores(0)) == 1 and next(self._readings) < POLLING
