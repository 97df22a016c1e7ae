"""Which of its own figures a script is judged on: the one that changed, confirmed on fresh blocks."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from bisector.inquiry.figures import CLEAR, Seen, seen_at_the_ends
from bisector.model.events import Planned
from bisector.model.printed import Choice
from bisector.model.question import Check
from bisector.model.record import CheckRecord

BLOCKS_TO_CHOOSE = 2
"""Among several figures. One block says nothing of their noise."""
MOST_TRIES = 5
"""Figures with a mere hint against them that are followed in turn. Each takes three blocks or more."""
ABOUT_AS_MANY, SMALL_PART = 0.7, 0.25
"""Shares of the seconds that are lost."""
OF_ONE_ITEM = re.compile(r"\b(per|each|avg|average|mean|median|best|latency|p\d\d)\b|s ?/ ?\w", re.IGNORECASE)
"""A time with such a label is spent many times over."""
TAIL = re.compile(r"\b(p9\d|9\d(th|%)|max|slowest)", re.IGNORECASE)
"""Such a latency rests on a few requests."""
SHARE_OF_ONE_LINE = 0.5
"""A whole figure is preferred if it shows this share of the change of the best single line."""
SHARE_OF_THE_SCRIPT = 0.7
"""A figure is preferred to the script's whole time if it shows this share of its change."""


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
    if check.workload.server:
        return None if has_chosen else _follow(check, _of_a_client([figure for figure in figures if figure.choice]))
    options = _options(figures)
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


def _of_a_client(figures: Sequence[Seen]) -> Choice | None:
    """Its rate, unless a usual latency shows far more, as where the client pauses between its requests."""
    rate = [figures[-1], *(figure for figure in figures if figure.choice and figure.choice.is_rate)][-1]
    usual = (figure for figure in figures if figure.choice and not TAIL.search(figure.choice.label))
    worst = max(usual, key=lambda figure: figure.change, default=rate)
    return (worst if worst.change > max(CLEAR, rate.change / SHARE_OF_ONE_LINE) else rate).choice


def _options(figures: Sequence[Seen]) -> list[Seen]:
    """The author's own stopwatch is what they came about. A library's log line need not be."""
    return [figure for figure in figures if figure.choice or not any(other.is_own for other in figures)]


def blocks_to_choose(measured: CheckRecord) -> int:
    """Of the ends, before the search may leave them."""
    has_several = measured.check.may_time_itself and len(_options(seen_at_the_ends(measured))) > 1
    return BLOCKS_TO_CHOOSE if has_several and not measured.check.workload.server else 1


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
