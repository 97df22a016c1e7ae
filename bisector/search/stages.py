"""The four stages: endpoints, locate, confirm, account.

Changes are log ratios, and the bar is the user's threshold as one. A direction is 1 for slower, -1 for faster, 0 for
the same, and None for undecided.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from bisector.model.evidence import Answer, Batch, Evidence, OpenRange, Policy, Statistic, Step, Verdict
from bisector.search.compare import BLOCKS_FOR_A_CHANGE, OBVIOUS, Comparison, Rule
from bisector.search.locate import Locator
from bisector.search.tape import Pair, Tape, Wanted
from bisector.stats.interval import EACH_TAIL, Estimate

BOTH: tuple[Statistic, ...] = ("typical", "mean")

# What may be spent. `Policy.patience` multiplies these.
MOST_BLOCKS = 48
"""For one comparison, before it is called undecided. Halving the error again would take four times as many."""
MOST_LOOKS = 8
"""For a range that only might hold another step."""
MOST_SIDE_BLOCKS = 16
"""For half of a slope, or a pair that a scan has picked out. There is a sign of a change, so they get more."""
MOST_FRUITLESS = 300
"""Blocks since the last confirmed step, before the search gives up: about six undecided comparisons."""
BLOCKS_TO_LOSE_HOPE = 5
"""Enough to know the noise roughly, and for a large change to show through it."""
ENDPOINT_TRIES = 2
"""Ends that nothing explains may have been a false alarm, so they are tested once more."""

# The risk of a false alarm at one look
STEP_RISK = 0.005
"""For naming a step or failing a gate. It is the smallest, since nothing checks those afterwards."""
GATE_MISS = 0.005
"""Of passing a change of the bar's size. A gate's pass is as final as its failure."""
ENDS_RISK = 0.01
"""A false alarm at the ends only costs time: a step must still be confirmed."""
ENDS_AGAIN_RISK = 0.002
"""Stricter, since the first test of these ends led nowhere."""
SCREEN_RISK = 0.05
"""For a look that only decides where to look harder."""
SLOPE_RISK = 0.01
"""For each half of a slope. Both must show it."""
DETECTABLE_RISK = 0.01
"""For the smallest change that the ends could have shown: the same as `Rule.miss`."""

# Blocks before "the same" may be said
ENDS_BLOCKS = 4
"""One more than usual, since this answer ends the run."""
ENDS_AGAIN_BLOCKS = 6
"""More again, since it contradicts the first test."""
ACCOUNT_BLOCKS = 2
"""One fewer than usual, since the blocks that located the step bear on the same range."""
BOTH_WAYS_BLOCKS = 8
"""After these, it is enough to rule out the direction that the user asked about."""

# Sizes, as multiples of the bar
FLOOR = 0.5
"""A step must be surely over this. Were it 1, a step just past the threshold could never be confirmed."""
LOWEST_BAR = 0.75
"""A step that explains a change just over the threshold may measure just under it."""
UNSETTLED_STEP = 1.25
"""An undecided pair is reported if its interval reaches this. Otherwise it is at worst borderline."""
REST_BESIDE_STEPS = 1.5
"""What steps must leave unexplained before a slope is looked for, since the rest carries all of their errors."""
LEVEL_ESTIMATE, LEVEL_BOUND = 0.6, 1.5
"""A range is level, and needs no block of its own, if it is estimated well under the bar and cannot be far over."""
WORTH_SEARCHING = 0.8
"""A range is searched from this size. It is under 1, so that noise does not hide a step of just the bar's size."""
UNSETTLED_RANGE = 3
"""An undecided range is reported if it could hide a change this large."""

# Sizes, as shares of a large step
ASTRAY = 1 / 4
"""A pair whose blocks show less does not hold the step. Whether it holds a small one can wait."""
AS_FORETOLD = 1 / 2
"""One block confirms a pair only if it shows this much of what was looked for."""
STEADY = 1 / 2
"""And only while no candidate's own processes differ by more than this."""

BOUND_ERRORS = 1.65
"""Standard errors from an estimate to its one-sided 95% bound."""
CLEAR_ERRORS = 2
"""Standard errors from zero at which an undecided range is searched all the same."""
RECOVERY_SHARE = 1 / 4
"""A speed-up that wins back less of a slowdown is not located: the release is still slow."""
SMALL_RECOVERY = math.log(1.15)
"""A speed-up of this size is always located, however large the slowdown before it."""
SLOPE_SHARES = 6
"""Each half of a slope must show a sixth of it. An even split gives a half; a single step leaves one side nothing."""
NOISE_GUESS = 0.02
"""One block's deviation before any has been repeated. A fine threshold implies less, so `FLOOR` bars at most."""
FIRST_BATCH = 6
"""Blocks of one pair that may run at once at the start. Most comparisons need no more; later batches may double."""
BLOCKS_TO_END = 4
"""For the progress display: about how many blocks follow the narrowing."""
DETECTABLE_DIGITS = 4
"""Decimal places: a hundredth of a percent."""


