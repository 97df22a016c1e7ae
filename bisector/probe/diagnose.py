"""What `diagnose` asks of the worker."""

import ctypes
import os
import time
from typing import Any, Callable, List

from . import clock
from .frameworks import Frameworks
from .progress import Progress
from .protocol import Observe, Observed, ObservedCall
from .runners import timing

FLUSH_BITS = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}
"""For each architecture: the word of fenv_t that holds the control register, and the bits to set."""
FENV_WORDS = 16
"""Room for an fenv_t on either architecture. The larger one has 8 words."""
REFERENCE_TERMS = 500
"""The fixed piece of work takes tens of microseconds: enough for the clock, and little beside a turn."""
REFERENCE_TRIES = 5
"""The quickest try counts, since any one of them may be interrupted."""


def flush_subnormals() -> None:
    """Set flush-to-zero before any thread starts: threads inherit it."""
    word, bits = FLUSH_BITS[os.uname().machine]
    libm, state = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * FENV_WORDS)()
    libm.fegetenv(state)
    state[word] |= bits
    libm.fesetenv(state)


def _reference() -> float:
    """The time of a fixed piece of work, which shows the machine's own speed."""
    start = time.perf_counter()
    sum(number * number for number in range(REFERENCE_TERMS))
    return time.perf_counter() - start


def observe(
    call: Callable[[], Any], frameworks: Frameworks, progress: Progress, command: Observe, limit: float
) -> Observed:
    """Call by call: the time to return and to finish, the waits for a core, and the framework's counters."""
    calls = []
    unwaited: List[Any] = []
    for _ in range(command.calls):
        if command.pause:
            progress.advance(allowance=command.pause)
            time.sleep(command.pause)
        progress.advance()
        calls.append(_one_call(call, frameworks, command.wait, unwaited))
    # The work of every call that was not waited for may still be queued, and each has its own time-out.
    progress.advance(allowance=limit * max(0, len(unwaited) - 1))
    frameworks.wait(unwaited)
    timing.until_finished(clock.start(), unwaited, frameworks)
    reference = min(_reference() for _ in range(REFERENCE_TRIES))
    return Observed([observed._replace(reference=reference) for observed in calls])


def _one_call(call: Callable[[], Any], frameworks: Frameworks, wait: bool, unwaited: List[Any]) -> ObservedCall:
    """One call. Without `wait`, its result is added to `unwaited`."""
    before = frameworks.counters()
    all_queued_before = clock.queued_by_all_threads()
    start = clock.start()
    result = call()
    wall_to_return, queued_to_return, _ = clock.since(start)
    if wait:
        frameworks.wait(result)
        wall, queued, _ = timing.until_finished(start, result, frameworks)
    else:
        wall, queued, _ = clock.since(start)
        unwaited.append(result)
    all_queued = max(clock.queued_by_all_threads() - all_queued_before, queued)
    if frameworks.driver and frameworks.driver.used:  # the card worked on while we waited for a core
        queued = all_queued = 0.0
    after = frameworks.counters()
    # The counters' times are wall times, so they lose the same share to waiting as the call does.
    running_share = 1 - queued / wall
    return ObservedCall(
        returned=wall_to_return - queued_to_return,
        finished=wall - queued,
        least=wall - all_queued,
        compiles=after.compiles - before.compiles,
        compile_seconds=(after.compile_seconds - before.compile_seconds) * running_share,
        syncs=after.syncs - before.syncs,
        sync_seconds=(after.sync_seconds - before.sync_seconds) * running_share,
    )
