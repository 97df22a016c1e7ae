import math

from hypothesis import given
from hypothesis import strategies as st

from bisector.stats.steps import SameSteps

TOLERANCE = 0.025


def job(step, validation, every=50, count=400):
    return [step + validation * (number % every == every - 1) for number in range(count)]


def ratio(steps):
    return math.exp(steps.change)


def test_a_slower_validation_counts_at_its_share():
    seen = SameSteps.of(job(10, 100, count=380), job(10, 500, count=380))
    assert math.isclose(ratio(seen.whole_cycles()), 1000 / 600)
    assert math.isclose(ratio(seen.shortest_stand_in(10, TOLERANCE)), 1000 / 600)
    assert len(seen.shortest_stand_in(10, TOLERANCE)) == 50


def test_so_does_a_slower_step_beside_a_long_validation():
    seen = SameSteps.of(job(10, 4500), job(30, 4500))
    assert math.isclose(ratio(seen.shortest_stand_in(10, TOLERANCE)), 6000 / 5000)


def test_a_first_validation_that_compiles_is_left_out():
    before, after = job(10, 100), job(10, 100)
    after[49] = 5000
    assert ratio(SameSteps.of(before, after).shortest_stand_in(10, TOLERANCE)) == 1


def test_even_steps_need_only_the_fewest():
    assert len(SameSteps.of([1] * 300, [2] * 300).shortest_stand_in(10, TOLERANCE)) == 10


def test_the_warm_up_of_one_side_is_dropped_on_both():
    seen = SameSteps.of([1, 2, 1, 1, 1, 1, 1, 1], [90, 40, 1, 1, 1, 1, 1, 1, 1])
    assert (seen.first, len(seen), ratio(seen)) == (2, 6, 1)


def test_a_queue_that_was_full_at_first_does_not_dilute_the_change():
    seen = SameSteps.of([10] * 300, [10] * 130 + [20] * 170)
    assert ratio(seen.shortest_stand_in(10, TOLERANCE)) == 2


@given(st.lists(st.tuples(st.floats(1e-6, 100), st.floats(1e-6, 100)), min_size=1, max_size=60), st.integers(1, 20))
def test_the_stand_in_shows_what_the_whole_does(pairs, fewest):
    before, after = zip(*pairs, strict=True)
    seen = SameSteps.of(before, after)
    part = seen.shortest_stand_in(fewest, TOLERANCE)
    assert part.shows(seen.whole_cycles(), TOLERANCE)
    assert part.before == before[part.first : part.first + len(part)]