class GaveUp(Exception):
    """Too many blocks have gone by without a confirmed step."""


class Search:
    def __init__(self, evidence: Evidence, policy: Policy) -> None:
        self.policy, self.last, self.untested = policy, evidence.size - 1, evidence.untested
        self.bar = math.log1p(policy.threshold)
        self.rule = Rule(self.bar, floor=FLOOR * self.bar, risk=STEP_RISK)
        self.tape = Tape(evidence, guess=min(NOISE_GUESS, FLOOR * self.bar))
        self.statistic: Statistic = "typical"
        self.steps: list[Step] = []
        self.on_one_block: dict[Step, Comparison] = {}
        self.left_before: set[Pair] = set()
        """Pairs that seemed not to hold the step. If the search comes back to one, it is measured to the end."""
        self.unsettled: list[Pair] = []
        self.slope = False
        self.pending: list[Pair] = []
        """Ranges that are known to matter and have not had their turn."""
        self.locator = Locator(self.tape, policy, self.statistic, (0, self.last))
        self.ends: Comparison | None = None
        self.direction = 0
        """In which the ends have been shown to differ."""
        self.undecided: Comparison | None = None
        self.blocks_at_last_step = 0
        self.asked = -1 if policy.fix else 1
        """The direction that the user asked about."""

    def run(self) -> Verdict:
        try:
            return self._judge() if self.policy.goal == "compare" else self._search()
        except GaveUp:
            return self._so_far()

    def batch(self, wanted: Wanted) -> Batch:
        low, high = self.locator.span
        narrowing = high - low if self.policy.goal == "scan" else math.ceil(math.log2(high - low))
        left = self._blocks_left(wanted.purpose, narrowing)
        pairs, upcoming = tuple(wanted.pairs), tuple(wanted.upcoming)
        so_far = self._so_far()
        has_answer = self.policy.goal == "locate" and _has_answer(so_far)
        shown = bool(self.direction), has_answer
        return Batch(pairs, wanted.purpose, (low, high), upcoming, left, so_far, *shown, wanted.reading)

    def _blocks_left(self, purpose: str, narrowing: int) -> int:
        if not (self.undecided and purpose in ("endpoints", "confirm")):
            return narrowing + BLOCKS_TO_END
        at_hand = self.undecided.blocks_left()
        if purpose == "endpoints":
            return at_hand + (0 if self.policy.goal == "compare" else narrowing + BLOCKS_FOR_A_CHANGE)
        return narrowing + (1 if self.tape.times.placed and not self.undecided.found else at_hand)

    # Comparing one pair

    def _begin(self, rule: Rule, statistics: Sequence[Statistic], size: float = 0.0) -> Comparison:
        return Comparison(rule, {statistic: self.tape.noise(statistic, size) for statistic in statistics})

    def _measure(
        self,
        comparison: Comparison,
        pair: Pair,
        purpose: str,
        most: int = MOST_BLOCKS,
        enough: Callable[[], bool] = lambda: False,
        upcoming: Sequence[int] = (),
    ) -> int | None:
        """Add fresh blocks until the comparison is decided, `enough` says so, or `most` is reached."""
        self.undecided = comparison
        while (direction := comparison.direction()) is None and not enough():
            blocks_left = most * self.policy.patience - len(comparison.found)
            if blocks_left <= 0 or self._is_hopeless(comparison, blocks_left):
                break
            count = min(self.policy.jobs, max(FIRST_BATCH, len(comparison.found)))
            comparison.found += self.tape.take([pair] * count, purpose, upcoming)
        return direction

    def _is_hopeless(self, comparison: Comparison, blocks_left: int) -> bool:
        """A resumed run goes on all the same, since the machine may be quieter by then."""
        may_stop = self.policy.stops_if_hopeless and self.policy.patience == 1
        return (
            may_stop
            and len(comparison.found) >= BLOCKS_TO_LOSE_HOPE
            and (comparison.blocks_wanted() or 0) > blocks_left
        )

    # Stage 1

    def _endpoints(self, rule: Rule, both_ways: int, may_be_plain: bool = False) -> int | None:
        """After `both_ways` blocks it is enough to rule out the change that the user asked about."""
        ends = self.ends = self._begin(rule, BOTH)
        self.direction = 0

        def ruled_out() -> bool:
            return len(ends.found) >= both_ways and ends.rules_out(self.asked)

        def is_plain() -> bool:
            may = may_be_plain and self.policy.shortcuts and self.policy.blocks_at_the_ends == 1
            return may and ends.is_plain(self.asked)

        whole = 0, self.last
        upcoming = Locator(self.tape, self.policy, "typical", whole).likely_first()
        direction = self._measure(ends, whole, "endpoints", MOST_BLOCKS, lambda: ruled_out() or is_plain(), upcoming)
        direction = self.asked if is_plain() else direction
        self.statistic, self.direction = ends.statistic, direction or 0
        return 0 if direction is None and ruled_out() else direction

    def _judge(self) -> Verdict:
        rule = Rule(self.bar, floor=self.bar, risk=STEP_RISK / self.policy.checks, miss=GATE_MISS)
        return self._verdict(answer_of(self._endpoints(rule, both_ways=0, may_be_plain=True)))

    def _search(self) -> Verdict:
        whole = (0, self.last)
        rule = replace(self.rule, risk=ENDS_RISK, least_blocks=ENDS_BLOCKS)
        for attempt in range(ENDPOINT_TRIES * self.policy.patience):
            direction = self._endpoints(rule, BOTH_WAYS_BLOCKS, may_be_plain=not attempt)
            assert self.ends
            if not direction:
                self.unsettled = [whole] if direction is None else []
                return self._verdict(answer_of(direction))
            total = self.ends.estimate().centre
            self._explain(whole, total)
            found = [math.log(step.ratio.estimate) for step in self.steps]
            rest = total - sum(found)
            least = self.bar if rest > 0 else self._least_recovery(self.last)
            if found:
                least *= REST_BESIDE_STEPS
            if not self.unsettled and abs(rest) >= least:
                self.slope = self._is_slope(rest)
            if self.slope or any(size * direction > 0 for size in found):
                return self._verdict(answer_of(direction))
            if self.unsettled:
                break
            # Nothing explains the endpoints. They may have been a false alarm, so test them again.
            self.steps = []
            rule = replace(rule, risk=ENDS_AGAIN_RISK, least_blocks=ENDS_AGAIN_BLOCKS)
        self.unsettled = self.unsettled or [whole]
        return self._verdict("inconclusive")

    # Stages 2 to 4

    def _explain(self, span: Pair, size: float) -> None:
        """Find the steps in a range whose ends differ by about `size`, the largest first."""
        self._divide(span, size)
        while self.pending:
            span = self.locator.span = self._most_telling()
            self.pending.remove(span)
            if change := self._account(span):
                self._divide(span, change)
            self._look_again()

    def _most_telling(self) -> Pair:
        """The pending range that moves furthest the way that the ends do. Of those that hardly do, the earliest."""
        level = {point: found.centre for point, found in self.tape.levels(self.statistic, 0).items()}

        def size(span: Pair) -> float:
            low, high = span
            change = self.direction * (level[high] - level[low]) if low in level and high in level else 0.0
            return change if change >= self.bar else 0.0

        return max(sorted(self.pending), key=size)

    def _divide(self, span: Pair, size: float) -> None:
        fruitless = self.tape.count - self.blocks_at_last_step
        if fruitless > MOST_FRUITLESS * self.policy.patience * self.policy.jobs:
            raise GaveUp
        self.locator = Locator(self.tape, self.policy, self.statistic, span)
        before, after = self.locator.locate(size)
        rest = [part for part in ((after, span[1]), (span[0], before)) if part[0] < part[1]]
        self.pending += rest
        if before == after:
            return
        self.locator.span = pair = before, after
        bar = min(self.bar, LOWEST_BAR * max(abs(size), self.bar))
        comparison = self._begin(replace(self.rule, bar=bar), [self.statistic], size)
        may_leave = bool(rest) and abs(size) >= self.rule.large and pair not in self.left_before

        def is_astray() -> bool:
            """One block is enough to doubt glances. Against blocks it takes two, since it may be the wild one."""
            shares = [item.value(self.statistic) / size for item in comparison.found]
            return may_leave and len(shares) >= (1 if self.tape.times.placed else 2) and median(shares) < ASTRAY

        direction = self._measure(
            comparison, pair, "confirm", enough=lambda: is_astray() or self._is_plain(comparison, size)
        )
        if self._is_plain(comparison, size):
            self.on_one_block[self._add_step(pair, comparison)] = comparison
        elif is_astray() and not direction:
            self.left_before.add(pair)
            self.tape.times.distrust()
            del self.pending[-len(rest) :]
            self._divide(span, size)
        else:
            self._conclude(pair, comparison, direction)

    def _is_plain(self, comparison: Comparison, size: float) -> bool:
        """Whether one block has borne out what other processes foretold."""
        if not (self.policy.shortcuts and comparison.is_plain(1 if size > 0 else -1)):
            return False
        shown = abs(comparison.found[0].typical)
        return shown >= AS_FORETOLD * abs(size) and self.tape.times.widest_spread <= STEADY * shown

    def _look_again(self) -> None:
        """Later processes may show that times vary too much for one block. Its step then needs the usual number."""
        for step, comparison in list(self.on_one_block.items()):
            if not self._is_plain(comparison, comparison.found[0].typical):
                self.locator.span = pair = step.before, step.after
                direction = self._measure(comparison, pair, "confirm")
                self.steps.remove(step)
                del self.on_one_block[step]
                self._conclude(pair, comparison, direction)
                if not direction:
                    self.tape.times.distrust()
                    self.pending = self._between_steps()

    def _between_steps(self) -> list[Pair]:
        edges = [0, *sorted(edge for step in self.steps for edge in (step.before, step.after)), self.last]
        return [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high]

    def _add_step(self, pair: Pair, comparison: Comparison) -> Step:
        self.steps.append(Step(*pair, comparison.ratio(self.policy.threshold), comparison.statistic))
        self.blocks_at_last_step = self.tape.count
        return self.steps[-1]

    def _conclude(self, pair: Pair, comparison: Comparison, direction: int | None) -> None:
        if direction:
            self._add_step(pair, comparison)
        elif direction is None:
            found = comparison.estimate()
            if abs(found.centre) + found.margin(EACH_TAIL) > UNSETTLED_STEP * self.bar:
                self.unsettled.append(pair)

    def _level(self, span: Pair) -> Estimate | None:
        return self.tape.levels(self.statistic, span[0]).get(span[1])

    def _least_recovery(self, start: int) -> float:
        """The smallest speed-up that is worth finding from there on. After a large slowdown, a small one is not."""
        lost = [math.log(step.ratio.estimate) for step in self.steps if step.after <= start and not self.policy.fix]
        return max(self.bar, min(RECOVERY_SHARE * max(lost, default=0.0), SMALL_RECOVERY))

    def _in_bars(self, span: Pair, known: Estimate, errors: float = 0.0) -> float:
        """A range's change, at that many errors from the estimate, as a multiple of the least that counts there."""
        as_a_slowdown = (known.centre + errors * known.error) / self.bar
        as_a_speed_up = (errors * known.error - known.centre) / self._least_recovery(span[0])
        return max(as_a_slowdown, as_a_speed_up)

    def _is_level(self, span: Pair) -> bool:
        known = self._level(span)
        if known is None:
            return False
        return self._in_bars(span, known) <= LEVEL_ESTIMATE and self._in_bars(span, known, BOUND_ERRORS) < LEVEL_BOUND

    def _account(self, span: Pair) -> float | None:
        """The change across a range that is left, if it could hold a step."""
        in_bars, is_level = partial(self._in_bars, span), partial(self._is_level, span)
        known = self._level(span)
        if known and abs(known.centre) - CLEAR_ERRORS * known.error > max(OBVIOUS, self.bar):
            return known.centre  # it needs no blocks of its own
        rule = replace(self.rule, risk=SCREEN_RISK, bar=WORTH_SEARCHING * self.bar, least_blocks=ACCOUNT_BLOCKS)
        comparison = self._begin(rule, [self.statistic])
        direction = self._measure(comparison, span, "account", MOST_LOOKS, enough=is_level)
        if direction:
            change = comparison.estimate()
            return change.centre if in_bars(change) >= WORTH_SEARCHING else None
        if direction == 0 or not comparison.found or is_level():
            return None
        # Its own blocks did not decide, so go by all the blocks that connect its ends.
        if known := self._level(span):
            if in_bars(known) > WORTH_SEARCHING and abs(known.centre) > CLEAR_ERRORS * known.error:
                return known.centre
            if in_bars(known, BOUND_ERRORS) > UNSETTLED_RANGE:
                self.unsettled.append(span)
        return None

    def _is_slope(self, rest: float) -> bool:
        """Whether fresh blocks show some of the unexplained change in each of two ranges with no step."""
        level = {point: found.centre for point, found in self.tape.levels(self.statistic, 0).items()}
        between_steps = self._between_steps()
        if not between_steps or any(edge not in level for span in between_steps for edge in span):
            return False
        # Take the range that moves furthest the same way as the rest, and divide it where it has moved halfway.
        low, high = max(between_steps, key=lambda span: (level[span[1]] - level[span[0]]) * rest)
        inner = [point for point in level if low < point < high and point not in self.untested]
        # Beside a step, the rest may be no more than that step's error.
        if not inner or (self.steps and self._is_level((low, high))):
            return False
        self.locator.span = low, high
        middle = min(inner, key=lambda point: abs(2 * level[point] - level[low] - level[high]))
        rule = Rule(abs(level[high] - level[low]) / SLOPE_SHARES, floor=0.0, risk=SLOPE_RISK)
        for half in ((low, middle), (middle, high)):
            direction = self._measure(self._begin(rule, [self.statistic]), half, "slope", MOST_SIDE_BLOCKS)
            if direction != math.copysign(1, rest):
                return False
        return True

    # Saying what is known

    def _so_far(self) -> Verdict:
        """Every confirmed step stands, and the ranges that may hold more are given beside them."""
        span = self.locator.span
        verdict = self._verdict("inconclusive")
        direction = self.asked if self.policy.goal == "scan" else self.direction
        answered = replace(verdict, answer=answer_of(direction), blocks_wanted=None)
        if not answered.main_step:
            return replace(verdict, unsettled=self._or_the_whole(span))
        spans = sorted({span, *self.unsettled, *(other for other in self.pending if not self._is_level(other))})
        return replace(answered, unsettled=spans[0], open_ranges=self._open_ranges(spans))

    def _or_the_whole(self, span: Pair) -> Pair:
        """The range in which the change lies. One that a wild block led to, and that holds little of it, is none."""
        own, whole = self._level(span), self._level((0, self.last))
        holds_little = own and whole and abs(own.centre) < abs(whole.centre) / 2
        return (0, self.last) if holds_little else span

    def _open_ranges(self, spans: Sequence[Pair]) -> tuple[OpenRange, ...]:
        known = [(span, self._level(span)) for span in sorted(spans)]
        return tuple(OpenRange(*span, level.ratio(self.policy.threshold) if level else None) for span, level in known)

    def _marked_steps(self) -> tuple[Step, ...]:
        """In order. A slowdown is marked if it starts surely below the first candidate, and ends no higher."""
        steps = sorted(self.steps, key=lambda step: step.after)
        level = self.tape.levels(self.statistic, 0) if steps and not self.policy.fix else {}

        def is_within_a_gain(step: Step) -> bool:
            start = level.get(step.before)
            if start is None or step.ratio.estimate < 1:
                return False
            had_gained = start.centre + CLEAR_ERRORS * start.error < -FLOOR * self.bar
            return had_gained and start.centre + math.log(step.ratio.estimate) < FLOOR * self.bar

        return tuple(replace(step, within_a_gain=is_within_a_gain(step)) for step in steps)

    def _verdict(self, answer: Answer) -> Verdict:
        ends = self.ends if self.ends and (len(self.ends.found) > 1 or self.direction) else None
        unsettled = min(self.unsettled, default=None)
        undecided = self.undecided if answer == "inconclusive" else None
        return Verdict(
            answer,
            ends=ends.ratio(self.policy.threshold) if ends else None,
            steps=self._marked_steps(),
            statistic=self.statistic,
            slope=self.slope,
            unsettled=self._or_the_whole(unsettled) if unsettled and answer == "inconclusive" else unsettled,
            detectable=round(math.exp(ends.estimate().margin(DETECTABLE_RISK)), DETECTABLE_DIGITS) if ends else None,
            blocks_wanted=undecided.blocks_wanted() if undecided else None,
            open_ranges=self._open_ranges(self.unsettled) if answer != "inconclusive" else (),
        )


def _has_answer(so_far: Verdict) -> bool:
    """Whether the main step would still be that, were the whole change of each open range one step."""
    supposed = [Step(left.before, left.after, left.ratio) for left in so_far.open_ranges if left.ratio]
    if so_far.main_step is None or len(supposed) < len(so_far.open_ranges):
        return False
    steps = sorted([*so_far.steps, *supposed], key=lambda step: step.after)
    return replace(so_far, steps=tuple(steps)).main_step is so_far.main_step


def answer_of(direction: int | None) -> Answer:
    answers: dict[int | None, Answer] = {1: "regression", -1: "improvement", 0: "no_regression"}
    return answers.get(direction, "inconclusive")
