"""The journal's lines, and the record that they add up to."""

from dataclasses import dataclass, field
from typing import Literal

from bisector.model.candidate import Candidate, Environment
from bisector.model.evidence import Verdict
from bisector.model.measurement import Block, Machine, Profile, Series
from bisector.model.question import Question
from bisector.model.result import Cost, DiagnoseResult, GateResult, Notice, RunResult


@dataclass(frozen=True)
class Started:
    format: int
    bisector: str
    time: str
    question: Question
    package: str
    device: Literal["cpu", "gpu"]
    machine: Machine
    event: Literal["started"] = "started"


@dataclass(frozen=True)
class Resumed:
    time: str
    budget: float | None
    patience: int
    event: Literal["resumed"] = "resumed"


@dataclass(frozen=True)
class Listed:
    """An axis. It is listed once, so that a resumed run sees the same candidates."""

    axis: str
    candidates: tuple[Candidate, ...]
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
    """The check that it cannot run; None when it cannot be built at all."""
    event: Literal["failed"] = "failed"


@dataclass(frozen=True)
class Timed:
    block: Block
    event: Literal["timed"] = "timed"


@dataclass(frozen=True)
class Decided:
    axis: str
    check: int
    verdict: Verdict
    event: Literal["decided"] = "decided"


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
    event: Literal["tried"] = "tried"


@dataclass(frozen=True)
class Warned:
    notice: Notice
    event: Literal["warned"] = "warned"


@dataclass(frozen=True)
class Finished:
    run: RunResult | None = None
    gate: GateResult | None = None
    diagnose: DiagnoseResult | None = None
    step: tuple[str, str] | None = None
    """The ids of the two candidates that the report compares."""
    event: Literal["finished"] = "finished"

    @property
    def result(self) -> RunResult | GateResult | DiagnoseResult:
        result = self.run or self.gate or self.diagnose
        assert result is not None
        return result


Event = Started | Resumed | Listed | Built | Failed | Timed | Decided | Profiled | Tried | Warned | Finished


@dataclass
class Record:
    """Everything that a run knows: its events, and indexes into them."""

    start: Started
    events: list[tuple[float, Event]] = field(default_factory=list)
    """Each with the run's age in seconds, not counting the time between resumes."""
    axes: dict[str, Listed] = field(default_factory=dict)
    candidates: dict[str, Candidate] = field(default_factory=dict)
    built: dict[str, Built] = field(default_factory=dict)
    failures: list[Failed] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    verdicts: dict[tuple[str, int], Verdict] = field(default_factory=dict)
    profiles: dict[tuple[str, int], Profile] = field(default_factory=dict)
    experiments: dict[str, Tried] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    resumed: Resumed | None = None
    finished: Finished | None = None

    def add(self, age: float, event: Event) -> None:
        self.events.append((age, event))
        match event:
            case Resumed():
                self.resumed, self.finished = event, None
            case Listed():
                self.axes[event.axis] = event
                self.candidates.update((candidate.id, candidate) for candidate in event.candidates)
            case Built():
                self.built[event.candidate] = event
            case Failed():
                self.failures.append(event)
            case Timed():
                self.blocks.append(event.block)
            case Decided():
                self.verdicts[event.axis, event.check] = event.verdict
            case Profiled():
                self.profiles[event.profile.candidate, event.check] = event.profile
            case Tried():
                self.experiments[event.name] = event
            case Warned():
                self.notices.append(event.notice)
            case Finished():
                self.finished = event

    @property
    def question(self) -> Question:
        return self.start.question

    @property
    def age(self) -> float:
        return self.events[-1][0] if self.events else 0.0

    def untested(self, check: int) -> dict[str, str]:
        """The reason for each candidate that this check cannot measure."""
        known = {name: candidate.problem for name, candidate in self.candidates.items() if candidate.problem}
        return known | {item.candidate: item.reason for item in self.failures if item.check in (None, check)}

    def cost(self) -> Cost:
        return Cost(
            environments=len({built.environment.key for built in self.built.values()}),
            processes=sum(block.processes for block in self.blocks)
            + sum(tried.processes for tried in self.experiments.values()),
            seconds=round(self.age, 1),
            built=sum(not built.cached for built in self.built.values()),
        )
