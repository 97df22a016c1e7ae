"""Scripts and threads under simulated load."""

import math
import random
from dataclasses import dataclass, replace

import pytest

from bisector.model import events
from bisector.model.measurement import Outcome, Span, Witnessed
from bisector.model.question import Check
from tests.inquiry.pretend import WORKLOAD, World, started, worded

FUNCTION, SCRIPT = Check(WORKLOAD, name="work.py"), Check(replace(WORKLOAD, function=None), name="work.py")
FLAT, STEP = [1] * 8, [1] * 5 + [1.12] * 3


@dataclass
class Loaded(World):
    noise: float = 0.5
    seed: int = 0

    def __post_init__(self):
        super().__post_init__()
        self.chance = random.Random(self.seed)

    def _measure(self, want, record):
        self.want = want
        for event in super()._measure(want, record):
            is_block = isinstance(event, events.Timed)
            yield events.Timed(self._as_wanted(event.block)) if is_block else event

    def _as_wanted(self, block):
        return replace(block, interleaved=self._is_together(), long=self.want.effort.long)

    def _is_together(self):
        return True

    def ask(self, check, command="run"):
        self.record = started(command, [check], profile=False, latest=False)
        self.run(self.record)
        return worded(self.record)

    @property
    def plans(self):
        return [event.plan for _, event in self.record.history if isinstance(event, events.Planned)]


@dataclass
class Threads(Loaded):
    """`costs` are those with threads."""

    on_one: list = ()
    obeys: bool = True
    sets_its_own: str = ""

    def _outcome(self, candidate):
        if self.want.check.plan.threads == "one" and self.obeys and candidate.id != self.sets_its_own:
            cost, noise, waiting, others = self.on_one[self.releases.index(candidate)], 0.005, 0, 0
        else:
            cost, noise, waiting, others = self._cost(candidate), self.noise, self.noise, 1
        level = 0.1 * cost * math.exp(self.chance.gauss(0, noise / 3))
        wall = tuple(level * math.exp(self.chance.gauss(0, noise)) for _ in range(20))
        queued = tuple(waiting * value for value in wall)
        return Outcome(
            candidate.id,
            warmup=(Span(level),),
            wall=wall,
            queued=queued,
            turns=(1,) * 20,
            others=others * level,
            loaded=self.loaded,
        )


def kinds(result):
    return {notice.kind for notice in result.warnings}


@pytest.mark.parametrize("seed", range(3))
def test_a_step_on_one_thread_is_only_a_suspect(seed):
    result = Threads(STEP, on_one=STEP, noise=0.9, seed=seed).ask(FUNCTION)
    assert (result.verdict, result.first_bad, result.suspects) == ("inconclusive", None, ("1.5",))
    assert "one-thread" in kinds(result)
    assert "on one thread demo 1.5 is slower" in result.summary


def test_a_step_that_only_one_thread_has_is_not_named():
    world = Threads([1] * 5 + [1.3] * 3, on_one=[1] * 2 + [3] * 6, noise=0.2, seed=1)
    result = world.ask(FUNCTION)
    assert [plan.lead for plan in world.plans] == [None, ("1.1", "1.2")]
    assert result.first_bad == "1.5"


@pytest.mark.parametrize("on_one", [FLAT, STEP[::-1]], ids=["level", "faster"])
def test_one_thread_never_passes_a_slowdown_that_only_threads_show(on_one):
    world = Threads([1] * 5 + [1.3] * 3, on_one=on_one, noise=0.2, seed=1)
    result = world.ask(FUNCTION)
    assert [plan.threads for plan in world.plans] == ["one", "its own again"]
    assert result.first_bad == "1.5"
    assert "one-thread" not in kinds(result)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_step_on_one_thread_does_not_stand_for_a_large_one_with_threads(seed):
    result = Threads([1] * 2 + [3] * 6, on_one=STEP, noise=0.9, seed=seed).ask(FUNCTION)
    assert result.largest.first_bad == "1.2"


