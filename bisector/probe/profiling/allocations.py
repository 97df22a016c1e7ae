"""Which lines held the memory at its peak.

tracemalloc sees what Python and NumPy allocate. A library's own allocator, such as Arrow's or PyTorch's, shows as a
rise in the process's peak that tracemalloc does not account for. That is put down to the line that was running.
"""

import itertools
import sys
import traceback
import tracemalloc
from typing import Any, Callable, List, Optional

from ..processes import own_peak
from ..protocol import Allocation

FRAMES = 8
"""Of each allocation: enough to get out of a library's helpers. More would slow every allocation."""
HIGHER, LEAST_RISE = 1.1, 1 << 20
"""A snapshot is slow, so the next one waits for a tenth more memory, and at least this many bytes."""
KEPT = 300
"""Places in the reply, the largest first."""


class Allocations:
    def __init__(self) -> None:
        self._snapshot: Optional[tracemalloc.Snapshot] = None
        self._next_at = 0.0
        self._importing = 0
        self._native: List[Allocation] = []
        tracemalloc.start(FRAMES)
        self._unseen = _unseen()
        sys.setprofile(self._look)

    def __call__(self, load: Callable[[], Any], name: str, importer: str) -> Any:
        """Around an import. What that allocates stays, so it needs no look of its own."""
        sys.setprofile(None)
        self._importing += 1
        try:
            return load()
        finally:
            self._importing -= 1
            if not self._importing:
                self._unseen = _unseen()
                sys.setprofile(self._look)

    def _look(self, frame: Any, event: str, argument: Any) -> None:
        """At each call and return, since a function's temporaries are gone once it has returned."""
        before, self._unseen = self._unseen, _unseen()
        if self._unseen - before > LEAST_RISE:
            running = frame.f_back if event == "call" else frame
            stack = itertools.islice(traceback.walk_stack(running), FRAMES)
            self._native.append((self._unseen - before, [(one.f_code.co_filename, line) for one, line in stack]))
        held = tracemalloc.get_traced_memory()[0]
        if held > self._next_at:
            self._snapshot = None
            self._snapshot = tracemalloc.take_snapshot()
            self._next_at = max(HIGHER * held, held + LEAST_RISE)
            self._unseen = _unseen()

    def at_the_peak(self) -> List[Allocation]:
        sys.setprofile(None)
        tracemalloc.stop()
        found = self._snapshot.statistics("traceback")[:KEPT] if self._snapshot else []
        inwards = 1 if sys.version_info < (3, 7) else -1
        traced = [
            (item.size, [(frame.filename, frame.lineno) for frame in item.traceback][::inwards]) for item in found
        ]
        return [*traced, *sorted(self._native, reverse=True)[:KEPT]]


def _unseen() -> int:
    """Bytes of the process's peak beyond tracemalloc's peak and its own records."""
    return own_peak() - tracemalloc.get_traced_memory()[1] - tracemalloc.get_tracemalloc_memory()
