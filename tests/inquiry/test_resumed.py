"""A run that is resumed where the workload does other work gets no verdict."""

import random
from dataclasses import dataclass, replace

import pytest

from bisector.inquiry import wants
from bisector.model import events
from tests.inquiry.pretend import World, started


def resumed(before, after, blocks, command="run"):
    record = started(command)
    before.run(record, until=lambda _: len(record.blocks) >= blocks)
    record.add(0, events.Resumed("later", None, 1))
    return after.run(record)


@pytest.mark.parametrize(
    ("command", "slow", "blocks"), [("run", 3, 1), ("run", 1.3, 2), ("run", 1.3, 3), ("gate", 3, 1)]
)
def test_a_slowdown_that_is_gone_after_the_resume(command, slow, blocks):
    ended = resumed(World([1, 1, 1, slow, slow]), World([1] * 5), blocks, command)
    assert isinstance(ended, wants.Refuse)
    assert f"differed by {slow:.2f}× before the run was resumed, and were level after" in ended.message


def test_a_slowdown_that_shows_only_after_the_resume():
    ended = resumed(World([1, 1]), World([1, 3]), 2, "gate")
    assert "differed by 3.00× after the run was resumed, and were level before" in ended.message


def test_a_slowdown_of_another_size_is_still_found():
    assert resumed(World([1, 1, 3, 3]), World([1, 1, 5, 5]), 1).first_bad == "1.2"


@dataclass
class Noisy(World):
    chance: random.Random = None

    def _outcome(self, candidate):
        outcome = super()._outcome(candidate)
        return replace(outcome, printed=outcome.printed * self.chance.lognormvariate(0, 0.05))


@pytest.mark.parametrize("slow", [1, 1.1])
def test_noise_alone_is_no_other_work(slow):
    for seed in range(30):
        world = Noisy([1, slow], chance=random.Random(seed))
        assert not isinstance(resumed(world, world, 1 + seed % 6, "gate"), wants.Refuse), seed


@dataclass
class Erratic(World):
    """The good end takes less and more time than the bad end, in turn."""

    def _outcome(self, candidate):
        outcome = super()._outcome(candidate)
        return replace(outcome, printed=(1.5, 2.7)[len(self.asked) % 2]) if candidate == self.releases[0] else outcome


def test_a_noisy_sitting_is_not_level():
    assert resumed(Erratic([1, 2]), World([1, 2]), 24).first_bad == "1.1"
