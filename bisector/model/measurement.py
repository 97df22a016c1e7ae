"""What processes reported."""

from dataclasses import dataclass, field
from typing import Literal

from bisector.model.comparison import Compared
from bisector.model.printed import Figure

Means = Literal["overlay", "landlock", "copy"]
"""By which a process's writes are kept from the user's files, the best first."""
CPU_ONLY_BUILD = "it is a CPU-only build"
"""The one reason for falling back that the user may have intended."""


@dataclass(frozen=True)
class Gpu:
    name: str
    uuid: str
    driver: str
    memory: int
    free: int
    """Bytes. Both are zero for a card that does not tell."""
    clock: int | None = None
    """Of the streaming multiprocessors, in MHz."""
    throttled: tuple[str, ...] = ()
    other_users: int = 0
    capability: str = ""
    """Its compute capability, such as "9.0". Empty where the driver does not tell."""
    cuda: str = ""
    """The newest CUDA that its driver was made for, such as "12.2". Empty where the driver does not tell."""
    exclusive: bool = False
    """It lets in one process at a time."""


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
    """The card that a workload gets as its first."""
    more_gpus: tuple[Gpu, ...] = ()

    @property
    def cards(self) -> tuple[Gpu, ...]:
        return (self.gpu, *self.more_gpus) if self.gpu else ()


@dataclass(frozen=True)
class Span:
    """A timed stretch, in seconds."""

    wall: float
    queued: float = 0.0
    """How long the main thread was ready to run and had no core."""
    others: float = 0.0
    """CPU time of the process's other threads and its children."""


@dataclass(frozen=True)
class Witnessed:
    """What a process did that bears on whether the user's work was measured, and with the candidate's code."""

    finished_by_us: tuple[str, ...] = ()
    """What calls left unfinished, and we waited for."""
    only_planned: str = ""
    """What would start the work of the returned value, such as `.collect()`."""
    own_context: bool = False
    """It made a CUDA context by itself."""
    uncalled_workload: bool = False
    runs_once: bool = False
    """It is a benchmark that its own tool would call only once."""
    clock_ran_ahead: bool = False
    """The script read its clock while work was still queued on a device."""
    never_awaited: str = ""
    """A coroutine that the workload's own file made and dropped."""
    child_loaded: bool | None = None
    """Whether a child imported the package. None where that was not watched."""
    passed_over: str = ""
    """A copy of the package that would have been imported in the candidate's place."""
    strays: dict[str, str] = field(default_factory=dict)
    """Installed modules that were imported from somewhere else, each with its file."""
    uninstalled: str = ""
    """A distribution that it removed from the environment."""
    only_computed: bool = False
    """It is a script that kept one thread busy, and waited for little else."""
    view: Means | None = None
    """None in a container, which shuts out the rest of the disk by itself, and in a run of format 2 or before."""
    linked: str = ""
    """A folder of the working folder that was too large for its copy, and was a link there."""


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
    exit_status: int = 0
    """Of a script or a command that failed by this alone, with no sign that it never did its work."""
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
    unit: str | None = None
    """Of `printed`, or empty if it has none. All of a check's values are put into one."""
    device: str | None = None
    """What the framework used; None when no framework was loaded."""
    fell_back: str = ""
    """Why it did not get the GPU that it looked for, as far as that is known. Empty if nothing shows that it looked."""
    cards: tuple[str, ...] = ()
    """The UUIDs of those on which it had a context. Empty where that is not known."""
    commits: dict[str, str] = field(default_factory=dict)
    returned: tuple[float | str, ...] | None = None
    """A digest of what the first call returned."""
    loaded: tuple[str, ...] = ()
    """What it loaded from the top of site-packages."""
    set_up: Span | None = None
    """Of a function's file, less importing the package. Of a job, all until its first step."""
    cold: float | None = None
    """Seconds that a script took in the process before this one, which filled its side's compile caches."""
    calls_made: int = 0
    """In all, warm-up included."""
    witnessed: Witnessed = Witnessed()
    compared: Compared | None = None
    """Under `--metric result`, for each process of a block but its first."""
    figures: tuple[Figure, ...] = ()
    """In the order in which each was last printed."""
    figure: float | None = None
    """What a suite's benchmark reported, where that is judged in place of its time."""
    line: int = 0
    """Of the statement at the top level of the workload's source that raised the error."""
    not_run: Literal["", "skipped", "absent"] = ""
    """Why a suite's benchmark never began. Trying again would not help."""
    missing: str = ""
    """The module that an installed package could not import and what it said to install, with a space between."""
    ended_after: int | None = None
    """The steps that a job had made when it came to a normal end, or left its loop, and more were wanted."""
    rounds: tuple[int, ...] = ()
    """That each of the user's loops around a job's step was set to make. Zero where that cannot be told."""
    requests: int = 0
    failed_requests: int = 0
    """Of a server, as the counter and its client saw them."""
    requests_in_a_run: int = 0
    """Of its client's first."""

    @property
    def whole_run(self) -> float:
        """A script's seconds, with its import."""
        return self.wall[0] + (self.imported.wall if self.imported else 0.0)

    @property
    def used_an_accelerator(self) -> bool:
        return self.device not in (None, "cpu")


