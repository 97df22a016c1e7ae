"""From the witness's testimony to a pass, a doubt or another way to measure. No process runs."""

from dataclasses import dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.inquiry import wants
from bisector.model import events
from bisector.model.measurement import Outcome, Span
from bisector.model.printed import Figure
from bisector.model.question import Check
from bisector.model.testimony import Leftover, Skip, Stranger, Tally, Testimony
from tests.inquiry.pretend import WORKLOAD, World, started, warnings_of, worded

SCRIPT = Check(replace(WORKLOAD, function=None), name="work.py", as_posted=True)
FUNCTION = Check(WORKLOAD, name="work.py", as_posted=True)
STEP = "work.py:3"


def steps(runs, raised=0, seconds=1.0):
    return {"lines": (Tally(STEP, runs, seconds, raised, True, "`step()` (work.py:3)"),)}


@dataclass
class Watched(World):
    """`seen` has the fields of each end's testimony, and `slowed` those of the run in which a line is slowed."""

    seen: tuple = ({}, {})
    slowed: dict | None = None
    caches: tuple = ()
    seconds: object = lambda cost, plan: cost

    def _measure(self, want, record):
        self.plan = want.check.plan
        return super()._measure(want, record)

    def _outcome(self, candidate):
        seconds = self.seconds(self._cost(candidate), self.plan)
        return Outcome(candidate.id, wall=(seconds,), queued=(0.0,), warmup=(Span(seconds),), loaded=self.loaded)

    def _testimony(self, candidate, want):
        fields = self.slowed if want.slowed else self.seen[candidate != self.releases[0]]
        return replace(Testimony(candidate.id, seconds=1, used=("demo",), **steps(100)), **fields)

    def _answer(self, want, record):
        for event in super()._answer(want, record):
            if isinstance(event, events.Testified) and not want.checks[0].plan.hidden:
                event = replace(event, accounts=tuple(replace(one, caches=self.caches) for one in event.accounts))
            yield event

    def ask(self, command="gate", check=SCRIPT, **options):
        self.record = started(command, [check], profile=False, latest=False, **options)
        self.run(self.record)
        return worded(self.record)

    @property
    def witnesses(self):
        return [want for want in self.asked if isinstance(want, wants.Witness)]


def both(**fields):
    return fields, fields


EMPTY_LOOP = Skip("empty loop", "`for row in rows:` (work.py:2)", 1, has_a_loop=True)
DOUBTS = {
    "skipped-work": {"seen": both(skips=(EMPTY_LOOP,), **steps(1))},
    "errors": {"seen": ({}, steps(100, raised=40))},
    "other-python": {"seen": both(stranger=Stranger("/venv/bin/python", 0.9, True))},
    "taken-port": {"seen": both(taken_port=8000)},
    "left-running": {"seen": both(leftover=Leftover("the child process python", 5, has_ended=False))},
    "cut-by-a-clock": {"seen": ({}, steps(20)), "slowed": steps(50)},
    "less-work": {"seen": ({}, steps(20)), "slowed": {}},
    "unwitnessed": {"seen": ({}, {"failure": "RecursionError"})},
}


@pytest.mark.parametrize("kind", DOUBTS)
def test_a_doubt_bars_a_pass_until_it_is_accepted(kind):
    result = Watched([1, 1], **DOUBTS[kind]).ask()
    [judged] = result.workloads
    assert (result.verdict, judged.verdict, judged.doubt) == ("inconclusive", "untested", kind)
    assert result.lacks_a_workload  # so no --inconclusive forgives it
    assert f"--accept {kind}" in result.summary
    assert Watched([1, 1], **DOUBTS[kind]).ask(accept=(kind,)).verdict == "no_regression"


@pytest.mark.parametrize("costs", [[1, 1], [3, 1]], ids=["no_regression", "improvement"])
def test_a_run_needs_the_same_proof(costs):
    result = Watched(costs, **DOUBTS["errors"]).ask("run")
    assert (result.verdict, result.doubt, result.fixed_in) == ("inconclusive", "errors", None)
    assert "`step()` (work.py:3) raised an error 40 of 100 times with 1.1" in result.summary
    assert result.next_steps == ()


