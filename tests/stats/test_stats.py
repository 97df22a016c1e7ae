import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.model.measurement import Block, Outcome, Span
from bisector.model.metrics import metric_named
from bisector.stats.blocks import observe, quantile, steady_mean
from bisector.stats.interval import Noise, estimate, pool
from bisector.stats.levels import levels
from bisector.stats.posterior import posterior

NUMBERS = st.lists(st.floats(-3, 3), min_size=1, max_size=30)


def ratios(a, b, metric=None):
    found = observe(Block(0, 0, "", (b, a), True, 0, 2, None), metric or metric_named("time"), {"a": 0, "b": 1})
    return found and (round(math.exp(found.typical), 2), round(math.exp(found.mean), 2))


def timed(name, wall, queued=0.0, **more):
    return Outcome(name, wall=tuple(wall), queued=(queued,) * len(wall), **more)


@given(NUMBERS, st.floats(0, 1))
def test_quantiles_agree_with_numpy(values, share):
    assert quantile(values, share) == pytest.approx(np.quantile(values, share), abs=1e-9)


@given(NUMBERS, st.floats(-2, 2))
def test_an_estimate_moves_with_its_data(values, shift):
    one, other = (estimate([value + by for value in values], Noise(0.02, 1)) for by in (0, shift))
    assert (other.centre - shift, other.error) == pytest.approx((one.centre, one.error), abs=1e-6)


def test_intervals_cover_the_truth_under_heavy_tails():
    samples = np.random.default_rng(0).standard_t(3, (1000, 8)) * 0.03
    found = [estimate(list(row), pool([], 0.02)) for row in samples]
    assert 0.92 < np.mean([abs(item.centre) < item.margin(0.025) for item in found]) < 0.99


def test_levels_chain_comparisons_and_leave_out_islands():
    found = levels({(0, 2): [0.1], (2, 5): [0.3], (7, 8): [1.0]}, 0, Noise(0.01, 3), Noise(0.01, 3))
    assert {point: round(level.centre, 9) for point, level in found.items()} == {0: 0, 2: 0.1, 5: 0.4}
    assert found[5].error == pytest.approx(0.01 * math.sqrt(2))


def test_a_direct_comparison_outweighs_a_detour_over_a_large_step():
    groups = {(0, 1): [0.0], (0, 2): [3.0] * 3, (1, 2): [2.7] * 3}
    assert abs(levels(groups, 0, Noise(0.01, 3), Noise(0.15, 3))[1].centre) < 0.01


def test_one_wild_block_does_not_outvote_three():
    assert posterior([0, 1, 2], {(0, 1): [0, 0, 0, 5.0]}, 0.1, 0.02)[1] > 0.99


def test_waiting_for_a_core_is_taken_out_unless_threads_are_at_work():
    assert ratios(timed("a", [1.0]), timed("b", [2.0], 1.0)) == (1, 1)
    assert ratios(timed("a", [1.0]), timed("b", [2.0], 1.0, others=0.9)) == (2, 2)


def test_a_card_works_on_while_its_thread_waits_for_a_core():
    assert ratios(timed("a", [1.0], 0.6, device="gpu"), timed("b", [1.0], device="gpu")) == (1, 1)


def test_the_mean_keeps_every_tenth_call_and_drops_a_lone_stall():
    assert steady_mean([1.0] * 29 + [100.0]) == 1
    assert ratios(timed("a", [1.0] * 20), timed("b", ([1.0] * 9 + [21.0]) * 2)) == (1, 3)


def test_a_timeout_is_held_against_the_first_call():
    stuck = Outcome("b", "timeout", "slow", "call", 10.0)
    assert ratios(timed("a", [0.001], warmup=(Span(2.0),)), stuck) == (5, 5)
    assert ratios(timed("a", [1.0]), Outcome("b", "timeout", "slow", "setup", 10.0)) is None


def test_a_throughput_is_turned_over():
    assert ratios(Outcome("a", printed=300), Outcome("b", printed=100), metric_named("output:x", True)) == (3, 3)
