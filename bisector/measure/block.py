"""One block: a fresh process for each candidate, measured against each other."""

import contextlib
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import psutil

from bisector.cache import files_under
from bisector.measure import jobs
from bisector.measure.gpu import visible
from bisector.measure.gpu.watch import CardWatch
from bisector.measure.machine import describe_machine
from bisector.measure.outcomes import Reader, rounded_span
from bisector.measure.sampling import LOOKS, Sampler, take_turns
from bisector.measure.servers.served import Served, session_for
from bisector.measure.session import Session, Setting, Subject
from bisector.measure.starting import session
from bisector.measure.suites.benchmarks import share_one_set_up
from bisector.measure.view.lessons import StartAgain, started_again_as_needed
from bisector.measure.view.warm import keep_as_warm, warm_folder
from bisector.model.job import Job
from bisector.model.measurement import Block, Contact, EarlierBlocks, Effort, MemoryNeed, Outcome
from bisector.model.metrics.tracked import Tracked
from bisector.model.question import Check
from bisector.probe.protocol import Called, Facts, Finish, FirstCall, Loaded, Placement, Sample, Span, Watch

HEADROOM = 1.2
"""Two processes run together only if this many times their memory is free: they may need more than the last."""
KEPT_WARMUP = 20
"""Warm-up samples that go into the journal. They show how the first calls settle; more would only make it long."""
FOR_A_VERDICT = ("endpoints", "confirm")
"""The purposes of the blocks that a pass or an answer rests on."""
BYTECODE_IS_NOTHING = 20.0
"""Seconds. Beside a script this long, writing bytecode or another cache is not worth a second process."""


@dataclass(frozen=True)
class BlockResult:
    block: Block
    output: dict[str, str]
    """What each candidate's process printed."""
    job: Job | None = None
    """Its script proved to be this. The block was then given up."""


def differing_modules(subjects: Sequence[Subject]) -> list[str]:
    """The main modules of the packages that the sides do not have alike."""
    first, last = (set(subject.environment.installed) for subject in (subjects[0], subjects[-1]))
    return sorted({module for item in first ^ last for module in item.main_modules})


def fits(need: MemoryNeed, setting: Setting) -> bool:
    cards = visible.cards(setting.transport.variables) if setting.device == "gpu" else []
    if any(card.exclusive for card in cards):
        return False
    if cards and cards[0].memory and HEADROOM * need.gpu >= cards[0].free:
        return False
    return HEADROOM * need.main < psutil.virtual_memory().available


def with_samples(outcome: Outcome, sampler: Sampler, kept_warmup: int = KEPT_WARMUP) -> Outcome:
    if outcome.status != "ok":
        return outcome
    warmup = [sampler.first, *sampler.warmup[:kept_warmup]]
    turns = tuple(map(len, sampler.turns))
    outcome = replace(outcome, calls=sampler.calls, calls_made=sampler.calls_made)
    return replace(outcome, warmup=tuple(map(rounded_span, warmup)), turns=turns)


