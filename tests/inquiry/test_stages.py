"""The course of a whole bisection, from tables of costs."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.inquiry import is_settled, next_want, wants
from bisector.model import events
from bisector.model.evidence import Ratio, Step, Verdict
from bisector.model.stage import CANDIDATES
from tests.inquiry.pretend import BROKEN, CHECK, CRASHES, World, started, warnings_of, worded

NIGHTLIES = {"1.1.dev1": 1, "1.1.dev2": 3, "1.1.dev3": 3}
SLOW_LIB = {"lib_of": [0, 0, 4, 4], "lib_costs": [1, 1, 1, 3, 3]}


def culprit(result):
    return result.culprit and "{package} {from} → {to}".format(**result.culprit)


@pytest.mark.parametrize(
    ("world", "options", "course", "cause"),
    [
        (World([1, 1, 1, 1]), {}, "candidates", None),
        (World([3, 3, 1, 1]), {}, "candidates", None),
        (World([1, 1, 3, 3]), {}, "candidates profile candidates", "demo 1.1 → 1.2"),
        (World([1, 1, 3, 3]), {"profile": False}, "candidates", "demo 1.1 → 1.2"),
        (World([1, BROKEN, CRASHES, 3]), {}, "candidates profile", "demo 1.0 → 1.3"),
        (World([1, 3], nightlies=NIGHTLIES), {}, "candidates profile", "demo 1.0 → 1.1"),
        (
            World([1, 3], nightlies=NIGHTLIES),
            {"nightlies": True},
            "candidates finer profile",
            "demo 1.1.dev1 → 1.1.dev2",
        ),
        (World([1, 3], lib_of=[0, 1], lib_costs=[1, 1]), {}, "candidates blame profile", "demo 1.0 → 1.1"),
        (World([1, 1], lib_of=[0, 1], lib_costs=[1, 3]), {}, "candidates blame profile", "lib 0 → 1"),
        (World([1, 1, 1, 1], **SLOW_LIB), {}, "candidates blame dependency profile candidates", "lib 2 → 3"),
        (World([1, 3], lib_of=[0, 1], lib_costs=[1, 1], loaded=("demo",)), {}, "candidates profile", "demo 1.0 → 1.1"),
        (
            World([1, 3, 3, 3], dates=["2020", "2022", "2021", "2023"]),
            {},
            "candidates profile by-date",
            "demo 1.0 → 1.1",
        ),
        (World([1, 3], newer={"2.0": 3}), {}, "candidates profile latest", "demo 1.0 → 1.1"),
        (World([1, 3], newer={"2.0": 3}), {"latest": False}, "candidates profile", "demo 1.0 → 1.1"),
    ],
)
def test_the_stages_that_a_history_needs(world, options, course, cause):
    result = world.run(started(**options))
    assert world.course == course
    assert culprit(result) == cause


def test_the_smaller_of_two_culprits_is_named_too():
    both = World([1, 4], lib_of=[0, 1], lib_costs=[1, 2]).run(started())
    assert culprit(both) == "demo 1.0 → 1.1"
    assert warnings_of(both) == {"another-culprit": "Moving lib also changed it, by 2.00×."}
    one = World([1, 4], lib_of=[0, 1], lib_costs=[1, 1]).run(started())
    assert warnings_of(one) == {}


def test_a_change_of_python_at_the_step_is_pointed_out():
    class NewPythonForTheLast(World):
        def _build(self, candidate):
            built = super()._build(candidate)
            python = "3.12.0" if candidate.version == "1.2" else "3.11.0"
            return replace(built, environment=replace(built.environment, python=python))

    at_the_step = NewPythonForTheLast([1, 1, 3]).run(started())
    assert "the change from 3.11.0 to 3.12.0 is part of what" in warnings_of(at_the_step)["python-changed"]
    after_the_step = NewPythonForTheLast([1, 3, 3]).run(started())
    assert warnings_of(after_the_step) == {}


def test_a_slowdown_in_many_small_steps_is_called_a_slope():
    result = World([1.02**minor for minor in range(8)]).run(started())
    assert "none found to add 5% alone" in warnings_of(result)["slope"]


def test_a_release_that_crashed_once_is_pointed_out():
    world, record = World([1, CRASHES]), started()
    world.run(record, until=lambda _: bool(record.blocks))
    world.costs = [1, 3]
    assert warnings_of(world.run(record)) == {"flaky": "1.1 crashed in some processes, which were left out. See logs/."}


def test_a_backport_is_not_the_first_by_date():
    assert World([1, 3, 3], dates=["2020", "2022", "2021"]).run(started()).first_bad_by_date == "1.2"
    assert World([1, 3, 3], dates=["2020", "2021", "2022"]).run(started()).first_bad_by_date is None


@pytest.mark.parametrize(
    ("newer", "version", "still_slow"),
    [
        ({}, "1.1", True),
        ({"2.0": 3}, "2.0", True),
        ({"2.0": 1}, "2.0", False),
        ({"3.0": BROKEN, "2.0": 1}, "2.0", False),
        ({"3.0": CRASHES, "2.0": 1}, "3.0", None),
        ({"3.0": BROKEN}, "3.0", None),
    ],
)
def test_the_latest_release(newer, version, still_slow):
    latest = World([1, 3], newer=newer).run(started()).latest
    assert latest.version == version
    assert latest.still_slow == still_slow


def test_an_error_in_the_latest_stage_leaves_the_answer_and_is_tried_again_on_resume():
    world, record = World([1, 3], newer={"2.0": 3}), started()
    want = world.run(record, until=lambda want: want.optional_stage)
    record.add(0, events.Abandoned(want.optional_stage, "No connection."))
    result = world.run(record)
    assert result.first_bad == "1.1"
    assert result.latest is None
    assert [warning.kind for warning in result.warnings] == ["latest"]
    record.add(0, events.Resumed("later", None, 1))
    assert world.run(record).latest.still_slow is True
    assert record.finished.run.warnings == ()


def with_an_error_in_each_optional_stage(world, record):
    while isinstance(ended := world.run(record, until=lambda want: want.optional_stage), wants.Want):
        record.add(0, events.Abandoned(ended.optional_stage, "No connection."))
    return ended


def test_errors_after_the_answer_leave_it_and_are_named():
    result = with_an_error_in_each_optional_stage(World([1, 3]), started(explain=True, latest=False))
    assert result.first_bad == "1.1"
    assert warnings_of(result) == {
        "reproducer": "The search for a small script was given up. No connection.",
        "way-back": "The search for a way back was given up. No connection.",
        "commit": "The search for the commit was given up. No connection.",
    }


def test_a_gate_that_cannot_list_what_to_bisect_still_fails_and_says_why():
    result = with_an_error_in_each_optional_stage(World([1, 3, 3]), started("gate", bisect=True))
    assert result.verdict == "regression"
    assert warnings_of(result) == {"bisect": "The upgrade could not be bisected. No connection."}


@pytest.mark.parametrize("costs", [[BROKEN, 1, 3], [1, 1, CRASHES]])
def test_a_broken_end_ends_the_run(costs):
    want = World(costs).run(started())
    assert type(want) is wants.GiveUp
    assert want.reason in costs


def test_a_workload_that_never_loads_the_package_is_refused_after_one_block():
    record = started()
    assert "without ever loading demo" in World([1, 3], loaded=("lib",)).run(record).message
    assert len(record.blocks) == 1


def test_a_resumed_run_that_finds_another_step_does_not_keep_the_old_culprit():
    """The first sitting names the step to 1.3, which is lib's, while the range before it is still open."""
    world, record = World([1, 2, 2, 2], lib_of=[0, 0, 0, 1], lib_costs=[1, 3]), started()
    world.run(record, until=lambda want: len(record.built) == len(world.releases))
    later_step = Step(2, 3, Ratio(3, 2.9, 3.1))
    record.add(0, events.Decided(CANDIDATES, 0, Verdict("regression", steps=(later_step,), unsettled=(0, 2))))
    assert culprit(world.run(record)) == "lib 0 → 1"
    assert not is_settled(record)

    record.add(0, events.Resumed("later", None, 2))
    result = world.run(record)
    assert result.first_bad == "1.1"
    assert culprit(result) == "demo 1.0 → 1.1"
    assert result.largest.first_bad == "1.3"
    assert culprit(result.largest) == "lib 0 → 1"
    assert is_settled(record)


