"""What the witness saw: one untimed run of each end, followed line by line."""

from dataclasses import dataclass, field
from typing import Literal

from bisector.model.plan import Conditions
from bisector.model.printed import Figure

AFTERWARDS = 60.0
"""Seconds that the witness gives the cells after a notebook's last timed line."""
SkipKind = Literal["empty loop", "empty folder", "exit", "error", "branch"]


@dataclass(frozen=True)
class Tally:
    """One line of the user's, or one function of a package."""

    key: str
    """The same in every environment."""
    runs: int
    seconds: float = 0.0
    """Of a line, with what the packages did for it."""
    raised: int = 0
    uses_a_package: bool = False
    where: str = ""
    """For the reader. It is empty for a line that took next to no time, and never raised."""
    expects_errors: bool = False
    """An `except` around the line names them, as in a benchmark of a validator."""

    @property
    def completed(self) -> int:
        return max(self.runs - self.raised, 0)


@dataclass(frozen=True)
class Skip:
    """Statements that use a package, and never ran."""

    kind: SkipKind
    """`branch` is an `if` that was never true, or an early `return`. A loop that skips all its items is empty too."""
    where: str
    """The line that decided it, or the empty folder's name."""
    statements: int
    has_a_loop: bool = False
    failed: bool = False
    """It is an exit with a status other than 0."""
    work_after: float = 0.0
    """Seconds in packages of the lines that only came after it."""


@dataclass(frozen=True)
class Leftover:
    """A thread or a child that went on working after the timed span."""

    what: str
    seconds: float
    has_ended: bool


@dataclass(frozen=True)
class Stranger:
    """A Python that is not the candidate's."""

    path: str
    seconds: float
    is_in_an_environment: bool


@dataclass(frozen=True)
class Testimony:
    """Of one process, with its children. For a function it covers the first two calls, and not the set-up."""

    candidate: str
    failure: str = ""
    seconds: float = 0.0
    """Of all that it covers, imports too."""
    importing: float = 0.0
    """Of those, the seconds in imports."""
    lines: tuple[Tally, ...] = ()
    uncounted: tuple[str, ...] = ()
    """The keys of lines that ran too often to be followed."""
    functions: tuple[Tally, ...] = ()
    """Those that were called most."""
    entries: tuple[Tally, ...] = ()
    """The calls into a package from outside it that took longest, or raised."""
    used: tuple[str, ...] = ()
    """The top modules of the packages that were called, or named in a line that ran."""
    unreached: dict[str, str] = field(default_factory=dict)
    """For each other package, a line at which it would have been."""
    skips: tuple[Skip, ...] = ()
    in_set_up: float = 0.0
    """Seconds that a function's set-up spent in packages."""
    rehearsed: float = 0.0
    """Of those, the seconds in which it called what the function calls."""
    good_answers: int = 0
    bad_answers: int = 0
    """To HTTP requests on this machine."""
    taken_port: int = 0
    """One that it wanted to serve on, and that another program had."""
    counts: dict[str, int] = field(default_factory=dict)
    """The highest that it printed of each kind of work, such as `step` or `request`."""
    tracebacks: int = 0
    last_error: str = ""
    """The last line that it printed, if that reads as an error."""
    leftover: Leftover | None = None
    stranger: Stranger | None = None
    started_nothing: bool = False
    """It is run by a shell, and started no program of the candidate's."""
    files_written: int = 0
    """In the working folder."""
    leaves_a_cache: bool = False
    """It wrote a file that a second run would find when it looks."""
    afterwards: float | None = None
    """Seconds for the cells after a notebook's last timed line."""
    figures: tuple[Figure, ...] = ()
    printed: float | None = None

    @property
    def work(self) -> float:
        """Seconds in the user's lines that use a package."""
        return sum(line.seconds for line in self.lines if line.uses_a_package)

    @property
    def calls(self) -> int:
        """A measure of how much it did, for runs of one version."""
        lines = (line for line in self.lines if line.uses_a_package)
        return sum(tally.completed for tally in (*self.functions, *self.entries, *lines))

    def tally(self, key: str) -> Tally:
        return next((one for one in (*self.lines, *self.functions) if one.key == key), Tally(key, 0))


@dataclass(frozen=True)
class Account:
    """One turn of the witness, for one check."""

    check: int
    conditions: Conditions
    testimonies: tuple[Testimony, ...]
    """The good end's and the bad end's. Where something was slowed, only the good end's."""
    is_alone: bool = True
    """Each had a process and the machine to itself. Otherwise what seems wrong is looked at again."""
    slowed: str = ""
    """The key of a line or function that was made to take twice as long."""
    caches: tuple[str, ...] = ()
    """Files of the user's that spare the workload work: it makes them again when they are hidden."""
    untried: tuple[str, ...] = ()
    """Files that might, and for which the tries did not suffice."""