@dataclass(frozen=True)
class Effort:
    """How long the processes of one block go on taking turns."""

    thorough: bool = False
    """Make enough calls to see a rare slow one."""
    may_cut: bool = True
    """Stop early when one side is plainly slower."""
    ends_when_plain: bool = False
    """Even a first block stops early, if its calls take many seconds and have shown that they need no warm-up."""
    warmup: int = 0
    """Samples that earlier processes took to settle."""
    precision: float = 0.01
    """The standard error to aim for. More turns are cheaper than more processes."""
    long_seconds: float = 0.0
    """For each side, in which to make hundreds of calls and see work that comes late or seldom. Zero for none."""
    stretch: int = 1
    """A long block goes on for this many times its calls and its seconds."""
    brief: bool = False
    """A look at one of many benchmarks. The next look needs no processes of its own, so few calls will do."""
    survey_seconds: float = 0.0
    steps: int = 0
    """The least that a survey of a job takes, of its slower side's seconds and of its steps."""

    @property
    def long(self) -> bool:
        return self.long_seconds > 0


@dataclass(frozen=True)
class Yardstick:
    """What the fast side's times mean for a glance."""

    fast_up_to: float
    """The level, as a `Reading` has it, up to which a process is plainly fast."""
    cut_after: float = 0.0
    """Seconds after which it is plainly slow, and is stopped. Zero to let it finish."""
    bears_company: bool = False
    """Its time would hold while something is built beside it."""


@dataclass(frozen=True)
class Contact:
    """A way in which one side's process reached the other's."""

    kind: Literal["file", "port", "stall", "background", "helpers", "clock"]
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class EarlierBlocks:
    """What a check's blocks so far mean for its next one."""

    contacts: tuple[Contact, ...] = ()
    unit: str | None = None
    """The one that the first printed number had."""
    known: tuple[str, ...] = ()
    """The candidates that have run."""
    has_ended: bool = False
    """A process has run to its end, so the script is no long job."""
    may_share_a_core: tuple[str, ...] | None = None
    """The candidates whose script is known to be fit for that. None where scripts run one after the other."""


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
    long: bool = False
    contacts: tuple[Contact, ...] = ()
    """Those that it was the first to find. Its outcomes are of processes that were then kept apart."""
    shared: bool = False
    """It is a look: its processes ran other benchmarks too. It can pass a benchmark, and never fail one."""

    @property
    def cards_used(self) -> tuple[Gpu, ...]:
        """All of the machine's, unless each process is known to have kept to some, or to the CPU."""
        finished = [outcome for outcome in self.outcomes if outcome.status == "ok"]
        if not finished or not all(outcome.cards or outcome.device == "cpu" for outcome in finished):
            return self.machine.cards
        return tuple(card for card in self.machine.cards if any(card.uuid in outcome.cards for outcome in finished))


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
