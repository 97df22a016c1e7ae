"""How many calls to time: processes take short turns until each has enough warm samples."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from bisector.measure.session import Session
from bisector.model.measurement import Effort
from bisector.model.metrics.duration import THREADED
from bisector.probe.protocol import Called, Sample, Samples, Span
from bisector.search.compare import LARGE
from bisector.stats.blocks import EARLY_SHARE, LATE_SHARE, least_of, quantile

# Samples and turns
SAMPLE = 0.001
"""Quicker calls are timed in batches of about this many seconds, so that reading the clock is a small part."""
TURN = 0.005
"""Seconds. Two turns side by side then meet the same load."""
MOST_SAMPLES_IN_A_TURN = 10
"""Keeps a turn short while its batches are still too small."""
MOST_BATCH_GROWTH = 100
"""From one turn to the next, in case the last calls were quick by chance."""
EARLY_ROUNDS = 3
"""A larger batch discards what was timed so far. In these rounds that loses little, so any growth is taken."""
LATE_BATCH_GROWTH = 5
"""After them, only a batch this many times larger is worth starting over for."""
LIKE_SPEED = 3
"""Processes within this factor make the very same calls, so that a cycle in the workload hits both alike."""
SHORTEST_CALL = 1e-9
"""Seconds. A floor, since a time less its wait for a core can come out as zero."""
NO_FIRST_CALL = Span(1.0)
"""Stands in for the first call of a process that has failed, and takes no turns."""

# Cores
ROUNDS_ON_A_CORE = 8
"""Before both sides move to the next: long enough for warm caches, and no one core decides the block."""
MOST_CORES = 1024
"""The first core is drawn from these. The probe takes the number modulo the cores that it has."""
TURNS_TO_SEE_THREADS = 4
"""The kernel books other threads' time only now and then, so one turn may miss it."""

# Warm-up
SETTLED = 2.0
"""Leading turns that are this much slower than the later ones are still warm-up."""
TURNS_FOR_A_MEDIAN = 4
"""With fewer, the last turn stands for the later ones."""
LEADING_CALLS = 2
"""Dropped after the first call in any case: a second or third call often still compiles or allocates."""
LONG_CALL = 0.5
"""Seconds. Calls this long are too costly to drop unless they prove slower than the rest."""
SAMPLES_PAST_WARMUP = 2
"""Beyond the warm-up that earlier processes needed, so that the settled level is seen."""

# Work between calls
LOOKS = 2
"""Both must see such work, since on a busy machine an idle pool can be slow to settle."""
SHORTEST_LOOK, LONGEST_LOOK = 0.2, 2.0
"""Seconds. A look lasts one round, in which a loader that the calls wait for has to wake."""
LOOK_AGAIN = 2
"""When a round has grown this many times longer than the last look. A loader's queue may have been full until then."""

# When to stop. Seconds are those of the slower side's warm calls.
MOST_ROUNDS = 400
"""Ends a block whose warm-up never settles. A long block gets as many again."""
USUAL_TURNS, USUAL_CALLS = 8, 20
"""Enough turns for quartiles, and enough calls to meet every tenth one twice."""
PRECISE_SECONDS, USUAL_SECONDS = 0.1, 0.8
"""A block may end at the first if it is precise. At the second, a fresh process teaches more than further turns."""
BRIEF_TURNS, BRIEF_SECONDS = 6, 0.1
"""A look ends after these turns and a whole cycle of calls, once it is precise or has lasted so long."""
ERRORS_IN_A_CHANGE = 15
"""A large change needs no more precision than a fifteenth of itself."""
MEDIAN_ERROR = 0.93
"""A median's standard error is 1.253 deviations over the root of the count, and the quartiles are 1.349 apart."""
CYCLE = 10
"""A mean over whole tens of calls holds the same share of every tenth, fifth or second call."""
MANY_CALLS = 100
"""Past this, a part of a cycle no longer moves the mean much."""
OBVIOUS = 2.0
"""A block may be cut short when every sample of one side takes this many times the other's typical one."""
OBVIOUS_CALLS, OBVIOUS_SECONDS = 10, 1.0
"""Either is enough to judge that. A handful of quick calls could all meet one stall."""
SAME_AGAIN = 1.1
"""A call of many seconds that takes within this factor of the one before it is past any warm-up."""
TURNS_TO_BE_PLAIN = 3
"""So many are made of such calls if that may make the block plain, since it then spares several more blocks."""
CUT_TURNS, CUT_SECONDS = 4, 5.0
"""Either is enough for a block that is cut short: a median needs a few turns, unless they are very long."""


