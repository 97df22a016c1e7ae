"""The largest step comes first, and the others get a limited time."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.inquiry import is_settled, wants
from bisector.inquiry.conclusion.log import log_entry
from bisector.model import events
from bisector.model.evidence import Ratio, Step, Verdict
from bisector.report.log.lines import event_line
from tests.inquiry.pretend import World, started, worded

SMALL_THEN_LARGE = [1, 1, 1.2, 1.2, 1.2, 1.2, 6, 6]
MANY_SMALL_THEN_LARGE = [1.1 ** (minor // 3) for minor in range(24)] + [40] * 8


def said(record):
    """The label and the text of each line that is no block's."""
    entries = (log_entry(record, age, event) for age, event in record.history if not isinstance(event, events.Timed))
    lines = (event_line(record, entry) for entry in entries)
    words = [tuple(line.partition("] ")[2].split(maxsplit=1)) for line in lines if line]
    return [(label, text) for label, text in words if label not in ("built", "range", "glance", "profiled")]


def test_with_one_step_it_is_the_first():
    result = World([1, 1, 3, 3], block_seconds=1).run(record := started())
    keys = result.last_good, result.first_bad, result.ratio, result.culprit
    assert tuple(vars(result.largest).values()) == keys and result.first_bad == "1.2"
    blocks = [(age, event.block) for age, event in record.history if isinstance(event, events.Timed)]
    last_confirming = max(age for age, block in blocks if block.purpose == "confirm")
    assert result.cost.seconds_to_answer == last_confirming
    assert [label for label, _ in said(record)][:2] == ["ends", "answer"]


@pytest.mark.parametrize("costs", [[1, 1, 1], [3, 3, 1]])
def test_without_a_slowdown_there_is_none(costs):
    assert World(costs).run(started()).largest is None


def test_the_largest_is_shown_blamed_and_explained_before_an_earlier_one_is_looked_for():
    world = World([1, 1, 1.2, 1.2, 1.2, 1.2, 1.2, 1.2], lib_of=[0] * 6 + [1, 1], lib_costs=[1, 5], block_seconds=1)
    result = world.run(record := started())
    assert world.course == "candidates blame profile candidates"
    assert [label for label, _ in said(record)][:4] == ["ends", "answer", "cause", "others"]
    assert result.first_bad == "1.2"
    assert result.culprit["package"] == "demo"
    assert result.largest.first_bad == "1.6"
    assert result.largest.culprit["package"] == "lib"
    assert result.cost.seconds_to_answer < result.cost.seconds - 4
    assert record.finished.step[1] in {name for name, _ in record.profiles} and "1.2" not in record.finished.step
    summary = worded(record).summary
    assert summary.startswith("demo 1.6 is 5.00× worse") and "demo 1.2 is the first bad release" in summary


def test_other_steps_get_as_long_again_and_the_rest_is_left_for_resume():
    world, record = World(MANY_SMALL_THEN_LARGE, block_seconds=10), started()
    result = world.run(record)
    assert result.verdict == "regression"
    assert result.largest.first_bad == "1.24"
    assert not is_settled(record)
    assert result.cost.seconds <= 2 * result.cost.seconds_to_answer + 10
    covered = [*result.steps, *result.unlocated]
    assert math.prod(change.ratio.estimate for change in covered) == pytest.approx(40, rel=0.01)
    assert "unsettled" in [warning.kind for warning in result.warnings]

    record.add(record.age, events.Resumed("later", None, 2))
    again = world.run(record)
    assert again.first_bad == "1.3"
    assert len(again.steps) == 8
    assert again.unlocated == ()
    assert is_settled(record)
    assert again.largest == result.largest
    assert again.cost.seconds_to_answer == result.cost.seconds_to_answer


def test_a_quick_run_is_not_cut_short():
    result = World(MANY_SMALL_THEN_LARGE, block_seconds=0.1).run(started())
    assert result.first_bad == "1.3"
    assert result.unlocated == ()


@pytest.mark.parametrize(
    ("costs", "verdict", "named"),
    [(SMALL_THEN_LARGE, "regression", "1.6"), (SMALL_THEN_LARGE[::-1], "improvement", "1.2")],
)
def test_an_answer_stands_when_the_budget_ends_before_the_other_steps(costs, verdict, named):
    world, record = World(costs), started()
    world.run(record, until=lambda want: isinstance(want, wants.Measure) and want.seconds_allowed)
    record.add(0, events.BudgetEnded())
    result = world.run(record)
    assert result.verdict == verdict
    assert (result.first_bad or result.fixed_in) == named
    small = [change for change in result.unlocated if change.ratio.estimate != pytest.approx(1)]
    assert [abs(math.log(change.ratio.estimate)) for change in small] == [pytest.approx(math.log(1.2), abs=0.001)]


def answers(record):
    return [text for label, text in said(record) if label == "answer"]


