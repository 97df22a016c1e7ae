"""What processes reported."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Gpu:
    name: str
    uuid: str
    driver: str
    memory: int
    free: int
    clock: int | None = None
    """Of the streaming multiprocessors, in MHz."""
    throttled: tuple[str, ...] = ()
    other_users: int = 0


@dataclass(frozen=True)
class Machine:
    id: str
    """A hash that tells machines apart without naming them."""
    system: str
    cpu: str
    cores: int
    memory: int
    load: float
    gpu: Gpu | None = None


@dataclass(frozen=True)
class Span:
    """A timed stretch, in seconds."""

    wall: float
    queued: float = 0.0
    """How long the main thread was ready to run and had no core."""
    others: float = 0.0
    """CPU time of the process's other threads and its children."""


@dataclass(frozen=True)
class Outcome:
    """How one process ended, and what it measured until then."""

    candidate: str
    status: Literal["ok", "crashed", "timeout", "out-of-memory"] = "ok"
    reason: str = ""
    phase: str = ""
    """Where a time-out struck: `import`, `setup` or `call`."""
    stuck: float = 0.0
    """How long that phase had lasted."""
    imported: Span | None = None
    warmup: tuple[Span, ...] = ()
    wall: tuple[float, ...] = ()
    """Every sample, in seconds for one call."""
    queued: tuple[float, ...] = ()
    others: float = 0.0
    """CPU time of other threads and children, for one call."""
    calls: int = 1
    """Calls in each sample."""
    turns: tuple[int, ...] = ()
    """Samples in each turn. Counted from the end, the turns of a block's processes were side by side."""
    memory: int = 0
    gpu_memory: int | None = None
    compiles: int | None = None
    printed: float | None = None
    device: str | None = None
    """What the framework used; None when no framework was loaded."""
    commits: dict[str, str] = field(default_factory=dict)
    returned: tuple[float | str, ...] | None = None
    """A digest of what the first call returned."""
    loaded: tuple[str, ...] = ()
    """What it loaded from the top of site-packages."""


@dataclass(frozen=True)
class Effort:
    """How long the processes of one block go on taking turns."""

    thorough: bool = False
    """Make enough calls to see a rare slow one."""
    may_cut: bool = True
    """Stop early when one side is plainly slower."""
    warmup: int = 0
    """Samples that earlier processes took to settle."""
    precision: float = 0.01
    """The standard error to aim for. More turns are cheaper than more processes."""


@dataclass(frozen=True)
class MemoryNeed:
    """Bytes that the processes of one block take together."""

    main: int
    gpu: int = 0


@dataclass(frozen=True)
class Block:
    """Fresh processes that were measured against each other."""

    number: int
    check: int
    """The number of the check that it measures."""
    purpose: str
    outcomes: tuple[Outcome, ...]
    interleaved: bool
    seconds: float
    processes: int
    machine: Machine


@dataclass(frozen=True)
class Profile:
    """Seconds for one call that each function spent in itself."""

    candidate: str
    python: dict[str, float]
    native: dict[str, float] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Series:
    """Calls of one `diagnose` experiment, in seconds and less the main thread's wait for a core."""

    name: str
    returned: tuple[float, ...]
    """Until the call returned."""
    finished: tuple[float, ...]
    """Until the device had finished."""
    least: tuple[float, ...]
    """`finished` less every thread's wait for a core: other programs' load cannot raise it."""
    compiles: tuple[float, ...]
    compile_seconds: tuple[float, ...]
    syncs: tuple[float, ...]
    sync_seconds: tuple[float, ...]
    reference: tuple[float, ...]
    """A fixed piece of work, timed between the calls: the machine's own speed."""
    lines: dict[str, str] = field(default_factory=dict)
    """The workload's line most often behind a `compile` and a `sync`."""
    repeats: dict[str, int] = field(default_factory=dict)
    """How often that line was."""
    device: str | None = None
    asked_for_gpu: bool = False
