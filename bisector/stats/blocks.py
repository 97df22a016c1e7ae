"""From a block's samples to one observation."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from statistics import fmean

from bisector.model.evidence import Observation, Statistic
from bisector.model.measurement import Block, Outcome
from bisector.model.question import Metric

TYPICAL = 0.25
"""Noise only ever adds time, so a low quantile is steadier than the median."""
FAR_INSIDE = 2.0
"""A time-out counts as slow only when it lasted this many times a finished run."""
THREADED = 0.1
"""A workload counts as threaded when its other threads use this share of the time that the main one runs."""
TIMED_PHASE = {"time": "call", "warmup": "call", "import": "import"}


def quantile(values: Sequence[float], share: float = TYPICAL) -> float:
    ordered = sorted(values)
    whole, part = divmod(share * (len(ordered) - 1), 1)
    low = ordered[int(whole)]
    return low + part * (ordered[int(whole) + 1] - low) if part else low


def steady_mean(values: Sequence[float]) -> float:
    """The mean, with the top 2% (at least one) cut down to the next: a lone stall is the machine's doing,
    while a slow call that recurs keeps its full weight."""
    if len(values) < 20:
        return fmean(values)
    ceiling = sorted(values)[-1 - max(1, len(values) // 50)]
    return fmean(min(value, ceiling) for value in values)


def _timings(outcome: Outcome, kind: str) -> tuple[Sequence[float], Sequence[float], float]:
    """The wall times, the waits for a core, and other threads' CPU time for each."""
    if kind == "time":
        return outcome.wall, outcome.queued, outcome.others
    span = outcome.imported if kind == "import" else next(iter(outcome.warmup), None)
    return ([span.wall], [span.queued], span.others) if span else ([], [], 0.0)


def _single_threaded(outcome: Outcome, kind: str) -> bool:
    wall, queued, others = _timings(outcome, kind)
    return not wall or others < THREADED * (fmean(wall) - fmean(queued))


def samples(outcome: Outcome, metric: Metric, unqueued: bool) -> list[float]:
    """The metric's values in one process; empty when it has none."""
    if metric.kind in TIMED_PHASE:
        if outcome.status == "timeout":
            return [outcome.stuck] if outcome.phase == TIMED_PHASE[metric.kind] else []
        wall, queued, _ = _timings(outcome, metric.kind)
        # The floor guards against a wait that the kernel booked just outside the span.
        found = [max(w - q * unqueued, w / 100, 1e-12) for w, q in zip(wall, queued, strict=True)]
    else:
        value = {
            "memory": outcome.memory,
            "gpu-memory": outcome.gpu_memory,
            "compiles": outcome.compiles,
            "output": outcome.printed,
        }[metric.kind]
        found = [] if value is None else [value]
    return found if outcome.status == "ok" else []


def summaries(outcomes: Sequence[Outcome], metric: Metric) -> list[dict[Statistic, float] | None]:
    """Each process's two statistics.

    The time that a lone thread waited for a core is other programs' doing, and is taken out. With several
    threads the wait may be the workload's own doing, so then both sides keep their wall time.
    """
    unqueued = all(_single_threaded(outcome, metric.kind) for outcome in outcomes)
    found = (samples(outcome, metric, unqueued) for outcome in outcomes)
    return [{"typical": quantile(values), "mean": steady_mean(values)} if values else None for values in found]


def _turn_levels(outcome: Outcome, metric: Metric, unqueued: bool) -> list[float]:
    """The log of each turn's typical sample, the last turn first."""
    values, edges = samples(outcome, metric, unqueued), [0, *accumulate(outcome.turns)]
    return [math.log(quantile(values[start:end], 0.5)) for start, end in pairwise(edges)][::-1]


def paired_change(first: Outcome, second: Outcome, metric: Metric) -> float:
    """The median log ratio of turns that were side by side, and so met the same machine."""
    unqueued = all(_single_threaded(outcome, metric.kind) for outcome in (first, second))
    rounds = list(zip(*(_turn_levels(outcome, metric, unqueued) for outcome in (first, second)), strict=False))
    return quantile([after - before for before, after in rounds], 0.5)


def counts_as_slow(outcome: Outcome, metric: Metric, blocks: Iterable[Block]) -> bool:
    """Whether a time-out struck the measured part, which some other candidate finishes far sooner."""
    stuck = samples(outcome, metric, False) if outcome.status == "timeout" else []
    finished = (_longest(o, metric) for block in blocks for o in block.outcomes if o.status == "ok")
    return bool(stuck) and any(0 < FAR_INSIDE * seconds <= stuck[0] for seconds in finished)


def _longest(outcome: Outcome, metric: Metric) -> float:
    """What a time-out is held against. It may have struck a first call, which compiles."""
    values = samples(outcome, metric, False)
    first = [span.wall for span in outcome.warmup[:1] if metric.kind == "time"]
    return max([fmean(values), *first]) if values else 0.0


def observe(block: Block, metric: Metric, positions: dict[str, int]) -> Observation | None:
    """The block's log ratios, if both of its candidates are on the axis and gave a value."""
    if len(block.outcomes) != 2 or any(outcome.candidate not in positions for outcome in block.outcomes):
        return None
    first, second = sorted(block.outcomes, key=lambda outcome: positions[outcome.candidate])
    before, after = summaries([first, second], metric)
    if before is None or after is None:
        return None
    offset = 1 if metric.kind in ("compiles", "gpu-memory") else 0  # these can be zero
    sign = -1 if metric.higher_is_better else 1
    typical, mean = (sign * math.log((after[key] + offset) / (before[key] + offset)) for key in before)
    if block.interleaved and first.turns and second.turns:
        typical = paired_change(first, second, metric)
    timeouts = [first.status, second.status].count("timeout")
    if timeouts:
        typical = mean = math.log(_longest(second, metric) / _longest(first, metric)) * (timeouts == 1)
    return Observation(positions[first.candidate], positions[second.candidate], typical, mean, timeouts == 1)


def observations(blocks: Iterable[Block], check: int, metric: Metric, ids: Sequence[str]) -> list[Observation]:
    positions = {name: position for position, name in enumerate(ids)}
    found = (observe(block, metric, positions) for block in blocks if block.check == check)
    return [observation for observation in found if observation]