def test_no_answer_is_given_while_a_known_speed_up_could_undo_the_step():
    result = World([10, 10, 14, 14, 14, 70, 70, 20]).run(record := started())
    assert [text.split()[0] for text in answers(record)] == [result.largest.first_bad] == ["1.2"]


def test_an_answer_that_a_hidden_step_overturns_is_corrected():
    result = World([10, 10, 80, 80, 20, 20, 60, 60]).run(record := started())
    assert [text.split()[0] for text in answers(record)] == ["1.2", "1.6"] and answers(record)[1].endswith("than 1.2")
    assert result.largest.first_bad == "1.6" and "largest lasting step" in worded(record).summary


def test_a_dependencys_other_steps_are_told():
    World([1, 1], lib_of=[0, 7], lib_costs=[10, 80, 80, 30, 30, 30, 60, 60]).run(record := started())
    result = worded(record)
    assert "the cause is lib 0 → 1" in result.summary
    assert "It also changes at lib 3 (2.67× better) and lib 6 (2.00× worse)." in result.next_steps


def test_the_latest_release_is_slow_when_a_second_slowdown_follows_the_fix():
    result = World([10, 10, 100, 100, 10, 10, 15, 15]).run(record := started(scan=True))
    assert result.first_bad == "1.2"
    assert result.fixed_in == "1.4"
    assert result.latest.still_slow is True
    assert "fixed in 1.4, but the latest release, 1.7, is slow again" in worded(record).summary


@pytest.mark.parametrize("options", [{}, {"command": "gate", "bisect": True}])
def test_a_step_is_not_called_the_first_while_a_range_before_it_is_open(options):
    world, record = World(SMALL_THEN_LARGE), started(**options)
    world.run(record, until=lambda want: isinstance(want, wants.Measure) and want.seconds_allowed)
    record.add(0, events.BudgetEnded())
    world.run(record)
    result = worded(record)
    summary = (result.workloads[0].bisection if options else result).summary
    assert "1.6 is the release with the largest step" in summary and "first" not in summary
    assert "unsettled" in [warning.kind for warning in result.warnings]


def test_a_faster_bad_end_is_said_before_any_other_release_is_built():
    world, record = World([3, 3, 3, 1, 1]), started()
    world.run(record, until=lambda want: isinstance(want, wants.Measure) and want.purpose == "locate")
    assert len(record.built) == 2 and said(record)[0][1].endswith("--bad is the faster one")


@pytest.mark.parametrize(
    ("ratios", "largest"), [([1.2, 5], 1), ([5, 1.2], 0), ([5, 0.2, 2], 2), ([1.2, 5, 0.2], 0), ([2, 0.5, 3, 1 / 3], 2)]
)
def test_a_slowdown_that_is_undone_does_not_explain_the_ends(ratios, largest):
    steps = tuple(Step(place, place + 1, Ratio(ratio, ratio, ratio)) for place, ratio in enumerate(ratios))
    assert Verdict("regression", steps=steps).largest_slowdown == steps[largest]


@given(st.lists(st.sampled_from([1, 1, 1, 1.15, 1.4]), max_size=12), st.integers(0, 12))
def test_the_answer_is_the_largest_step_wherever_it_lies(factors, place):
    factors.insert(place := min(place, len(factors)), 4)
    costs = [math.prod(factors[:count]) for count in range(len(factors) + 1)]
    result = World(costs, block_seconds=10).run(record := started())
    [answer] = answers(record)
    assert answer.startswith(f"1.{place + 1} is 4.00× worse") and result.largest.first_bad == f"1.{place + 1}"


@pytest.mark.parametrize(("fluke", "is_hinted_at"), [(1.3, False), (1, True)], ids=["misled", "on the right track"])
def test_an_unconfirmed_range_is_hinted_at_only_if_it_seems_to_hold_the_change(fluke, is_hinted_at):
    class Fluky(World):
        def _cost(self, candidate):
            is_locating = self.asked[-1].purpose == "locate"
            return super()._cost(candidate) * (fluke if is_locating and candidate.id == "1.1" else 1)

    world, record = Fluky([1, 1, 1.3]), started(profile=False, latest=False)
    confirming = 2 if fluke > 1 else 1
    world.run(record, until=lambda _: sum(block.purpose == "confirm" for block in record.blocks) == confirming)
    record.add(0, events.BudgetEnded())
    world.run(record)
    summary = worded(record).summary
    assert summary.startswith("Inconclusive"), summary
    assert ("seems to lie" in summary) == is_hinted_at


def test_a_scan_that_is_stopped_has_every_step_up_to_there():
    world, record = World([1, 2, 2, 8, 8, 8, 30, 30]), started(scan=True)
    world.run(record, until=lambda _: "1.5" in record.built)
    record.add(record.age, events.BudgetEnded(interrupted=True))
    result = world.run(record)
    assert [step.after for step in result.steps] == ["1.1", "1.3"]
    assert [(left.before, left.after) for left in result.unlocated] == [("1.5", "1.7")]