@dataclass(eq=False)
class BlockTask:
    number: int
    check: Check
    purpose: str
    subjects: tuple[Subject, ...]
    setting: Setting
    together: bool = True
    """Whether the processes may be alive at the same time."""
    memory: MemoryNeed | None = None
    """None until an earlier block has shown it."""
    effort: Effort = field(default_factory=Effort)
    earlier: EarlierBlocks = field(default_factory=EarlierBlocks)
    while_loading: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
    """Entered while a function's set-up runs, when nothing is timed."""
    _contacts: list[Contact] = field(default_factory=list)
    """Those that this block is the first to find."""
    _reader: Reader = field(init=False)
    _output: dict[str, str] = field(default_factory=dict)
    _processes: int = 0
    _has_ended: bool = False
    """One of its scripts has."""
    _scouted: set[str] = field(default_factory=set)
    _found: Job | None = None
    _steps: jobs.Turns = field(init=False)

    @started_again_as_needed
    def __call__(self) -> BlockResult:
        began = time.monotonic()
        variables = self.setting.transport.variables
        machine = describe_machine(self._on_gpu, variables)
        card_watch = CardWatch(visible.devices(variables) if self._on_gpu else ())
        # Whatever going first costs or gains falls on each side in turn.
        subjects = self.subjects[::-1] if self.number % 2 else self.subjects
        self._reader, self._found = Reader(self.check.metric, self.earlier.unit), None
        self._steps = jobs.Turns(self.check.plan.job)
        for subject in subjects if self.check.plan.caches == "warm" else ():
            self._run_a_first_time(subject)
        with card_watch.watching():
            outcomes, interleaved = self._without_contact(subjects)
        block = Block(
            number=self.number,
            check=self.check.number,
            purpose=self.purpose,
            outcomes=tuple(outcomes),
            interleaved=interleaved,
            seconds=round(time.monotonic() - began, 3),
            processes=self._processes,
            machine=card_watch.with_trouble(machine),
            long=self.effort.long,
            contacts=tuple(self._contacts),
        )
        return BlockResult(block, self._output, self._found)

    @property
    def _on_gpu(self) -> bool:
        return self.setting.device == "gpu"

    @property
    def _takes_turns(self) -> bool:
        return self.check.metric.takes_turns and self.check.has_calls

    @property
    def _starts_in_its_first_call(self) -> bool:
        return bool(self.check.plan.job or self.check.workload.server)

    @property
    def _must_part(self) -> bool:
        return bool(self.earlier.contacts or self._contacts)

    def _run_a_first_time(self, subject: Subject) -> None:
        """Unless the files of one are kept already."""
        workload, plan = self.check.workload, replace(self.check.plan, caches="as found")
        if not warm_folder(self.setting.views, subject.candidate, workload, plan).exists():
            self._processes += 1
            with session(subject, self.setting, workload, plan) as opened:
                opened.load(workload)
                opened.receive(Loaded)
                opened.ask(FirstCall())
                opened.ask(Finish())
                keep_as_warm(opened.view, subject.candidate, workload, plan)

    def _without_contact(self, subjects: Sequence[Subject]) -> tuple[list[Outcome], bool]:
        """The outcomes of a try in which neither side reached the other, and whether they took turns."""
        needs_a_card = self._on_gpu and self.check.workload.server  # a model's server takes all of one
        may_take_turns = self._takes_turns and self.together and not (self._must_part or needs_a_card)
        if may_take_turns and (side_by_side := self._interleaved(subjects)):
            return side_by_side, True
        return self._without_turns(subjects)

    def _note(self, contact: Contact) -> None:
        if contact not in (*self.earlier.contacts, *self._contacts):
            self._contacts.append(contact)

    def _are_in_each_others_way(self, sessions: Sequence[Session]) -> bool:
        if any(opened.stalled for opened in sessions):
            self._note(Contact("stall"))
        return self._must_part

    def _without_turns(self, subjects: Sequence[Subject]) -> tuple[list[Outcome], bool]:
        """The outcomes, and whether they shared a core. A script does so only once it has proved fit for it, alone."""
        alone: dict[str, Outcome] = {}
        known = self.earlier.may_share_a_core
        if known is not None and self.together and not self._must_part and len(subjects) > 1:
            alone = {one.candidate: self._alone(one) for one in subjects if one.candidate not in known}
            are_fit = all(map(self.check.metric.may_share_a_core, alone.values()))
            if are_fit and (shared := self._on_one_core(subjects)):
                return shared, True
        return [alone.get(subject.candidate) or self._alone(subject) for subject in subjects if not self._found], False

    def _on_one_core(self, subjects: Sequence[Subject]) -> list[Outcome] | None:
        """The kernel makes them take turns, so both meet the same machine. None if either did more than compute."""
        if not (self.memory and fits(self.memory, self.setting)):
            return None
        with contextlib.ExitStack() as stack:
            sessions = [self._open(stack, subject, alone=True, pinned=True) for subject in subjects]
            for opened in sessions:
                opened.receive(Loaded)
            for opened in sessions:
                opened.send(FirstCall())
            firsts = [opened.receive(Called) for opened in sessions]
            outcomes = []
            for opened, first in zip(sessions, firsts, strict=True):
                spans = [first.span] if first else []
                outcome = self._outcome(opened, opened.ask(Finish()), spans)
                outcomes.append(replace(outcome, warmup=tuple(map(rounded_span, spans))))
        return outcomes if all(map(self.check.metric.may_share_a_core, outcomes)) else None

    def _open(
        self, stack: contextlib.ExitStack, subject: Subject, alone: bool = False, pinned: bool = False
    ) -> Session:
        self._processes += 1
        workload = self.check.workload
        cold, watched = self.check.starts_cold, differing_modules(self.subjects)
        opened = stack.enter_context(
            session_for(self.check, subject, self.setting, seed=self.number, cold=cold, watched=watched)
        )
        if isinstance(opened, Served):
            opened.counts_at_the_end = self.purpose in FOR_A_VERDICT
        watch = self._watch(subject, self._reader.result_folder(opened))
        is_known = self.earlier.has_ended or self._has_ended or subject.candidate in self._scouted
        if self.check.may_be_a_job and not is_known:
            watch = watch._replace(scouting=jobs.scouting(opened))
        core = self.number // 2  # each core gets two blocks in a row, and so both orders of the sides
        opened.load(workload, watch, Placement(core, alone, pinned, has_company=not alone and len(self.subjects) > 1))
        return opened

    def _watch(self, subject: Subject, result_folder: str) -> Watch:
        metric = self.check.metric
        return Watch(
            timed_imports=self._timed_imports(subject),
            bare=metric.ends_at_import,
            counters=metric.counts_compiles,
            memory=metric.watches_memory,
            pattern=metric.pattern,
            stopwatch=self.check.may_time_itself,
            result_folder=result_folder,
        )

    def _loaded(self, opened: Session) -> Loaded | None:
        """A set-up on a card may autotune, and other metrics may measure the set-up itself."""
        with self.while_loading() if self._takes_turns and not self._on_gpu else contextlib.nullcontext():
            return opened.receive(Loaded)

    def _timed_imports(self, subject: Subject) -> Sequence[str]:
        """The package's. But if imports are the question and the workload names none of those, its own."""
        modules, workload = subject.environment.modules, self.check.workload
        names_others = not modules or (workload.only_imports and set(modules).isdisjoint(workload.imports))
        return workload.imports if self.check.metric.ends_at_import and names_others else modules

    def _interleaved(self, subjects: Sequence[Subject]) -> list[Outcome] | None:
        """None when the processes do not fit into memory together, or are in each other's way."""
        if self.memory and not fits(self.memory, self.setting):
            return None
        with contextlib.ExitStack() as stack:
            first = self._open(stack, subjects[0])
            setting_up, firsts = [first], []
            # Only the first process can show whether another would fit, and what both would download. And a set-up may
            # autotune: it times kernels and keeps the quickest, so it needs the card to itself.
            if self.memory is None or self._on_gpu or first.received or self._starts_in_its_first_call:
                loaded = self._loaded(setting_up.pop())
                if self._are_in_each_others_way([first]):
                    return None
                if first.received or self._starts_in_its_first_call:
                    firsts.append(first.ask(FirstCall(digest=True)))
                if first.has_received:
                    first.ask(Finish())
                    stack.close()
                    raise StartAgain
                if not self._leaves_room(loaded, firsts[0] if firsts else None):
                    return None
            sessions = [first, *(self._open(stack, subject) for subject in subjects[1:])]
            for opened in (*setting_up, *sessions[1:]):
                self._loaded(opened)
                if self._are_in_each_others_way(sessions):
                    return None
            outcomes = self._time(sessions, firsts)
            return None if self._are_in_each_others_way(sessions) else outcomes

    def _leaves_room(self, loaded: Loaded | None, first: Called | None) -> bool:
        """For a second process. A job or a server shows what it takes only once it has started, such as a port."""
        if first and (contact := jobs.contact_of(first)):
            self._note(contact)
            return False
        memory = max(reply.memory if reply else 0 for reply in (loaded, first))
        return self.memory is not None or fits(MemoryNeed(memory), self.setting)

    def _time(self, sessions: Sequence[Session], firsts: Sequence[Called | None] = ()) -> list[Outcome]:
        """`firsts` are the replies of those that have made their first call already."""
        firsts = [*firsts, *(opened.ask(FirstCall(digest=True)) for opened in sessions[len(firsts) :])]
        if len(sessions) > 1 and firsts[-1] and (contact := jobs.contact_of(firsts[-1])):
            self._note(contact)
            return []
        samplers = list(map(Sampler.after, sessions, firsts))
        for sampler in samplers:
            if sampler.session.subject.candidate not in self.earlier.known:
                sampler.looks_left = LOOKS if len(sessions) > 1 else 0
        share_one_set_up(sessions, firsts)
        # Beside a time-out the other side is still timed, since that makes the time-out a lower bound on the ratio.
        if all(not opened.failure or opened.failure.status == "timeout" for opened in sessions):
            turns = self._steps.take_turns if self.check.plan.job else take_turns
            turns(samplers, random.Random(self.number), self.effort)
        if any(sampler.works_between_calls for sampler in samplers):
            self._note(Contact("background"))
        for opened in sessions:
            opened.send(Finish())
        facts = [opened.receive(Facts) for opened in sessions]
        # Two servers on ports of their own choosing are no trouble. A missing one has found its port taken.
        for one, other in combinations([set(reply.process.ports) for reply in facts if reply], 2):
            if len(one) != len(other) or one & other:
                self._note(Contact("port"))
        return list(map(self._sampled_outcome, samplers, facts, firsts))

    def _sampled_outcome(self, sampler: Sampler, facts: Facts | None, first: Called | None) -> Outcome:
        outcome = with_samples(self._outcome(sampler.session, facts, sampler.spans), sampler)
        return jobs.of_a_job(outcome, sampler, first) if self.check.plan.job else outcome

    def _alone(self, subject: Subject, is_repeat: bool = False) -> Outcome:
        metric = self.check.metric
        with contextlib.ExitStack() as stack:
            has_cached = self._watch_caches(subject)
            opened = self._open(stack, subject, alone=True)
            loaded = self._loaded(opened)
            if self._takes_turns:
                return self._time([opened])[0]
            spans = []
            if not (metric.ends_at_import and loaded and loaded.imported):
                # Digesting the result could itself take memory, or compile.
                first = opened.ask(FirstCall(digest=metric.is_a_number and not metric.further_calls))
                spans = [first.span] if first else []
            if metric.further_calls and self.check.has_calls:
                opened.ask(Sample(metric.further_calls))
            facts = opened.ask(Finish())
            outcome = self._outcome(opened, facts, spans)
        self._has_ended |= outcome.status == "ok"
        if opened.scouted:
            self._found = jobs.job_of(opened.scouted, opened.view.need.code)
        elif opened.last_words.was_scouted and outcome.status != "timeout":
            self._scouted.add(subject.candidate)
            return self._alone(subject, is_repeat)
        has_filled_caches = outcome.status == "ok" and has_cached()
        paid_once_only = has_filled_caches or (outcome.status == "ok" and facts and facts.process.compiled)
        if paid_once_only and not is_repeat and self._is_worth_repeating(outcome):
            again = self._alone(subject, is_repeat=True)
            return replace(again, cold=outcome.wall[0]) if has_filled_caches and outcome.wall else again
        return replace(outcome, warmup=tuple(map(rounded_span, spans)))

    def _is_worth_repeating(self, outcome: Outcome) -> bool:
        """For a process that paid for something which later ones will not."""
        return all(seconds <= BYTECODE_IS_NOTHING for seconds in outcome.wall)

    def _watch_caches(self, subject: Subject) -> Callable[[], bool]:
        """Tells of a process that ran to its end whether it was the first to, and cached something for later ones."""
        views, name = self.setting.views, subject.candidate
        lesson = f"{name} {self.check.workload.name}"
        if self.check.starts_cold or lesson in views.lessons.about("ran"):
            return lambda: False

        def count() -> int:
            return sum(1 for _ in files_under(views.compile_caches(name)))

        before = count()
        return lambda: views.lessons.add("ran", lesson) and count() > before

    def _outcome(self, opened: Session, facts: Facts | None, spans: Sequence[Span]) -> Outcome:
        self._output[opened.subject.candidate] = opened.whole_log
        if facts is None:
            assert opened.failure
            return opened.failure
        outcome = self._reader.outcome(opened, facts, spans)
        # Such a benchmark returns what is being compared, so another value is no sign of other work.
        return replace(outcome, returned=None) if isinstance(self.check.metric, Tracked) else outcome
