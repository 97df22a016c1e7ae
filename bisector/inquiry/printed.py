"""Which of its own figures a script is judged on: the one that changed, confirmed on fresh blocks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean, stdev

from bisector.model.events import Planned
from bisector.model.measurement import Outcome
from bisector.model.metrics import DEFAULT_METRIC
from bisector.model.printed import Choice, Figure
from bisector.model.question import Check
from bisector.model.record import CheckRecord
from bisector.stats.blocks import quantile, steady_mean

BLOCKS_TO_CHOOSE = 2
"""Among several figures. One block says nothing of their noise."""
MOST_TRIES = 5
"""Figures that are followed in turn while none proves to have changed. Each takes three blocks or more."""
MOST_LINES_APART = 30
"""Lines of one kind may be the steps of a loop, or different cases. Up to this many are also looked at one by one."""
LEAST_FOR_ONE_LINE = math.log(1.15)
"""One line of many is far noisier than all of them together, and there are many to go wrong by chance."""
SHARE_OF_ONE_LINE = 0.5
"""A whole figure is preferred if it shows this share of the change of the best single line."""
SHARE_OF_THE_SCRIPT = 0.7
"""A figure is preferred to the script's whole time if it shows this share of its change."""
BEYOND_ROUNDING = 1.5
"""A change must be this many times what rounding could make. 0.0149 and 0.0151 are printed as 0.01 and 0.02."""
Pair = tuple[Outcome, Outcome]


@dataclass(frozen=True)
class Seen:
    """One figure at the two ends."""

    choice: Choice | None
    """None for the script's whole time."""
    changes: tuple[float, ...]
    """The log ratio in each block, above zero where the bad end was the slower."""
    is_own: bool = False

    @property
    def change(self) -> float:
        return fmean(self.changes)

    @property
    def is_one_line(self) -> bool:
        return self.choice is not None and self.choice.position is not None

    def at_least(self, errors: float, sign: int = 1) -> float:
        error = stdev(self.changes) / math.sqrt(len(self.changes)) if len(self.changes) > 1 else 0.0
        return sign * self.change - errors * error

    def hints(self, bar: float, sign: int = 1) -> bool:
        """Whether it is worth fresh blocks. A false hint only costs time."""
        if self.is_one_line:
            return self.at_least(2, sign) > max(bar, LEAST_FOR_ONE_LINE)
        return sign * self.change > bar and self.at_least(1, sign) > bar / 2


def next_choice(measured: CheckRecord) -> Planned | None:
    record, check = measured.record, measured.check
    if not check.may_time_itself or record.sitting.out_of_time:
        return None
    verdict = measured.verdict(record.first_stage)
    _, *tried = (figure for figure, _ in groupby(plan.figure for plan in record.plans_of(check.number)))
    is_found = verdict and verdict.answer in ("regression", "improvement" if _looks_for_a_fix(measured) else "")
    if is_found or len(tried) >= MOST_TRIES or not (verdict or (not tried and _is_still_at_the_ends(measured))):
        return None
    figures, bar = seen_at_the_ends(measured), math.log1p(check.threshold)
    if not any(figure.choice for figure in figures):
        return None
    # The author's own stopwatch is what they came about. A library's log line need not be.
    options = [figure for figure in figures if figure.choice or not any(other.is_own for other in figures)]
    if verdict is None:
        return _first_choice(check, options, bar)
    tried = tried or [None]
    present = next((figure for figure in options if figure.choice == tried[-1]), None)
    best = _most_changed([figure for figure in options if figure.choice not in tried], bar)
    if best is None or (verdict.answer == "inconclusive" and present and best.at_least(2) <= present.at_least(2)):
        return None
    return _follow(check, best.choice, afresh=True)


def _follow(check: Check, figure: Choice | None, afresh: bool) -> Planned:
    """One that was picked from several for what it showed starts afresh: the blocks so far cannot confirm it."""
    return Planned(check.number, replace(check.plan, figure=figure), starts_over=afresh)