def cut_after(world, record, blocks):
    """Ends the budget when that many blocks have been measured. Returns the result so far."""
    ended = world.run(record, until=lambda want: isinstance(want, wants.Measure) and len(record.blocks) >= blocks)
    if record.finished:
        return ended
    record.add(0, events.BudgetEnded())
    return world.run(record)


@given(blocks=st.integers(0, 16))
def test_a_budget_that_ends_anywhere_names_no_unmeasured_culprit_and_resumes_to_the_same_end(blocks):
    whole, record = started(), started()
    expected = World([1, 1, 1, 1], **SLOW_LIB).run(whole)
    world = World([1, 1, 1, 1], **SLOW_LIB)
    so_far = cut_after(world, record, blocks)
    assert len(record.blocks) == min(blocks, len(whole.blocks))
    assert so_far.culprit is None or so_far.culprit["package"] == "lib"
    assert ("the run was stopped" in worded(record).summary) == bool(so_far.first_bad and not so_far.culprit)
    assert is_settled(record) == (blocks >= len(whole.blocks))
    record.add(0, events.Resumed("later", None, 1))
    assert world.run(record) == expected
    assert record.blocks == whole.blocks


def test_a_run_whose_budget_ended_before_the_profile_can_be_resumed():
    world, record = World([1, 3]), started()
    world.run(record, until=lambda want: isinstance(want, wants.TakeProfile))
    record.add(0, events.BudgetEnded())
    assert world.run(record).first_bad == "1.1"
    assert record.profiles == {}
    assert not is_settled(record)


