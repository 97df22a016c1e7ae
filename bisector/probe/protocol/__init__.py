"""All that bisector and the probe say to each other. Nothing else of the probe is imported from outside it.

bisector sends a `Request` with one command, and gets an `Answer`: the reply that the command's `reply` names, or a
`Failure`. Messages are named tuples, since Python 3.6 has no dataclasses. Tell them apart with `isinstance`: as
tuples, two kinds may be equal.
"""

import re
from typing import TYPE_CHECKING, Dict, NamedTuple, Optional, Sequence, Tuple, Type, Union

from .jobs import Ended as Ended
from .jobs import Loop as Loop
from .jobs import Scouted as Scouted
from .jobs import Scouting as Scouting
from .recording import Recording as Recording
from .servers import Serve as Serve
from .servers import Serving as Serving

if TYPE_CHECKING:
    from typing import Literal

    Phase = Literal["import", "setup", "call"]
    ProfileKind = Literal["calls", "first call", "imports", "allocations"]
    OperatorKind = Literal["operator", "kernel", "program"]
    CardUse = Literal["none", "driver", "started", "context"]
    """What a process's memory map shows: it has only loaded CUDA's driver, or has a context on a card."""

CPU_ONLY = "not built for CUDA"
"""Among `CardFacts.refusals`, from a framework that could not use any card."""
ASV_KIND = re.compile(r"(time|timeraw|peakmem|mem|track)_.|(Time|Timeraw|PeakMem|Mem|Track)[A-Z_].")
"""Matches the name of an asv benchmark. bisector knows a suite by it, and the probe finds the benchmarks."""
KEPT_PYTEST_OPTION = re.compile(r"""(--import-mode)[\s=,"']+(prepend|append|importlib)|(--benchmark-disable-gc)""")
"""Without the first, a project's tests may not load. Without the second, they time other work."""


def kept_pytest_options(text: str) -> Sequence[str]:
    """Of those in a file of settings, or in `PYTEST_ADDOPTS`."""
    lines = (line.partition("#")[0] for line in text.splitlines())
    return ["=".join(filter(None, found)) for found in KEPT_PYTEST_OPTION.findall("\n".join(lines))]


class Span(NamedTuple):
    """A timed stretch, in seconds."""

    wall: float = 0.0
    queued: float = 0.0
    """How long the main thread waited for a core."""
    others: float = 0.0
    """CPU time of other threads and of children."""

    @property
    def running(self) -> float:
        return self.wall - self.queued

    def plus(self, other: "Span") -> "Span":
        return Span(self.wall + other.wall, self.queued + other.queued, self.others + other.others)

    def less(self, other: "Span") -> "Span":
        return Span(self.wall - other.wall, self.queued - other.queued, self.others - other.others)

    def for_each_of(self, calls: int) -> "Span":
        return Span(self.wall / calls, self.queued / calls, self.others / calls)


class Done(NamedTuple):
    """The reply to a command that has nothing to tell."""


# Without a workload


class TryImports(NamedTuple):
    modules: Sequence[str]
    donors: Sequence[str] = ()
    """Environments whose bytecode may be taken, for files that are the same there."""

    def reply(self) -> Type[Done]:
        return Done


class Printed(NamedTuple):
    text: str


class RunCode(NamedTuple):
    """In a Python of its own, which the code may end."""

    code: str
    variables: Dict[str, str]

    def reply(self) -> Type[Printed]:
        return Printed


# Loading a workload


class Suite(NamedTuple):
    kind: str
    """The name of a module in `runners/suites`."""
    root: str
    options: Sequence[str]
    files: Sequence[str]
    key: str = ""
    """Of the process's one benchmark. Without it, each is opened and closed, and an error ends only that one."""


class Program(NamedTuple):
    """What to run. `Workload` explains the fields that it has too."""

    path: str
    source: str
    function: Optional[str] = None
    args: Sequence[str] = ()
    keywords: Optional[Dict[str, object]] = None
    """For the function."""
    shell: Sequence[str] = ()
    module: str = ""
    is_main: bool = False
    suite: Optional[Suite] = None
    package_modules: Sequence[str] = ()
    """Those of the package under test."""
    after_import: Sequence[Tuple[str, str]] = ()
    """Modules, each with a statement to run once it is imported."""
    prefix: str = ""
    """What stands before the user's own paths, in a copy of their files."""
    runs_plans: bool = False
    waits_for_all: bool = False
    """`Plan` explains these two."""
    loop: Optional[Loop] = None
    """It is a long job. Its first call lasts to the end of its first step, and each later call is one step."""
    serves_on: int = 0
    """It is a server, with this port. Its first call lasts until it answers."""
    is_a_client: bool = False
    """If it is no function, each call is one whole run."""


