"""One block: a fresh process for each candidate, measured against each other."""

import contextlib
import math
import random
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import psutil

from bisector.measure import gpu
from bisector.measure.machine import describe_machine
from bisector.measure.sampling import Effort, Sampler, take_turns
from bisector.measure.session import Reply, Session, Setting, Subject, session
from bisector.model.measurement import Block, Outcome, Span
from bisector.model.question import Check

FURTHER_CALLS = {"memory": 4, "gpu-memory": 4, "compiles": 9}
"""A fixed number for these metrics, so that a quicker version is not charged for more calls."""


@dataclass(frozen=True)
class Measured:
    block: Block
    logs: dict[str, str]


@dataclass
class BlockTask:
    number: int
    check_number: int
    check: Check
    purpose: str
    subjects: tuple[Subject, ...]
    setting: Setting
    together: bool = True
    """Whether the processes may be alive at the same time."""
    needs: tuple[int, int] | None = None
    """The memory and GPU memory of all of them, when earlier blocks have shown it."""
    effort: Effort = field(default_factory=Effort)
    _logs: dict[str, str] = field(default_factory=dict)
    _processes: int = 0
    _card: str | None = None

    def __call__(self) -> Measured:
        began, machine = time.monotonic(), describe_machine(self.setting.device == "gpu")
        self._card = machine.gpu.uuid if machine.gpu else None
        subjects = self.subjects[:: -1 if self.number % 2 else 1]
        interleaved = self.together and self.check.metric.kind == "time" and bool(self.check.workload.function)
        outcomes = self._interleaved(subjects) if interleaved and self._fits(self.needs) else None
        interleaved = outcomes is not None
        outcomes = outcomes or [self._alone(subject) for subject in subjects]
        if machine.gpu:
            machine = replace(machine, gpu=gpu.worst_of(machine.gpu))
        seconds = round(time.monotonic() - began, 3)
        facts = (interleaved, seconds, self._processes, machine)
        return Measured(Block(self.number, self.check_number, self.purpose, tuple(outcomes), *facts), self._logs)

    def _fits(self, needs: tuple[int, int] | None) -> bool:
        if needs is None:
            return True
        card = gpu.read(self._card) if self._card else None
        return 1.2 * needs[0] < psutil.virtual_memory().available and (not card or 1.2 * needs[1] < card.free)

    def _open(self, stack: contextlib.ExitStack, subject: Subject, alone: bool = False) -> Session:
        self._processes += 1
        workload, metric = self.check.workload, self.check.metric
        opened = stack.enter_context(session(subject, self.setting, workload, self._card, self.number))
        opened.load(
            workload, watch=metric.kind == "compiles", pattern=metric.pattern, core=self.number // 2, alone=alone
        )
        return opened

    def _interleaved(self, subjects: Sequence[Subject]) -> list[Outcome] | None:
        """None when the first process shows that a second would not fit."""
        with contextlib.ExitStack() as stack:
            sessions = [self._open(stack, subjects[0])]
            if self.needs is None and (loaded := sessions[0].receive()) and not self._fits((loaded["memory"], 0)):
                return None
            sessions += [self._open(stack, subject) for subject in subjects[1:]]
            for opened in sessions[self.needs is None :]:
                opened.receive()
            return self._time(sessions)

    def _time(self, sessions: Sequence[Session]) -> list[Outcome]:
        firsts = [opened.ask("first", digest=True) for opened in sessions]
        samplers = [Sampler(o, Span(*(f["span"] if f else [1.0]))) for o, f in zip(sessions, firsts, strict=True)]
        if all(not opened.failure or opened.failure.status == "timeout" for opened in sessions):
            take_turns(samplers, random.Random(self.number), self.effort)
        for opened in sessions:
            opened.send("finish")
        outcomes = []
        for sampler in samplers:
            outcome, _ = self._finish(sampler.session, [span for turn in sampler.turns for span in turn])
            warmup = tuple(map(_short_span, [sampler.first, *sampler.warmup[:20]]))
            outcomes.append(
                outcome
                if outcome.reason
                else replace(outcome, warmup=warmup, calls=sampler.calls, turns=tuple(map(len, sampler.turns)))
            )
        return outcomes

    def _alone(self, subject: Subject, primed: bool = False) -> Outcome:
        kind, function = self.check.metric.kind, self.check.workload.function
        with contextlib.ExitStack() as stack:
            opened = self._open(stack, subject, alone=True)
            loaded = opened.receive()
            if kind == "time" and function:
                return self._time([opened])[0]
            spans = []
            if not (kind == "import" and loaded and loaded["imported"]):
                first = opened.ask("first", digest=kind not in FURTHER_CALLS)
                spans = [Span(*first["span"])] if first else []
            if function and kind in FURTHER_CALLS:
                opened.ask("sample", samples=FURTHER_CALLS[kind], calls=1)
            opened.send("finish")
            outcome, compiled = self._finish(opened, spans)
        if compiled and not primed and not (spans and spans[0].wall > 20):
            return self._alone(subject, primed=True)  # the first process paid for writing bytecode
        return replace(outcome, warmup=tuple(map(_short_span, spans)))

    def _finish(self, opened: Session, spans: Sequence[Span]) -> tuple[Outcome, bool]:
        facts, name = opened.receive(), opened.subject.candidate
        self._logs[name] = opened.log
        if facts is None:
            assert opened.failure
            return opened.failure, False
        if reason := self._lacks(facts):
            return Outcome(name, "crashed", reason), False
        outcome = Outcome(
            name,
            imported=_short_span(Span(*facts["imported"])) if facts["imported"] else None,
            wall=tuple(_short(span.wall) for span in spans),
            queued=tuple(_short(span.queued) for span in spans),
            others=_short(fmean(span.others for span in spans)) if spans else 0.0,
            printed=read_number(facts["printed"] or ""),
            returned=tuple(facts["returned"]) if facts["returned"] else None,
            loaded=tuple(facts["loaded"]),
            **{key: facts[key] for key in ("memory", "gpu_memory", "compiles", "device", "commits")},
        )
        return outcome, bool(facts["compiled"])

    def _lacks(self, facts: Reply) -> str | None:
        """Why the process, though it ran, gave no value of the metric."""
        metric = self.check.metric
        if metric.kind == "output" and facts["printed"] is None:
            return f"printed nothing that matches {metric.pattern}"
        if metric.kind == "output" and read_number(facts["printed"]) is None:
            return f"printed {facts['printed'][:60]!r}, which is not a positive number"
        if metric.kind == "import" and not facts["imported"]:
            return "never imported the package"
        if metric.kind == "compiles" and facts["compiles"] is None:
            return "loaded no framework whose compilations can be counted"
        if metric.kind == "gpu-memory" and facts["gpu_memory"] is None:
            return "its framework reported no GPU memory"
        return None


def read_number(text: str) -> float | None:
    """The one positive number in the text. Commas may group thousands; any other comma is refused."""
    numbers = re.findall(r"[-+]?(?:\d[\d,_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", text.strip().rstrip(","))
    if len(numbers) != 1 or ("," in numbers[0] and not re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?", numbers[0])):
        return None
    value = float(numbers[0].replace(",", "").replace("_", ""))
    return value if 0 < value < math.inf else None


def _short(value: float) -> float:
    return float(f"{value:.5g}")


def _short_span(span: Span) -> Span:
    return Span(_short(span.wall), _short(span.queued), _short(span.others))