@given(costs=st.lists(st.sampled_from([1, 1, 3, 9, BROKEN, CRASHES]), max_size=8))
def test_the_first_slowdown_is_named_and_asking_changes_nothing(costs):
    costs = [1, *sorted(costs, key=lambda cost: cost if isinstance(cost, int) else 2), 9]
    record = started()

    def asks_alike(want):
        assert next_want(record) == want

    result = World(costs).run(record, until=asks_alike)
    assert result.first_bad == f"1.{next(minor for minor, cost in enumerate(costs) if cost in (3, 9))}"


STRICT, LAX = CHECK, replace(CHECK, name="lax", number=1, threshold=5.0)


@pytest.mark.parametrize(
    ("costs", "bisect", "course", "verdicts", "first_bad"),
    [
        ([1, 3, 1], True, "ends", ["no_regression", "no_regression"], [None, None]),
        ([1, 3, 3], False, "ends", ["regression", "no_regression"], [None, None]),
        ([1, 3, 3], True, "ends candidates profile", ["regression", "no_regression"], ["1.1", None]),
    ],
)
def test_the_gate(costs, bisect, course, verdicts, first_bad):
    world = World(costs)
    result = world.run(started("gate", (STRICT, LAX), bisect=bisect))
    assert world.course == course
    assert result.verdict == verdicts[0]
    assert [workload.verdict for workload in result.workloads] == verdicts
    assert [workload.bisection and workload.bisection.first_bad for workload in result.workloads] == first_bad


def test_a_gate_whose_budget_ends_between_two_workloads_does_not_pass():
    record = started("gate", (STRICT, LAX))
    world = World([1, 1])
    world.run(record, until=lambda want: isinstance(want, wants.Measure) and want.check == LAX)
    record.add(0, events.BudgetEnded())
    result = world.run(record)
    assert result.verdict == "inconclusive"
    assert result.workloads[0].verdict == "no_regression"
    assert not is_settled(record)
