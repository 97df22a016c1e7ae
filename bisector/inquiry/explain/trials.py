"""Blocks between variants of a step's two sides.

The searches that use these are straight-line code, like `search/`: they read the trials on record, and stop with
`Needed` at the first that is missing.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import Self

from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.blocks import (
    ERRORS_IN_A_THRESHOLD,
    STRETCH_AFTER_A_HINT,
    earlier_blocks,
    known_warmup,
    wanted_block,
)
from bisector.inquiry.wants import Trial, Want
from bisector.model.comparison import Compared
from bisector.model.evidence import Observation, Statistic
from bisector.model.explained import Explained
from bisector.model.explaining import RESULT, Variant
from bisector.model.findings import FoundStep
from bisector.model.measurement import Block, EarlierBlocks, Effort, Outcome
from bisector.model.metrics.result import Result
from bisector.model.question import Check
from bisector.model.stage import Stage, StageKind
from bisector.search.compare import Comparison, Rule
from bisector.search.stages import FLOOR, NOISE_GUESS
from bisector.stats.blocks import observations
from bisector.stats.interval import Noise, pool

MOST_BLOCKS = 10
"""For one comparison. What is still undecided then is too small to be worth the user's wait."""
LEAST_TIMEOUT, BLOCKS_IN_A_TIMEOUT = 15.0, 4
"""A setting can make a call a thousand times slower. It is dropped after four times a whole block's length, or after
these seconds where that is more."""
MUCH_QUICKER = 3
"""The small script stands in for a workload whose blocks take this many times as long."""
FAILURES_OF_A_FLAKY_ONE = 3
"""A variant that has never run is dropped at its first failure. One that has gets this many."""


class Needed(Exception):
    def __init__(self, want: Want) -> None:
        self.want = want


