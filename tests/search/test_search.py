"""Histories as pictures: each number is a candidate's true time, and None is a broken one."""

import csv
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulated import NOISES, QUIET, Machine, Noise, bisect, step_history
from bisector.model.evidence import Batch, Evidence, Observation, Policy
from bisector.search import advise

X = None


def steps(history, noise=QUIET, seed=0, **policy):
    verdict = bisect(Machine(history, noise, seed), Policy(**policy)).verdict
    return verdict.answer, [(step.before, step.after) for step in verdict.steps]


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([1, 1], ("no_regression", [])),
        ([1, 2], ("regression", [(0, 1)])),
        ([1, 1, 1, 1, 1, 1.03], ("no_regression", [])),
        ([1, 1, 1, 1, 1.1, 1.1, 1.1], ("regression", [(3, 4)])),
        ([1, X, 1, X, 1, 3, X, 3], ("regression", [(4, 5)])),
        ([1, 1, X, X, X, 3, 3], ("regression", [(1, 5)])),
        ([1, 1, 1.1, 1.1, 1.1, 1.1, 9, 9], ("regression", [(1, 2), (5, 6)])),
        ([1, 1, 2, 2, 2, 2, 4, 4], ("regression", [(1, 2), (5, 6)])),
        ([1, 1, 1, 60, 60, 10, 10], ("regression", [(2, 3), (4, 5)])),
        ([1, 1, 9, 9, 9, 8.3, 8.3], ("regression", [(1, 2)])),
        ([1, 1, 9, 9, 9, 10, 10], ("regression", [(1, 2), (4, 5)])),
        ([3, 3, 3, 1, 1], ("improvement", [(2, 3)])),
        ([1, 1, 3, 3, 1, 1], ("no_regression", [])),
    ],
)
def test_histories(history, expected):
    assert steps(history) == expected


def test_a_scan_finds_what_came_and_went():
    assert steps([1, 1, 3, X, 3, 1, 1], goal="scan") == ("regression", [(1, 2), (4, 5)])


@pytest.mark.slow
def test_a_scan_of_noise_finds_nothing():
    assert steps([1] * 40, NOISES["all of them"], goal="scan") == ("no_regression", [])


@pytest.mark.parametrize(
    ("each", "seed"), [(1.005, 0), (1.005, 1), (1.01, 1), (1.01, 2), pytest.param(1.025, 0, marks=pytest.mark.slow)]
)
def test_a_slope_blames_nobody(each, seed):
    verdict = bisect(Machine([each**i for i in range(32)], Noise(jitter=0.005), seed)).verdict
    assert verdict.answer == "regression"
    assert verdict.slope is True
    assert verdict.steps == ()


def test_a_level_range_beside_a_large_step_is_not_searched_for_a_slope():
    """The ends read 7.2× and 8.2×, and the step 6.9×. Large ratios often differ that much between blocks."""
    observations, purposes, ends = [], [], [7.2, 8.2]
    while isinstance(batch := advise(Evidence(5, tuple(observations), frozenset()), Policy()), Batch):
        [pair] = batch.pairs
        ratio = ends.pop() if pair == (0, 4) else 6.9 if pair[0] == 0 else 1.0
        observations.append(Observation(*pair, math.log(ratio), math.log(ratio)))
        purposes.append(batch.purpose)
    assert [(step.before, step.after) for step in batch.steps] == [(0, 1)]
    assert "slope" not in purposes


def test_where_noise_wins_it_says_so():
    verdict = bisect(Machine(step_history(16, 5, 1.06), Noise(jitter=0.4), 1)).verdict
    assert verdict.answer == "inconclusive"
    assert verdict.steps == ()
    assert verdict.unsettled[0] < 5 <= verdict.unsettled[1]
    assert verdict.blocks_wanted > 48


def test_an_early_end_gives_the_range_so_far():
    verdict = bisect(Machine(step_history(64, 40, 3), QUIET, 0), most_rounds=6).verdict
    low, high = verdict.unsettled
    assert verdict.answer == "inconclusive"
    assert low < 40 <= high
    assert high - low <= 16