class Witness(NamedTuple):
    """`witness/tracing/ledger.py` explains the fields."""

    folder: str
    compared: Sequence[str]
    slowed: str = ""


class Watch(NamedTuple):
    """What to measure besides the time of calls. Most of it has a cost."""

    timed_imports: Optional[Sequence[str]] = None
    """Modules whose import is timed apart, and left out of a call. None for the package's."""
    bare: bool = False
    """Each import costs what it does in a bare interpreter."""
    counters: bool = False
    """The frameworks' compilations and waits."""
    memory: bool = False
    pattern: str = ""
    """Its last match in the output is kept."""
    stopwatch: bool = False
    """The times that a script takes by itself."""
    result_folder: str = ""
    """Where to save the whole result of the first call."""
    profile: "Optional[ProfileKind]" = None
    witness: Optional[Witness] = None
    cut_after: float = 0.0
    """Seconds of a script or of a warm call, less its waits for a core, after which it times out. Zero for no cut."""
    untried: Optional[TryImports] = None
    """The environment is new. Its bytecode is borrowed, and these imports are tried once all else is over."""
    scouting: Optional[Scouting] = None
    recording: Optional[Recording] = None


class Placement(NamedTuple):
    core: Optional[int] = None
    """Where the first call begins, modulo the cores that there are."""
    alone: bool = False
    """The set-up begins there too."""
    pinned: bool = False
    """It stays there."""
    has_company: bool = False
    """Another side's process is alive too."""
    flushes_subnormals: bool = False


class FoundBenchmark(NamedTuple):
    name: str
    key: str
    file: str
    kind: str
    unit: str


class Loaded(NamedTuple):
    imported: bool
    """The timed imports have been made."""
    memory: int
    benchmarks: Sequence[FoundBenchmark] = ()


class Load(NamedTuple):
    """Runs a function's set-up. A script is only compiled."""

    program: Program
    watch: Watch
    placement: Placement
    on_gpu: bool
    time_to_exit: float
    """Seconds that the worker gets to end by itself."""

    def reply(self) -> Type[Loaded]:
        return Loaded


# Timing


class Called(NamedTuple):
    span: Span
    left_running: bool = False
    """It left a thread running, so its time says little of later calls."""
    sets_up: bool = False
    """It is a benchmark that is set up anew for each call."""
    may_reuse: bool = False
    """That may be needless."""
    leader: int = 0
    """Of a job: the process that answers from now on."""
    ports: Sequence[int] = ()
    memory: int = 0
    has_helpers: bool = False
    goes_by_a_clock: bool = False
    """These four tell whether another job or server could run beside it. `jobs/holding.py` explains the last two."""
    rounds: Sequence[int] = ()
    """Of each of the user's loops around a job's step, the outermost first. Zero where that cannot be told."""


class FirstCall(NamedTuple):
    """Of a function; or the one run of a script."""

    digest: bool = False
    """Keep a digest of what it returns."""

    def reply(self) -> Type[Called]:
        return Called


class Samples(NamedTuple):
    spans: Sequence[Span]
    """Of one call, in each sample."""
    untimed: float = 0.0
    """Seconds that each call cost besides, for its own set-up."""
    works_between_calls: bool = False


class Sample(NamedTuple):
    samples: int
    calls: int = 1
    """In each sample."""
    core: Optional[int] = None
    linger: float = 0.0
    """Seconds to watch afterwards whether work goes on between the calls."""

    def reply(self) -> Type[Samples]:
        return Samples


class ObservedCall(NamedTuple):
    """`Series` explains the fields."""

    returned: float
    finished: float
    least: float
    compiles: float
    compile_seconds: float
    syncs: float
    sync_seconds: float
    reference: float = 0.0


class Observed(NamedTuple):
    calls: Sequence[ObservedCall]


class Observe(NamedTuple):
    """Call by call, for `diagnose`."""

    calls: int
    wait: bool = True
    """For the device, after each call."""
    pause: float = 0.0
    """Seconds before each call."""

    def reply(self) -> Type[Observed]:
        return Observed


