"""What `diagnose` asks of the worker."""

import ctypes
import os
import time
from typing import Any, Callable, Dict, List

from . import clock
from .adapters import Frameworks

# For each architecture: the word of fenv_t that holds the control register, and the bits to set.
FLUSH_BITS = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}


def flush_subnormals() -> None:
    """Set flush-to-zero before any thread starts: threads inherit it."""
    word, bits = FLUSH_BITS[os.uname().machine]
    libm, state = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 16)()
    libm.fegetenv(state)
    state[word] |= bits
    libm.fesetenv(state)


def _reference() -> float:
    start = time.perf_counter()
    sum(number * number for number in range(500))
    return time.perf_counter() - start


def series(call: Callable[[], Any], frameworks: Frameworks, command: Dict[str, Any]) -> Dict[str, Any]:
    """Call by call: the time to return and to finish, the waits for a core, and the framework's counters."""
    rows: List[List[float]] = []
    results = []
    for _ in range(command["count"]):
        if command["pause"]:
            time.sleep(command["pause"])
        counters, queued, start = frameworks.counters(), clock.queued_by_all_threads(), clock.start()
        results.append(call())
        returned = clock.since(start)
        if command["wait"]:
            frameworks.wait(results.pop())
            frameworks.barrier()
        finished = clock.since(start)
        queued = max(clock.queued_by_all_threads() - queued, finished[1])
        counted = [b - a for a, b in zip(counters, frameworks.counters())]
        # The counters' times are wall times, so they lose the same share to waiting as the call does.
        running = 1 - finished[1] / finished[0]
        counted[1::2] = [seconds * running for seconds in counted[1::2]]
        rows.append([returned[0] - returned[1], finished[0] - finished[1], finished[0] - queued, *counted])
    frameworks.wait(results)
    frameworks.barrier()
    reference = min(_reference() for _ in range(5))
    return {"rows": [[*row, reference] for row in rows]}
