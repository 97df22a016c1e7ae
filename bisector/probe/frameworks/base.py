"""What an adapter answers, and the tally that its counters write to."""

import collections
import functools
import linecache
import os
import sys
import time
from typing import Any, Callable, Collection, Iterator, Optional, Tuple


class Tally:
    """Events, the time that they took, and the lines of the workload behind them."""

    def __init__(self, path: str) -> None:
        self.path, self.count, self.seconds = path, 0, 0.0
        self.lines: "collections.Counter[int]" = collections.Counter()
        self.paused = False

    def add(self, seconds: float, count: int = 1) -> None:
        if self.paused:
            return
        self.count += count
        self.seconds += seconds
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != self.path:
            frame = frame.f_back
        if frame:
            self.lines[frame.f_lineno] += count

    def wrap(self, function: Any, applies: Callable[[Any], bool] = lambda _: True) -> Any:
        """Count the outermost calls of `function` whose first argument `applies`."""

        @functools.wraps(function)
        def counted(first: Any, *args: Any, **kwargs: Any) -> Any:
            if self.paused or not applies(first):
                return function(first, *args, **kwargs)
            self.paused, start = True, time.perf_counter()
            try:
                return function(first, *args, **kwargs)
            finally:
                self.paused = False
                self.add(time.perf_counter() - start)

        return counted

    def busiest(self) -> Optional[Tuple[str, int]]:
        for number, count in self.lines.most_common(1):
            text = linecache.getline(self.path, number).strip()
            return "{}:{}: {}".format(os.path.basename(self.path), number, text), count
        return None


class Adapter:
    """`wait` and `barrier` are timed with the workload, so their cost must not grow with what it returns."""

    asked_for_gpu = False
    forgets_at_exit: Collection[str] = ()
    """The questions that it cannot answer once the framework's exit functions have run."""
    contexts: Collection[int] = ()
    """The devices on which the driver has shown a context. It is set before `is_recording`, and the last questions."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def follows_results(self) -> bool:
        """Whether `wait` and `late_work` need to see what calls return."""
        return False

    def wait(self, result: Any) -> None:
        """Called after each call, while its result is alive, so that the next call does not overlap its work."""

    def barrier(self) -> None:
        """Wait for all queued work, returned or not."""

    def is_recording(self) -> bool:
        """Whether operations are being traced or captured for later. A wait would fail, or spoil the record."""
        return False

    def is_ready_to_wait(self) -> bool:
        """False while `barrier` has work of its own to do first."""
        return True

    def find_devices(self) -> bool:
        """Whether `barrier` now covers a device that it did not. This runs off the clock."""
        return False

    def late_work(self, result: Any) -> Iterator[None]:
        """Wait for work that `barrier` cannot cover, and yield each time that some was still running.

        This runs off the clock, so it may search the whole result.
        """
        return iter(())

    def count(self, compiles: Tally, syncs: Tally) -> None:
        """Start counting compilations, and reads that make the host wait for the device."""

    def poll(self, compiles: Tally) -> None:
        """Bring the tally up to date from counters that can only be read."""

    def watch_memory(self) -> None:
        """Called after each import while memory is measured, for a library that keeps no peak of its own."""

    def device(self) -> Optional[str]:
        """Where the work really ran."""
        return None

    def opens_contexts(self) -> bool:
        """Whether it may have made a CUDA context only by starting up. A context then proves no work."""
        return False

    def chose_the_cpu(self) -> Optional[bool]:
        """Whether the workload has told it to keep off the GPU."""
        return None

    def refusal(self) -> Optional[str]:
        """None if it can use the GPU. Otherwise its own words for why not, which may be empty."""
        return None

    def built_for(self) -> Optional[str]:
        """The version of CUDA."""
        return None

    def commit(self) -> Optional[str]:
        return None

    def gpu_memory(self) -> Optional[int]:
        """The peak, in bytes."""
        return None
