"""How the supervisor learns that a new call has begun: a counter in memory that it shares with the worker.

A message for each call would cost more than a quick call does, and would be timed with it.
"""

import mmap
from typing import NamedTuple

WORD = 8
"""Bytes in the counter, and in the allowance."""


class Seen(NamedTuple):
    number: int
    allowance: float


class Progress:
    """Make it before the fork. Only the worker writes to it."""

    def __init__(self) -> None:
        shared = memoryview(mmap.mmap(-1, 2 * WORD))
        self.counter = shared[:WORD].cast("q")
        self._allowance = shared[WORD:].cast("d")

    def advance(self, allowance: float = 0.0) -> None:
        """Start the time-out afresh. What comes next may pass it by `allowance` seconds."""
        self.counter[0] += 1
        self._allowance[0] = allowance

    def next_counts(self, calls: int) -> range:
        """For a timed loop, which advances at the least cost with `for progress.counter[0] in counts`."""
        first = self.counter[0] + 1
        return range(first, first + calls)

    def read(self) -> Seen:
        # In the opposite order to `advance`, so that a new allowance is never held against an old count.
        allowance = self._allowance[0]
        return Seen(self.counter[0], allowance)
