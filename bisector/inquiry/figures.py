"""The figures that a script prints, as the blocks of its two ends show them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median, stdev

from bisector.model.measurement import Outcome
from bisector.model.metrics import DEFAULT_METRIC
from bisector.model.printed import MOST_LINES_APART, Choice, Figure
from bisector.model.record import CheckRecord
from bisector.stats.blocks import quantile, steady_mean

CLEAR = math.log(1.5)
"""One that shows this in every block is always followed."""
SWEEP = 2
"""Lines of one kind are different cases if their slowest third always takes this many times their quickest."""
LONGER_THAN_THE_RUN = 1.1
"""No clock gives a time that is longer than its process, but for rounding."""
EXACT = 0.02
"""A figure that printing rounds by less never comes out the same twice, if it is a clock's."""
LEAST_FOR_ONE_LINE = math.log(1.15)
"""One line of many is far noisier than all of them together, and there are many to go wrong by chance."""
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
    lost: float | None = None
    """Seconds that the bad end took longer, over all its lines. None for a rate."""
    is_one_line: bool = False
    """Of a kind, which another figure stands for."""
    stands_out: bool = True
    """False for one of a long series of lines, unless it alone costs the series the threshold."""
    is_a_size: bool = False
    """It is one line of a short sweep."""

    @property
    def change(self) -> float:
        return fmean(self.changes)

    def at_least(self, errors: float, sign: int = 1) -> float:
        error = stdev(self.changes) / math.sqrt(len(self.changes)) if len(self.changes) > 1 else 0.0
        return sign * self.change - errors * error

    def is_clear(self, bar: float, sign: int = 1) -> bool:
        return len(self.changes) > 1 and min(sign * change for change in self.changes) > max(bar, CLEAR)

    def hints(self, bar: float, sign: int = 1) -> bool:
        """Whether it is worth fresh blocks. A false hint only costs time."""
        if self.is_one_line:
            is_sure = self.at_least(2, sign) > max(bar, LEAST_FOR_ONE_LINE)
            return self.is_clear(bar, sign) or (is_sure and self.stands_out)
        return self.is_clear(bar, sign) or (sign * self.change > bar and self.at_least(1, sign) > bar / 2)


def seen_at_the_ends(measured: CheckRecord) -> list[Seen]:
    """The whole time, and each figure that every process of the two ends printed. Empty until both have run."""
    both = list(pairs(measured))
    if not both:
        return []
    outcomes = [outcome for pair in both for outcome in pair]
    wholes = [DEFAULT_METRIC.values(outcome, without_waits=False) for outcome in outcomes]
    found = [Seen(None, _changes(wholes), lost=_lost(wholes))]
    by_key = [{figure.key: figure for figure in outcome.figures} for outcome in outcomes]
    for key in by_key[0]:
        printed = [figures[key] for figures in by_key if key in figures]
        if len(printed) == len(outcomes) and _agrees_with_a_clock(printed, outcomes, found[0]):
            found += _ways_to_read(printed, math.log1p(measured.check.threshold))
    return found


def pairs(measured: CheckRecord) -> Iterator[Pair]:
    good, bad = (end.id for end in measured.record.ends())
    for block in measured.like_blocks:
        finished = {outcome.candidate: outcome for outcome in block.outcomes if outcome.wall}
        if good != bad and set(finished) == {good, bad}:
            yield finished[good], finished[bad]


def _agrees_with_a_clock(printed: Sequence[Figure], outcomes: Sequence[Outcome], whole: Seen) -> bool:
    """A result may read as a time, as the length of a journey does."""
    if all(figure.is_own for figure in printed):
        return True
    for figure, outcome in zip(printed, outcomes, strict=True):
        if figure.has_unit and min(figure.values) * (1 - figure.rounding) > LONGER_THAN_THE_RUN * outcome.whole_run:
            return False
    never_varies = len(printed) > 2 and all(len({figure.values for figure in printed[side::2]}) == 1 for side in (0, 1))
    if not never_varies or printed[0].rounding > EXACT:
        return True
    values = [figure.values for figure in printed]
    if printed[0].is_rate or not printed[0].has_unit:
        return whole.change * _changes(values)[0] > 0 and abs(whole.change) > EXACT
    return (whole.lost or 0.0) * _lost(values) > _lost(values) ** 2 / 2  # the run itself moved by half of that


def _lost(values: Sequence[Sequence[float]]) -> float:
    """`values` are those of a good and a bad process in turn."""
    count = min(map(len, values))
    return count * median(fmean(bad) - fmean(good) for good, bad in zip(values[::2], values[1::2], strict=True))


def _largest_of_a_sweep(printed: Sequence[Figure]) -> int | None:
    """Its position. None for the steps of a loop, whose first may be slow for its warm-up."""
    levels = [median(values) for values in zip(*(figure.values for figure in printed), strict=True)]
    order = sorted(range(len(levels)), key=levels.__getitem__)
    if order[-1] == 0:
        order.pop()
    third = max(len(order) // 3, 1)

    def level(figure: Figure, positions: Sequence[int]) -> float:
        return median(figure.values[position] for position in positions)

    is_a_sweep = all(level(figure, order[-third:]) > SWEEP * level(figure, order[:third]) for figure in printed)
    return max(range(len(levels)), key=levels.__getitem__) if is_a_sweep else None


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

    def seen(choice: Choice) -> Seen:
        values = [choice.values((figure,)) for figure in printed]
        return Seen(choice, _changes(values), is_own, None if first.is_rate else _lost(values))

    count, ways = len(first.values), [seen(choice)]
    if count > 1 and not first.is_repeated and all(len(figure.values) == count for figure in printed):
        labels = first.cases if all(figure.cases == first.cases for figure in printed) else ()
        labels = labels or tuple(f"{first.label} (line {position + 1} of {count})" for position in range(count))
        lines = [seen(replace(choice, position=position, label=label)) for position, label in enumerate(labels)]
        least = math.expm1(bar) * sum(first.values) if count > MOST_LINES_APART else -math.inf
        lines = [replace(line, is_one_line=True, stands_out=abs(line.lost or 0.0) > least) for line in lines]
        largest = _largest_of_a_sweep(printed)
        if largest is not None:  # its sizes are never pooled, and the largest stands for it
            lines = [replace(line, is_a_size=count <= MOST_LINES_APART) for line in lines]
            ways = [replace(lines.pop(largest), is_one_line=False)]
        ways += lines
    rounding = first.rounding + printed[1].rounding
    yield from (way for way in ways if BEYOND_ROUNDING * rounding < max(abs(way.change), bar))
