"""A large step is located by lone runs, which may mislead. Only blocks name it."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulated import MISLEADING, QUIET, Machine, bisect, step_history
from bisector.model.evidence import Batch, Evidence, Observation, Policy, Reading
from bisector.search import advise

SHORTCUTS = Policy(shortcuts=True)


def course(history, wrong=None, policy=SHORTCUTS, untested=frozenset()):
    """What is measured, and the verdict. `wrong` has a factor for some measurements, by their number."""
    observations, readings, asked, wrong = [], [], [], wrong or {}
    while isinstance(
        advice := advise(Evidence(len(history), tuple(observations), untested, tuple(readings)), policy), Batch
    ):
        factor = wrong.get(len(asked), 1)
        if advice.reading:
            readings.append(Reading(advice.reading.point, math.log(history[advice.reading.point] * factor)))
        for before, after in advice.pairs:
            levels = math.log(history[before]), math.log(history[after] * factor)
            change = levels[1] - levels[0]
            observations.append(Observation(before, after, change, change, least=0.95 * change, levels=levels))
        asked.append(("glance" if advice.reading else advice.purpose, advice.has_answer))
        assert len(asked) < 200
    return [purpose for purpose, has_answer in asked if not has_answer], advice


def named(verdict):
    return [step.after for step in verdict.steps]


@pytest.mark.parametrize("place", range(1, 17))
@pytest.mark.parametrize("ratio", [1.7, 4, 1 / 4])
def test_two_blocks_and_a_glance_for_each_halving(place, ratio):
    to_the_answer, verdict = course(step_history(17, place, ratio), policy=Policy(shortcuts=True, fix=ratio < 1))
    assert named(verdict) == [place]
    assert to_the_answer[0] == "endpoints" and to_the_answer[-1] == "confirm"
    assert set(to_the_answer[1:-1]) == {"glance"} and len(to_the_answer[1:-1]) <= (4 if ratio != 1.7 else 6)


@pytest.mark.parametrize(("ratio", "policy"), [(1.3, SHORTCUTS), (4, Policy())], ids=["small", "no shortcuts"])
def test_blocks_do_the_rest(ratio, policy):
    asked, verdict = course(step_history(17, 5, ratio), policy=policy)
    assert named(verdict) == [5]
    assert "glance" not in asked and asked.count("endpoints") > 1 and asked.count("confirm") > 1


@given(st.integers(1, 16), st.integers(0, 7), st.sampled_from([1 / 4, 2, 4]))
def test_one_wild_measurement_costs_a_few_blocks_and_never_the_answer(place, number, factor):
    asked, verdict = course(step_history(17, place, 4), wrong={number: factor})
    if (number, factor) != (0, 1 / 4):
        assert len(asked) - asked.count("glance") <= 14
    assert named(verdict) == [place]


@pytest.mark.parametrize("number", [0, 1, 2])
def test_one_wild_measurement_blames_nothing_in_a_flat_history(number):
    asked, verdict = course([1] * 17, wrong={number: 4})
    assert (verdict.answer, verdict.steps) == ("no_regression", ())
    assert asked.count("confirm") <= 12


def test_the_interval_comes_from_the_confirming_block_alone():
    history = step_history(17, 5, 4)
    asked, _ = course(history)
    _, verdict = course(history, wrong=dict.fromkeys(range(len(asked) - 1), 1.2))
    assert verdict.steps[0].ratio.estimate == pytest.approx(4)


def test_a_candidate_that_fails_after_its_glance_is_stepped_around():
    ends = Observation(0, 2, 1.1, 1.1, least=1.0, levels=(0.0, 1.1))
    advice = advise(Evidence(3, (ends,), frozenset({1}), (Reading(1, 1.1),)), SHORTCUTS)
    assert (advice.purpose, advice.pairs) == ("confirm", ((0, 2),))


def test_a_glance_that_gave_no_time_is_followed_by_a_block():
    ends = Observation(0, 2, 1.1, 1.1, least=1.0, levels=(0.0, 1.1))
    advice = advise(Evidence(3, (ends,), readings=(Reading(1, None),)), SHORTCUTS)
    assert (advice.reading, advice.pairs) == (None, ((0, 1),))


@pytest.mark.parametrize("noise", MISLEADING)
@pytest.mark.parametrize("places", [(), (11,), (7, 20)])
def test_lone_runs_that_mislead(noise, places):
    history = [2 ** sum(point >= place for place in places) for point in range(32)]
    found = [named(bisect(Machine(history, MISLEADING[noise], seed)).verdict) for seed in range(8)]
    assert found == [list(places)] * 8


@given(st.lists(st.sampled_from([1, 1, 1.3, 4, None]), max_size=14), st.integers(0, 99))
def test_every_step_named_is_a_real_one(inner, seed):
    history = [1, *inner, 8]
    verdict = bisect(Machine(history, QUIET, seed)).verdict
    assert verdict.answer == "regression" and verdict.steps
    for step in verdict.steps:
        assert history[step.before] != history[step.after]
        assert set(history[step.before + 1 : step.after]) <= {None}
