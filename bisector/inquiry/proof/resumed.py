"""A resumed run still times the same work.

The shell's variables and most of the files that a workload reads are not on record, so this asks the blocks themselves.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations
from statistics import median

from bisector.model.record import CheckRecord
from bisector.stats.blocks import observations
from bisector.stats.interval import Estimate, estimate, pool

RISK = 0.001
"""For each of the two estimates. It is small because a refusal ends the run for good."""
BUSY_NOISE = 0.15
"""How far times stray between blocks on a busy machine. It is assumed until the blocks show less."""
STRAY = 0.25
"""The share of the change that a typical level block may show, one way or the other."""
PLAIN_IN_ONE_BLOCK = math.log(2)
"""A lone block that shows less may only be a wild one."""


def refusal(measured: CheckRecord) -> str:
    """For two candidates that differ in one sitting and are level in another. A change that only has another size,
    as it may on another machine, is none."""
    if not measured.record.resumed_at or not measured.check.metric.is_a_number:
        return ""
    ids = list(dict.fromkeys(outcome.candidate for outcome in measured.outcomes))
    changes: dict[tuple[int, int], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for sitting, blocks in enumerate(measured.blocks_by_sitting()):
        for seen in observations(blocks, measured.check.metric, ids):
            changes[seen.before, seen.after][sitting].append(seen.typical)
    for (one, other), by_sitting in changes.items():
        for changed, level in permutations(by_sitting, 2):
            if found := _contradiction(by_sitting[changed], by_sitting[level], math.log1p(measured.check.threshold)):
                when, otherwise = ("before", "after") if changed < level else ("after", "before")
                return (
                    f"In {measured.check.workload.name}, {ids[one]} and {ids[other]} differed by "
                    f"{math.exp(abs(found.centre)):.2f}× {when} the run was resumed, and were level {otherwise}. "
                    "A variable of the shell, a file that it reads or the machine has changed. Start a new run."
                )
    return ""


def _contradiction(changed: Sequence[float], level: Sequence[float], threshold: float) -> Estimate | None:
    """The change, if the other blocks surely lack it. All are log ratios."""
    if len(level) < 2 or (len(changed) < 2 and abs(changed[0]) < PLAIN_IN_ONE_BLOCK):
        return None
    noise = pool([changed, level], BUSY_NOISE)
    large, small = estimate(changed, noise), estimate(level, noise)
    are_apart = abs(large.centre - small.centre) > math.hypot(large.margin(RISK), small.margin(RISK))
    # Blocks that stray far to both sides are not level, and a resume on a quiet machine is their cure.
    is_level = abs(small.centre) < threshold and median(map(abs, level)) < STRAY * abs(large.centre)
    return large if are_apart and is_level and abs(large.centre - small.centre) > threshold else None
