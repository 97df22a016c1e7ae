"""Everything that a run knows: its events, added up."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import dropwhile, pairwise, takewhile

from bisector.model import events
from bisector.model.candidate import Candidate, Side
from bisector.model.evidence import Verdict
from bisector.model.explained import Explained
from bisector.model.job import Job
from bisector.model.measurement import Block, Contact, Outcome
from bisector.model.plan import USUAL_PLAN, Plan
from bisector.model.profile import Profile
from bisector.model.question import Check, Question
from bisector.model.reproducer import Script
from bisector.model.result import Cost, Notice
from bisector.model.stage import CANDIDATES, ENDS, Stage
from bisector.model.suite import Benchmark
from bisector.model.suite_checks import with_benchmarks
from bisector.model.testimony import Account


@dataclass
class Sitting:
    """What holds from a start or a resume until the next resume."""

    question: Question
    """With what `resume` has changed. The one that the user asked stays in the record's start."""
    patience: int = 1
    decided: set[tuple[Stage, int]] = field(default_factory=set)
    """The stages that got a verdict, each with its check's number."""
    abandoned: dict[Stage, str] = field(default_factory=dict)
    out_of_time: bool = False
    interrupted: bool = False

    @property
    def budget(self) -> float | None:
        """For the whole run, in seconds."""
        return self.question.budget


@dataclass(frozen=True)
class Moment:
    age: float
    blocks: int
    """How many had been measured."""


@dataclass
class Interim:
    """What one check's search among the candidates has shown on its way."""

    ends_differ: bool = False
    ends_ratio: float = 1.0
    verdict: Verdict | None = None
    """None before the first step, and once the search has its own verdict."""
    answered: Moment | None = None
    other_steps_begun: Moment | None = None
    """When the search for other steps began, which is after the answer had been blamed."""


@dataclass(frozen=True)
class SetAside:
    """What was known of a check when a detour began."""

    plan: Plan
    verdicts: dict[tuple[Stage, int], Verdict]
    decided: set[tuple[Stage, int]]
    interim: Interim
    notice: Notice | None
    """Of the detour. It holds only for as long as that lasts."""


