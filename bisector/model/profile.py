"""Where one candidate's time or memory went, and how two such profiles differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

ProfileKind = Literal["calls", "first call", "imports", "allocations"]
Code = Literal["new", "changed", "same", "unread", "native", "outside", "ours"]
"""A function against the other side of the step. The first five belong to a package that moved: `unread` where its
source is out of reach, and `native` where it has none. `outside` is all other code, and `ours` is bisector's probe."""
WAITING = "(waiting for the work to end)"
"""Stands for work that a call left queued on a device, or running in the background."""
TOP_LEVEL = "<module>"
"""Python's name for the code that runs when a file is imported."""


def _without_its_file(name: str, file: str | None) -> str:
    return name.removesuffix(f" ({file})")


@dataclass(frozen=True)
class Caller:
    name: str
    calls: float
    total: float


@dataclass(frozen=True)
class Function:
    """Counts and seconds are for one call of the workload. In a profile of imports it is a module."""

    name: str
    """Such as `Frame.mask (pandas/core/frame.py)`."""
    calls: float
    own: float
    total: float
    """With all that it calls."""
    scatter: float = 0.0
    """How far `own` varied when the profile was repeated."""
    callers: tuple[Caller, ...] = ()
    code: Code = "unread"
    file: str = ""
    """Under site-packages. Empty for any other."""
    line: int = 0

    @property
    def bare_name(self) -> str:
        return _without_its_file(self.name, self.file)


Graph = Mapping[str, Function]


@dataclass(frozen=True)
class Operator:
    """What a framework's own profiler reports."""

    kind: Literal["operator", "kernel"]
    name: str
    calls: float
    total: float
    scatter: float = 0.0


@dataclass(frozen=True)
class Profile:
    candidate: str
    python: dict[str, float] = field(default_factory=dict)
    """Each function's own seconds. Only older journals have this, in place of `functions`."""
    native: dict[str, float] = field(default_factory=dict)
    note: str = ""
    """What is missing, and why."""
    functions: tuple[Function, ...] = ()
    modules: tuple[Function, ...] = ()
    operators: tuple[Operator, ...] = ()
    native_sample: float = 0.0
    """The seconds that one sample of `native` stands for. Zero where none was taken."""
    allocations: tuple[Function, ...] = ()
    """In place of seconds, each has the bytes that it had allocated and that were still held at the peak."""

    @property
    def call_graph(self) -> tuple[Function, ...]:
        without_callers = (Function(name, 1, own, own) for name, own in self.python.items())
        return self.functions or self.modules or tuple(without_callers)


@dataclass(frozen=True)
class Calls:
    """How often one function calls another, on each side of the step."""

    name: str
    before: float
    after: float


@dataclass(frozen=True)
class Cause:
    """One entry of a result's `explanation`. Amounts are seconds, or bytes for an allocation."""

    kind: Literal["function", "native", "operator", "kernel", "import", "allocation"]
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

    @property
    def bare_name(self) -> str:
        return _without_its_file(self.name, self.file)
