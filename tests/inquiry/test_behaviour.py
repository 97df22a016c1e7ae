"""The course of a search for a failure or for another result, from a table of what each release does."""

import random
from dataclasses import dataclass, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bisector.inquiry import wants
from bisector.inquiry.behaviour.failing import fail_alike
from bisector.measure.results import Kept, compare
from bisector.model import events
from bisector.model.measurement import Outcome
from bisector.model.metrics import metric_named
from bisector.model.stage import CANDIDATES
from tests.inquiry.pretend import BROKEN, CHECK, CRASHES, World, started, warnings_of, worded

OK, FAILS, OTHER, HANGS = "", "KeyError: 'shape'", "ImportError: no such name", "hangs"


@dataclass
class Failures(World):
    """A release is OK, an error, or the share of its processes that fail. `lib_costs` are the same for `lib`."""

    lib_costs: list = (OK,)
    seed: int = 0

    def __post_init__(self):
        super().__post_init__()
        self.random = random.Random(self.seed)

    def _outcome(self, candidate):
        does = self.lib_costs[self._lib(candidate)] or self._cost(candidate)
        if isinstance(does, float):
            does = FAILS if self.random.random() < does else OK
        if does == HANGS:
            return Outcome(candidate.id, "timeout", "passed the time-out of 5 s while running", "call", 5)
        return Outcome(candidate.id, "crashed", does) if does else Outcome(candidate.id, loaded=self.loaded)


@dataclass
class Results(World):
    """A release is what it prints, or a function that gives that. `lib_costs` are printed after it."""

    lib_costs: list = ("",)
    is_cut_short: bool = False

    def _measure(self, want, record):
        self.metric, self.earlier = want.check.metric, None
        yield from super()._measure(want, record)

    def _outcome(self, candidate):
        prints = self._cost(candidate)
        if prints == CRASHES:
            return Outcome(candidate.id, "crashed", CRASHES)
        text = f"{prints() if callable(prints) else prints}\n{self.lib_costs[self._lib(candidate)]}"
        earlier, self.earlier = self.earlier, Kept(candidate.id, None, text, self.is_cut_short, {})
        compared = compare(self.earlier, earlier, self.metric) if earlier else None
        return Outcome(candidate.id, loaded=self.loaded, compared=compared)


def record_for(world, command="run", metric=None, **options):
    metric = metric or ("failure" if isinstance(world, Failures) else "result")
    return started(command, (replace(CHECK, asked_metric=metric_named(metric)),), **options)


def answer(world, record=None, **options):
    record = record or record_for(world, **options)
    ended = world.run(record)
    return ended if isinstance(ended, wants.Want) else worded(record)


@pytest.mark.parametrize(
    ("world", "suspects", "says"),
    [
        (Failures([OK, OK, FAILS, FAILS]), ["1.2"], "1.2 is the first release that fails; the latest release, 1.3, st"),
        (Failures([OK, FAILS]), ["1.1"], f"In 3 of 3 processes: {FAILS}."),
        (Failures([OK, HANGS, HANGS]), ["1.1"], "passed the time-out of 5 s"),
        (Failures([OK, OK, BROKEN, FAILS]), ["1.2", "1.3"], "is one of 1.2 and 1.3"),
        (Failures([OK, OK, OTHER, OK, FAILS]), ["1.4"], FAILS),
        (Failures([OK, OTHER, FAILS]), ["1.1", "1.2"], "is one of 1.1 and 1.2"),
        (Failures([OK, FAILS], newer={"2.0": OK}), ["1.1"], "the latest release, 2.0, no longer fails"),
        (Failures([OK, FAILS], newer={"2.0": OTHER}), ["1.1"], "the latest release, 2.0, could not be judged"),
        (Failures([OK] * 4, lib_of=[0, 0, 4, 4], lib_costs=[OK] * 3 + [FAILS] * 2), ["1.2"], "the cause is lib 2 → 3"),
        (Results([5, 5, 6, 6]), ["1.2"], "tolerance of 1e-05, printed line 1 is '6', and with 1.0 it is '5'"),
        (Results([5, CRASHES, 6]), ["1.1", "1.2"], "is one of 1.1 and 1.2"),
        (Results([5, 6], newer={"2.0": 5}), ["1.1"], "the latest release, 2.0, gives the old result again"),
        (Results([5] * 4, lib_of=[0, 0, 4, 4], lib_costs=[7, 7, 8, 8, 9]), ["1.2"], "the cause is lib 1 → 2"),
    ],
)
def test_the_first_bad_release(world, suspects, says):
    result = answer(world)
    assert result.verdict == "regression"
    assert result.first_bad == suspects[-1]
    assert list(result.suspects) == suspects
    assert says in result.summary
    assert result.observed in result.summary
    ratios = [result.ratio, result.endpoints, *(row.ratio for row in (*result.measured, *result.steps))]
    assert not any(ratios) and "×" not in result.summary


