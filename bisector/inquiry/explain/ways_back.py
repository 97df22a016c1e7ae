"""The way back: settings for the slow release, a pin of the guilty dependency, or a release that is fast again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from bisector.inquiry.explain.trials import Needed, Trials
from bisector.inquiry.same_result import same_result
from bisector.inquiry.stages.moves import is_told_by_version, loaded_moves
from bisector.inquiry.wants import ListPin, ListSettings, Note, Want
from bisector.model.events import WayFound, WaysTried
from bisector.model.explaining import Tweak, Variant, Workaround
from bisector.search.compare import BLOCKS_FOR_A_CHANGE, Comparison, Rule
from bisector.search.stages import FLOOR, STEP_RISK
from bisector.stats.interval import EACH_TAIL

LEAST_SECONDS, MOST_SECONDS, BLOCKS_ALLOWED = 60.0, 300.0, 25
"""The search gets the time of that many blocks, within those bounds. One cure takes about eight."""
BLOCKS_TO_FINISH = 6
"""No new group is screened once less than their time is left, since what it showed could not be confirmed."""
TRIED_ALONE = 6
"""Changed defaults are the likeliest cures, so the first of them each get a block of their own."""
LARGEST_GROUP = 10
"""Of settings in one process. In a larger one, something nearly always crashes or does harm."""
SIGN = 0.5
"""In bars. A group that moves the time this much either way is split, since harm can hide a cure."""
BLOCKS_FOR_A_RATIO, MOST_FOR_A_RATIO = 2, 5
"""A ratio gets more than two blocks while its interval is wider than the bar on each side."""
CURE_SHARE = 0.25
"""A cure gains this much more on the slow side than on the good one, as a share of its gain. Otherwise it is a tip."""


def want(trials: Trials) -> Want | None:
    so_far, bisection = trials.so_far, trials.bisection
    if so_far.ways_tried:
        return None
    if so_far.settings is None:
        sides = bisection.sides(trials.pair)
        loaded = {path for outcome in bisection.measured.completed(trials.slow.id) for path in outcome.loaded}
        seconds = trials.seconds_for(BLOCKS_ALLOWED, LEAST_SECONDS, MOST_SECONDS, to_confirm=BLOCKS_TO_FINISH)
        moved = tuple(loaded_moves(bisection.measured, *sides))
        on_the_gpu = any(outcome.device == "gpu" for outcome in bisection.measured.completed(trials.slow.id))
        return ListSettings(trials.stage("way-back"), moved, tuple(sorted(loaded)), on_the_gpu, seconds)
    search = _Search(trials)
    try:
        search.run(so_far.settings.tweaks)
    except Needed as needed:
        if isinstance(needed.want, Note) or search.seconds_left > 0:
            return needed.want
    tried = len(search.judged)
    return Note(WaysTried(*trials.key, tried, left=len(so_far.settings.tweaks) - tried))


def groups(tweaks: Sequence[Tweak]) -> Iterator[tuple[Tweak, ...]]:
    """The likeliest first. No group sets one thing twice."""
    alone = [tweak for tweak in tweaks if tweak.origin == "changed default"][:TRIED_ALONE]
    yield from ((tweak,) for tweak in alone)
    from_the_wheels = [tweak for tweak in tweaks if tweak.origin != "known" and tweak not in alone]
    size = min(math.ceil(math.sqrt(len(from_the_wheels))), LARGEST_GROUP)
    first, *others = _packed(from_the_wheels, size) or [()]
    known = _packed([tweak for tweak in tweaks if tweak.origin == "known"], LARGEST_GROUP)
    yield from filter(None, (first, *known, *others))


def regrouped(first_pass: Sequence[tuple[Tweak, ...]]) -> Iterator[tuple[Tweak, ...]]:
    """The wheels' settings again, each without its earlier company: one switch can override another."""
    rows = [group for group in first_pass if len(group) > 1 and group[0].origin != "known"]
    for column in zip_longest(*rows):
        yield from _packed(list(filter(None, column)), LARGEST_GROUP)


def _packed(tweaks: Sequence[Tweak], size: int) -> list[tuple[Tweak, ...]]:
    packed: list[list[Tweak]] = []
    for tweak in tweaks:
        with_room = (group for group in packed if len(group) < size)
        fitting = next((group for group in with_room if all(other.target != tweak.target for other in group)), None)
        if fitting is None:
            packed.append([tweak])
        else:
            fitting.append(tweak)
    return list(map(tuple, packed))