@dataclass
class Record:
    start: events.Started
    history: list[tuple[float, events.Event]] = field(default_factory=list)
    """Each event with the run's age in seconds, not counting the time between resumes."""
    listings: dict[Stage, events.Listed] = field(default_factory=dict)
    strides: list[events.Listed] = field(default_factory=list)
    """Of a run that goes back. The last one holds."""
    candidates: dict[str, Candidate] = field(default_factory=dict)
    built: dict[str, events.Built] = field(default_factory=dict)
    failures: list[events.Failed] = field(default_factory=list)
    additions: tuple[events.Added, ...] = ()
    mended: set[int] = field(default_factory=set)
    """The places of the blocks that failed for want of an addition. They count for nothing."""
    blocks: list[Block] = field(default_factory=list)
    glances: list[tuple[int, events.Glanced]] = field(default_factory=list)
    """Each with the place of the block that came next."""
    scouted: dict[int, Job] = field(default_factory=dict)
    """The latest, by the check's number."""
    resumed_at: list[int] = field(default_factory=list)
    """For each resume, the place of the block that came next."""
    verdicts: dict[tuple[Stage, int], Verdict] = field(default_factory=dict)
    interims: dict[int, Interim] = field(default_factory=dict)
    profiles: dict[tuple[str, int], Profile] = field(default_factory=dict)
    explained: dict[tuple[int, tuple[str, str]], Explained] = field(default_factory=dict)
    """By the check's number and the step."""
    source_on_resume: str | None = None
    experiments: dict[str, events.Tried] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    plans: dict[int, list[tuple[int, events.Planned]]] = field(default_factory=dict)
    """By the check's number, each with the place of the block that came next."""
    detours: dict[int, SetAside] = field(default_factory=dict)
    """For the checks that are on one."""
    accounts: dict[int, list[Account]] = field(default_factory=dict)
    """The witness's, by the check's number."""
    chosen: int | None = None
    """The number of the check whose plan says so."""
    benchmarks: dict[int, tuple[Benchmark, ...]] = field(default_factory=dict)
    """Those of each suite that has been looked into, by the number of its check."""
    passed_in_screening: set[int] = field(default_factory=set)
    suspects: dict[int, float | None] = field(default_factory=dict)
    """The benchmarks that get processes of their own, each with the ratio that its looks showed."""
    blocks_by_check: dict[int, list[tuple[int, Block]]] = field(default_factory=dict)
    """Each block with its place in `blocks`."""
    other_packages: tuple[str, ...] | None = None
    """None until they have been looked for."""
    finished: events.Finished | None = None
    sitting: Sitting = field(init=False)
    _numbered: tuple[Question, int, tuple[Check, ...]] | None = field(default=None, compare=False, repr=False)
    """`numbered_checks`, with the question and the count of suites that they were made from."""

    def __post_init__(self) -> None:
        self.sitting = Sitting(self.start.question)

    def add(self, age: float, event: events.Event) -> None:
        self.history.append((age, event))
        match event:
            case events.Resumed():
                self._resume(event)
            case events.OfAStep():
                self.explained.setdefault((event.check, event.step), Explained()).add(age, event)
            case events.Listed():
                if event.stride:
                    self._add_stride(event)
                self.listings[event.stage] = event
                self.candidates.update((candidate.id, candidate) for candidate in event.candidates)
            case events.Built():
                self.built[event.candidate] = event
            case events.Failed():
                self.failures.append(event)
            case events.Added():
                self._add_module(event)
            case events.Timed():
                self._add_block(event.block)
            case events.Glanced():
                self.glances.append((len(self.blocks), event))
            case events.Scouted():
                self.scouted[event.check] = event.job
            case events.Discovered() | events.Screened() | events.ScreeningEnded() | events.NotRun():
                self._add_of_suite(event)
            case events.Decided():
                self.verdicts[event.stage, event.check] = event.verdict
                self.sitting.decided.add((event.stage, event.check))
                if event.stage == CANDIDATES:
                    self._interim(event.check).verdict = None
            case events.EndsDiffer():
                interim = self._interim(event.check)
                interim.ends_differ, interim.ends_ratio = True, event.ratio.estimate
            case events.Confirmed():
                interim = self._interim(event.check)
                interim.verdict = event.verdict
                if event.is_answer and not interim.answered:
                    interim.answered = Moment(age, len(self.blocks))
            case events.OtherStepsBegun():
                self._interim(event.check).other_steps_begun = Moment(age, len(self.blocks))
            case events.Planned():
                self._add_plan(event)
            case events.Testified():
                for account in event.accounts:
                    self.accounts.setdefault(account.check, []).append(account)
            case events.OtherPackagesListed():
                self.other_packages = event.packages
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
                self.sitting.interrupted = event.interrupted
            case events.Finished():
                self.finished = event

    def _add_stride(self, event: events.Listed) -> None:
        """With another good end, nothing that was concluded of the two ends holds."""
        self.strides.append(event)
        self.listings, self.chosen, self.accounts = {}, None, {}
        # To fail as the bad end does is a fault only in the good end.
        numbers = {None, *(check.number for check in self.checks if check.metric.is_a_number)}
        self.failures = [failure for failure in self.failures if failure.check in numbers]
        for check in self.checks:
            self._start_over(check.number)

    def is_of_an_earlier_stride(self, event: events.Event) -> bool:
        """Then its positions are not those of the candidates as they are listed now."""
        since = dropwhile(lambda other: other is not event, (other for _, other in self.history))
        return bool(self.strides) and any(other is self.strides[-1] for other in since)

    def _resume(self, event: events.Resumed) -> None:
        last, only_for_the_commit = self.sitting, bool(event.source_repo and self.is_complete)
        self.sitting, self.finished = Sitting(event.applied_to(self.start.question), event.patience), None
        self.resumed_at.append(len(self.blocks))
        if only_for_the_commit:
            self.sitting.decided = last.decided
            self.sitting.abandoned = {stage: why for stage, why in last.abandoned.items() if stage.kind != "commit"}
        if event.source_repo:
            self.source_on_resume = event.source_repo
            for explained in self.explained.values():
                explained.take_another_repository()

    @property
    def is_complete(self) -> bool:
        """It has ended, and not for want of time."""
        return bool(self.finished) and not self.sitting.out_of_time

    def _interim(self, check: int) -> Interim:
        return self.interims.setdefault(check, Interim())

    def _add_plan(self, event: events.Planned) -> None:
        if event.detour == "begins":
            self._set_aside(event.check, event.notice)
        self.plans.setdefault(event.check, []).append((len(self.blocks), event))
        if event.plan.is_chosen:
            self.chosen = event.check
        if event.notice and not event.detour:
            self.notices.append(event.notice)
        if event.starts_over:
            self._start_over(event.check)
        if event.detour == "ends":
            kept = self.detours.pop(event.check)
            self.verdicts |= kept.verdicts
            self.sitting.decided |= kept.decided
            self.interims[event.check] = kept.interim

    def _set_aside(self, check: int, notice: Notice | None) -> None:
        verdicts = {key: verdict for key, verdict in self.verdicts.items() if key[1] == check}
        decided = self.sitting.decided & set(verdicts)
        self.detours[check] = SetAside(self.plans_of(check)[-1], verdicts, decided, self._interim(check), notice)

    def _start_over(self, check: int) -> None:
        if check in self.passed_in_screening:
            self.passed_in_screening.remove(check)
            self.suspects[check] = None
        self.interims.pop(check, None)
        self.explained = {key: explained for key, explained in self.explained.items() if key[0] != check}
        self.verdicts = {key: verdict for key, verdict in self.verdicts.items() if key[1] != check}
        self.sitting.decided &= set(self.verdicts)

    def _add_module(self, event: events.Added) -> None:
        self.additions += (event,)
        self.failures = [failure for failure in self.failures if not event.mends(failure.candidate, failure.missing)]
        for place, block in enumerate(self.blocks):
            if any(event.mends(outcome.candidate, outcome.missing) for outcome in block.outcomes):
                self.mended.add(place)

    @property
    def provided(self) -> tuple[events.Added, ...]:
        """The additions that install something."""
        return tuple(added for added in self.additions if added.distribution)

    @property
    def unmended_blocks(self) -> list[Block]:
        return [block for place, block in enumerate(self.blocks) if place not in self.mended]

    def _add_block(self, block: Block) -> None:
        self.blocks_by_check.setdefault(block.check, []).append((len(self.blocks), block))
        self.blocks.append(block)

    def _add_of_suite(self, event: events.Discovered | events.Screened | events.ScreeningEnded | events.NotRun) -> None:
        match event:
            case events.Discovered():
                self.benchmarks[event.check] = event.benchmarks
            case events.Screened():
                for block in event.blocks:
                    self._add_block(block)
            case events.ScreeningEnded():
                self.verdicts.update(((ENDS, passed.check), passed.verdict) for passed in event.passed)
                self.passed_in_screening.update(passed.check for passed in event.passed)
                self.suspects.update((suspect.check, suspect.ratio) for suspect in event.suspects)
            case events.NotRun():
                self.failures += event.failures

    @property
    def question(self) -> Question:
        return self.sitting.question

    @property
    def checks(self) -> tuple[Check, ...]:
        """Those that get a verdict. A suite gives way to its benchmarks once they are known."""
        return tuple(check for check in self.numbered_checks if check.number not in self.benchmarks)

    @property
    def numbered_checks(self) -> tuple[Check, ...]:
        question, suites = self.question, len(self.benchmarks)
        if not self._numbered or self._numbered[0] is not question or self._numbered[1] != suites:
            self._numbered = question, suites, with_benchmarks(question.checks, self.benchmarks)
        return self._numbered[2]

    def checks_of_suite(self, number: int) -> tuple[Check, ...]:
        """`number` is that of the check which the user asked for."""
        first = len(self.question.checks)
        for suite, benchmarks in self.benchmarks.items():
            if suite == number:
                return self.numbered_checks[first : first + len(benchmarks)]
            first += len(benchmarks)
        return ()

    @property
    def age(self) -> float:
        return self.history[-1][0] if self.history else 0.0

    def axis(self, stage: Stage) -> tuple[Candidate, ...]:
        return self.listings[stage].candidates

    def side(self, candidate: str) -> Side:
        return Side(self.candidates[candidate], self.built[candidate].environment)

    @property
    def first_stage(self) -> Stage:
        """The one whose ends the user gave."""
        return CANDIDATES if self.question.command == "run" else ENDS

    def ends(self) -> tuple[Candidate, Candidate]:
        """The good one, and the bad one. For `diagnose` they are one and the same."""
        listing = self.listings[self.first_stage]
        first, last = listing.candidates[0], listing.candidates[-1]
        return (last, first) if listing.reversed else (first, last)

    def built_ends(self) -> tuple[Side, Side] | None:
        """None unless there are two, and both are built."""
        good, bad = (end.id for end in self.ends())
        return (self.side(good), self.side(bad)) if good != bad and {good, bad} <= set(self.built) else None

    def plans_of(self, check: int, block: int | None = None) -> list[Plan]:
        """All that it has had, or had up to that block. The last one holds."""
        planned = self.plans.get(check, ())
        return [USUAL_PLAN, *(event.plan for since, event in planned if block is None or since <= block)]

    def check_of(self, number: int, block: int | None = None) -> Check:
        """With the plan that it has now, or had in that block."""
        check = self.numbered_checks[number]
        return replace(check, plan=self.plans_of(number, block)[-1]) if number in self.plans else check

    def of_each_check(self) -> list["CheckRecord"]:
        return [CheckRecord(self, self.check_of(check.number)) for check in self.checks]

    def of_followed_check(self) -> "CheckRecord":
        """`run` and `diagnose` go on with one check."""
        return CheckRecord(self, self.check_of(self.checks[0].number if self.chosen is None else self.chosen))

    def scripts_as_of(self, event: events.OfAStep) -> tuple[Script, ...]:
        """Those that it may refer to. A check that starts over has them drafted anew."""
        earlier = takewhile(lambda other: other is not event, (other for _, other in self.history))
        drafted = (one for one in earlier if isinstance(one, events.Drafted))
        return [(), *(one.scripts for one in drafted if (one.check, one.step) == (event.check, event.step))][-1]

    def cost(self) -> Cost:
        trials = (block for explained in self.explained.values() for block in explained.all_trials)
        in_blocks = sum(block.processes for block in (*self.blocks, *trials))
        in_experiments = sum(tried.processes for tried in self.experiments.values())
        others = events.Discovered | events.Testified | events.Glanced | events.Scouted | events.Drafted
        in_others = sum(event.processes for _, event in self.history if isinstance(event, others))
        builds = [event for _, event in self.history if isinstance(event, events.Built)]
        return Cost(
            environments=len({built.environment.venv_key for built in builds}),
            processes=in_blocks + in_experiments + in_others,
            seconds=round(self.age, 1),
            built=len({built.environment.venv_key for built in builds if not built.cached}),
        )


