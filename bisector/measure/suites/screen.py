"""One pair of processes that takes a short look at many benchmarks, taking turns within each."""

import contextlib
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bisector.measure.block import differing_modules, with_samples
from bisector.measure.machine import describe_machine
from bisector.measure.outcomes import Reader
from bisector.measure.sampling import Sampler, take_turns
from bisector.measure.session import OutOfTime, Session, Setting, Subject
from bisector.measure.starting import session
from bisector.measure.suites.benchmarks import share_one_set_up
from bisector.measure.view.lessons import started_again_as_needed
from bisector.model.events import Screened
from bisector.model.measurement import Block, Effort, Machine, Outcome
from bisector.model.question import Check
from bisector.model.suite import Benchmark
from bisector.probe.protocol import CloseBenchmark, Facts, Finish, FirstCall, Loaded, OpenBenchmark, Placement

PORTION = 120.0
"""Seconds, after which the looks so far go on record. An interrupted run loses no more."""
LOADS_IN_A_PORTION = 20
"""Where loading is slow, a portion lasts this many times as long."""
ERRORS_IN_A_THRESHOLD = 4
"""A look aims at a standard error of a quarter of the threshold: then two looks pass most benchmarks."""


@dataclass(frozen=True)
class ScreenResult:
    screened: Screened
    output: dict[str, str]
    """What each candidate's process printed."""


@dataclass(eq=False)
class ScreenTask:
    """It ends early when a process dies or the time is up. The benchmarks that it has not reached have no block."""

    number: int
    """Of its first block."""
    rounds_done: int
    checks: tuple[Check, ...]
    subjects: tuple[Subject, ...]
    setting: Setting
    longer: dict[int, Effort] = field(default_factory=dict)
    """For the checks that get more than a brief look, by their numbers."""
    on_look: Callable[[int], None] | None = None
    """Told how many benchmarks are done."""
    _blocks: list[Block] = field(default_factory=list)
    _machine: Machine = field(init=False)

    @started_again_as_needed
    def __call__(self) -> ScreenResult:
        began = time.monotonic()
        self._machine = describe_machine(self.setting.device == "gpu", self.setting.transport.variables)
        self._blocks = []
        # Whatever going first costs or gains falls on each side in turn.
        subjects = self.subjects[::-1] if self.rounds_done % 2 else self.subjects
        with contextlib.ExitStack() as stack:
            sessions = [self._start(stack, subject) for subject in subjects]
            try:
                self._screen(sessions, began)
            except OutOfTime:
                if not self._blocks:
                    raise
        screened = Screened(tuple(self._blocks), self.rounds_done + 1, round(time.monotonic() - began, 3))
        return ScreenResult(screened, {opened.subject.candidate: opened.log for opened in sessions})

    def _start(self, stack: contextlib.ExitStack, subject: Subject) -> Session:
        workload, watched = self.checks[0].workload, differing_modules(self.subjects)
        opened = stack.enter_context(session(subject, self.setting, workload, seed=self.number, watched=watched))
        files = list(dict.fromkeys(_benchmark(check).file for check in self.checks))
        opened.load(workload, placement=Placement(has_company=True), files_of_the_suite=files)
        return opened

    def _screen(self, sessions: Sequence[Session], began: float) -> None:
        loaded = [opened.receive(Loaded) for opened in sessions]
        if not all(loaded):
            # Each of them then gets processes of its own, which load only its file.
            for check in self.checks:
                self._note(check, [_unfinished(opened) for opened in sessions], began)
            return
        end = began + max(PORTION, LOADS_IN_A_PORTION * (time.monotonic() - began))
        for check, following in zip(self.checks, (*self.checks[1:], None), strict=True):
            if self.on_look:
                self.on_look(len(self._blocks))
            if not self._look(check, following, sessions) or time.monotonic() > end:
                break
        for opened in sessions:
            opened.ask(Finish())

    def _look(self, check: Check, following: Check | None, sessions: Sequence[Session]) -> bool:
        """Returns whether both processes can go on."""
        began, benchmark = time.monotonic(), _benchmark(check)
        next_key = _benchmark(following).key if following else None
        for opened in sessions:
            opened.send(OpenBenchmark(benchmark.key, benchmark.file, next_key))
            if self.setting.device == "gpu":  # a set-up may autotune, and so needs the card to itself
                opened.receive(Loaded)
        for opened in sessions if self.setting.device != "gpu" else ():
            opened.receive(Loaded)
        samplers = self._time(check, sessions)

        outcomes = []
        for sampler in samplers:
            opened = sampler.session
            # The probe survives an exception. If it has not survived, the next command will tell.
            failure, opened.failure = opened.failure, None
            facts = opened.ask(CloseBenchmark())
            if facts is None and not failure:  # the test's own assertions, or its teardown
                failure, opened.failure = opened.failure, None
                facts = opened.ask(CloseBenchmark())
            outcome = failure or _outcome(sampler, check, facts)
            outcomes.append(replace(outcome, status="timeout") if opened.stalled else outcome)
        self._note(check, outcomes, began)
        return not any(opened.failure for opened in sessions)

    def _time(self, check: Check, sessions: Sequence[Session]) -> list[Sampler]:
        firsts = [opened.ask(FirstCall()) for opened in sessions]
        samplers = list(map(Sampler.after, sessions, firsts))
        if all(firsts) and check.metric.takes_turns:
            share_one_set_up(sessions, firsts)
            effort = self.longer.get(check.number, Effort(brief=True))
            effort = replace(effort, precision=check.threshold / ERRORS_IN_A_THRESHOLD)
            take_turns(samplers, random.Random(self.number + len(self._blocks)), effort)
        return samplers

    def _note(self, check: Check, outcomes: Sequence[Outcome], began: float) -> None:
        block = Block(
            number=self.number + len(self._blocks),
            check=check.number,
            purpose="screen",
            outcomes=tuple(outcomes),
            interleaved=True,
            seconds=round(time.monotonic() - began, 3),
            processes=0 if self._blocks else len(self.subjects),
            machine=self._machine,
            long=check.number in self.longer,
            shared=True,
        )
        self._blocks.append(block)


def _benchmark(check: Check) -> Benchmark:
    assert check.workload.suite and check.workload.suite.benchmark
    return check.workload.suite.benchmark


def _unfinished(opened: Session) -> Outcome:
    """Where a process could not load the suite. That is no failure of any one benchmark."""
    reason = opened.failure.reason if opened.failure else "the other side could not load the suite"
    return Outcome(opened.subject.candidate, "timeout", reason, phase="setup")


def _outcome(sampler: Sampler, check: Check, facts: Facts | None) -> Outcome:
    assert facts
    outcome = Reader(check.metric, None).outcome(sampler.session, facts, sampler.spans)
    return with_samples(outcome, sampler, kept_warmup=0)
