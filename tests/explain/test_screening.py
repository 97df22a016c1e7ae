"""The search for a way back, on a noisy machine that is simulated."""

import math
import random
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.inquiry import is_settled, wants
from bisector.inquiry.explain.ways_back import groups
from bisector.model import events
from bisector.model.explaining import Tweak
from bisector.model.measurement import Block, Outcome
from tests.inquiry.pretend import MACHINE, World, started


@dataclass
class Tuning(World):
    effects: dict = field(default_factory=dict)
    """For each variable, its factors on the two releases. None crashes."""
    noise: float = 0.0
    seed: int = 0

    def __post_init__(self):
        super().__post_init__()
        self.chance = random.Random(self.seed)

    def _outcome(self, candidate):
        outcome = super()._outcome(candidate)
        return replace(outcome, printed=outcome.printed * math.exp(self.chance.gauss(0, self.noise)))

    def _of_variant(self, variant, record):
        outcome = replace(self._outcome(record.candidates[variant.base]), candidate=variant.id)
        factors = [self.effects[tweak.variable][variant.base == "1.1"] for tweak in variant.tweaks]
        if None in factors:
            return Outcome(variant.id, "crashed", "it crashed")
        return replace(outcome, printed=outcome.printed * math.prod(factors))

    def _answer(self, want, record):
        key = (0, ("1.0", "1.1"))
        match want:
            case wants.ListSettings():
                yield events.SettingsListed(*key, tuple(Tweak(name, "1", origin="new") for name in self.effects), 60)
            case wants.DraftScripts():
                yield events.Drafted(*key, (), (), 0)
            case wants.ReadHistory():
                yield events.Traced(*key, "unreachable")
            case wants.Trial():
                outcomes = tuple(self._of_variant(variant, record) for variant in want.pair)
                record.add(record.age + self.block_seconds, events.OtherPackagesListed(()))
                block = Block(0, 0, want.purpose, outcomes, False, 0, 2, MACHINE)
                yield events.Trialled(*key, block, tuple(variant.id for variant in want.pair))
            case _:
                yield from super()._answer(want, record)

    def found(self):
        result = self.run(started(explain=True))
        return [way.setting for way in result.workarounds], [way.setting for way in result.tips]


FLAT = {f"FLAT_{number}": (1, 1) for number in range(40)}


@pytest.mark.parametrize(("step", "noise"), [(1.2, 0.03), (3, 0.1)])
def test_flat_settings_give_no_way_back_in_19_runs_of_20(step, noise):
    flat = dict(list(FLAT.items())[:16])
    runs = [Tuning([1, step], effects=flat, noise=noise, seed=seed).found() for seed in range(20)]
    assert runs.count(([], [])) >= 19


def test_a_cure_is_found_among_flat_harmful_and_crashing_settings():
    effects = {"WORSE": (9, 9), "CRASH": (None, None), "CURE": (None, 1 / 3), "TIP": (0.5, 0.5), **FLAT}
    runs = [Tuning([1, 3], effects=effects, noise=0.03, seed=seed).found() for seed in range(4)]
    assert runs == [(["CURE=1"], ["TIP=1"])] * 4


def test_a_cure_that_its_neighbour_cancels_is_found_in_other_company():
    assert Tuning([1, 3], effects={"CURE": (1, 1 / 3), "UNDO": (1, 3), **FLAT}).found() == (["CURE=1"], [])


def test_many_settings_share_a_block():
    world = Tuning([1, 3], effects=FLAT)
    world.found()
    assert sum(isinstance(want, wants.Trial) for want in world.asked) == 13


def test_the_search_ends_with_its_time_and_says_what_is_left():
    world, record = Tuning([1, 3], effects=FLAT, block_seconds=25), started(explain=True)
    world.run(record)
    [tried] = [event for _, event in record.history if isinstance(event, events.WaysTried)]
    assert tried.tried == 21
    assert tried.left == 19
    assert is_settled(record)


def test_what_was_confirmed_survives_the_end_of_the_budget():
    world, record = Tuning([1, 3], effects={"CURE": (1, 1 / 3), **FLAT}), started(explain=True)
    world.run(record, until=lambda _: any(explained.ways for explained in record.explained.values()))
    record.add(record.age, events.BudgetEnded())
    assert [way.setting for way in world.run(record).workarounds] == ["CURE=1"]
    assert not is_settled(record)


TWEAKS = st.builds(
    Tweak,
    st.sampled_from("ABCDEFG"),
    st.sampled_from("012"),
    origin=st.sampled_from(["new", "known", "changed default"]),
)


@given(st.lists(TWEAKS, unique=True))
def test_each_setting_is_in_one_group_and_no_group_sets_a_thing_twice(tweaks):
    found = list(groups(tweaks))
    assert sorted(map(repr, (tweak for group in found for tweak in group))) == sorted(map(repr, tweaks))
    assert all(len({tweak.target for tweak in group}) == len(group) > 0 for group in found)
