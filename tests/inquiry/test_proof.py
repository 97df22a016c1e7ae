"""The conditions of a verdict, with made-up processes whose every call takes a stated time."""

from dataclasses import dataclass, replace

import pytest

from bisector.inquiry import wants
from bisector.model import events
from bisector.model.measurement import Outcome, Span, Witnessed
from bisector.model.question import Check
from tests.inquiry.pretend import CHECK, CRASHES, WORKLOAD, World, started, warnings_of, worded

TIMED = Check(WORKLOAD, name="work.py")
MS = 0.001


@dataclass
class Calls(World):
    """Each cost is a function from a call's number to its seconds."""

    facts: tuple = ({}, {})
    """Further fields of each release's outcomes."""

    def _measure(self, want, record):
        self.count = 400 if want.effort.long else 30
        for event in super()._measure(want, record):
            is_block = isinstance(event, events.Timed)
            yield events.Timed(replace(event.block, interleaved=True, long=want.effort.long)) if is_block else event

    def _outcome(self, candidate):
        cost = self._cost(candidate)
        wall = tuple(map(cost, range(1, self.count)))
        timed = {"wall": wall, "queued": (0,) * len(wall), "turns": (1,) * len(wall), "calls_made": self.count}
        facts = self.facts[self.releases.index(candidate)]
        return Outcome(candidate.id, warmup=(Span(cost(0)),), **({"loaded": self.loaded} | timed | facts))


def gate(good, bad, facts=({}, {}), threshold=0.05):
    record = started("gate", [replace(TIMED, threshold=threshold)])
    result = Calls([good, bad], facts=facts).run(record)
    return result if isinstance(result, wants.Want) else worded(record)


def steady(call):
    return 4 * MS


def test_a_pass_has_seen_hundreds_of_calls_in_one_block():
    record = started("gate", [TIMED])
    result = Calls([steady, steady]).run(record)
    assert result.verdict == "no_regression"
    assert [block.long for block in record.blocks].count(True) == 1
    assert "in up to 400 calls" in worded(record).summary
    assert warnings_of(result) == {}


def test_slow_calls_get_no_long_block_in_a_quick_run():
    assert "in up to 30 calls" in gate(lambda call: 0.1, lambda call: 0.1).summary


def test_a_plain_slowdown_needs_no_long_block():
    assert gate(steady, lambda call: 20 * MS).workloads[0].calls == 30


@pytest.mark.parametrize(
    "cost",
    [
        lambda call: 400 * MS if call % 50 == 49 else 4 * MS,
        lambda call: 8 * MS if call >= 150 else 4 * MS,
        lambda call: 20 * MS if call >= 350 else 4 * MS,
    ],
    ids=["every fiftieth", "from the 150th", "from the 350th"],
)
def test_late_and_rare_work_fails_the_gate(cost):
    result = gate(steady, cost)
    assert result.verdict == "regression"
    assert "judged on hundreds of calls in each process" in warnings_of(result)["long-blocks"]


def test_one_stall_does_not():
    assert gate(steady, lambda call: 400 * MS if call == 200 else 4 * MS).verdict == "no_regression"


def test_the_mean_and_the_typical_call_each_count():
    assert gate(steady, lambda call: (4.8 if call % 5 else 8.8) * MS, threshold=0.25).verdict == "regression"
    assert gate(lambda call: (1 if call % 5 else 99) * MS, steady).verdict == "regression"


def test_a_step_in_the_mean_alone_is_put_down_to_rare_calls():
    every_fifth = Calls([steady, lambda call: 4 * MS if call % 5 else 40 * MS]).run(started(checks=[TIMED]))
    assert "Ratios are of the mean" in warnings_of(every_fifth)["rare-slow-calls"]
    every_call = Calls([steady, lambda call: 40 * MS]).run(started(checks=[TIMED]))
    assert warnings_of(every_call) == {}


@pytest.mark.parametrize(("first", "verdict"), [(250, "regression"), (50, "no_regression")])
def test_where_only_the_first_call_works_that_is_judged(first, verdict):
    result = gate(lambda call: 1e-7 if call else 50 * MS, lambda call: 1e-7 if call else first * MS)
    assert result.verdict == verdict
    assert result.workloads[0].metric == "warmup"
    assert result.warnings[0].kind == "first-call"


@pytest.mark.parametrize(
    ("bad", "facts", "metric"),
    [
        (lambda call: 4 * MS if call else 0.5, ({}, {}), "warmup"),
        (steady, ({"memory": 100 << 20}, {"memory": 300 << 20}), "memory"),
        (steady, ({"imported": Span(0.1)}, {"imported": Span(0.3)}), "import"),
    ],
)
def test_another_change_is_named_and_leaves_the_verdict_alone(bad, facts, metric):
    result = gate(steady, bad, facts)
    assert result.verdict == "no_regression"
    assert result.summary.count("--metric") == 1
    assert f"--metric {metric}" in result.summary


