"""The course of a run on a long job, from a table of what each step costs."""

from dataclasses import replace

import pytest

from bisector.model import events
from bisector.model.job import Job, Loop
from bisector.model.measurement import Block, Outcome, Span
from bisector.model.question import Check
from tests.inquiry.pretend import MACHINE, WORKLOAD, World, started, worded

LOOP = Loop("/work.py", 3, "for batch in batches:")
CHECK = Check(replace(WORKLOAD, function=None), name="work.py", as_posted=True)
STEP = 0.01


class Jobs(World):
    """Each cost is a function from a step's number to its seconds."""

    steps, start_up, after_the_loop, ends_after, rounds = 1_000_000, (1, 1), (0, 0), None, (800, 800)
    later_step = None
    """Its cost at the two ends, where a second long loop follows."""

    def _measure(self, want, record):
        check = want.check
        if check.may_be_a_job and not check.plan.passed_over:
            yield events.Scouted(0, Job(LOOP, self.steps), 1)
            return
        if check.may_be_a_job and self.later_step:
            yield events.Scouted(0, Job(replace(LOOP, line=9), 1_000_000), 1)
            return
        for pair in [(want.glance.candidate,)] if want.glance else [block.pair for block in want.blocks]:
            yield from (self._build(candidate) for candidate in pair if candidate.id not in record.built)
            outcomes = tuple(self._process(candidate, want) for candidate in pair)
            if want.glance:
                yield events.Glanced(0, outcomes[0], 0, 1)
            else:
                yield events.Timed(
                    Block(len(record.blocks), 0, want.purpose, outcomes, True, 0, 2, MACHINE, want.effort.long)
                )

    def _process(self, candidate, want):
        cost, job, is_last = self._cost(candidate), want.check.plan.job, candidate == self.releases[-1]
        outcome = Outcome(candidate.id, loaded=self.loaded, warmup=(Span(self.start_up[is_last]),))
        outcome = replace(outcome, rounds=(self.rounds[is_last],))
        if job is None:
            return replace(outcome, wall=(self.steps * STEP + self.after_the_loop[is_last],), queued=(0,))
        if self.ends_after:
            return Outcome(candidate.id, "crashed", "ended", ended_after=self.ends_after)
        numbers = range(3, max(round(want.effort.survey_seconds / STEP), want.effort.steps))
        if job.window and not want.effort.long:
            numbers = range(job.window.after, job.window.after + job.window.steps)
        wall = tuple(cost(number) if job.loop == LOOP else self.later_step[is_last] for number in numbers)
        return replace(outcome, wall=wall, queued=(0,) * len(wall), turns=(1,) * len(wall), calls_made=numbers.stop)


def even(step):
    return STEP


def validating(every, seconds):
    return lambda step: STEP + seconds * (step % every == every - 1)


def result(costs, command="run", check=CHECK, **facts):
    world, record = Jobs(costs), started(command, (check,), latest=False)
    vars(world).update(facts)
    world.run(record)
    return worded(record)


def test_a_slower_step_is_found_and_named():
    found = result([even] * 5 + [lambda _: 3 * STEP] * 3)
    assert (found.first_bad, found.timed.kind, found.job.file, found.job.line) == ("1.5", "step", "work.py", 3)
    assert "`for batch in batches:` at work.py:3, in the first 400 of about 1,000,000 steps" in found.summary


@pytest.mark.parametrize("every", [50, 700])
def test_a_slower_validation_counts_at_its_share(every):
    found = result([validating(every, every * STEP / 5)] * 2 + [validating(every, every * STEP)] * 2)
    assert found.first_bad == "1.2"
    assert found.ratio.estimate == pytest.approx(2 / 1.2, rel=0.03)


def test_equal_steps_pass_and_say_how_far_it_looked():
    gate = result([even, even], "gate")
    assert (gate.verdict, gate.workloads[0].job.steps) == ("no_regression", 1500)
    assert "in the first 1,500 of about 1,000,000 steps" in gate.summary


def test_steps_reaches_a_late_slowdown():
    costs = [even, lambda step: STEP * (3 if step > 2500 else 1)]
    assert result(costs, "gate").verdict == "no_regression"
    assert result(costs, "gate", replace(CHECK, steps=4000)).verdict == "regression"


def test_a_job_that_ends_in_time_is_run_to_its_end_before_it_passes():
    found = result([even, even], steps=9000, after_the_loop=(1, 200))
    assert (found.verdict, found.timed.kind, found.warnings[0].kind) == ("regression", "script", "rest-of-the-job")
    assert result([even, even], steps=9000).timed.kind == "step"


@pytest.mark.parametrize(("start_up", "verdict"), [((1, 30), "no_regression"), ((1, 3000), "regression")])
def test_the_start_up_counts_at_its_share(start_up, verdict):
    assert result([even, even], "gate", start_up=start_up).verdict == verdict


def test_a_loop_that_is_soon_over_is_no_step():
    found = result([even, even], steps=100, ends_after=40, after_the_loop=(1, 9))
    assert (found.verdict, found.timed.kind, found.job) == ("regression", "script", None)


def test_a_long_preparation_does_not_hide_the_training():
    found = result([even, even], steps=9000, later_step=(STEP, 3 * STEP))
    assert (found.verdict, found.job.line) == ("regression", 9)
    assert result([even, even], steps=9000, later_step=(STEP, STEP)).verdict == "no_regression"


@pytest.mark.parametrize("rounds", [(800, 400), (800, 1600)])
def test_equal_steps_are_no_pass_where_there_are_more_or_fewer_of_them(rounds):
    assert result([even, even], "gate", rounds=rounds).workloads[0].doubt == "less-work"