@settings(max_examples=25)
@given(st.lists(st.sampled_from([False, False, True]), max_size=12), st.integers(0, 12), st.booleans())
def test_the_step_lies_among_the_suspects(broken, good, is_failure):
    before, after, kind = (OK, FAILS, Failures) if is_failure else (5, 6, Results)
    inner = [BROKEN if is_broken else before if place < good else after for place, is_broken in enumerate(broken)]
    history = [before, *inner, after]
    result = answer(kind(history))
    last_good = max(place for place, does in enumerate(history) if does == before)
    assert result.last_good == f"1.{last_good}"
    assert result.first_bad == f"1.{history.index(after)}"


@pytest.mark.parametrize(
    ("world", "reason"),
    [
        (Failures([FAILS, FAILS]), "it is the good end, and fails as 1.1 does"),
        (Failures([OTHER, FAILS]), "fails too, though in another way"),
        (Failures([OK, BROKEN]), BROKEN),
        (Results([5, CRASHES]), "--metric failure"),
        (Results(["took 3 s", "took 4 s"]), "prints nothing but versions and timings"),
    ],
)
def test_ends_that_allow_no_answer(world, reason):
    assert reason in answer(world).reason


def test_a_bad_end_that_does_not_fail():
    result = answer(Failures([OK, FAILS, OK]))
    assert result.verdict == "no_regression"
    assert result.first_bad is None
    assert "--scan" in result.next_steps[0]


@pytest.mark.parametrize("world", [Failures([OK, FAILS, FAILS, OK, OK]), Results([5, 6, 6, 5, 5])])
def test_a_scan_finds_what_came_and_went(world):
    result = answer(world, scan=True)
    assert result.first_bad == "1.1"
    assert result.fixed_in == "1.3"


@pytest.mark.parametrize(
    ("world", "turned"),
    [
        (Failures([FAILS, FAILS, OK, OK]), False),
        (Failures([FAILS, FAILS, OK, OK]), True),
        (Results([5, 6, 7, 7]), True),
    ],
)
def test_a_fix(world, turned):
    record = record_for(world)
    record.add(0, events.Listed(CANDIDATES, tuple(world.releases), reversed=turned))
    result = answer(world, record)
    assert result.verdict == "improvement"
    assert result.first_bad is None
    assert result.fixed_in == "1.2"
    assert ("given as --good" in result.summary) != turned


@pytest.mark.parametrize("seed", range(8))
def test_a_flaky_failure_is_found(seed):
    result = answer(Failures([OK] * 3 + [0.6] * 4, seed=seed))
    assert result.first_bad == "1.3"


def test_a_flaky_failure_asks_more_of_the_last_good_release():
    named = 0
    for seed in range(8):
        world = Failures([OK, OK, 0.3], seed=seed)
        record = record_for(world)
        result = answer(world, record)
        assert result.warnings[0].kind == "flaky"
        if result.verdict != "inconclusive":  # as it is where the failure happens to show too seldom
            assert result.first_bad == "1.2" and len(record.of_followed_check().completed("1.1")) > 12
            named += 1
    assert named >= 6


@pytest.mark.parametrize("seed", range(8))
def test_a_failure_that_every_release_has_now_and_then_names_none(seed):
    assert getattr(answer(Failures([0.4] * 5, seed=seed)), "first_bad", None) is None


def test_one_failure_of_another_kind_is_named_and_not_counted():
    world = Failures([OTHER, FAILS])
    record = record_for(world)
    world.run(record, until=lambda _: bool(record.blocks))
    world.costs = [OK, FAILS]
    result = answer(world, record)
    assert result.first_bad == "1.1"
    assert warnings_of(result) == {"other-failure": f"1.0 failed in another way in 1 process: {OTHER}"}


def test_a_release_that_always_fails_in_another_way_is_only_untested():
    assert warnings_of(answer(Failures([OK, OTHER, FAILS]))) == {}


def test_a_release_that_hangs_may_only_be_slow():
    assert "A longer --timeout, or --metric time" in warnings_of(answer(Failures([OK, HANGS])))["timeout"]


def test_a_failure_that_never_comes_again_is_not_confirmed():
    world = Failures([OK, FAILS])
    record = record_for(world)
    world.run(record, until=lambda _: bool(record.blocks))
    world.costs = [OK, OK]
    result = answer(world, record)
    assert result.verdict == "inconclusive"
    assert result.first_bad is None
    assert "fails in only 1 of 60" in result.summary


