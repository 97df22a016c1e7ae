"""Times calls until the device has finished them, and keeps our own bookkeeping off the clock."""

from typing import Any

from .. import clock
from ..frameworks import Frameworks
from ..progress import Progress, marks
from ..protocol import Span
from .work import Function


def until_finished(start: clock.Reading, result: Any, frameworks: Frameworks) -> Span:
    """The span from `start` to the last moment when a device was seen at work.

    The barriers cover nearly all work, at a fixed cost. Looking for the rest can take long, so the clock is read
    first, and read again only if some work proves to be still running. The search is then part of the span, and
    rightly so: the device was busy all through it.
    """
    frameworks.barrier()
    span = clock.since(start)
    for _ in frameworks.late_work(result):
        span = clock.since(start)
    return span


def _until_caught_up(start: clock.Reading, result: Any, function: Function, frameworks: Frameworks) -> Span:
    span = until_finished(start, result, frameworks)
    return until_finished(start, result, frameworks) if function.catch_up() else span


def sample(function: Function, calls: int, frameworks: Frameworks, progress: Progress) -> Span:
    """The span of one call, averaged over `calls` of them."""
    progress.advance()
    call = function.call
    # The loops below write each call's mark to shared memory, which restarts the time-out.
    mark, call_marks = progress.mark, marks(calls)
    if not frameworks.follow_results():
        start = clock.start()
        for mark[0] in call_marks:
            call()
        return _until_caught_up(start, None, function, frameworks).for_each_of(calls)

    result = None
    start = clock.start()
    for mark[0] in call_marks:
        result = None  # two results alive at once would raise the peak of memory
        result = call()
        frameworks.wait(result)
    working = _until_caught_up(start, result, function, frameworks)
    # Freeing a result is the workload's cost in the loop above, so it is for the last call too.
    start = clock.start()
    del result
    freeing = clock.since(start)
    return working.plus(freeing).for_each_of(calls)
