"""How many calls to time: processes take short turns until each has enough warm samples."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from bisector.measure.session import Session
from bisector.model.measurement import Span
from bisector.stats.blocks import THREADED, quantile

SAMPLE = 0.001
"""Quicker calls are timed in batches of about this length, in seconds."""
TURN = 0.005
SETTLED = 2.0
"""Leading turns that are this much slower than the later ones are still warm-up."""
OBVIOUS = 2.0
ROUNDS_ON_A_CORE = 8


@dataclass(eq=False)
class Sampler:
    session: Session
    first: Span
    calls: int = 1
    """In each sample."""
    turns: list[list[Span]] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    """The typical sample of each turn."""
    warmup: list[Span] = field(default_factory=list)
    """Calls before `turns`, whose first few may prove to be warm-up too."""

    def take(self, samples: int, core: int | None) -> list[Span]:
        reply = self.session.ask("sample", samples=samples, calls=self.calls, core=core)
        return [Span(*span) for span in reply["spans"]] if reply else []

    def threaded(self) -> bool:
        """Judged on several turns, since the kernel books other threads' time only now and then."""
        spans = [span for turn in self.turns[-4:] for span in turn]
        return sum(span.others for span in spans) > THREADED * sum(span.wall - span.queued for span in spans)

    def cold_turns(self) -> int:
        levels = self.levels
        settled = quantile(levels[len(levels) // 2 :], 0.5) if len(levels) > 3 else levels[-1]
        return next((i for i, level in enumerate(levels) if level <= SETTLED * settled), 0)


def _level(spans: Sequence[Span]) -> float:
    return max(quantile([span.wall - span.queued for span in spans]), 1e-9)


def _paces(levels: Sequence[float]) -> list[float]:
    """Processes of like speed make the very same calls, so that a cycle in the workload hits both alike."""
    return [min(levels) if level < 3 * min(levels) else level for level in levels]


def _round_number(count: float) -> int:
    """The largest of 1, 2, 5, 10, 20... that is at most `count`."""
    power = 10 ** max(0, math.floor(math.log10(max(count, 1))))
    return int(max(step * power for step in (1, 2, 5) if step == 1 or step * power <= count))


@dataclass(frozen=True)
class Effort:
    thorough: bool = False
    """Make enough calls to see a rare slow one."""
    may_cut: bool = True
    """Stop early when one side is plainly slower."""
    warmup: int = 0
    """Samples that earlier processes took to settle."""
    precision: float = 0.01
    """The standard error to aim for. More turns are cheaper than more processes."""


def take_turns(samplers: Sequence[Sampler], order: random.Random, effort: Effort) -> None:
    """Fill each sampler's `turns`."""
    levels = [_level([sampler.first]) for sampler in samplers]
    rounds, first_core = 0, order.randrange(1024)
    while live := [sampler for sampler in samplers if not sampler.session.failure]:
        paces = dict(zip(samplers, _paces(levels), strict=True))
        # A thread that is moved onto a core where its own helper spins stalls them both.
        core = None if any(sampler.threaded() for sampler in live) else first_core + rounds // ROUNDS_ON_A_CORE
        for sampler in order.sample(live, len(live)):
            pace = paces[sampler]
            calls = min(_round_number(SAMPLE / pace), 100 * sampler.calls)
            if calls > sampler.calls and (rounds < 3 or calls >= 5 * sampler.calls):
                _start_over(sampler, calls)
            if turn := sampler.take(min(10, _round_number(TURN / (pace * sampler.calls))), core):
                sampler.turns.append(turn)
                sampler.levels.append(_level(turn))
                levels[samplers.index(sampler)] = sampler.levels[-1]
        rounds += 1
        live = [sampler for sampler in live if not sampler.session.failure]
        if any(s.session.failure and s.session.failure.status != "timeout" for s in samplers) or not live:
            break
        cold = max(sampler.cold_turns() for sampler in live)
        if rounds >= 400 or _enough(live, cold, effort, alone=len(live) < len(samplers)):
            break
    _drop_warmup([sampler for sampler in samplers if sampler.turns])


def _start_over(sampler: Sampler, calls: int) -> None:
    """The calls proved quicker than they seemed: what was timed so far was warm-up."""
    sampler.warmup += [span for turn in sampler.turns for span in turn]
    sampler.turns, sampler.levels, sampler.calls = [], [], calls


def _lead(sampler: Sampler) -> int:
    """Turns that are dropped in any case: a second or third call often still compiles or allocates."""
    if sampler.levels[-1] > 0.5:
        return 0
    return 1 if len(sampler.turns[0]) * sampler.calls > 1 else 2


def _warm(sampler: Sampler, cold: int) -> list[Span]:
    return [span for turn in sampler.turns[max(cold, _lead(sampler)) :] for span in turn]


def _precise(samplers: Sequence[Sampler], precision: float) -> bool:
    """Whether the median log ratio of turns that were side by side is known well enough, for its size."""
    rounds = zip(*(reversed(sampler.levels) for sampler in samplers), strict=False)
    ratios = [math.log(levels[-1] / levels[0]) for levels in rounds]
    error = (quantile(ratios, 0.75) - quantile(ratios, 0.25)) * 0.93 / math.sqrt(len(ratios))
    return error < max(precision, abs(quantile(ratios, 0.5)) / 15)


def _enough(samplers: Sequence[Sampler], cold: int, effort: Effort, alone: bool) -> bool:
    warm = [_warm(sampler, cold) for sampler in samplers]
    taken = min(len(sampler.warmup) + sum(map(len, sampler.turns)) for sampler in samplers)
    if not all(warm) or (taken < effort.warmup + 2 and effort.warmup):
        return False
    turns = min(len(sampler.turns) for sampler in samplers) - cold
    counts = [len(spans) * sampler.calls for spans, sampler in zip(warm, samplers, strict=True)]
    seconds = [sum(span.wall for span in spans) * s.calls for spans, s in zip(warm, samplers, strict=True)]
    calls, longest = min(counts), max(seconds)
    if alone or (effort.may_cut and len(warm) == 2 and (calls >= 10 or longest >= 1.0)):
        fast, slow = min(warm, key=_level), max(warm, key=_level)
        plain = min(span.wall - span.queued for span in slow) > OBVIOUS * _level(fast)
        if (alone or plain) and (turns >= 4 or longest >= 5):
            return True
    # A mean over whole tens of calls holds the same share of every tenth, fifth or second call.
    whole = all(count % 10 == 0 for count in counts) or calls > 100
    if (
        whole
        and turns >= 8
        and calls >= 20
        and (longest >= 0.8 or (longest >= 0.1 and _precise(samplers, effort.precision)))
    ):
        return True
    if effort.thorough:
        return longest >= 30 or (longest >= 3 and calls >= 10 and whole)
    return longest >= 10 or (longest >= 1.5 and calls >= 5)


def _drop_warmup(samplers: Sequence[Sampler]) -> None:
    cold = max((sampler.cold_turns() for sampler in samplers), default=0)
    for sampler in samplers:
        dropped = min(max(cold, _lead(sampler)), len(sampler.turns) - 1)
        sampler.warmup += [span for turn in sampler.turns[:dropped] for span in turn]
        sampler.turns, sampler.levels = sampler.turns[dropped:], sampler.levels[dropped:]
