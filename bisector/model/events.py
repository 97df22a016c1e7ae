"""What can happen in a run. Each event is one line of the journal."""

from dataclasses import dataclass
from typing import Literal

from bisector.model.candidate import Candidate, Environment
from bisector.model.evidence import Verdict
from bisector.model.measurement import Block, Machine, Profile, Series
from bisector.model.question import Question
from bisector.model.result import DiagnoseResult, GateResult, Notice, Result, RunResult
from bisector.model.stage import Stage

JOURNAL_FORMAT = 2


@dataclass(frozen=True)
class Started:
    bisector: str
    time: str
    question: Question
    package: str
    device: Literal["cpu", "gpu"]
    machine: Machine
    format: int = JOURNAL_FORMAT
    event: Literal["started"] = "started"


@dataclass(frozen=True)
class Resumed:
    time: str
    budget: float | None
    patience: int
    """Multiplies the number of blocks that the search spends before it gives up."""
    format: int = JOURNAL_FORMAT
    """Of this line and those after it. A run that an older bisector began goes on in today's format."""
    event: Literal["resumed"] = "resumed"


@dataclass(frozen=True)
class Listed:
    """A stage's axis. It is listed once, so that a resumed run sees the same candidates."""

    stage: Stage
    candidates: tuple[Candidate, ...]
    """Empty when the stage has nothing to measure."""
    reversed: bool = False
    """The user's good end is the newer one."""
    event: Literal["listed"] = "listed"


@dataclass(frozen=True)
class Built:
    candidate: str
    environment: Environment
    cached: bool
    seconds: float
    event: Literal["built"] = "built"


@dataclass(frozen=True)
class Failed:
    candidate: str
    reason: str
    check: int | None = None
    """The number of the check that it cannot run; None when it cannot be built at all."""
    event: Literal["failed"] = "failed"


@dataclass(frozen=True)
class Timed:
    block: Block
    event: Literal["timed"] = "timed"


@dataclass(frozen=True)
class Decided:
    stage: Stage
    check: int
    verdict: Verdict
    event: Literal["decided"] = "decided"


@dataclass(frozen=True)
class Abandoned:
    """A stage that the answer does not depend on met an error. A resumed run tries it again."""

    stage: Stage
    reason: str
    event: Literal["abandoned"] = "abandoned"


@dataclass(frozen=True)
class Profiled:
    check: int
    profile: Profile
    event: Literal["profiled"] = "profiled"


@dataclass(frozen=True)
class Tried:
    """An experiment of `diagnose`."""

    name: str
    series: tuple[Series, ...]
    failure: str = ""
    processes: int = 1
    parameter: tuple[str, str] | None = None
    """For a point of a sweep: the parameter's name and value."""
    event: Literal["tried"] = "tried"


@dataclass(frozen=True)
class Warned:
    notice: Notice
    event: Literal["warned"] = "warned"


@dataclass(frozen=True)
class BudgetEnded:
    event: Literal["budget-ended"] = "budget-ended"


@dataclass(frozen=True)
class Finished:
    run: RunResult | None = None
    gate: GateResult | None = None
    diagnose: DiagnoseResult | None = None
    step: tuple[str, str] | None = None
    """The ids of the two candidates that the report compares."""
    event: Literal["finished"] = "finished"

    @property
    def result(self) -> Result:
        result = self.run or self.gate or self.diagnose
        assert result is not None
        return result


Event = (
    Started
    | Resumed
    | Listed
    | Built
    | Failed
    | Timed
    | Decided
    | Abandoned
    | Profiled
    | Tried
    | Warned
    | BudgetEnded
    | Finished
)