@pytest.mark.parametrize("command", ["run", "gate"])
def test_a_plain_slowdown_needs_no_witness(command):
    world = Watched([1, 3], **DOUBTS["errors"])
    assert world.ask(command).verdict == "regression"
    assert world.witnesses == []


def test_a_healthy_gate_is_watched_once():
    world = Watched([1, 1])
    assert world.ask().verdict == "no_regression"
    assert [len(want.candidates) for want in world.witnesses] == [2]


def test_a_doubt_is_looked_at_again_with_one_end_after_the_other():
    world = Watched([1, 1], **DOUBTS["taken-port"])
    world.ask()
    assert [want.together is None for want in world.witnesses] == [False, True]


@pytest.mark.parametrize("stop", [wants.Witness, wants.Measure])
def test_no_pass_comes_of_a_budget_that_ends(stop):
    world, record = Watched([1, 1]), started("gate", [SCRIPT])
    world.run(record, until=lambda want: isinstance(want, stop) and bool(record.blocks))
    record.add(0, events.BudgetEnded())
    result = world.run(record)
    assert result.verdict == "inconclusive"
    assert not result.lacks_a_workload


@pytest.mark.parametrize(("accept", "doubt"), [((), "unjudged"), (("unjudged",), None)])
def test_a_budget_that_ends_between_the_blocks_and_their_proof_is_a_doubt(accept, doubt):
    world, record = second_runs(warm=5), started("gate", [SCRIPT], accept=accept)
    world.run(record, until=lambda want: isinstance(want, wants.Measure) and want.check.plan.caches == "warm")
    record.add(0, events.BudgetEnded())
    result = world.run(record)
    assert (result.verdict, result.workloads[0].doubt, result.lacks_a_workload) == ("inconclusive", doubt, bool(doubt))


def test_counts_that_differ_by_chance_are_no_doubt():
    assert Watched([1, 1], seen=({}, steps(88)), slowed=steps(109)).ask().verdict == "no_regression"


def test_a_run_of_fixed_length_passes_on_a_figure_that_shows_its_pace():
    def rate(runs):
        return steps(runs) | {"figures": (Figure("rate", "… requests/s", (1 / runs,), is_rate=True),)}

    assert Watched([1, 1], seen=(rate(100), rate(97)), slowed=rate(50)).ask().verdict == "no_regression"


@pytest.mark.parametrize(("cold", "verdict"), [(1, "no_regression"), (4, "regression")])
def test_it_is_judged_without_a_cache(cold, verdict):
    world = Watched([1, cold], caches=("/last.pt",), seconds=lambda cost, plan: cost if plan.hidden else 0.1)
    result = world.ask()
    assert result.verdict == verdict
    assert "last.pt spared work.py work" in warnings_of(result)["cache"]


def second_runs(warm):
    return Watched(
        [1, warm], seen=both(leaves_a_cache=True), seconds=lambda cost, plan: cost / 10 if plan.caches == "warm" else 1
    )


def test_a_slower_second_run_fails():
    result = second_runs(warm=5).ask()
    assert (result.verdict, round(result.workloads[0].ratio.estimate)) == ("regression", 5)
    assert "second runs were judged" in warnings_of(result)["cache"]


def test_after_a_detour_the_earlier_blocks_stand():
    world = second_runs(warm=0.2)
    result = world.ask()
    assert (result.workloads[0].verdict, result.workloads[0].ratio.estimate) == ("no_regression", 1)
    assert result.warnings == ()
    assert world.record.of_followed_check().blocks == world.record.blocks[:-1]


@given(st.integers(1, 40), st.sampled_from([1, 5]))
def test_a_gate_that_is_cut_anywhere_resumes_to_the_same_verdict(cut, warm):
    world, record = second_runs(warm), started("gate", [SCRIPT])
    world.run(record, until=lambda _: len(record.history) >= cut)
    if not record.finished:
        record.add(0, events.BudgetEnded())
        assert warm == 1 or world.run(record).verdict != "no_regression"
        record.add(0, events.Resumed("now", None, 1))
    assert world.run(record).verdict == ("no_regression" if warm == 1 else "regression")