@pytest.mark.parametrize("world", [Failures([OK] * 3 + [FAILS] * 3), Results([5] * 3 + [6] * 3)])
def test_the_budget_names_no_release_and_resuming_does(world):
    record = record_for(world)
    world.run(record, until=lambda want: getattr(want, "purpose", "") == "confirm")
    record.add(0, events.BudgetEnded())
    cut_short = answer(world, record)
    assert cut_short.verdict == "inconclusive"
    assert cut_short.first_bad is None
    assert cut_short.suspects == ("1.3",)
    record.add(0, events.Resumed("now", None, 2))
    assert answer(world, record).first_bad == "1.3"


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("AttributeError: module 'np' has no attribute 'float'", "AttributeError: module 'np' has no attribute 'float'."
         " `np.float` was a deprecated alias for the builtin", True),
        ("ValueError: shapes (3,) and (4,) not aligned", "ValueError: shapes (5,) and (6,) not aligned", True),
        ("ValueError: shapes (3,) and (4,) not aligned", "ValueError: could not convert string", False),
        ("ValueError: bad shape", "TypeError: bad shape", False),
        ("killed by signal 11, Segmentation fault", "killed by signal 6, Aborted", True),
        ("killed by signal 11, Segmentation fault", "exited with status 1: done", False),
        ("exited with status 1: KeyError: 'a'", "exited with status 1: ImportError: No module named 'a'", False),
    ],
)  # fmt: skip
def test_which_failures_are_plainly_different(one, other, alike):
    assert fail_alike(Outcome("", "crashed", one), Outcome("", "crashed", other)) == alike


def test_small_steps_add_up():
    result = answer(Results([1000.0, 1000.4, 1000.8, 1001.2, 1001.6]), metric="result:1e-3")
    assert result.first_bad == "1.3"
    assert result.tolerance == 1e-3
    assert "drift" in [notice.kind for notice in result.warnings]


def test_a_difference_in_output_that_was_cut_short_may_not_be_the_only_one():
    cut_short = answer(Results([5, 6], is_cut_short=True))
    assert cut_short.first_bad == "1.1"
    assert "may have been missed: it prints more than" in warnings_of(cut_short)["not-compared"]
    assert warnings_of(answer(Results([5, 6]))) == {}


def test_several_changes():
    result = answer(Results([5, 5, 6, 6, 6, 7, 7]))
    assert [(step.before, step.after) for step in result.steps] == [("1.1", "1.2"), ("1.4", "1.5")]
    assert result.next_steps[0] == "It changes again at 1.5: printed line 1 is '7', and with 1.2 it is '6'"


def test_a_random_result_gets_no_verdict():
    result = answer(Results([random.Random(0).random] * 3, lib_costs=["Done."]))
    assert result.verdict == "inconclusive"
    assert result.first_bad is None
    assert "varies between processes of 1.0 itself" in result.summary


@pytest.mark.parametrize(("last", "first_bad", "says"), [(5, None, "apart from what varies"), (6, "1.1", "'6 ")])
def test_a_stray_figure_is_left_out(last, first_bad, says):
    stray = random.Random(0).random
    result = answer(Results([lambda: f"5 {stray()}", lambda: f"{last} {stray()}"]))
    assert result.first_bad == first_bad
    assert result.warnings[0].kind == "result-varies"
    assert says in result.summary


@pytest.mark.parametrize(
    ("world", "verdict", "says"),
    [
        (Failures([OK, OK, FAILS]), "regression", f"work.py fails in 3 of 3 processes: {FAILS}"),
        (Failures([OK, OK]), "no_regression", "work.py worked in"),
        (Failures([FAILS, OK]), "no_regression", "the baseline fails"),
        (Results([5, 5, 6]), "regression", "work.py gives another result, beyond the relative tolerance of 1e-05"),
        (Results([5.0, 5.00001]), "no_regression", "the same result as 1.0, within the relative tolerance of 1e-05"),
    ],
)
def test_the_gate(world, verdict, says):
    result = answer(world, command="gate", bisect=True)
    [judged] = result.workloads
    assert result.verdict == verdict
    assert judged.ratio is None
    assert says in result.summary
    assert (judged.bisection and judged.bisection.first_bad) == ("1.2" if verdict == "regression" else None)


def test_a_steady_number_that_reads_as_a_timing_is_not_called_the_same():
    steady = answer(Results(["rows 3\nmean trip time: 12.5", "rows 3\nmean trip time: 125.0"]))
    assert steady.verdict == "inconclusive" and "'time: 125.0'" in steady.summary
    chance = random.Random(0)
    assert answer(Results([lambda: f"rows 3\ntook {chance.random():.4f} s"] * 2)).verdict == "no_regression"
    assert answer(Results(["wind 12.5 m/s", "wind 45.0 m/s"])).first_bad == "1.1"