# For the witness


class Tail(NamedTuple):
    """For how long threads and children went on working after the timed span."""

    seconds: float = 0.0
    name: str = ""
    has_ended: bool = True


class Linger(NamedTuple):
    seconds: float
    """At most."""
    is_first_call: bool = False

    def reply(self) -> Type[Tail]:
        return Tail


class RunAfterwards(NamedTuple):
    source: str
    seconds: float
    """At most."""

    def reply(self) -> Type[Called]:
        return Called


class Started(NamedTuple):
    """A process that ran a Python, or a program of the candidate's."""

    pid: int
    program: str
    seconds: float
    is_the_candidates: bool
    is_in_an_environment: bool


# What a process did


class Reading(NamedTuple):
    """One expression of a script that gives a time or a rate."""

    kind: str
    values: Sequence[float]
    is_stored: bool = False
    """It goes into a list or a dict, and is not printed where it stands."""


class Readings(NamedTuple):
    readings: Sequence[Reading]
    ran_ahead: bool
    """A clock was read while work was queued on a device."""


class Ending(NamedTuple):
    """Of a script or a command."""

    status: int = 0
    by: "Literal['', 'sys.exit', 'os._exit']" = ""


class OriginFacts(NamedTuple):
    """`Witnessed` explains the fields."""

    child_loaded: bool
    passed_over: str
    strays: Dict[str, str]
    uninstalled: str


class ProcessFacts(NamedTuple):
    """`Outcome` and `Witnessed` explain most fields."""

    ending: Ending
    memory: int
    set_up: Optional[Span]
    imported: Optional[Span]
    compiled: int
    """Files of packages that had no bytecode."""
    loaded: Sequence[str]
    origins: OriginFacts
    returned: Optional[Sequence[Union[float, str]]]
    stopwatch: Optional[Readings]
    ports: Sequence[int]
    """Those on which it listens. They are looked for only if it has company."""
    own_context: bool
    only_computed: bool
    uncalled_workload: bool


AWAIT = "await"
"""As `only_planned`: the value can be awaited, and is neither a coroutine nor a future."""


class ClientRun(NamedTuple):
    text: str
    """What it printed."""
    ending: Ending
    readings: Optional[Readings]


class CallFacts(NamedTuple):
    """What changes from one benchmark of a suite to the next. `Outcome` and `Witnessed` explain the fields."""

    finished_by_us: Sequence[str]
    only_planned: str
    runs_once: bool
    figure: Optional[float]
    runs: Sequence[ClientRun] = ()


class Context(NamedTuple):
    number: Optional[int]
    """Of its card, among those that the process was given. None if it has chosen others."""
    uuid: str


class CardFacts(NamedTuple):
    contexts: Sequence[Context]
    chose_the_cpu: bool
    refusals: Dict[str, str]
    """What each framework says when it is asked for a card."""
    built_for: str
    """A version of CUDA."""


class FrameworkFacts(NamedTuple):
    device: Optional[str]
    commits: Dict[str, str]
    gpu_memory: Optional[int]
    compiles: Optional[int]
    asked_for_gpu: bool
    busiest_lines: Dict[str, Tuple[str, int]]
    """The workload's line that was most often behind a `compile` and a `sync`, and how often."""
    cards: Optional[CardFacts]
    """None unless the process was meant to have a GPU."""


class Facts(NamedTuple):
    process: ProcessFacts
    calls: CallFacts
    frameworks: FrameworkFacts
    children: "CardUse" = "none"
    programs: Sequence[Started] = ()
    """They are looked for only by the witness."""


class Finish(NamedTuple):
    """The last command."""

    def reply(self) -> Type[Facts]:
        return Facts


# Suites


class OpenBenchmark(NamedTuple):
    key: str
    file: str
    following: Optional[str] = None
    """The key of the next one, with which it may share a set-up."""

    def reply(self) -> Type[Loaded]:
        return Loaded


class CloseBenchmark(NamedTuple):
    def reply(self) -> Type[Facts]:
        return Facts


class Reusable(NamedTuple):
    is_the_same: bool
    """A call on a used set-up takes as long as one on a new set-up."""


class TryReuse(NamedTuple):
    def reply(self) -> Type[Reusable]:
        return Reusable


class Reuse(NamedTuple):
    """The benchmark's calls share one set-up from now on."""

    def reply(self) -> Type[Done]:
        return Done


