"""From a block's samples to one observation."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from statistics import fmean

from bisector.model.evidence import Observation, Reading, Statistic
from bisector.model.measurement import Block, Outcome
from bisector.model.metrics import Metric
from bisector.stats.steps import SameSteps

TYPICAL = 0.25
"""Noise only ever adds time, so a low quantile is steadier than the median."""
MEDIAN = 0.5
FAR_INSIDE = 2.0
"""A time-out counts as slow only when it lasted this many times a finished run."""
STALLS_ONE_IN = 50
"""The mean cuts down one sample in this many. A slow call that comes more often than that keeps its weight."""
ENOUGH_TO_CUT = 20
"""Among fewer samples, a lone slow one may be every tenth call."""
EARLY_SHARE, LATE_SHARE = 1 / 8, 1 / 8
"""Of a long block: about the calls that a usual block makes, and as many from its end."""
TURNS_FOR_QUARTILES = 4
APART_NOISE = math.log(4 / 3)
"""What two processes that took no turns may differ by for no reason, in all but a few blocks."""
CROWDED = 0.1
"""The share of its time that a main thread waits for a core, from which its helpers are held up too."""


def quantile(values: Sequence[float], share: float = TYPICAL) -> float:
    ordered = sorted(values)
    whole, part = divmod(share * (len(ordered) - 1), 1)
    low = ordered[int(whole)]
    return low + part * (ordered[int(whole) + 1] - low) if part else low


def steady_mean(values: Sequence[float], long: bool = False) -> float:
    """The mean, with the slowest few samples cut down to the next: a lone stall is the machine's doing.

    A `long` block is there to meet rare slow calls, so only its very slowest is cut.
    """
    if len(values) < ENOUGH_TO_CUT:
        return fmean(values)
    stalls = 1 if long else max(1, len(values) // STALLS_ONE_IN)
    ceiling = sorted(values)[-1 - stalls]
    return fmean(min(value, ceiling) for value in values)


def _without_waits(outcomes: Sequence[Outcome], metric: Metric) -> bool:
    """The time that a lone thread waited for a core is other programs' doing, and is taken out.

    With several threads the wait may be the workload's own doing, and a card works on all through it. Then both
    sides keep their wall time.
    """
    return not any(metric.is_threaded(outcome) or outcome.used_an_accelerator for outcome in outcomes)


def summaries(outcomes: Sequence[Outcome], metric: Metric, long: bool = False) -> list[dict[Statistic, float] | None]:
    """Each process's two statistics. None for a process that gave no value."""
    without_waits = _without_waits(outcomes, metric)
    found = [metric.values(outcome, without_waits) for outcome in outcomes]
    if metric.adds_up:
        if all(outcome.wall for outcome in outcomes):
            same = SameSteps.of(found[0], found[-1])
            found = [list(same.before), list(same.after)][: len(found)]
        return [{"typical": fmean(values), "mean": fmean(values)} if values else None for values in found]
    return [{"typical": quantile(values), "mean": steady_mean(values, long)} if values else None for values in found]


def _turn_levels(outcome: Outcome, metric: Metric, without_waits: bool) -> list[float]:
    """The log of each turn's median sample, the last turn first."""
    values = metric.values(outcome, without_waits)
    edges = [0, *accumulate(outcome.turns)]
    return [math.log(quantile(values[start:end], MEDIAN)) for start, end in pairwise(edges)][::-1]


def paired_changes(first: Outcome, second: Outcome, metric: Metric) -> list[float]:
    """The log ratios of turns that were side by side, and so met the same machine. The last comes first."""
    without_waits = _without_waits([first, second], metric)
    rounds = zip(_turn_levels(first, metric, without_waits), _turn_levels(second, metric, without_waits), strict=False)
    return [after - before for before, after in rounds]


def same_steps(first: Outcome, second: Outcome, metric: Metric) -> SameSteps:
    without_waits = _without_waits([first, second], metric)
    return SameSteps.of(metric.values(first, without_waits), metric.values(second, without_waits))


