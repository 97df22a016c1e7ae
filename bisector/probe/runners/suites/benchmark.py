"""What the tools' modules have in common: a benchmark that was found, and one that is ready to be called."""

import contextlib
import hashlib
from typing import Any, Callable, ContextManager, Optional

from ... import protocol
from ...failures import Worded

KEY_DIGITS = 16
"""64 bits tell any two names of a suite apart."""


class Skipped(Worded):
    """The author does not want this benchmark run here."""

    def failure(self) -> protocol.Skipped:
        return protocol.Skipped(str(self))


class NotLoaded(Worded):
    """This version does not have the benchmark, or cannot import its file."""


class Failed(Worded):
    """An error that the tool has caught, in the tool's words."""


class Ready:
    """A benchmark that has been set up."""

    def __init__(
        self,
        call: Callable[[], Any],
        afresh: Optional[Callable[[Callable[[], None]], None]] = None,
        may_reuse: bool = False,
    ) -> None:
        self.call = call
        self.afresh = afresh
        """For one that is set up before each call: does that, and then runs the function that times the call."""
        self.may_reuse = may_reuse
        """Its author has not said that each call needs its own set-up."""
        self.runs_once = False
        """Its own tool makes only one call in a process, so what is done on the first call counts."""
        self.while_timed: Callable[[], ContextManager[Any]] = contextlib.ExitStack
        """Entered around each sample, for the conditions in which its own tool times it."""
        self.own_span: Optional[protocol.Span] = None
        """Of the last call, if that ran in another interpreter."""
        self.figure: Optional[float] = None
        """What the last call measured, if it is not judged by its time."""


Use = Callable[[Ready], None]
"""Returns when the benchmark is no longer needed."""


def key_of(identity: str) -> str:
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:KEY_DIGITS]


class Benchmark:
    def __init__(self, name: str, file: str, kind: str = "time", unit: str = "") -> None:
        self.name, self.file, self.kind, self.unit = name, file, kind, unit
        self.key = key_of(name)

    def found(self) -> protocol.FoundBenchmark:
        return protocol.FoundBenchmark(self.name, self.key, self.file, self.kind, self.unit)

    def run(self, use: Use, following: Optional["Benchmark"]) -> None:
        """Set it up, `use` it, and tear down whatever the `following` one does not share."""
        raise NotImplementedError


class Unloadable(Benchmark):
    """Stands for the benchmarks of a file that cannot be imported."""

    def __init__(self, name: str, file: str, error: Exception) -> None:
        super().__init__(name, file, "file")
        self.error = error

    def run(self, use: Use, following: Optional[Benchmark]) -> None:
        raise self.error
