"""A long job's plan: which loop is its step, and which of its steps each block times.

The first block is a survey, and shows the shortest window that stands for all it saw. Before a pass, one long block
looks further into the job. If that shows a slowdown which the window misses, the window is chosen anew.
"""

import math
from dataclasses import replace
from itertools import accumulate
from statistics import fmean

from bisector.model.events import Planned
from bisector.model.job import LONG_JOB, Job, Window
from bisector.model.measurement import Block, Effort, Outcome
from bisector.model.metrics.steps import Steps
from bisector.model.record import CheckRecord
from bisector.stats.blocks import same_steps
from bisector.stats.steps import SameSteps

SURVEY_SECONDS, FAR_SECONDS = 4.0, 15.0
"""Of the slower side: in the first block, and in the long one."""
SHARE_OF_THE_BUDGET = 1 / 20
"""Of what is left, for the long block's seconds. It has two sides, and may go on four times as long."""
SHARE_OF_THE_TIMEOUT = 1 / 4
USUAL_WINDOW, SLOW_WINDOW = (10, 1.0), (3, 5.0)
"""Samples and seconds. Either pair is enough."""
SHARE_OF_THE_START_UP = 1 / 3
"""Where processes are costly, each is worth at least this much more of steps."""


def next_plan(measured: CheckRecord) -> Planned | None:
    check, job = measured.check, measured.plan.job
    if job is None:
        found = measured.record.scouted.get(check.number)
        is_new = found and found.loop not in measured.plan.passed_over
        job = Job(check.step) if check.step else found if is_new else None
        return Planned(check.number, replace(measured.plan, job=job, figure=None)) if job else None
    if planned := _after_its_end(measured, job):
        return planned
    return _with_a_window(measured, job) if isinstance(check.metric, Steps) else None


def _after_its_end(measured: CheckRecord, job: Job) -> Planned | None:
    """A loop that is over so soon is not what makes the script long. One that the user has named is kept to."""
    ends = {end.id for end in measured.record.ends()}
    made = [one.ended_after for one in measured.outcomes if one.candidate in ends and one.ended_after is not None]
    if made and measured.check.step is None:
        return _passing_over(measured, job)
    if made and 1 < min(made) < (job.last_step or math.inf):
        return Planned(
            measured.check.number, replace(measured.plan, job=replace(job, last_step=min(made), window=None))
        )
    return None


def _passing_over(measured: CheckRecord, job: Job) -> Planned:
    plan = measured.plan
    return Planned(measured.check.number, replace(plan, job=None, passed_over=(*plan.passed_over, job.loop)))


def _sides(measured: CheckRecord, block: Block) -> tuple[Outcome, Outcome] | None:
    timed = {outcome.candidate: outcome for outcome in block.outcomes if outcome.wall}
    good, bad = (timed.get(end.id) for end in measured.record.ends())
    return (good, bad) if good and bad else None


def _with_a_window(measured: CheckRecord, job: Job) -> Planned | None:
    sides = _sides(measured, measured.blocks[-1]) if measured.blocks else None
    if sides is None or (job.window and not measured.blocks[-1].long):
        return None
    good, bar = sides[0], math.log1p(measured.check.threshold)
    seen, after = same_steps(*sides, measured.check.metric), good.calls_made - len(good.wall) * good.calls
    whole = seen.whole_cycles()
    if job.window:
        start = max((job.window.after - after) // good.calls - seen.first, 0)
        in_the_window = seen.part(start, start + math.ceil(job.window.steps / good.calls))
        if whole.change < bar or (in_the_window and whole.change - in_the_window.change < bar / 2):
            return None
    elif 0 < job.steps * fmean(whole.before) < min(LONG_JOB, measured.record.question.timeout) / 2:
        return _passing_over(measured, job)  # being watched had slowed it
    chosen = seen.shortest_stand_in(_fewest_samples(seen, good), bar / 2)
    window = Window(after + chosen.first * good.calls, len(chosen), good.calls)
    if window == job.window:
        return None
    starts_over = bool(job.window) or not seen.shows(whole, bar / 2)
    return Planned(measured.check.number, replace(measured.plan, job=replace(job, window=window)), None, starts_over)


def _fewest_samples(seen: SameSteps, good: Outcome) -> int:
    worth = SHARE_OF_THE_START_UP * good.warmup[0].wall
    slower = seen.after if seen.change > 0 else seen.before
    for count, seconds in enumerate(accumulate(good.calls * value for value in slower), 1):
        if any(count >= least and seconds >= max(long, worth) for least, long in (USUAL_WINDOW, SLOW_WINDOW)):
            return count
    return len(seen)


def effort_of(measured: CheckRecord, long: bool) -> Effort:
    record = measured.record
    seconds = min(FAR_SECONDS if long else SURVEY_SECONDS, SHARE_OF_THE_TIMEOUT * record.question.timeout)
    if long and record.sitting.budget:
        seconds = min(seconds, max(SHARE_OF_THE_BUDGET * (record.sitting.budget - record.age), SURVEY_SECONDS))
    return Effort(long_seconds=seconds if long else 0.0, survey_seconds=seconds, steps=measured.check.steps or 0)


def has_looked_far(measured: CheckRecord) -> bool:
    return any(block.long and _sides(measured, block) for block in measured.like_blocks)


def seconds_in_all(measured: CheckRecord) -> float | None:
    """About how long the job's steps take with the good end. None where that cannot be told."""
    timed = [outcome for outcome in measured.completed(measured.record.ends()[0].id) if outcome.wall]
    job = measured.plan.job
    return job.steps * fmean(max(timed, key=lambda one: one.calls_made).wall) if job and job.steps and timed else None