@pytest.mark.parametrize(
    ("cost", "facts", "kind"),
    [
        (lambda call: 5e-8, ({}, {}), "no-work"),
        (steady, ({"set_up": Span(0.1)}, {"set_up": Span(0.5)}), "set-up-time"),
        (steady, ({"witnessed": Witnessed(only_planned=".collect()")}, {}), "lazy-result"),
        (steady, ({"unit": "tokens/s"}, {}), "direction"),
    ],
)
def test_a_pass_that_may_have_missed_the_work_says_so(cost, facts, kind):
    assert [notice.kind for notice in gate(cost, cost, facts).warnings] == [kind]


@pytest.mark.parametrize(
    ("witnessed", "kind", "says"),
    [
        (Witnessed(finished_by_us=("a thread",)), "unfinished-result", "(a thread). It was timed to the end"),
        (Witnessed(own_context=True), "own-context", "it has to wait for any others by itself"),
        (Witnessed(clock_ran_ahead=True), "stopwatch", "run by itself it prints wrong times"),
    ],
)
def test_work_that_outlasts_its_call_is_pointed_out(witnessed, kind, says):
    result = gate(steady, steady, ({}, {"witnessed": witnessed}))
    assert says in warnings_of(result)[kind]


def test_a_stopwatch_that_ran_ahead_in_one_process_is_not_accused():
    world, record = Calls([steady, steady]), started("gate", [TIMED])
    world.facts = ({}, {"witnessed": Witnessed(clock_ran_ahead=True)})
    world.run(record, until=lambda _: bool(record.blocks))
    world.facts = ({}, {})
    assert warnings_of(world.run(record)) == {}


def test_a_much_slower_import_is_pointed_out():
    def warnings(seconds):
        return warnings_of(gate(steady, steady, ({"imported": Span(0.1)}, {"imported": Span(seconds)})))

    assert warnings(0.3)["import-time"].startswith("Importing 1.1 took about 3.00× as long as 1.0")
    assert "Try --metric import" in warnings(0.3)["import-time"]
    assert warnings(0.12) == {}


def test_another_returned_value_is_pointed_out():
    def warnings(value):
        return warnings_of(gate(steady, steady, ({"returned": (1.0,)}, {"returned": (value,)})))

    assert "a different value with 1.1 than with 1.0" in warnings(2.0)["result-changed"]
    assert warnings(1.0) == {}


def test_a_cpu_is_never_compared_with_a_gpu():
    stop = gate(steady, steady, ({"device": "gpu"}, {"device": "cpu"}))
    assert type(stop) is wants.GiveUp
    assert stop.candidate.id == "1.1"


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"loaded": ("lib",)}, "without ever loading demo"),
        ({"witnessed": Witnessed(uninstalled="demo-1.0.dist-info")}, "removed demo-1.0"),
        ({"witnessed": Witnessed(uncalled_workload=True)}, "work.py::workload"),
    ],
)
def test_a_refusal_names_its_cause(facts, cause):
    assert cause in gate(steady, steady, (facts, facts)).message


@pytest.mark.parametrize(("costs", "verdict"), [([1, 3], "regression"), ([1, 1], "inconclusive")])
def test_one_crash_leaves_the_other_workloads_verdict(costs, verdict):
    class SecondCrashes(World):
        def _measure(self, want, record):
            self.costs = [1, CRASHES] if want.check.number else costs
            return super()._measure(want, record)

    result = SecondCrashes(costs).run(started("gate", [CHECK, replace(CHECK, number=1)]))
    assert result.verdict == verdict
    assert result.workloads[1].verdict == "untested"
    assert result.workloads[0].ratio.estimate == costs[1]


@pytest.mark.parametrize("options", [{}, {"scan": True}])
def test_the_first_bad_release_is_slower_than_the_good_one(options):
    result = World([10, 10, 5, 5, 6, 6, 20, 20]).run(started(**options))
    assert result.first_bad == "1.6"
    assert len(result.steps) == 3


@pytest.mark.parametrize(("broken", "culprit"), [([("1.0", 1)], "lib"), ([("1.0", 1), ("1.1", 0)], None)])
def test_a_package_is_named_only_once_a_swap_has_shown_it(broken, culprit):
    class SomeMixturesCrash(World):
        def _outcome(self, candidate):
            if (candidate.version, self._lib(candidate)) in broken:
                return Outcome(candidate.id, "crashed", CRASHES)
            return super()._outcome(candidate)

        def _lib(self, candidate):
            return int(candidate.pins[0][-1]) if candidate.pins else super()._lib(candidate)

    result = SomeMixturesCrash([1, 1], lib_of=[0, 1], lib_costs=[1, 3]).run(started())
    assert result.first_bad == "1.1"
    assert (result.culprit and result.culprit["package"]) == culprit
    assert result.suspect_packages == (() if culprit else ("demo", "lib"))
    unknown = {"culprit-unknown": "demo and lib all moved at this step, and no swap has singled one out."}
    assert warnings_of(result) == ({} if culprit else unknown)
