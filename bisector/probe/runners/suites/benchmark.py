"""What the tools' modules have in common: a benchmark that was found, and one that is ready to be called."""

import contextlib
import gc
import re
from typing import Any, Callable, ContextManager, Iterator, List, Optional, Tuple

from ... import protocol
from ...failures import Worded
from ...protocol.cases import key_of

ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
Timed = Callable[[int], None]
"""Makes that many calls, and times them."""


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
        afresh: Optional[Callable[[Timed], None]] = None,
        may_reuse: bool = False,
    ) -> None:
        self.call = call
        self.afresh = afresh
        """For one that is set up before each sample: does that, and has the calls timed, in batches of one size."""
        self.may_reuse = may_reuse
        """Its author has not said that each call needs its own set-up."""
        self.has_a_series = False
        """Its own tool makes several calls on one set-up."""
        self.runs_once = False
        """Its own tool makes only one call in a process, so what is done on the first call counts."""
        self.while_timed: Callable[[], ContextManager[Any]] = contextlib.ExitStack
        """Entered around each sample, for the conditions in which its own tool times it."""
        self.timings: List[Tuple[float, int]] = []
        """Of each batch so far: the seconds of one call, and how many calls there were."""
        self.own_span: Optional[protocol.Span] = None
        """Of the last call, if that ran in another interpreter."""
        self.figure: Optional[float] = None
        """What the last call measured, if it is not judged by its time."""


Use = Callable[[Ready], None]
"""Returns when the benchmark is no longer needed."""


@contextlib.contextmanager
def without_collector() -> Iterator[None]:
    """As in `timeit`. Garbage is collected between the samples."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def on_one_line(text: str) -> str:
    """A parameter's text, without the address that differs in each process."""
    return " ".join(ADDRESS.sub("", text).split())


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