def late_change(block: Block, metric: Metric, ids: Sequence[str]) -> tuple[float, float]:
    """A long block's log ratio in its early calls; and in its last calls or in the mean, whichever is the worse."""
    positions = {name: position for position, name in enumerate(ids)}
    seen = observe(block, metric, positions)
    if seen is None or not all(outcome.turns for outcome in block.outcomes):
        return 0.0, 0.0
    first, second = sorted(block.outcomes, key=lambda outcome: positions[outcome.candidate])
    changes = paired_changes(first, second, metric)
    late, early = changes[: math.ceil(LATE_SHARE * len(changes))], changes[-math.ceil(EARLY_SHARE * len(changes)) :]
    return quantile(early, MEDIAN), max(quantile(late, MEDIAN), seen.mean)


def counts_as_slow(timed_out: Outcome, metric: Metric, others: Iterable[Outcome]) -> bool:
    """Whether a time-out struck the measured part, which some other process finished far sooner."""
    stuck = metric.longest_call(timed_out)
    finished = (metric.longest_call(outcome) for outcome in others if outcome.status == "ok")
    return any(0 < FAR_INSIDE * seconds <= stuck for seconds in finished)


def observe(block: Block, metric: Metric, positions: dict[str, int]) -> Observation | None:
    """The block's log ratios, if both of its candidates are on the axis and gave a value."""
    if len(block.outcomes) != 2 or any(outcome.candidate not in positions for outcome in block.outcomes):
        return None
    first, second = sorted(block.outcomes, key=lambda outcome: positions[outcome.candidate])
    pair = positions[first.candidate], positions[second.candidate]
    before, after = summaries([first, second], metric, block.long)
    if before is None or after is None:
        return None

    timeouts = [first.status, second.status].count("timeout")
    if timeouts == 2:
        return Observation(*pair, typical=0.0, mean=0.0)
    levels = level_of(before["typical"], metric), level_of(after["typical"], metric)
    if timeouts == 1:
        at_least = metric.log_ratio(metric.longest_call(first), metric.longest_call(second))
        return Observation(*pair, at_least, at_least, True, least_of([at_least]), levels)

    takes_turns = block.interleaved and metric.takes_turns and first.turns and second.turns
    if takes_turns and metric.adds_up:
        changes = same_steps(first, second, metric).changes
    elif takes_turns:
        changes = paired_changes(first, second, metric)
    else:
        changes = [metric.log_ratio(before["typical"], after["typical"])]
    least = 0.0 if any(_has_crowded_threads(outcome, metric) for outcome in block.outcomes) else least_of(changes)
    mean = metric.log_ratio(before["mean"], after["mean"])
    if metric.adds_up:  # most turns may show more than the sum does, or the opposite
        return Observation(*pair, mean, mean, least=sorted((0.0, least, mean))[1], levels=levels)
    return Observation(*pair, quantile(changes, MEDIAN), mean, least=least, levels=levels)


def least_of(changes: Sequence[float]) -> float:
    """The change that three turns in four show. With too few for that, what all show, less a share of the noise."""
    if len(changes) >= TURNS_FOR_QUARTILES:
        low, high = quantile(changes, 0.25), quantile(changes, 0.75)
    else:
        noise = APART_NOISE / len(changes)
        low, high = min(changes) - noise, max(changes) + noise
    return low if low > 0 else min(high, 0.0)


def _has_crowded_threads(outcome: Outcome, metric: Metric) -> bool:
    """Then a whole process can be several times slower than the next."""
    return metric.is_threaded(outcome) and sum(outcome.queued) > CROWDED * sum(outcome.wall)


def level_of(value: float, metric: Metric) -> float:
    return metric.log_ratio(1.0, value)


def reading(outcome: Outcome, metric: Metric, point: int) -> Reading:
    """Of a process that ran alone."""
    [summary] = summaries([outcome], metric)
    return Reading(point, level_of(summary["typical"], metric) if summary else None, outcome.status == "timeout")


def observations(blocks: Iterable[Block], metric: Metric, ids: Sequence[str]) -> list[Observation]:
    """Of those blocks that compare two candidates of the axis with these ids."""
    positions = {name: position for position, name in enumerate(ids)}
    found = (observe(block, metric, positions) for block in blocks)
    return [observation for observation in found if observation]
