"""Everything that a run knows: its events, added up."""

from dataclasses import dataclass, field
from functools import cached_property

from bisector.model import events
from bisector.model.candidate import Candidate, Side
from bisector.model.evidence import Verdict
from bisector.model.measurement import Block, Outcome, Profile
from bisector.model.question import Check, Question
from bisector.model.result import Cost, Notice
from bisector.model.stage import Stage


@dataclass
class Sitting:
    """What holds from a start or a resume until the next resume."""

    budget: float | None
    """For the whole run, in seconds."""
    patience: int = 1
    decided: set[tuple[Stage, int]] = field(default_factory=set)
    """The stages that got a verdict, each with its check's number."""
    abandoned: dict[Stage, str] = field(default_factory=dict)
    out_of_time: bool = False


@dataclass
class Record:
    start: events.Started
    history: list[tuple[float, events.Event]] = field(default_factory=list)
    """Each event with the run's age in seconds, not counting the time between resumes."""
    listings: dict[Stage, events.Listed] = field(default_factory=dict)
    candidates: dict[str, Candidate] = field(default_factory=dict)
    built: dict[str, events.Built] = field(default_factory=dict)
    failures: list[events.Failed] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    verdicts: dict[tuple[Stage, int], Verdict] = field(default_factory=dict)
    profiles: dict[tuple[str, int], Profile] = field(default_factory=dict)
    experiments: dict[str, events.Tried] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    finished: events.Finished | None = None
    sitting: Sitting = field(init=False)

    def __post_init__(self) -> None:
        self.sitting = Sitting(self.question.budget)

    def add(self, age: float, event: events.Event) -> None:
        self.history.append((age, event))
        match event:
            case events.Resumed():
                self.sitting = Sitting(event.budget, event.patience)
                self.finished = None
            case events.Listed():
                self.listings[event.stage] = event
                self.candidates.update((candidate.id, candidate) for candidate in event.candidates)
            case events.Built():
                self.built[event.candidate] = event
            case events.Failed():
                self.failures.append(event)
            case events.Timed():
                self.blocks.append(event.block)
            case events.Decided():
                self.verdicts[event.stage, event.check] = event.verdict
                self.sitting.decided.add((event.stage, event.check))
            case events.Abandoned():
                self.sitting.abandoned[event.stage] = event.reason
            case events.Profiled():
                self.profiles[event.profile.candidate, event.check] = event.profile
            case events.Tried():
                self.experiments[event.name] = event
            case events.Warned():
                self.notices.append(event.notice)
            case events.BudgetEnded():
                self.sitting.out_of_time = True
            case events.Finished():
                self.finished = event

    @property
    def question(self) -> Question:
        return self.start.question

    @property
    def age(self) -> float:
        return self.history[-1][0] if self.history else 0.0

    def axis(self, stage: Stage) -> tuple[Candidate, ...]:
        return self.listings[stage].candidates

    def side(self, candidate: str) -> Side:
        return Side(self.candidates[candidate], self.built[candidate].environment)

    def of_each_check(self) -> list["CheckRecord"]:
        return [CheckRecord(self, check) for check in self.question.checks]

    def of_only_check(self) -> "CheckRecord":
        """`run` and `diagnose` have one check."""
        return CheckRecord(self, self.question.checks[0])

    def cost(self) -> Cost:
        in_blocks = sum(block.processes for block in self.blocks)
        in_experiments = sum(tried.processes for tried in self.experiments.values())
        return Cost(
            environments=len({built.environment.key for built in self.built.values()}),
            processes=in_blocks + in_experiments,
            seconds=round(self.age, 1),
            built=sum(not built.cached for built in self.built.values()),
        )


@dataclass
class CheckRecord:
    """What a record holds about one check. Take a new one after an event has been added."""

    record: Record
    check: Check

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for block in self.record.blocks if block.check == self.check.number]

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [outcome for block in self.blocks for outcome in block.outcomes]

    @cached_property
    def untested(self) -> dict[str, str]:
        """The reason for each candidate that this check cannot measure."""
        reasons = {name: candidate.problem for name, candidate in self.record.candidates.items() if candidate.problem}
        for failure in self.record.failures:
            if failure.check in (None, self.check.number):
                reasons[failure.candidate] = failure.reason
        return reasons

    def completed(self, candidate: str) -> list[Outcome]:
        """That candidate's processes which ran to their end."""
        return [outcome for outcome in self.outcomes if outcome.candidate == candidate and outcome.status == "ok"]

    def verdict(self, stage: Stage) -> Verdict | None:
        return self.record.verdicts.get((stage, self.check.number))

    def is_decided(self, stage: Stage) -> bool:
        """An open verdict stands until the run is resumed, since resuming is asking for more blocks."""
        verdict = self.verdict(stage)
        if verdict is None:
            return False
        return not verdict.is_open or (stage, self.check.number) in self.record.sitting.decided

    def profile(self, candidate: str) -> Profile | None:
        return self.record.profiles.get((candidate, self.check.number))
