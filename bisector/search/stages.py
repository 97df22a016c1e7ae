"""The four stages: endpoints, locate, confirm, account."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from bisector.model.evidence import Answer, Batch, Evidence, Policy, Statistic, Step, Verdict
from bisector.search.compare import Comparison, Rule
from bisector.search.locate import Locator
from bisector.search.tape import Pair, Tape, Wanted
from bisector.stats.interval import Estimate

BOTH: tuple[Statistic, ...] = ("typical", "mean")
MOST_BLOCKS = 48
"""For one comparison, before it is called undecided."""
MOST_LOOKS = 8
"""For a range that only might hold another step."""
MOST_FRUITLESS = 300
"""Blocks since the last confirmed step, before the search gives up."""
SMALL_RECOVERY = math.log(1.15)
"""A speed-up of this size is always located, however large the slowdown before it."""


class GaveUp(Exception):
    pass


class Search:
    def __init__(self, evidence: Evidence, policy: Policy) -> None:
        self.policy, self.last, self.untested = policy, evidence.size - 1, evidence.untested
        self.bar = math.log1p(policy.threshold)
        self.rule = Rule(self.bar, floor=self.bar / 2, risk=0.005)
        self.tape = Tape(evidence, guess=min(0.02, self.bar / 2))
        self.statistic: Statistic = "typical"
        self.steps: list[Step] = []
        self.unsettled: list[Pair] = []
        self.slope = False
        self.pending: list[Pair] = []
        """Ranges that are known to matter and have not had their turn."""
        self.locator = Locator(self.tape, policy, self.statistic, (0, self.last))
        self.ends: Comparison | None = None
        self.undecided: Comparison | None = None
        self.last_success = 0

    def run(self) -> Verdict:
        try:
            if self.policy.goal == "compare":
                return self._judge()
            return self._scan() if self.policy.goal == "scan" else self._bisect()
        except GaveUp:
            return self._so_far()

    def batch(self, wanted: Wanted) -> Batch:
        low, high = self.locator.span
        narrowing = high - low if self.policy.goal == "scan" else math.ceil(math.log2(high - low))
        left = narrowing + (2 if wanted.purpose == "confirm" else 4)
        pairs, upcoming = tuple(wanted.pairs), tuple(wanted.upcoming)
        return Batch(pairs, wanted.purpose, (low, high), upcoming, left, self._so_far())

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
    ) -> int | None:
        """Add fresh blocks until the comparison is decided, `enough` says so, or `most` is reached."""
        self.undecided = comparison
        middle = [sum(pair) // 2] if purpose == "endpoints" and pair[1] - pair[0] > 1 else []
        while (direction := comparison.direction()) is None and not enough():
            if len(comparison.found) >= most * self.policy.patience:
                break
            count = min(self.policy.jobs, max(6, len(comparison.found)))
            comparison.found += self.tape.take([pair] * count, purpose, middle)
        return direction

    # Stage 1

    def _endpoints(self, rule: Rule, patient: int) -> int | None:
        """After `patient` blocks it is enough to rule out the change that the user asked about."""
        ends = self.ends = self._begin(rule, BOTH)
        asked = -1 if self.policy.fix else 1

        def ruled_out() -> bool:
            return len(ends.found) >= patient and ends.rules_out(asked)

        direction = self._measure(ends, (0, self.last), "endpoints", enough=ruled_out)
        self.statistic = ends.statistic
        return 0 if direction is None and ruled_out() else direction

    def _judge(self) -> Verdict:
        rule = Rule(self.bar, floor=self.bar, risk=0.005 / self.policy.checks, miss=0.005)
        return self._verdict(_answer(self._endpoints(rule, patient=0)))

    def _bisect(self) -> Verdict:
        whole = (0, self.last)
        rule = replace(self.rule, risk=0.01, least=4)
        for _ in range(2 * self.policy.patience):
            direction = self._endpoints(rule, patient=8)
            assert self.ends
            if not direction:
                self.unsettled = [whole] if direction is None else []
                return self._verdict(_answer(direction))
            total = self.ends.estimate().centre
            self._explain(whole, total)
            found = [math.log(step.ratio.estimate) for step in self.steps]
            rest = total - sum(found)
            least = self.bar if rest > 0 else self._least_recovery(self.last)
            if not self.unsettled and abs(rest) >= least * (1.5 if found else 1):
                self.slope = self._is_slope(rest)
            if self.slope or any(size * direction > 0 for size in found):
                return self._verdict(_answer(direction))
            if self.unsettled:
                break
            # Nothing explains the endpoints. They may have been a false alarm, so test them again.
            self.steps, rule = [], replace(rule, risk=0.002, least=6)
        self.unsettled = self.unsettled or [whole]
        return self._verdict("inconclusive")

    # Stages 2 to 4

    def _explain(self, span: Pair, size: float) -> None:
        """Find the steps in a range whose ends differ by about `size`, the earlier ranges first."""
        self._divide(span, size)
        while self.pending:
            span = self.locator.span = self.pending.pop()
            if change := self._account(span):
                self._divide(span, change)

    def _divide(self, span: Pair, size: float) -> None:
        if self.tape.count - self.last_success > MOST_FRUITLESS * self.policy.patience * self.policy.jobs:
            raise GaveUp
        self.locator = Locator(self.tape, self.policy, self.statistic, span)
        before, after = self.locator.locate(size)
        self.pending += [part for part in ((after, span[1]), (span[0], before)) if part[0] < part[1]]
        if before != after:
            self.locator.span = before, after
            # A step that explains a change just over the threshold may measure just under it.
            bar = min(self.bar, max(0.75 * abs(size), 0.75 * self.bar))
            self._confirm((before, after), replace(self.rule, bar=bar), self.statistic, size)

    def _confirm(self, pair: Pair, rule: Rule, statistic: Statistic, size: float) -> None:
        comparison = self._begin(rule, [statistic], size)
        direction = self._measure(comparison, pair, "confirm")
        if direction:
            self.steps.append(Step(*pair, comparison.ratio(self.policy.threshold), statistic))
            self.last_success = self.tape.count
        elif direction is None:
            found = comparison.estimate()
            if abs(found.centre) + found.margin(0.025) > 1.25 * self.bar:
                self.unsettled.append(pair)

    def _level(self, span: Pair) -> Estimate | None:
        return self.tape.levels(self.statistic, span[0]).get(span[1])

    def _least_recovery(self, start: int) -> float:
        """The smallest speed-up that is worth finding from there on. After a large slowdown, a small one is not."""
        lost = [math.log(step.ratio.estimate) for step in self.steps if step.after <= start and not self.policy.fix]
        return max(self.bar, min(max(lost, default=0.0) / 4, SMALL_RECOVERY))

    def _account(self, span: Pair) -> float | None:
        """The change across a range that is left, if it could hold a step."""
        recovery = self._least_recovery(span[0])

        def in_bars(known: Estimate, errors: float = 0.0) -> float:
            """The change's size, at that many errors from the estimate, as a multiple of the least that counts."""
            return max(
                (known.centre + errors * known.error) / self.bar, (errors * known.error - known.centre) / recovery
            )

        def level() -> bool:
            known = self._level(span)
            return known is not None and in_bars(known) <= 0.6 and in_bars(known, 1.65) < 1.5

        comparison = self._begin(replace(self.rule, risk=0.05, bar=0.8 * self.bar, least=2), [self.statistic])
        direction = self._measure(comparison, span, "account", MOST_LOOKS, enough=level)
        if direction:
            return comparison.estimate().centre if in_bars(comparison.estimate()) >= 0.8 else None
        if direction is None and comparison.found and not level() and (known := self._level(span)):
            if in_bars(known) > 0.8 and abs(known.centre) > 2 * known.error:
                return known.centre
            if in_bars(known, 1.65) > 3:
                self.unsettled.append(span)
        return None

    def _is_slope(self, rest: float) -> bool:
        """Whether fresh blocks show some of the unexplained change in each of two ranges with no step."""
        level = {point: found.centre for point, found in self.tape.levels(self.statistic, 0).items()}
        edges = [0, *sorted(edge for step in self.steps for edge in (step.before, step.after)), self.last]
        ranges = [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high]
        if not ranges or any(edge not in level for edge in edges):
            return False
        low, high = max(ranges, key=lambda span: (level[span[1]] - level[span[0]]) * rest)
        inner = [point for point in level if low < point < high and point not in self.untested]
        if not inner:
            return False
        middle = min(inner, key=lambda point: abs(2 * level[point] - level[low] - level[high]))
        rule = Rule(abs(level[high] - level[low]) / 6, floor=0.0, risk=0.01)
        return all(
            self._measure(self._begin(rule, [self.statistic]), pair, "slope", 2 * MOST_LOOKS) == math.copysign(1, rest)
            for pair in ((low, middle), (middle, high))
        )

    # Every neighbour

    def _scan(self) -> Verdict:
        direction = self._endpoints(replace(self.rule, risk=0.01), patient=8)
        points = [point for point in range(self.last + 1) if point not in self.untested]
        screens = {pair: self._begin(replace(self.rule, risk=0.05), BOTH) for pair in pairwise(points)}
        pairs = list(screens)
        for start in range(0, len(pairs), self.policy.jobs):
            self.locator.span = pairs[start][0], self.last
            upcoming = points[start + 2 : start + 4]
            for found in self.tape.take(pairs[start : start + self.policy.jobs], "scan", upcoming):
                screens[found.before, found.after].found.append(found)
        strict = replace(self.rule, risk=min(self.rule.risk, 0.05 / len(pairs)))
        for pair, screen in screens.items():
            self.locator.span = pair[0], self.last
            screen.noise = {statistic: self.tape.noise(statistic) for statistic in BOTH}
            first = screen.found[0]
            if max(abs(first.typical), abs(first.mean) / 2) + screen.noise["typical"].deviation < self.bar:
                continue
            if self._measure(screen, pair, "scan", 2 * MOST_LOOKS) != 0:
                self._confirm(pair, strict, screen.statistic, screen.estimate().centre)
        signs = {1 if step.ratio.estimate > 1 else -1 for step in self.steps}
        asked = -1 if self.policy.fix else 1
        if asked in signs:
            return self._verdict(_answer(asked))
        if self.unsettled:
            return self._verdict("inconclusive")
        if direction and direction not in signs:
            assert self.ends
            self.slope = self._is_slope(self.ends.estimate().centre)
            direction = direction if self.slope else None
        return self._verdict(_answer(direction))

    # Saying what is known

    def _so_far(self) -> Verdict:
        """A step is named only once nothing before it is still in question."""
        open_ranges = [self.locator.span, *self.pending, *self.unsettled]
        verdict = self._verdict("inconclusive")
        step = verdict.first_slowdown
        if step and not self.policy.fix and all(low >= step.after for low, _ in open_ranges):
            return replace(verdict, answer="regression", unsettled=min(open_ranges), blocks_wanted=None)
        span = self.locator.span
        return replace(verdict, unsettled=(span[0], max(span[1], step.after)) if step else span)

    def _verdict(self, answer: Answer) -> Verdict:
        ends = self.ends if self.ends and len(self.ends.found) > 1 else None
        undecided = self.undecided if answer == "inconclusive" else None
        return Verdict(
            answer,
            ends=ends.ratio(self.policy.threshold) if ends else None,
            steps=tuple(sorted(self.steps, key=lambda step: step.after)),
            statistic=self.statistic,
            slope=self.slope,
            unsettled=min(self.unsettled, default=None),
            detectable=round(math.exp(ends.estimate().margin(0.01)), 4) if ends else None,
            blocks_wanted=undecided.blocks_wanted() if undecided else None,
        )


def _answer(direction: int | None) -> Answer:
    answers: dict[int | None, Answer] = {1: "regression", -1: "improvement", 0: "no_regression"}
    return answers.get(direction, "inconclusive")
