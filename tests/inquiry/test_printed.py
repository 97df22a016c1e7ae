"""Which figure a script is judged on, and which of a run's checks is bisected."""

import random
from dataclasses import dataclass, replace

import pytest

from bisector.model.events import Planned
from bisector.model.measurement import Outcome
from bisector.model.plan import Plan
from bisector.model.printed import Choice, Figure
from bisector.model.question import Check, Timing
from tests.inquiry.pretend import CHECK, WORKLOAD, World, started

SCRIPT = Check(replace(WORKLOAD, function=None), name="work.py", as_posted=True)
STEP = [1, 1, 5, 5]


@dataclass
class Printing(World):
    """`prints` gives each figure's values for a release's cost, and `whole` the script's time."""

    prints: object = None
    whole: object = lambda cost: 10 + cost / 100
    is_own: bool = True
    noise: float = 0.01
    rounding: float = 0.0

    def __post_init__(self):
        super().__post_init__()
        self.random = random.Random(1)

    def _outcome(self, candidate):
        cost = self._cost(candidate)

        def noisy(value):
            return value * self.random.lognormvariate(0, self.noise)

        figures = tuple(
            Figure(name, name, tuple(map(noisy, values)), rounding=self.rounding, is_own=self.is_own)
            for name, values in self.prints(cost).items()
        )
        return Outcome(
            candidate.id, wall=(noisy(self.whole(cost)),), queued=(0.0,), figures=figures, loaded=self.loaded
        )


def test_a_lone_figure_is_followed_from_the_first_block():
    record = started(checks=(SCRIPT,))
    result = Printing(STEP, prints=lambda cost: {"took": [cost]}).run(record)
    assert result.first_bad == "1.2"
    assert round(result.ratio.estimate) == 5
    assert result.timed == Timing("printed", "took")
    assert [(since, event.starts_over) for since, event in record.plans[0]] == [(1, False)]


def test_of_several_the_one_that_changed_is_confirmed_afresh_and_the_others_are_shown():
    record = started(checks=(SCRIPT,))
    result = Printing(STEP, prints=lambda cost: {"load": [3], "run": [cost], "total": [3 + cost]}).run(record)
    assert result.first_bad == "1.2"
    assert result.timed.label == "run"
    assert {other.label: round(other.factor) for other in result.also_timed} == {"total": 2, "load": 1, "work.py": 1}
    assert record.of_followed_check().blocks == record.blocks[2:]


def test_one_line_of_a_kind_can_be_the_one_that_changed():
    result = Printing(STEP, prints=lambda cost: {"size": [1, 2, 4, 8 * cost]}).run(started(checks=(SCRIPT,)))
    assert result.first_bad == "1.2"
    assert result.timed.label == "size (line 4 of 4)"


def test_each_size_of_a_sweep_is_shown_though_it_has_not_changed():
    result = Printing(STEP, prints=lambda cost: {"size": [1, 4, 16 * cost]}).run(started(checks=(SCRIPT,)))
    assert {other.label for other in result.also_timed} >= {"size (line 1 of 3)", "size (line 2 of 3)"}


def test_the_authors_stopwatch_does_not_speak_for_the_rest_of_the_script():
    world = Printing(STEP, prints=lambda cost: {"took": [1]}, whole=lambda cost: 1 + cost)
    result = world.run(started(checks=(SCRIPT,)))
    assert result.first_bad == "1.2"
    assert result.timed.kind == "script"


def test_the_answer_is_the_figure_that_loses_most_seconds():
    def prints(cost):
        return {"load": [0.002 if cost == 1 else 0.012], "train": [0.6 if cost == 3 else 0.3]}

    result = Printing([1, 2, 2, 3], prints=prints).run(started(checks=(SCRIPT,)))
    assert (result.first_bad, result.timed.label) == ("1.3", "train")


@pytest.mark.parametrize("slower", [0, 20, 39])
def test_the_sizes_of_a_sweep_are_not_pooled(slower):
    def prints(cost):
        return {"size": [(size + 1) / 100 * (cost if size == slower else 1) for size in range(40)]}

    [judged] = Printing([1, 3], prints=prints).run(started("gate", checks=(SCRIPT,))).workloads
    assert judged.timed.label == f"size (line {slower + 1} of 40)"
    assert round(judged.ratio.estimate) == 3


@pytest.mark.parametrize(("value", "noise"), [(750, 0.01), (0.0125, 0)], ids=["longer than the run", "never varies"])
def test_a_number_that_no_clock_gave_is_no_time(value, noise):
    world = Printing([1, 2], prints=lambda cost: {"travel": [value * cost]}, whole=lambda cost: 10)
    world.is_own, world.noise = False, noise
    assert world.run(started("gate", checks=(SCRIPT,))).verdict == "no_regression"


def test_a_librarys_log_line_does_not_hide_a_slower_script():
    world = Printing(STEP, prints=lambda cost: {"loaded in": [1]}, whole=lambda cost: 1 + cost, is_own=False)
    result = world.run(started(checks=(SCRIPT,)))
    assert result.first_bad == "1.2"
    assert result.timed.kind == "script"


def test_a_change_that_rounding_could_make_is_not_followed():
    world = Printing([1, 2], prints=lambda cost: {"took": [cost]}, is_own=False, noise=0, rounding=0.4)
    assert world.run(started("gate", checks=(SCRIPT,))).verdict == "no_regression"


def test_a_gate_does_not_pass_on_one_figure_while_another_is_slower():
    record = started("gate", checks=(SCRIPT,))
    world = Printing([1, 1.3], prints=lambda cost: {"a": [cost], "b": [1]})
    world.run(record, until=lambda want: isinstance(getattr(want, "event", None), Planned))
    flat = next(figure for figure in record.blocks[0].outcomes[0].figures if figure.key == "b")
    record.add(0, Planned(0, Plan(figure=Choice(flat.key, flat.label))))  # as noise might have had it
    [judged] = world.run(record).workloads
    assert judged.verdict == "regression"
    assert judged.timed.label == "a"


def test_many_noisy_figures_that_are_flat_blame_nothing():
    for seed in range(10):
        world = Printing(STEP, prints=lambda cost: {f"f{number}": [1] * 5 for number in range(8)}, noise=0.04)
        world.random.seed(seed)
        assert world.run(started(checks=(SCRIPT,))).first_bad is None


class OnlyTheSecondIsSlower(World):
    def _measure(self, want, record):
        self.check = want.check.number
        return super()._measure(want, record)

    def _outcome(self, candidate):
        outcome = super()._outcome(candidate)
        return outcome if self.check == 1 else replace(outcome, printed=1)


def test_a_run_bisects_the_check_that_changed():
    checks = tuple(replace(CHECK, number=number, name=f"check {number}") for number in range(3))
    record = started(checks=checks)
    result = OnlyTheSecondIsSlower(STEP).run(record)
    assert record.chosen == 1
    assert result.first_bad == "1.2"
    assert [other.factor for other in result.also_timed] == [1, 1]
    assert [len(measured.blocks) for measured in record.of_each_check()][::2] == [1, 1]
