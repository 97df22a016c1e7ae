"""Each measured candidate against the first, from every block and glance of a check."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from bisector.inquiry.behaviour import judge_of
from bisector.inquiry.stages.glances import readings
from bisector.model.candidate import Candidate
from bisector.model.evidence import Ratio, Statistic
from bisector.model.measurement import Block
from bisector.model.record import CheckRecord
from bisector.model.result import Measured, Values
from bisector.stats.blocks import observations, summaries
from bisector.stats.interval import FAR_APART, pool, trimmed_mean
from bisector.stats.levels import levels
from bisector.stats.lone import LoneTimes

USUAL_NOISE = 0.02
"""How much one block's log ratio is taken to scatter, until repeated blocks show it."""


def measured_rows(measured: CheckRecord, order: Sequence[Candidate], statistic: Statistic) -> tuple[Measured, ...]:
    ids = [candidate.id for candidate in order]
    if not measured.check.metric.is_a_number:
        return tuple(_behaviours(measured, ids))
    threshold, metric = measured.check.threshold, measured.check.metric
    changes: dict[tuple[int, int], list[float]] = defaultdict(list)
    block_counts, times = Counter[int](), LoneTimes()
    for seen in observations(measured.blocks, metric, ids):
        if ids[seen.before] not in measured.untested and ids[seen.after] not in measured.untested:
            changes[seen.before, seen.after].append(seen.value(statistic))
            block_counts.update((seen.before, seen.after))
            times.add_block(seen)
    for glance in readings(measured, ids):
        # A glance that was cut shows only how slow it is at least. That is worth a row where there is nothing else.
        if ids[glance.point] not in measured.untested and not (glance.cut_short and block_counts[glance.point]):
            times.add_glance(replace(glance, cut_short=False), against=0)

    guess = min(USUAL_NOISE, threshold / 2)  # whoever asks for a fine threshold has a metric with less noise
    of_like_versions = pool((values for values in changes.values() if abs(trimmed_mean(values)) < FAR_APART), guess)
    of_all = pool(changes.values(), guess)
    values = _values(measured.blocks, measured, statistic)
    alone = [glance for glance in measured.glances if glance.candidate not in values]
    values |= {one.candidate: [found[statistic]] for one in alone for found in summaries([one], metric) if found}
    timed_out = {outcome.candidate for outcome in (*measured.outcomes, *alone) if outcome.status == "timeout"}
    rows = []
    for position, level in sorted(levels(changes, 0, of_like_versions, of_all, times.changes()).items()):
        name = ids[position]
        if block_counts[position] or position in times.placed:
            ratio = level.ratio(threshold, name in timed_out) if position else Ratio(1.0, 1.0, 1.0)
            rows.append(Measured(name, ratio, float(f"{median(values[name]):.5g}"), block_counts[position]))
    return tuple(rows)


def values_at_the_ends(measured: CheckRecord, statistic: Statistic) -> Values | None:
    """From the blocks that had both, so that the machine was the same for them."""
    ids = [end.id for end in measured.record.ends()]
    blocks = (measured.blocks or measured.looks) if measured.check.metric.is_a_number else ()
    values = _values([one for one in blocks if {it.candidate for it in one.outcomes} == set(ids)], measured, statistic)
    if not all(values.get(name) for name in ids):
        return None
    both = [float(f"{median(values[name]):.5g}") for name in ids]
    return Values(both[0], both[1], " → ".join(map(measured.check.metric.value_text, both)))


def _behaviours(measured: CheckRecord, ids: Sequence[str]) -> Iterator[Measured]:
    judge = judge_of(measured)
    blocks = Counter(name for block in measured.blocks for name in {outcome.candidate for outcome in block.outcomes})
    for name in ids:
        if name not in measured.untested and (behaviour := judge.behaviour(name)):
            yield Measured(name, None, None, blocks[name], behaviour)


def _values(blocks: Sequence[Block], measured: CheckRecord, statistic: Statistic) -> dict[str, list[float]]:
    """The metric itself, in each process of each candidate."""
    values = defaultdict(list)
    for block in blocks:
        found = summaries(block.outcomes, measured.check.metric, block.long)
        for outcome, summary in zip(block.outcomes, found, strict=True):
            if summary:
                values[outcome.candidate].append(summary[statistic])
    return values
