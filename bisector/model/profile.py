"""Where one candidate's time or memory went, and how two such profiles differ."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

ProfileKind = Literal["calls", "first call", "imports", "allocations"]
Code = Literal["new", "changed", "same", "unread", "native", "outside", "ours"]
"""A function against the other side of the step. The first five belong to a package that moved: `unread` where its
source is out of reach, and `native` where it has none. `outside` is all other code, and `ours` is bisector's probe."""
TOP_LEVEL = "<module>"
"""Python's name for the code that runs when a file is imported."""


@dataclass(frozen=True)
class Symbol:
    """What a profile calls a function. It is the same on both sides of a step."""

    name: str
    """Such as `Frame.mask`."""
    file: str = ""
    """Such as `pandas/core/frame.py`, or a native function's library. A built-in function and a module have none."""

    @property
    def label(self) -> str:
        """For the reader."""
        return f"{self.name} ({self.file})" if self.file else self.name

    @property
    def is_anonymous(self) -> bool:
        """Python names such code in angle brackets: a lambda, a comprehension or a file's top level."""
        return self.name.startswith("<")

    @property
    def is_built_in(self) -> bool:
        return self.is_anonymous and not self.file

    @property
    def is_frozen(self) -> bool:
        """It is compiled into the interpreter, as the import system is."""
        return self.file.startswith("<frozen")

    @property
    def is_of_the_import_system(self) -> bool:
        return self.file.startswith("<frozen importlib")


WAITING = Symbol("(waiting for the work to end)")
"""Stands for work that a call left queued on a device, or running in the background."""


@dataclass(frozen=True)
class Caller:
    symbol: Symbol
    calls: float
    total: float


@dataclass(frozen=True)
class Function:
    """Counts and seconds are for one call of the workload. In a profile of imports it is a module."""

    symbol: Symbol
    calls: float
    own: float
    total: float
    """With all that it calls."""
    scatter: float = 0.0
    """How far `own` varied when the profile was repeated."""
    callers: tuple[Caller, ...] = ()
    code: Code = "unread"
    path: str = ""
    """Of its source, under site-packages. Empty for any other."""
    line: int = 0


Graph = Mapping[Symbol, Function]


@dataclass(frozen=True)
class Operator:
    """What a framework's own profiler reports."""

    kind: Literal["operator", "kernel", "program"]
    name: str
    calls: float
    total: float
    scatter: float = 0.0


@dataclass(frozen=True)
class Compiled:
    """One of XLA's programs, with how often it holds each operation."""

    name: str
    given: dict[str, int]
    """As JAX handed it over."""
    optimised: dict[str, int]


@dataclass(frozen=True)
class Profile:
    candidate: str
    native: tuple[Function, ...] = ()
    """Samples show only the seconds of each, and neither calls nor callers."""
    note: str = ""
    """What is missing, and why."""
    functions: tuple[Function, ...] = ()
    modules: tuple[Function, ...] = ()
    operators: tuple[Operator, ...] = ()
    native_sample: float = 0.0
    """The seconds that one sample of `native` stands for. Zero where none was taken."""
    allocations: tuple[Function, ...] = ()
    """In place of seconds, each has the bytes that it had allocated and that were still held at the peak."""
    compiled: tuple[Compiled, ...] = ()

    @property
    def call_graph(self) -> tuple[Function, ...]:
        return self.functions or self.modules


@dataclass(frozen=True)
class Calls:
    """How often one function calls another, on each side of the step."""

    name: str
    before: float
    after: float


@dataclass(frozen=True)
class Compilation:
    """Where the two sides' compiled programs begin to differ."""

    program: str
    differs: Literal["given", "optimised", "neither"]
    operations: tuple[Calls, ...]
    """Those whose count differs most there."""


@dataclass(frozen=True)
class Cause:
    """One entry of a result's `explanation`. Amounts are seconds, or bytes for an allocation."""

    kind: Literal["function", "native", "operator", "kernel", "program", "import", "allocation"]
    name: str
    before: float
    after: float
    growth: float
    """The part of the difference that is this entry's own doing."""
    calls_before: float | None = None
    calls_after: float | None = None
    callers: tuple[Calls, ...] = ()
    """The chain that leads to it, the nearest first."""
    callee: Calls | None = None
    """The function in which most of the growth is spent, where that is not this one."""
    code: str | None = None
    """`new`, `changed` or `same`, where both sides' source could be read."""
    file: str | None = None
    line_before: int | None = None
    line_after: int | None = None
    share: float | None = None
    """The part of the step that its growth makes up. None in a result that an older bisector wrote."""
    compilation: Compilation | None = None
    symbol: Symbol | None = None
    """What `name` is the label of. None for an import or an operator. Not part of the JSON."""

    @property
    def bare_name(self) -> str:
        return self.symbol.name if self.symbol else self.name

    def callers_in_its_package(self, functions: Iterable[Function]) -> list[Symbol]:
        """The nearest first, until the chain leaves the package. `functions` are those of the slow side's profile."""
        top = self.file and self.file.partition("/")[0]
        own = {item.symbol.label: item.symbol for item in functions if item.path.partition("/")[0] == top}
        return [own[name] for name in takewhile(own.__contains__, (caller.name for caller in self.callers))]