@dataclass(frozen=True)
class Trials:
    bisection: Bisection
    pair: FoundStep
    """The two sides that differ in little else than the culprit."""
    script: int | None = None
    """The drafted script that stands in for the workload."""

    @classmethod
    def of(cls, bisection: Bisection) -> Self | None:
        """None without a step, and for one whose slow side timed out, since every block would then take as long."""
        pair = bisection.reported if bisection.step and bisection.check.metric.is_a_number else None
        return cls(bisection, pair) if pair and pair.step.ratio and pair.step.ratio.high is not None else None

    @property
    def key(self) -> tuple[int, tuple[str, str]]:
        """The first two fields of each event about this step."""
        return self.bisection.check.number, self.pair.ids

    def stage(self, kind: StageKind) -> Stage:
        return Stage(kind, *self.key)

    @property
    def so_far(self) -> Explained:
        return self.bisection.record.explained.get(self.key, Explained())

    @property
    def check(self) -> Check:
        real = self.bisection.check
        return real if self.script is None else self.so_far.scripts[self.script].as_a_check(real)

    @property
    def statistic(self) -> Statistic:
        return self.pair.step.statistic if self.script is None else "typical"

    @property
    def blocks(self) -> list[Block]:
        return self.so_far.trials if self.script is None else self.so_far.script_trials.get(self.script, [])

    @cached_property
    def quickest(self) -> Self:
        """For a search. What it finds on the confirmed script is then confirmed on the workload."""
        script = self.so_far.reproduced.script if self.so_far.reproduced else None
        small = replace(self, script=script)
        return small if MUCH_QUICKER * small.block_seconds < self.block_seconds else self

    def seconds_for(self, blocks: int, least: float, most: float, to_confirm: int = 0) -> float:
        """A search's limit: the time of that many blocks, within bounds. Confirming on the workload comes on top."""
        confirming = 0.0 if self.quickest is self else to_confirm * self.block_seconds
        return min(max(blocks * self.quickest.block_seconds, least), most) + confirming

    @property
    def good(self) -> Variant:
        return Variant(self.pair.before.id)

    @property
    def slow(self) -> Variant:
        return Variant(self.pair.after.id)

    @property
    def bar(self) -> float:
        """The smallest log ratio that counts."""
        return math.log1p(self.bisection.later_threshold)

    @cached_property
    def block_seconds(self) -> float:
        """Of a usual block with the slow side in it."""
        own = self.blocks if self.script is not None else ()
        blocks = own or self.bisection.measured.blocks
        return median(block.seconds for block in blocks if self.slow.id in _names(block))

    @cached_property
    def _noise(self) -> Noise:
        measured, changes = self.bisection.measured, defaultdict(list)
        blocks = measured.blocks if self.script is None else ()
        for seen in observations(blocks, self.check.metric, list(measured.record.built)):
            changes[seen.before, seen.after].append(seen.value(self.statistic))
        return pool(changes.values(), guess=min(NOISE_GUESS, FLOOR * self.bar))

    # Reading what is on record

    def _is_sound(self, outcome: Outcome) -> bool:
        """Two devices are never compared, so a variant that left the slow side's has failed."""
        devices = {one.device for one in self.bisection.measured.completed(self.slow.id)} - {None}
        return outcome.status == "ok" and (not devices or outcome.device in (None, *devices))

    @cached_property
    def _timed(self) -> list[Block]:
        return [block for block in self.blocks if block.purpose != RESULT]

    @cached_property
    def sound_blocks(self) -> list[Block]:
        return [block for block in self._timed if all(map(self._is_sound, block.outcomes))]

    @cached_property
    def _soundness(self) -> dict[str, list[bool]]:
        found: dict[str, list[bool]] = {}
        for outcome in (outcome for block in self._timed for outcome in block.outcomes):
            if outcome.status != "ok" or outcome.wall or not self._was_cut_off(outcome):
                found.setdefault(outcome.candidate, []).append(self._is_sound(outcome))
        return found

    def _was_cut_off(self, outcome: Outcome) -> bool:
        """It gave no value, because the other side of its block failed first."""
        return not self.check.metric.values(outcome, without_waits=False)

    def has_run(self, variant: Variant) -> bool:
        return any(self._soundness.get(variant.id, ())) and not self.fails(variant)

    def fails(self, variant: Variant) -> bool:
        if variant.base in self.bisection.measured.untested or variant.id in self.so_far.not_laid:
            return True
        tries = self._soundness.get(variant.id, [])
        is_known_to_run = any(tries) or (variant in (self.good, self.slow) and self.script is None)
        return tries.count(False) >= (FAILURES_OF_A_FLAKY_ONE if is_known_to_run else 1)

    def value_of(self, variant: Variant) -> float:
        """The metric's median over its processes."""
        own = (one for block in self.sound_blocks for one in block.outcomes if one.candidate == variant.id)
        return median(median(found) for one in own if (found := self.check.metric.values(one, without_waits=True)))

    def observed(self, before: Variant, after: Variant, purpose: str) -> list[Observation]:
        blocks = (block for block in self.sound_blocks if block.purpose == purpose)
        return observations(blocks, self.check.metric, [before.id, after.id])

    # Asking for more

    def compare(
        self, pair: tuple[Variant, Variant], purpose: str, rule: Rule, is_enough: Callable[[Comparison], bool]
    ) -> Comparison | None:
        """On blocks of that purpose alone, so that what picked a variant has no part in its verdict.

        None if either side fails.
        """
        comparison = Comparison(rule, {self.statistic: self._noise})
        for seen in self.observed(*pair, purpose):
            comparison.found.append(seen)
            if len(comparison.found) >= MOST_BLOCKS or is_enough(comparison):
                return comparison
        if any(map(self.fails, pair)):
            return None
        raise Needed(self.trial(pair, purpose))

    def result_against_the_slow(self, other: Variant) -> Compared | None:
        """None for a benchmark of a suite, a long job and a server, which have no result."""
        check = self.bisection.check
        if check.workload.suite or check.plan.job or check.workload.server:
            return None
        for block in self.so_far.trials:
            if block.purpose == RESULT and _names(block) == {self.slow.id, other.id}:
                return next((outcome.compared for outcome in block.outcomes if outcome.compared), None)
        raise Needed(self.trial((self.slow, other), RESULT))

    def trial(self, pair: tuple[Variant, Variant], purpose: str) -> Trial:
        measured, is_real = self.bisection.measured, self.script is None
        bases = measured.record.candidates[pair[0].base], measured.record.candidates[pair[1].base]
        earlier = earlier_blocks(measured, also=self.blocks) if is_real else EarlierBlocks()
        by_mean, is_long = self.statistic == "mean", is_real and measured.plan.long
        effort = Effort(
            thorough=by_mean,
            may_cut=not by_mean and not is_long,
            warmup=known_warmup(measured) if is_real else 0,
            precision=self.bisection.later_threshold / ERRORS_IN_A_THRESHOLD,
            long_seconds=self.block_seconds / 2 / STRETCH_AFTER_A_HINT if is_long else 0.0,
            stretch=STRETCH_AFTER_A_HINT,
        )
        kind, ends_at = self._search_of(pair)
        return Trial(
            stage=self.stage(kind),
            check=_for_its_result(self.check) if purpose == RESULT else self.check,
            pair=pair,
            bases=wanted_block(measured, bases),
            purpose=purpose,
            effort=effort,
            earlier=replace(earlier, known=(*earlier.known, *(variant.id for variant in pair)), has_ended=True),
            timeout=max(LEAST_TIMEOUT, BLOCKS_IN_A_TIMEOUT * self.block_seconds),
            seconds_left=ends_at - measured.record.age,
            history=self.so_far.history if kind == "commit" else None,
            script=self.script,
        )

    def _search_of(self, pair: tuple[Variant, Variant]) -> tuple[StageKind, float]:
        """With the age at which its time ends."""
        if any(variant.commit for variant in pair):
            return "commit", self.so_far.commit_ends_at
        if self.script is not None and pair == (self.good, self.slow):
            return "reproducer", self.so_far.scripts_end_at
        return "way-back", self.so_far.ways_end_at


def _names(block: Block) -> set[str]:
    return {outcome.candidate for outcome in block.outcomes}


def _for_its_result(check: Check) -> Check:
    """Run in the same way, but judged on what it returns, prints and writes."""
    plan = replace(check.plan, figure=None, first_call=False, imports=False)
    return replace(check, asked_metric=Result(with_files=True), as_posted=False, plan=plan)
