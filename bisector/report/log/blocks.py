"""The line of one block, or of one glance."""

import math

from bisector.model.events import Glanced
from bisector.model.measurement import Block
from bisector.model.metrics import Metric
from bisector.model.record import Record
from bisector.stats.blocks import observe, summaries
from bisector.words import counted, duration_text, times

MEAN_WORTH_SHOWING = 0.3
"""A block's line also gives the ratio of the means when its log is this far from the typical call's."""
LONGEST_ERROR = 120
"""Characters. It comes again in block after block."""


def block_text(record: Record, block: Block) -> str:
    check = record.check_of(block.check, block.number)
    text = _numbers(record, block, check.metric) if check.metric.is_a_number else _behaviour(block)
    return f"{check.name}  {text}" if len(record.checks) > 1 else text


def glance_text(record: Record, event: Glanced) -> str:
    place = next(place for place, other in record.glances if other is event)
    check, outcome = record.check_of(event.check, place), event.outcome
    [summary] = summaries([outcome], check.metric)
    value = check.metric.value_text(summary["typical"]) if summary else outcome.reason
    if summary and outcome.status == "timeout":
        value = f"stopped after {duration_text(outcome.stuck)}"
    return f"{f'{check.name}  ' if len(record.checks) > 1 else ''}{outcome.candidate}: {value}"


def _numbers(record: Record, block: Block, metric: Metric) -> str:
    names = {outcome.candidate for outcome in block.outcomes}
    axes = (
        [candidate.id for candidate in listing.candidates] for listing in (*record.listings.values(), *record.strides)
    )
    axis = next(ids for ids in axes if names <= set(ids))
    positions = {name: position for position, name in enumerate(axis)}
    outcomes = sorted(block.outcomes, key=lambda outcome: positions[outcome.candidate])
    sides = []
    for outcome, summary in zip(outcomes, summaries(outcomes, metric, block.long), strict=True):
        value = metric.value_text(summary["typical"]) if summary else "not timed"
        sides.append(f"{outcome.candidate}: {outcome.reason or value}")

    text = "  |  ".join(sides)
    if seen := observe(block, metric, positions):
        ratios = times(math.exp(seen.typical))
        if abs(seen.mean - seen.typical) > MEAN_WORTH_SHOWING:
            ratios += f"; mean {times(math.exp(seen.mean))}"
        text += f"  ({ratios})"
    if block.long and (calls := min(outcome.calls_made for outcome in outcomes)):
        text += f"  in {counted(calls, 'step' if metric.adds_up else 'call')}"
    return text


def _behaviour(block: Block) -> str:
    order = -1 if block.number % 2 else 1  # the two sides take turns at going first
    (before, after), compared = block.outcomes[::order], block.outcomes[-1].compared
    if before.reason or after.reason or not compared:
        return "  |  ".join(f"{one.candidate}: {one.reason[:LONGEST_ERROR] or 'works'}" for one in (before, after))
    other = "itself" if before.candidate == after.candidate else before.candidate
    if compared.differences:
        first = compared.differences[0]
        new, old = (first.own, first.other)[::order]
        return f"{after.candidate} differs from {other}: {first.where} is {new}, not {old}"
    unread = f", but {compared.unread}" if compared.unread else ""
    return f"{after.candidate} shows no difference from {other}{unread}"
