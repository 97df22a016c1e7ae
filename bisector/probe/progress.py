"""How the supervisor learns that a new call has begun: counters in memory that it shares with the worker.

A message for each call would cost more than a quick call does, and would be timed with it.
"""

import mmap
from typing import NamedTuple, Tuple

WORD = 8
"""Bytes in the count, and in the allowance."""
EVERY_BYTE = bytes(range(256))


class Seen(NamedTuple):
    position: Tuple[int, int]
    """It changes when a call begins."""
    allowance: float


class Progress:
    """Make it before the fork. Only the worker writes to it."""

    def __init__(self) -> None:
        words = memoryview(mmap.mmap(-1, 2 * WORD))
        self._count = words[:WORD].cast("q")
        self._allowance = words[WORD:].cast("d")
        self.mark = mmap.mmap(-1, 1)
        """A timed loop counts its calls with `for mark[0] in marks(calls)`, which adds about 20 ns to each."""

    def advance(self, allowance: float = 0.0) -> None:
        """Start the time-out afresh. What comes next may pass it by `allowance` seconds."""
        self._count[0] += 1
        self._allowance[0] = allowance

    def read(self) -> Seen:
        # In the opposite order to `advance`, so that a new allowance is never held against an old count.
        allowance = self._allowance[0]
        return Seen((self._count[0], self.mark[0]), allowance)


def marks(calls: int) -> bytes:
    """A byte for each call, each different from the one before."""
    rounds = calls // len(EVERY_BYTE) + 1
    return (EVERY_BYTE * rounds)[:calls]
