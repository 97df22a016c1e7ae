"""`--scan`: every pair of neighbours is screened once, and those that stand out are confirmed."""

from dataclasses import replace
from itertools import pairwise

from bisector.model.evidence import Observation, Verdict
from bisector.search.compare import Rule
from bisector.search.stages import (
    BOTH,
    BOTH_WAYS_BLOCKS,
    ENDS_RISK,
    MOST_SIDE_BLOCKS,
    SCREEN_RISK,
    STEP_RISK,
    Search,
    answer_of,
)

SCAN_RISK = 0.05
"""Shared among all the pairs of a scan, so that a long scan is no likelier to blame one."""
MEAN_DISCOUNT = 2
"""A scan's first look halves the mean, which is far noisier than the typical call."""
SCAN_AHEAD = 2
"""Candidates that a scan names as wanted next, so that their wheels can be fetched."""


class Scan(Search):
    def _go_through(self) -> None:
        """Each pair is settled before the next is screened, so a scan that is stopped has its steps up to there."""
        points = [point for point in range(self.last + 1) if point not in self.untested]
        pairs = list(pairwise(points))
        strict = replace(self.rule, risk=min(STEP_RISK, SCAN_RISK / len(pairs)))
        for start in range(0, len(pairs), self.policy.jobs):
            self.locator.span = pairs[start][0], self.last
            after_this_pair = start + 2
            upcoming = points[after_this_pair : after_this_pair + SCAN_AHEAD]
            for first in self.tape.take(pairs[start : start + self.policy.jobs], "scan", upcoming):
                self._follow(first, strict)

    def _follow(self, first: Observation, strict: Rule) -> None:
        pair, screen = (first.before, first.after), self._begin(replace(self.rule, risk=SCREEN_RISK), BOTH)
        self.locator.span = first.before, self.last
        screen.found.append(first)
        hinted = max(abs(first.typical), abs(first.mean) / MEAN_DISCOUNT)
        if hinted + screen.noise["typical"].deviation < self.bar:
            return
        if self._measure(screen, pair, "scan", MOST_SIDE_BLOCKS) != 0:
            fresh = self._begin(strict, [screen.statistic], screen.estimate().centre)
            self._conclude(pair, fresh, self._measure(fresh, pair, "confirm"))

    def _search(self) -> Verdict:
        direction = self._endpoints(replace(self.rule, risk=ENDS_RISK), BOTH_WAYS_BLOCKS)
        self._go_through()
        signs = {1 if step.ratio.estimate > 1 else -1 for step in self._marked_steps() if not step.within_a_gain}
        if self.asked in signs:
            return self._verdict(answer_of(self.asked))
        if self.unsettled:
            return self._verdict("inconclusive")
        if direction and direction not in signs:
            assert self.ends
            self.slope = self._is_slope(self.ends.estimate().centre)
            direction = direction if self.slope else None
        return self._verdict(answer_of(direction))