def _looks_for_a_fix(measured: CheckRecord) -> bool:
    return measured.record.listings[measured.record.first_stage].reversed


def _is_still_at_the_ends(measured: CheckRecord) -> bool:
    ends = {end.id for end in measured.record.ends()}
    return all(outcome.candidate in ends for outcome in measured.outcomes)


def _first_choice(check: Check, options: Sequence[Seen], bar: float) -> Planned | None:
    if len(options) == 1:
        return _follow(check, options[0].choice, afresh=False)
    if len(options[0].changes) < BLOCKS_TO_CHOOSE:
        return None
    if best := _most_changed(options, bar) or _most_changed(options, bar, sign=-1):
        return _follow(check, best.choice, afresh=True) if best.choice else None
    own = [figure for figure in options if figure.is_own and not figure.is_one_line]
    return _follow(check, own[-1].choice, afresh=False) if own else None  # the last is often the summary


def _most_changed(figures: Sequence[Seen], bar: float, sign: int = 1) -> Seen | None:
    def weight(figure: Seen) -> float:
        share = SHARE_OF_ONE_LINE if figure.is_one_line else 1.0 if figure.choice else SHARE_OF_THE_SCRIPT
        return share * figure.at_least(1, sign)

    return max((figure for figure in figures if figure.hints(bar, sign)), key=weight, default=None)


def seen_at_the_ends(measured: CheckRecord) -> list[Seen]:
    """The whole time, and each figure that every process of the two ends printed. Empty until both have run."""
    pairs = list(_pairs(measured))
    if not pairs:
        return []
    whole = (DEFAULT_METRIC.values(outcome, without_waits=False) for pair in pairs for outcome in pair)
    found = [Seen(None, _changes(list(whole)))]
    by_key = [{figure.key: figure for figure in outcome.figures} for pair in pairs for outcome in pair]
    for key in by_key[0]:
        if all(key in figures for figures in by_key):
            found += _ways_to_read([figures[key] for figures in by_key], math.log1p(measured.check.threshold))
    return found


def _pairs(measured: CheckRecord) -> Iterator[Pair]:
    good, bad = (end.id for end in measured.record.ends())
    for block in measured.all_blocks:
        finished = {outcome.candidate: outcome for outcome in block.outcomes if outcome.wall}
        if good != bad and set(finished) == {good, bad}:
            yield finished[good], finished[bad]


def _changes(values: Sequence[Sequence[float]]) -> tuple[float, ...]:
    """`values` are those of a good and a bad process in turn. In a long series, rare slow steps show in the mean."""
    pairs = list(zip(values[::2], values[1::2], strict=True))
    typical = tuple(math.log(quantile(bad) / quantile(good)) for good, bad in pairs)
    if len(values[0]) <= MOST_LINES_APART:
        return typical
    return max(typical, tuple(math.log(steady_mean(bad) / steady_mean(good)) for good, bad in pairs), key=min)


def _ways_to_read(printed: Sequence[Figure], bar: float) -> Iterator[Seen]:
    """`printed` is one figure, in a good and a bad process in turn."""
    first = printed[0]
    if all(figure.values == first.values for figure in printed):
        return  # a setting, or a size
    choice = Choice(first.key, first.label, first.is_rate, first.has_unit)
    is_own = all(figure.is_own for figure in printed)
    ways = [Seen(choice, _changes([figure.values for figure in printed]), is_own)]
    count = len(first.values)
    if 1 < count <= MOST_LINES_APART and all(len(figure.values) == count for figure in printed):
        for position in range(count):
            line = replace(choice, position=position, label=f"{first.label} (line {position + 1} of {count})")
            ways.append(Seen(line, _changes([line.values((figure,)) for figure in printed]), is_own))
    rounding = first.rounding + printed[1].rounding
    yield from (way for way in ways if BEYOND_ROUNDING * rounding < max(abs(way.change), bar))