@dataclass(frozen=True)
class Allowance:
    """When to stop calls that are too slow for the usual count."""

    calls: int
    seconds: float
    """Enough once both are reached."""
    most_seconds: float
    """Enough with any number of calls."""

    def share_used(self, calls: int, seconds: float) -> float:
        return max(seconds / self.most_seconds, min(seconds / self.seconds, calls / self.calls))


QUICK = Allowance(calls=5, seconds=1.5, most_seconds=10)
"""Five calls give a typical one."""
THOROUGH = Allowance(calls=CYCLE, seconds=3, most_seconds=30)
"""A whole cycle, to meet a slow call that comes every tenth time."""
BRIEF = Allowance(calls=3, seconds=0.25, most_seconds=2)
"""A look. Three calls give a median."""
LONG = Allowance(calls=400, seconds=0.5, most_seconds=1.5)
"""A long block. Caches fill and collectors pause within some hundreds of calls."""
LONG_IF_SLOW = 200
"""Calls that it goes on to all the same, for as long as its effort allows."""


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
    costs_more: bool = False
    """Later calls may take far longer than the first: it left work running, or each needs its own set-up."""
    looks_left: int = 0
    """For work that goes on between calls."""
    empty_look: float = math.inf
    """How long the last look lasted, if it saw nothing."""
    works_between_calls: bool = False
    calls_made: int = 1
    seconds: float = 0.0
    """Of all calls but the first, less their waits for a core, so that a busy machine sees as many calls."""
    untimed: float = 0.0
    """Seconds that each call costs besides, for a benchmark that is set up anew every time."""
    _linger: float = 0.0
    """Of the turn that is under way."""

    @classmethod
    def after(cls, session: Session, first: Called | None) -> Self:
        if first is None:
            return cls(session, NO_FIRST_CALL)
        return cls(session, first.span, costs_more=first.left_running or first.sets_up)

    def begin_turn(self, samples: int, core: int | None, look: float = 0.0) -> None:
        """`look` is for how many seconds, if a look is due."""
        look = look and min(max(look, SHORTEST_LOOK), LONGEST_LOOK)
        if look > LOOK_AGAIN * self.empty_look:
            self.looks_left, self.empty_look = LOOKS, math.inf
        self._linger = look if self.looks_left else 0.0
        self.session.send(Sample(samples, self.calls, core, self._linger))

    def end_turn(self, each_is_a_turn: bool = False) -> None:
        reply = self.session.receive(Samples)
        if reply is None:
            return
        if self._linger:
            self.looks_left = self.looks_left - 1 if reply.works_between_calls else 0
            self.works_between_calls = reply.works_between_calls and not self.looks_left
            self.empty_look = math.inf if reply.works_between_calls else self._linger
        spans = list(reply.spans)
        self.calls_made += len(spans) * self.calls
        self.untimed = reply.untimed
        self.seconds += sum(span.running + self.untimed for span in spans) * self.calls
        for turn in [[span] for span in spans] if each_is_a_turn else [spans]:
            self.turns.append(turn)
            self.levels.append(_level(turn))

    @property
    def spans(self) -> list[Span]:
        """The samples of all its turns."""
        return _joined(self.turns)

    def count_as_warmup(self, turns: int) -> None:
        """Its first so many."""
        self.warmup += _joined(self.turns[:turns])
        self.turns, self.levels = self.turns[turns:], self.levels[turns:]

    def threaded(self) -> bool:
        spans = _joined(self.turns[-TURNS_TO_SEE_THREADS:])
        return sum(span.others for span in spans) > THREADED * sum(span.running for span in spans)

    def cold_turns(self) -> int:
        """How many leading turns were all far slower than the later ones. A warm-up may have ended only just now."""
        settled = self.levels[-1]
        if len(self.levels) >= TURNS_FOR_A_MEDIAN:
            settled = min(settled, quantile(self.levels[len(self.levels) // 2 :], 0.5))
        return next((turn for turn, level in enumerate(self.levels) if level <= SETTLED * settled), 0)


def _joined(turns: Sequence[Sequence[Span]]) -> list[Span]:
    return [span for turn in turns for span in turn]


def _level(spans: Sequence[Span]) -> float:
    return max(quantile([span.running for span in spans]), SHORTEST_CALL)


def _paces(levels: Sequence[float]) -> list[float]:
    """The time of one call that each process's turn is planned for."""
    quickest = min(levels)
    return [quickest if level < LIKE_SPEED * quickest else level for level in levels]


def tidy_count(count: float) -> int:
    """The largest of 1, 2, 5, 10, 20... that is at most `count`, or else 1. Such counts add up to whole tens."""
    power: int = 10 ** math.floor(math.log10(max(count, 1)))
    for step in (5, 2):
        if step * power <= count:
            return step * power
    return power


def take_turns(samplers: Sequence[Sampler], order: random.Random, effort: Effort) -> None:
    """Fill each sampler's `turns`."""
    latest = {sampler: max(_level([sampler.first]), TURN if sampler.costs_more else 0) for sampler in samplers}
    first_core = order.randrange(MOST_CORES)
    live = _live(samplers)
    for rounds_done in range(MOST_ROUNDS * (2 * effort.stretch if effort.long else 1)):
        paces = dict(zip(samplers, _paces(list(latest.values())), strict=True))
        # A thread that is moved onto a core where its own helper spins stalls them both.
        threaded = any(sampler.threaded() for sampler in live)
        at_once = not threaded and _may_run_at_once(live, effort)
        one_round = sum(max(level, TURN) for level in latest.values()) if rounds_done else 0.0
        for sampler in order.sample(live, len(live)):
            _grow_batch(sampler, paces[sampler], early=rounds_done < EARLY_ROUNDS)
            samples = tidy_count(TURN / (paces[sampler] * sampler.calls))
            # Sides that run at once swap cores in every round, so that a slower core falls on each alike.
            step = (rounds_done + live.index(sampler)) % len(live) if at_once else rounds_done // ROUNDS_ON_A_CORE
            sampler.begin_turn(min(samples, MOST_SAMPLES_IN_A_TURN), None if threaded else first_core + step, one_round)
            if not at_once:
                sampler.end_turn()
        for sampler in live if at_once else ():
            sampler.end_turn()
        live = _live(samplers)
        latest |= {sampler: sampler.levels[-1] + sampler.untimed for sampler in live}
        if not live or any(_crashed(sampler) or sampler.works_between_calls for sampler in samplers):
            break
        if _enough(live, effort, other_timed_out=len(live) < len(samplers)):
            break
    _drop_warmup([sampler for sampler in samplers if sampler.turns])


def _live(samplers: Sequence[Sampler]) -> list[Sampler]:
    return [sampler for sampler in samplers if not sampler.session.failure]


def _crashed(sampler: Sampler) -> bool:
    """A time-out is different: it may count as slow, and then the other side's time is needed."""
    failure = sampler.session.failure
    return failure is not None and failure.status != "timeout"


def _grow_batch(sampler: Sampler, pace: float, early: bool) -> None:
    """When the calls prove quicker than they seemed, what was timed so far was warm-up."""
    calls = min(tidy_count(SAMPLE / pace), MOST_BATCH_GROWTH * sampler.calls)
    if calls > sampler.calls and (early or calls >= LATE_BATCH_GROWTH * sampler.calls):
        sampler.count_as_warmup(len(sampler.turns))
        sampler.calls = calls


def _leading_turns(sampler: Sampler) -> int:
    """The turns that hold the `LEADING_CALLS`."""
    if sampler.levels[-1] + sampler.untimed > LONG_CALL:
        return 0
    calls_in_a_turn = len(sampler.turns[0]) * sampler.calls
    return math.ceil(LEADING_CALLS / calls_in_a_turn)


def _cold_turns(samplers: Sequence[Sampler]) -> int:
    """On either side. Once a side of long calls can spare them, it drops the other's leading turns too.

    Otherwise the two would never have whole cycles at the same time.
    """
    cold, leading = max(sampler.cold_turns() for sampler in samplers), list(map(_leading_turns, samplers))
    can_spare = min(len(sampler.turns) for sampler in samplers) >= max(leading) + CYCLE
    return max(cold, *leading) if can_spare and min(leading) < max(leading) else cold


def _warm(sampler: Sampler, cold: int) -> list[Span]:
    return _joined(sampler.turns[max(cold, _leading_turns(sampler)) :])


def _precise(samplers: Sequence[Sampler], precision: float) -> bool:
    """Whether the median log ratio of turns that were side by side is known well enough, for its size."""
    rounds = zip(*(reversed(sampler.levels) for sampler in samplers), strict=False)
    ratios = [math.log(levels[-1] / levels[0]) for levels in rounds]
    between_quartiles = quantile(ratios, 0.75) - quantile(ratios, 0.25)
    error = between_quartiles * MEDIAN_ERROR / math.sqrt(len(ratios))
    return error < max(precision, abs(quantile(ratios, 0.5)) / ERRORS_IN_A_CHANGE)


def _past_known_warmup(samplers: Sequence[Sampler], effort: Effort) -> bool:
    taken = min(len(sampler.warmup) + len(sampler.spans) for sampler in samplers)
    return not effort.warmup or taken >= effort.warmup + SAMPLES_PAST_WARMUP


def _obviously_differ(warm: Sequence[Sequence[Span]]) -> bool:
    if len(warm) != 2:
        return False
    fast, slow = min(warm, key=_level), max(warm, key=_level)
    return min(span.running for span in slow) > OBVIOUS * _level(fast)


def _long_calls_are_enough(samplers: Sequence[Sampler]) -> bool | None:
    """For calls of many seconds that differ by much. None leaves it to the usual rules."""
    fast, slow = sorted(samplers, key=lambda sampler: sampler.levels[-1])
    changes = [math.log(longer / shorter) for shorter, longer in zip(fast.levels, slow.levels, strict=False)]
    if slow.levels[-1] < CUT_SECONDS or least_of([min(changes)] * TURNS_TO_BE_PLAIN) < LARGE:
        return None
    if least_of(changes) < LARGE:
        return False
    last_two = ([_level([sampler.first]), *sampler.levels][-2:] for sampler in samplers)
    return all(max(levels) < SAME_AGAIN * min(levels) for levels in last_two) or None


def _share_of_a_long_block(samplers: Sequence[Sampler], effort: Effort) -> float:
    """That is done. From 1 on, the block is long enough."""
    calls, seconds = min(sampler.calls_made for sampler in samplers), max(sampler.seconds for sampler in samplers)
    share = min(LONG.share_used(calls, seconds), max(calls / LONG_IF_SLOW, seconds / effort.long_seconds))
    return share / effort.stretch


def _may_run_at_once(samplers: Sequence[Sampler], effort: Effort) -> bool:
    """A long look's early and late calls are compared closely, in turns. Those between only have to meet rare ones."""
    if not (effort.long and effort.brief and samplers) or any(sampler.session.on_gpu for sampler in samplers):
        return False
    return EARLY_SHARE < _share_of_a_long_block(samplers, effort) < 1 - LATE_SHARE


def _enough(samplers: Sequence[Sampler], effort: Effort, other_timed_out: bool) -> bool:
    if effort.long and not other_timed_out and _share_of_a_long_block(samplers, effort) < 1:
        return False
    cold = _cold_turns(samplers)
    warm = {sampler: _warm(sampler, cold) for sampler in samplers}
    if not all(warm.values()) or not _past_known_warmup(samplers, effort):
        return False
    turns = min(len(sampler.turns) for sampler in samplers) - cold
    counts = [len(spans) * sampler.calls for sampler, spans in warm.items()]
    calls = min(counts)
    seconds = max(sum(span.wall + sampler.untimed for span in spans) * sampler.calls for sampler, spans in warm.items())

    # The answer is plain already.
    if effort.ends_when_plain and len(samplers) == 2 and (enough := _long_calls_are_enough(samplers)) is not None:
        return enough
    if turns >= CUT_TURNS or seconds >= CUT_SECONDS:
        if other_timed_out:
            return True
        can_judge = calls >= OBVIOUS_CALLS or seconds >= (THOROUGH.seconds if effort.thorough else OBVIOUS_SECONDS)
        if effort.may_cut and can_judge and _obviously_differ(list(warm.values())):
            return True

    if effort.brief:
        if (
            turns >= BRIEF_TURNS
            and calls >= CYCLE
            and (seconds >= BRIEF_SECONDS or _precise(samplers, effort.precision))
        ):
            return True
        return BRIEF.share_used(calls, seconds) >= 1

    # The usual end.
    whole_cycles = all(count % CYCLE == 0 for count in counts) or calls > MANY_CALLS
    if whole_cycles and turns >= USUAL_TURNS and calls >= USUAL_CALLS:
        if seconds >= USUAL_SECONDS:
            return True
        if seconds >= PRECISE_SECONDS and _precise(samplers, effort.precision):
            return True

    # The calls are too slow for that.
    allowance = THOROUGH if effort.thorough else QUICK
    if seconds >= allowance.most_seconds:
        return True
    if effort.thorough and not whole_cycles:
        return False
    return seconds >= allowance.seconds and calls >= allowance.calls


def _drop_warmup(samplers: Sequence[Sampler]) -> None:
    """Move the turns that were warm-up on either side out of `turns`, but always keep the last."""
    cold = _cold_turns(samplers) if samplers else 0
    for sampler in samplers:
        sampler.count_as_warmup(min(max(cold, _leading_turns(sampler)), len(sampler.turns) - 1))