@dataclass
class _Search:
    trials: Trials
    judged: set[Tweak] = field(default_factory=set)
    picked: set[Tweak] = field(default_factory=set)
    confirmations: int = 0

    @property
    def seconds_left(self) -> float:
        return self.trials.so_far.ways_end_at - self.trials.bisection.record.age

    def run(self, tweaks: Sequence[Tweak]) -> None:
        self._pin()
        first_pass = list(groups(tweaks))
        for group in first_pass:
            self._screen(group)
        self._upgrade()
        for group in regrouped(first_pass):
            if all(found.is_tip or found.way.kind in ("pin", "upgrade") for found in self.trials.so_far.ways):
                self._screen(group)

    def _pin(self) -> None:
        """Where the culprit came along with what the user upgraded, the old one may work beside the rest."""
        bisection = self.trials.bisection
        step, blamed, name = bisection.step, bisection.blamed, bisection.blamed_package
        if not (step and blamed and name and bisection.can_swap(blamed)):
            return
        old = bisection.record.side(blamed.before.id)
        versions = {item.name: item.version for item in old.environment.installed if not item.build}
        moved = bisection.suspect_moves(blamed)
        if (step.after.source.names_package and name == step.after.package) or not versions.keys() >= moved.keys():
            return
        slow, stage = bisection.record.side(step.after.id), self.trials.stage("way-back")
        if not all(is_told_by_version(old, slow, package) for package in moved):
            return
        if stage not in bisection.record.listings:
            raise Needed(ListPin(stage, slow, old, tuple(moved)))
        pins = " ".join(f"{package}=={versions[package]}" for package in moved)
        for pinned in bisection.record.axis(stage):
            self._confirm(Variant(pinned.id), f"pip install {pins}", "pin")

    def _upgrade(self) -> None:
        bisection = self.trials.bisection
        for release in bisection.fast_again[:1]:
            self._confirm(Variant(release.id), f"pip install {release.distribution}=={release.version}", "upgrade")

    def _screen(self, group: tuple[Tweak, ...]) -> None:
        trials, variant = self.trials.quickest, Variant(self.trials.slow.base, group)
        seen = trials.observed(trials.slow, variant, "screen")
        if not seen and not trials.fails(variant):
            has_time = self.seconds_left > BLOCKS_TO_FINISH * self.trials.block_seconds
            if has_time and not trials.fails(trials.slow):
                raise Needed(trials.trial((trials.slow, variant), "screen"))
            return
        change = seen[0].value(trials.statistic) if seen else math.inf
        if len(group) > 1 and abs(change) >= SIGN * trials.bar:
            self._screen(group[: len(group) // 2])
            self._screen(group[len(group) // 2 :])
            return
        if change <= -SIGN * trials.bar and group[0] not in self.picked:
            self.picked.add(group[0])
            self._confirm(variant, group[0].text, "statement" if group[0].statement else "variable")
        self.judged.update(group)

    def _confirm(self, way: Variant, setting: str, kind: Literal["variable", "statement", "pin", "upgrade"]) -> None:
        """Each further confirmation is held to a smaller risk, so that many settings make no false one likelier."""
        trials, threshold = self.trials, self.trials.bisection.check.threshold
        self.confirmations += 1
        if any(found.way.setting == setting for found in trials.so_far.ways):
            return
        rule = Rule(trials.bar, FLOOR * trials.bar, STEP_RISK / self.confirmations**2, least_blocks=2)
        gain = trials.compare((trials.slow, way), "confirm", rule, _is_settled)
        if gain is None or gain.direction() != -1:
            return
        left = trials.compare((trials.good, way), "ratio", rule, _is_precise)
        if left is None:
            return
        is_tip = bool(way.tweaks) and self._helps_both_alike(way, gain, rule)
        found = Workaround(setting, left.ratio(threshold), self._keeps_the_result(way), kind, gain.ratio(threshold))
        raise Needed(Note(WayFound(*trials.key, found, is_tip)))

    def _keeps_the_result(self, way: Variant) -> bool | None:
        compared = self.trials.result_against_the_slow
        return same_result(self.trials.bisection.check.metric, compared(way), lambda: compared(self.trials.slow))

    def _helps_both_alike(self, way: Variant, gain: Comparison, rule: Rule) -> bool:
        """A setting that the good release cannot even run with is no tip."""
        on_the_slow = gain.estimate()
        least_excess = max(CURE_SHARE * min(-on_the_slow.centre, self._step_size), FLOOR * rule.bar)

        def excess(comparison: Comparison) -> float:
            return comparison.estimate().centre - on_the_slow.centre

        def is_clear(comparison: Comparison) -> bool:
            margin = math.hypot(comparison.estimate().margin(rule.miss), on_the_slow.margin(rule.miss))
            return len(comparison.found) >= BLOCKS_FOR_A_RATIO and abs(excess(comparison) - least_excess) > margin

        good = self.trials.good
        on_the_good = self.trials.compare((good, Variant(good.base, way.tweaks)), "control", rule, is_clear)
        return on_the_good is not None and excess(on_the_good) < least_excess

    @property
    def _step_size(self) -> float:
        ratio = self.trials.pair.step.ratio
        return math.log(ratio.estimate) if ratio else 0.0


def _is_precise(comparison: Comparison) -> bool:
    count = len(comparison.found)
    is_narrow = count >= BLOCKS_FOR_A_RATIO and comparison.estimate().margin(EACH_TAIL) < comparison.rule.bar
    return is_narrow or count >= MOST_FOR_A_RATIO


def _is_settled(comparison: Comparison) -> bool:
    """Showing that a setting does nothing takes many blocks on a noisy machine, and nobody needs that shown."""
    has_no_promise = (
        len(comparison.found) >= BLOCKS_FOR_A_CHANGE and -comparison.estimate().centre < comparison.rule.floor
    )
    return comparison.direction() is not None or comparison.rules_out(-1) or has_no_promise
