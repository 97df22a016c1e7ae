"""One block: a fresh process for each candidate, measured against each other."""

import contextlib
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import psutil

from bisector.measure import gpu
from bisector.measure.machine import describe_machine
from bisector.measure.sampling import Sampler, take_turns
from bisector.measure.session import Reply, Session, Setting, Subject, session
from bisector.model.measurement import Block, Effort, MemoryNeed, Outcome, Span
from bisector.model.metrics.output import read_number
from bisector.model.question import Check

HEADROOM = 1.2
"""Two processes run together only if this many times their memory is free: they may need more than the last."""
KEPT_WARMUP = 20
"""Warm-up samples that go into the journal. They show how the first calls settle; more would only make it long."""
BYTECODE_IS_NOTHING = 20.0
"""Seconds. Beside a script this long, writing bytecode does not count, and is not worth a second process."""
NO_FIRST_CALL = Span(1.0)
"""Stands in for the first call of a process that has failed, and takes no turns."""


@dataclass(frozen=True)
class BlockResult:
    block: Block
    output: dict[str, str]
    """What each candidate's process printed."""


@dataclass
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
    _output: dict[str, str] = field(default_factory=dict)
    _processes: int = 0
    _card: str | None = None

    def __call__(self) -> BlockResult:
        began = time.monotonic()
        machine = describe_machine(with_gpu=self.setting.device == "gpu")
        self._card = machine.gpu.uuid if machine.gpu else None
        # Whatever going first costs or gains falls on each side in turn.
        subjects = self.subjects[::-1] if self.number % 2 else self.subjects
        side_by_side = self._interleaved(subjects) if self.together and self._takes_turns else None
        outcomes = side_by_side or [self._alone(subject) for subject in subjects]
        if machine.gpu:
            machine = replace(machine, gpu=gpu.worst_of(machine.gpu))
        block = Block(
            number=self.number,
            check=self.check.number,
            purpose=self.purpose,
            outcomes=tuple(outcomes),
            interleaved=side_by_side is not None,
            seconds=round(time.monotonic() - began, 3),
            processes=self._processes,
            machine=machine,
        )
        return BlockResult(block, self._output)

    @property
    def _takes_turns(self) -> bool:
        return self.check.metric.takes_turns and self.check.workload.function is not None

    def _fits(self, need: MemoryNeed) -> bool:
        card = gpu.read(self._card) if self._card else None
        if card and HEADROOM * need.gpu >= card.free:
            return False
        return HEADROOM * need.main < psutil.virtual_memory().available

    def _open(self, stack: contextlib.ExitStack, subject: Subject, alone: bool = False) -> Session:
        self._processes += 1
        workload, metric = self.check.workload, self.check.metric
        opened = stack.enter_context(session(subject, self.setting, workload, self._card, seed=self.number))
        # Each core gets two blocks in a row, and so both orders of the sides.
        opened.load(workload, watch=metric.counts_compiles, pattern=metric.pattern, core=self.number // 2, alone=alone)
        return opened

    def _interleaved(self, subjects: Sequence[Subject]) -> list[Outcome] | None:
        """None when the processes do not fit into memory together."""
        if self.memory and not self._fits(self.memory):
            return None
        with contextlib.ExitStack() as stack:
            first = self._open(stack, subjects[0])
            setting_up = [first]
            if self.memory is None:  # only the first process can show whether another would fit
                loaded = setting_up.pop().receive()
                if loaded and not self._fits(MemoryNeed(loaded["memory"])):
                    return None
            others = [self._open(stack, subject) for subject in subjects[1:]]
            for opened in (*setting_up, *others):
                opened.receive()
            return self._time([first, *others])

    def _time(self, sessions: Sequence[Session]) -> list[Outcome]:
        samplers = []
        for opened in sessions:
            first = opened.ask("first", digest=True)
            samplers.append(Sampler(opened, Span(*first["span"]) if first else NO_FIRST_CALL))
        # Beside a time-out the other side is still timed, since that makes the time-out a lower bound on the ratio.
        if all(not opened.failure or opened.failure.status == "timeout" for opened in sessions):
            take_turns(samplers, random.Random(self.number), self.effort)
        for opened in sessions:
            opened.send("finish")
        return [self._sampled_outcome(sampler) for sampler in samplers]

    def _sampled_outcome(self, sampler: Sampler) -> Outcome:
        spans = [span for turn in sampler.turns for span in turn]
        outcome = self._outcome(sampler.session, sampler.session.receive(), spans)
        if outcome.status != "ok":
            return outcome
        warmup = [sampler.first, *sampler.warmup[:KEPT_WARMUP]]
        turns = tuple(map(len, sampler.turns))
        return replace(outcome, warmup=tuple(map(_rounded_span, warmup)), calls=sampler.calls, turns=turns)

    def _alone(self, subject: Subject, is_repeat: bool = False) -> Outcome:
        metric = self.check.metric
        with contextlib.ExitStack() as stack:
            opened = self._open(stack, subject, alone=True)
            loaded = opened.receive()
            if self._takes_turns:
                return self._time([opened])[0]
            spans = []
            if not (metric.ends_at_import and loaded and loaded["imported"]):
                # Digesting the result could itself take memory, or compile.
                first = opened.ask("first", digest=not metric.further_calls)
                spans = [Span(*first["span"])] if first else []
            if metric.further_calls and self.check.workload.function:
                opened.ask("sample", samples=metric.further_calls, calls=1)
            facts = opened.ask("finish")
            outcome = self._outcome(opened, facts, spans)
        paid_for_bytecode = outcome.status == "ok" and facts and facts["compiled"]
        if paid_for_bytecode and not is_repeat and all(span.wall <= BYTECODE_IS_NOTHING for span in spans):
            return self._alone(subject, is_repeat=True)
        return replace(outcome, warmup=tuple(map(_rounded_span, spans)))

    def _outcome(self, opened: Session, facts: Reply | None, spans: Sequence[Span]) -> Outcome:
        """`facts` is the reply to `finish`."""
        name = opened.subject.candidate
        self._output[name] = opened.log
        if facts is None:
            assert opened.failure
            return opened.failure
        outcome = Outcome(
            name,
            imported=_rounded_span(Span(*facts["imported"])) if facts["imported"] else None,
            wall=tuple(_rounded(span.wall) for span in spans),
            queued=tuple(_rounded(span.queued) for span in spans),
            others=_rounded(fmean(span.others for span in spans)) if spans else 0.0,
            memory=facts["memory"],
            gpu_memory=facts["gpu_memory"],
            compiles=facts["compiles"],
            printed=read_number(facts["printed"] or ""),
            device=facts["device"],
            commits=facts["commits"],
            returned=tuple(facts["returned"]) if facts["returned"] else None,
            loaded=tuple(facts["loaded"]),
        )
        if reason := self.check.metric.why_no_value(outcome, facts["printed"]):
            return Outcome(name, "crashed", reason)
        return outcome


def _rounded(value: float) -> float:
    """To five digits, which is finer than any noise, and keeps the journal short."""
    return float(f"{value:.5g}")


def _rounded_span(span: Span) -> Span:
    return Span(_rounded(span.wall), _rounded(span.queued), _rounded(span.others))