# Profiles. They have thousands of rows, which are therefore plain tuples.

Place = Tuple[str, int, str]
"""A file, a line and a name."""
Callee = Tuple[Place, int, float]
"""With its calls and total seconds."""
GraphRow = Tuple[Place, int, float, float, Sequence[Callee]]
"""A function or a module, with its calls, own seconds and total seconds."""
OperatorRow = Tuple["OperatorKind", str, int, float]
"""A kind, a name, calls and seconds."""
Allocation = Tuple[int, Sequence[Tuple[str, int]]]
"""Bytes, with the files and lines that asked for them, the innermost first."""


class Round(NamedTuple):
    """Of a profile."""

    calls: int
    each: float = 0.0
    """Seconds."""
    sets_up: bool = False
    graph: Sequence[GraphRow] = ()
    has_operators: bool = False
    """A framework could list them."""
    operators: Sequence[OperatorRow] = ()


class Trace(NamedTuple):
    """At least one call. One that traces nothing keeps the process busy for a sampler outside.

    A server makes no calls by itself. Its `requests` are all that it has served since the last such command.
    """

    of: "Literal['calls', 'operators', 'imports', 'nothing', 'requests']"
    seconds: float = 0.0
    steps: int = 1
    """Of a job, that stand for one call."""

    def reply(self) -> Type[Round]:
        return Round


class Peak(NamedTuple):
    allocations: Sequence[Allocation]


class FindPeak(NamedTuple):
    def reply(self) -> Type[Peak]:
        return Peak


# Failures


class Raised(NamedTuple):
    reason: str
    line: int = 0
    """Of the statement at the top level of the program, if the error came through one."""


class CalledExit(NamedTuple):
    argument: str
    """Of `sys.exit`, as Python would write it."""


class Skipped(NamedTuple):
    """The benchmark's author does not want it run here."""

    reason: str


class Absent(NamedTuple):
    """This version does not have the benchmark, or cannot import its file."""

    reason: str


class TimedOut(NamedTuple):
    phase: "Phase"
    stuck: float
    """Seconds that the present call has spent in that phase."""
    has_context: bool = False
    """The worker or a child has one on a card. It cannot be asked more."""


class Stalled(NamedTuple):
    """It did nothing for seconds, while another side's process was alive."""


class Killed(NamedTuple):
    signal: int


class Exited(NamedTuple):
    status: int


ERRORS = (Raised, CalledExit, Skipped, Absent)
"""The failures that the worker itself reports."""
FAILURES = (*ERRORS, TimedOut, Stalled, Killed, Exited, Scouted, Ended)
Failure = Union[Raised, CalledExit, Skipped, Absent, TimedOut, Stalled, Killed, Exited, Scouted, Ended]


# What carries them

Command = Union[
    TryImports,
    RunCode,
    Load,
    FirstCall,
    Sample,
    Observe,
    Finish,
    OpenBenchmark,
    CloseBenchmark,
    TryReuse,
    Reuse,
    Trace,
    FindPeak,
    Linger,
    RunAfterwards,
    Serve,
]
Reply = Union[Done, Printed, Loaded, Called, Samples, Observed, Facts, Reusable, Round, Peak, Tail, Serving, Failure]


class Hello(NamedTuple):
    """The probe's first words."""

    worker: int
    """Its process id."""


class Request(NamedTuple):
    command: Command
    limit: float
    """Seconds for each call of the workload, or for the command itself where it makes none."""


class Entered(NamedTuple):
    """From the worker to the supervisor: what a time-out would now interrupt."""

    phase: "Phase"


class Log(NamedTuple):
    text: str = ""
    match: Optional[str] = None
    """The last of `Watch.pattern`."""
    after_match: str = ""
    was_scouted: bool = False
    """That has spoilt its times."""


class Answer(NamedTuple):
    reply: Reply
    log: Optional[Log] = None
    """With the last answer, after which the probe ends."""


class ResultPart(NamedTuple):
    """Of a returned value, in the file `files.RESULT_PARTS`."""

    at: str
    kind: "Literal['numbers', 'texts', 'outline', 'unread']"
    text: str = ""
    """An outline, such as "a list of 3", whose items are parts of their own; or why the part cannot be read."""
    shape: Sequence[int] = ()
    items: Sequence[str] = ()
    """The texts."""
    dtype: str = ""
    offset: int = 0
    """Of the numbers, in `files.RESULT_NUMBERS`."""