def test_threads_that_cannot_be_judged_end_soon_and_say_why():
    world = Threads(FLAT, on_one=FLAT, noise=0.9)
    result = world.ask(FUNCTION)
    assert result.verdict == "inconclusive"
    assert "busy-machine" in kinds(result)
    assert len(world.record.blocks) < 24


def test_a_workload_that_sets_its_own_threads_costs_one_block():
    world = Threads(FLAT, obeys=False)
    world.ask(FUNCTION)
    held = [want for want in world.asked if hasattr(want, "effort") and want.check.plan.threads == "one"]
    assert len(held) == 1


def test_a_release_that_sets_its_own_threads_is_not_blamed_for_that():
    world = Threads([1] * 5 + [1.3] * 3, on_one=[0.3] * 5 + [0.39] * 3, sets_its_own="1.4", noise=0.2, seed=1)
    result = world.ask(FUNCTION)
    assert [plan.threads for plan in world.plans] == ["one", "its own again"]
    assert result.first_bad == "1.5"


@pytest.mark.parametrize(
    ("costs", "noise", "command"),
    [(STEP, 0.01, "run"), ([1] * 5 + [5] * 3, 0.5, "run"), (STEP, 0.5, "gate")],
    ids=["a quiet machine", "a large step", "a gate"],
)
def test_threads_are_otherwise_left_alone(costs, noise, command):
    world = Threads(costs, on_one=FLAT, noise=noise)
    world.ask(FUNCTION, command)
    assert world.plans == []


@dataclass
class Scripts(Loaded):
    runs_to_a_deadline: bool = False
    only_computes: bool = True
    can_share: bool = True
    is_flat_on_one_core: bool = False

    def _is_together(self):
        return self.can_share and self.want.earlier.may_share_a_core is not None

    def _outcome(self, candidate):
        noise = 0.01 if self._is_together() else self.noise
        cost = 1 if self._is_together() and self.is_flat_on_one_core else self._cost(candidate)
        on_a_core = 0.3 * cost * math.exp(self.chance.gauss(0, noise))
        wall = 0.9 * self._cost(candidate) if self.runs_to_a_deadline else 2 * on_a_core
        witnessed = Witnessed(only_computed=self.only_computes)
        return Outcome(candidate.id, wall=(wall,), queued=(wall - on_a_core,), loaded=self.loaded, witnessed=witnessed)


@pytest.mark.parametrize(("costs", "first_bad"), [(STEP, "1.5"), (FLAT, None)])
def test_unsteady_scripts_share_a_core(costs, first_bad):
    world = Scripts(costs, noise=0.12)
    assert world.ask(SCRIPT).first_bad == first_bad
    assert [plan.one_core for plan in world.plans] == [True]


@pytest.mark.parametrize(
    "kind", [{"noise": 0.005}, {"runs_to_a_deadline": True}, {"only_computes": False}, {"costs": [1, 1, 4]}], ids=str
)
def test_other_scripts_run_one_after_the_other(kind):
    world = Scripts(**{"costs": STEP, "noise": 0.12} | kind)
    world.ask(SCRIPT)
    assert world.plans == []


def test_sharing_a_core_does_not_pass_what_was_clearly_slower_alone():
    world = Scripts([1] * 5 + [1.35] * 3, noise=0.05, is_flat_on_one_core=True)
    assert world.ask(SCRIPT).first_bad == "1.5"
    assert [plan.one_core for plan in world.plans] == [True, False]


def test_sharing_that_keeps_failing_is_given_up():
    world = Scripts(STEP, noise=0.12, can_share=False)
    world.ask(SCRIPT)
    tries = [want for want in world.asked if hasattr(want, "effort") and want.earlier.may_share_a_core is not None]
    assert len(tries) == 3 < len(world.record.blocks) / 4