@pytest.mark.parametrize(
    ("ratio", "goal", "expected"),
    [(1.3, "locate", [6, 5, 4, 3, 2, 1]), (3, "locate", [6, 4, 3, 1]), (1.3, "compare", [3, 2, 1])],
)
def test_the_blocks_left_count_down(ratio, goal, expected):
    found, left = (), []
    while isinstance(batch := advise(Evidence(2, found), Policy(goal=goal)), Batch):
        found += (Observation(0, 1, math.log(ratio), math.log(ratio)),)
        left.append(batch.blocks_left)
    assert left == expected


def test_a_change_in_the_mean_alone_is_followed():
    found = ()
    while hasattr(advice := advise(Evidence(8, found), Policy()), "pairs"):
        found += tuple(Observation(a, b, 0.0, float(a < 5 <= b)) for a, b in advice.pairs)
    assert [(step.after, step.statistic) for step in advice.steps] == [(5, "mean")]


@pytest.mark.parametrize("step", [20, 70, 130, 180])
def test_a_run_of_broken_releases_is_not_walked_through(step):
    history = step_history(200, step, 2)
    history[80:120] = [X] * 40
    run = bisect(Machine(history, Noise(), 0))
    assert run.verdict.steps[0].after == step
    assert len(run.untested) <= 8


def test_a_large_step_is_cheap():
    run = bisect(Machine(step_history(32, 11, 3), Noise(), 0))
    assert run.environments <= 8
    assert run.processes <= 24


@pytest.mark.parametrize("noise", [Noise(), NOISES["heavy tails"]])
def test_the_first_release_of_a_series_is_tried_sooner_and_a_patch_release_is_still_found(noise):
    def runs(places, **policy):
        return [bisect(Machine(step_history(33, place, 3), noise, place), Policy(**policy)) for place in places]

    starts = (8, 16, 24, 32)
    told, untold = (sum(run.environments for run in runs(starts, new_series=given)) for given in (starts, ()))
    assert told < untold
    assert [run.verdict.steps[0].after for run in runs(range(1, 33), new_series=starts)] == list(range(1, 33))


def test_sixteen_jobs_need_a_third_of_the_rounds():
    one, many = (bisect(Machine(step_history(1000, 617, 1.1), Noise(), 0), Policy(jobs=jobs)) for jobs in (1, 16))
    assert one.verdict.steps[0].after == many.verdict.steps[0].after == 617
    assert many.rounds <= one.rounds / 3


@pytest.mark.parametrize("noise", NOISES)
def test_noise_gets_no_culprit(noise):
    assert {steps([1] * 32, NOISES[noise], seed)[0] for seed in range(25)} <= {"no_regression", "inconclusive"}


@pytest.mark.parametrize(("ratio", "answers"), [(1.0, {"no_regression"}), (1.15, {"regression"})])
def test_the_gates_comparison(ratio, answers):
    assert {steps([1, ratio], NOISES["bursts"], seed, goal="compare")[0] for seed in range(30)} == answers


@given(st.lists(st.sampled_from([1, 1, 1.3, 4, X]), max_size=14), st.sampled_from([1, 4]), st.integers(0, 99))
def test_every_step_named_is_a_real_one(inner, jobs, seed):
    history = [1, *inner, 8]
    answer, found = steps(history, seed=seed, jobs=jobs)
    assert answer == "regression"
    assert found
    for before, after in found:
        assert history[before] != history[after]
        assert set(history[before + 1 : after]) <= {X}


@pytest.fixture
def nightlies():
    """Throughputs that the JAX authors published in their guide "Investigating a regression" (jax-ml/jax#17686)."""
    path = Path(__file__).with_name("jax-nightlies.csv")
    rows = list(csv.DictReader(path.read_text().splitlines()))
    return [row["date"][5:] for row in rows], [
        X if row["mlups"] == "crash" else 1 / float(row["mlups"]) for row in rows
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_real_nightly_history(nightlies, seed):
    days, history = nightlies

    def found(**policy):
        run = bisect(Machine(history, Noise(jitter=0.003, tails=4), seed), Policy(**policy))
        return [(days[s.before], days[s.after], math.copysign(1, s.ratio.estimate - 1)) for s in run.verdict.steps]

    assert found() == [("08-24", "08-26", 1)]
    assert found(goal="scan", threshold=0.01) == [
        ("07-10", "07-17", 1),
        ("07-19", "07-20", -1),
        ("07-21", "07-25", 1),
        ("08-24", "08-26", 1),
    ]