@dataclass
class CheckRecord:
    """What a record holds about one check. Take a new one after an event has been added."""

    record: Record
    check: Check

    @property
    def plan(self) -> Plan:
        return self.check.plan

    @cached_property
    def all_blocks(self) -> list[Block]:
        """Those with processes of their own."""
        return [block for _, block in self._placed_blocks if not block.shared]

    @cached_property
    def looks(self) -> list[Block]:
        """The blocks of a suite's screening."""
        return [block for _, block in self._placed_blocks if block.shared]

    @property
    def has_passed_screening(self) -> bool:
        """And has had no block since. The conditions of a verdict were met then, and nothing can have changed that."""
        return self.check.number in self.record.passed_in_screening and not self.all_blocks

    @property
    def _placed_blocks(self) -> list[tuple[int, Block]]:
        placed = self.record.blocks_by_check.get(self.check.number, [])
        return [(place, block) for place, block in placed if place not in self.record.mended]

    @cached_property
    def blocks(self) -> list[Block]:
        """Those that count."""
        return [block for _, block in self._that_count]

    @cached_property
    def glances(self) -> list[Outcome]:
        """Those that count. Each came after a block, whose plan it shares."""
        own = ((place, event) for place, event in self.record.glances if event.check == self.check.number)
        return [event.outcome for place, event in own if self._counts(place - 1)]

    @cached_property
    def _that_count(self) -> list[tuple[int, Block]]:
        return [(place, block) for place, block in self._placed_blocks if not block.shared and self._counts(place)]

    def _counts(self, place: int) -> bool:
        return any(start <= place < end for start, end in self._places_that_count)

    @cached_property
    def _places_that_count(self) -> list[list[float]]:
        spans: list[list[float]] = [[0, math.inf]]
        set_aside = spans
        for place, event in self.record.plans.get(self.check.number, ()):
            if event.detour == "begins":
                set_aside = [*spans[:-1], [spans[-1][0], place]]
            if event.starts_over:
                spans = [*(set_aside if event.detour == "ends" else ()), [place, math.inf]]
        return spans

    @cached_property
    def like_blocks(self) -> list[Block]:
        """Those whose processes did what the present plan's do, whether they count or not."""
        plans = ((block, self.record.plans_of(self.check.number, block.number)[-1]) for block in self.all_blocks)
        return [block for block, plan in plans if plan.runs_it_like(self.plan)]

    @cached_property
    def accounts(self) -> list[Account]:
        """The witness's, under the present conditions."""
        accounts = self.record.accounts.get(self.check.number, ())
        return [account for account in accounts if account.conditions == self.plan.conditions]

    def blocks_by_sitting(self) -> list[list[Block]]:
        bounds = pairwise([0, *self.record.resumed_at, len(self.record.blocks)])
        return [[block for place, block in self._that_count if start <= place < end] for start, end in bounds]

    @cached_property
    def contacts(self) -> tuple[Contact, ...]:
        """With any of these, the two sides run one after the other. Both may write to whatever the user shares."""
        shared = [Contact("file", self.record.question.shared)] if self.record.question.shared else []
        return tuple(dict.fromkeys((*shared, *(contact for block in self.all_blocks for contact in block.contacts))))

    @cached_property
    def ran(self) -> list[Outcome]:
        """Every process that ran to its end, in a block or in an experiment. Looks count until it has blocks."""
        in_experiments = [tried.ran for tried in self.record.experiments.values() if tried.ran]
        outcomes = self.outcomes or [outcome for look in self.looks for outcome in look.outcomes]
        return [outcome for outcome in outcomes if outcome.status == "ok"] + in_experiments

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

    def ran_with(self, candidate: str) -> list[Outcome]:
        """That candidate's part of `ran`."""
        return [outcome for outcome in self.ran if outcome.candidate == candidate]

    def verdict(self, stage: Stage) -> Verdict | None:
        return self.record.verdicts.get((stage, self.check.number))

    @property
    def interim(self) -> Interim:
        return self.record.interims.get(self.check.number, Interim())

    def known(self, stage: Stage) -> Verdict | None:
        """The stage's verdict, or what has been confirmed on the way to one."""
        return (self.interim.verdict if stage == CANDIDATES else None) or self.verdict(stage)

    def is_decided(self, stage: Stage) -> bool:
        """An open verdict stands until the run is resumed, since resuming is asking for more blocks."""
        verdict = self.verdict(stage)
        if verdict is None:
            return False
        return not verdict.is_open or (stage, self.check.number) in self.record.sitting.decided

    def profile(self, candidate: str) -> Profile | None:
        return self.record.profiles.get((candidate, self.check.number))
