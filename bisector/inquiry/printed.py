"""Which of its own figures a script is judged on: the one that changed, confirmed on fresh blocks."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median, stdev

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
"""Figures with a mere hint against them that are followed in turn. Each takes three blocks or more."""
CLEAR = math.log(1.5)
"""One that shows this in every block is always followed."""
ABOUT_AS_MANY, SMALL_PART = 0.7, 0.25
"""Shares of the seconds that are lost."""
OF_ONE_ITEM = re.compile(r"\b(per|each|avg|average|mean|median|best|latency|p\d\d)\b|s ?/ ?\w", re.IGNORECASE)
"""A time with such a label is spent many times over."""
SWEEP = 2
"""Lines of one kind are different cases if their slowest third always takes this many times their quickest."""
LONGER_THAN_THE_RUN = 1.1
"""No clock gives a time that is longer than its process, but for rounding."""
EXACT = 0.02
"""A figure that printing rounds by less never comes out the same twice, if it is a clock's."""
MOST_LINES_APART = 30
"""Lines of one kind are also looked at one by one. Among more than this, a small change in one is likely chance."""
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
    lost: float | None = None
    """Seconds that the bad end took longer, over all its lines. None for a rate."""
    is_one_line: bool = False
    """Of a kind, which another figure stands for."""
    stands_out: bool = True
    """False for one of a long series of lines, unless it alone costs the series the threshold."""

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


def next_choice(measured: CheckRecord) -> Planned | None:
    """The first choice. Those that seem to have changed later get a detour from `proof/passing/`."""
    record, check = measured.record, measured.check
    if not check.may_time_itself or record.sitting.out_of_time or not _is_still_at_the_ends(measured):
        return None
    planned = (event for _, event in record.plans.get(check.number, ()) if event.plan.runs_it_like(check.plan))
    has_chosen = [event for event in planned if event.plan.figure or event.detour]
    figures, bar = seen_at_the_ends(measured), math.log1p(check.threshold)
    if not any(figure.choice for figure in figures) or any(event.detour for event in has_chosen):
        return None
    # The author's own stopwatch is what they came about. A library's log line need not be.
    options = [figure for figure in figures if figure.choice or not any(other.is_own for other in figures)]
    if len(options) == 1:
        return None if has_chosen else _follow(check, options[0].choice)
    if len(options[0].changes) != BLOCKS_TO_CHOOSE and (has_chosen or len(options[0].changes) < BLOCKS_TO_CHOOSE):
        return None
    own = [figure for figure in options if figure.is_own and not figure.is_one_line]
    if own and not has_chosen:
        return _follow(check, own[-1].choice)  # the last is often the summary
    best = _most_changed(options, bar, figures[0])
    if best and best.choice != check.plan.figure:
        return replace(_follow(check, best.choice), starts_over=True, detour="begins")
    better = None if best or len(has_chosen) > 1 else _most_changed(options, bar, figures[0], sign=-1)
    if better and better.choice and better.choice != check.plan.figure:
        return replace(_follow(check, better.choice), starts_over=True)
    return None


def to_follow(measured: CheckRecord) -> list[Choice | None]:
    """What seems slower, apart from what is judged, the costliest first. None is the script's whole time."""
    if not measured.check.may_time_itself:
        return []
    figures, bar = seen_at_the_ends(measured), math.log1p(measured.check.threshold)
    planned = measured.record.plans.get(measured.check.number, ())
    tries = sum(event.detour == "begins" and event.plan.runs_it_like(measured.plan) for _, event in planned)
    left = [figure for figure in figures if figure.choice != measured.plan.figure and figure.hints(bar)]
    left = [figure for figure in left if tries < MOST_TRIES or figure.is_clear(bar) or figure.choice is None]
    found = []
    while best := _most_changed(left, bar, figures[0]) if left else None:
        found.append(best.choice)
        left.remove(best)
    return found


def _follow(check: Check, figure: Choice | None) -> Planned:
    """The blocks so far go on counting, which is fair only if it was not picked for what they showed."""
    return Planned(check.number, replace(check.plan, figure=figure), starts_over=False)


def _is_still_at_the_ends(measured: CheckRecord) -> bool:
    ends = {end.id for end in measured.record.ends()}
    return all(outcome.candidate in ends for outcome in measured.outcomes)


def _most_changed(figures: Sequence[Seen], bar: float, whole: Seen, sign: int = 1) -> Seen | None:
    """The one that loses most seconds. Among those that lose about as many, the one that shows it best."""
    hinting = [figure for figure in figures if figure.hints(bar, sign)]
    printed = [figure for figure in hinting if figure.choice]
    most = max((sign * figure.lost for figure in printed if figure.lost is not None), default=0.0)

    def lost(figure: Seen) -> float:
        """A rate stands for whatever the times leave unexplained."""
        return max(sign * (whole.lost or 0.0) - most, 0.0) if figure.lost is None else sign * figure.lost

    def weight(figure: Seen) -> float:
        share = SHARE_OF_ONE_LINE if figure.is_one_line else 1.0 if figure.choice else SHARE_OF_THE_SCRIPT
        return share * figure.at_least(1, sign)

    costliest = [figure for figure in printed if lost(figure) >= ABOUT_AS_MANY * max(0.0, *map(lost, printed))]
    best = max(costliest or printed, key=weight, default=None)
    if whole not in hinting or best is None:
        return best or (whole if whole in hinting else None)
    assert best.choice
    is_a_small_part = lost(best) < SMALL_PART * lost(whole) and not OF_ONE_ITEM.search(best.choice.label)
    return whole if is_a_small_part else max(best, whole, key=weight)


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
        seconds = outcome.wall[0] + (outcome.imported.wall if outcome.imported else 0.0)
        if figure.has_unit and min(figure.values) * (1 - figure.rounding) > LONGER_THAN_THE_RUN * seconds:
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
    if count > 1 and all(len(figure.values) == count for figure in printed):
        labels = (f"{first.label} (line {position + 1} of {count})" for position in range(count))
        lines = [seen(replace(choice, position=position, label=label)) for position, label in enumerate(labels)]
        least = math.expm1(bar) * sum(first.values) if count > MOST_LINES_APART else -math.inf
        lines = [replace(line, is_one_line=True, stands_out=abs(line.lost or 0.0) > least) for line in lines]
        largest = _largest_of_a_sweep(printed)
        if largest is not None:  # its sizes are never pooled, and the largest stands for it
            ways = [replace(lines.pop(largest), is_one_line=False)]
        ways += lines
    rounding = first.rounding + printed[1].rounding
    yield from (way for way in ways if BEYOND_ROUNDING * rounding < max(abs(way.change), bar))
