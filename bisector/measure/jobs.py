"""Long jobs take turns as functions do, but in step with each other: both sides make the very same steps."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bisector.measure.own_loop import with_its_place
from bisector.measure.program import loop_for
from bisector.measure.sampling import (
    CYCLE,
    LATE_BATCH_GROWTH,
    LEADING_CALLS,
    LONG_CALL,
    MOST_BATCH_GROWTH,
    MOST_CORES,
    ROUNDS_ON_A_CORE,
    Sampler,
    tidy_count,
)
from bisector.measure.session import Session
from bisector.model.code import LaidCode
from bisector.model.job import LONG_JOB, Job, Loop, Window
from bisector.model.measurement import Contact, Effort, Outcome
from bisector.probe import protocol
from bisector.words import counted

SCOUT_AFTER, PATIENCE = 5.0, 10.0
"""Seconds. Most reproducers have ended by the first. `protocol.Scouting` explains the second."""
SHARE_OF_THE_TIMEOUT = 1 / 4
"""Neither is longer than this."""
SAMPLE = {False: 0.01, True: 0.2}
"""Seconds of quick steps that are timed together, on the CPU and on a GPU. Each sample ends in a wait for the card,
and between those the job keeps its queue full, as it does by itself."""
SAMPLES_IN_A_LONE_TURN = 20
"""A job that runs by itself is seldom held, since its loader works on meanwhile."""
FEWEST_SAMPLES, MOST_SAMPLES = 5, 5000
"""Of a survey. The journal holds them all."""
SECONDS_FOR_A_CYCLE = 4
"""A survey goes on for this many times its seconds to get past the first epoch's end, or past a warm-up."""
PAST_A_WARMUP = 200
"""Steps. An autotuner or a tracing compiler may take a hundred."""


def scouting(opened: Session) -> protocol.Scouting:
    timeout = opened.setting.timeout
    after, patience = (min(seconds, SHARE_OF_THE_TIMEOUT * timeout) for seconds in (SCOUT_AFTER, PATIENCE))
    loops = [loop_for(loop, opened.view) for loop in opened.plan.passed_over]
    return protocol.Scouting(max(after, opened.plan.beyond), min(LONG_JOB, timeout), patience, loops)


def job_of(found: protocol.Scouted, code: LaidCode | None) -> Job:
    return Job(with_its_place(Loop(*found.loop), code), round(found.steps), found.cycle)


def contact_of(first: protocol.Called) -> Contact | None:
    """Why a job or a server that has started cannot take turns with another."""
    if first.has_helpers or first.goes_by_a_clock:
        return Contact("helpers" if first.has_helpers else "clock")
    return Contact("port") if first.ports else None


def pass_over(opened: Session, steps: int, stride: int) -> None:
    """Untimed, and a stride at a time, since the time-out is for each."""
    for calls, samples in ((steps % stride, 1), (stride, steps // stride)):
        for _ in range(samples if calls else 0):
            opened.ask(protocol.Sample(1, calls))


class InStep:
    """Fills each sampler's `turns`, with one sample in each."""

    def __init__(self, samplers: Sequence[Sampler], order: random.Random, effort: Effort) -> None:
        self._samplers, self._order, self._effort = samplers, order, effort
        self._first_core = order.randrange(MOST_CORES)
        self._rounds = 0

    @property
    def _live(self) -> list[Sampler]:
        return [sampler for sampler in self._samplers if not sampler.session.failure]

    @property
    def _may_go_on(self) -> bool:
        """Beside a time-out, the other side's first samples are all that is needed."""
        return len(self._live) == len(self._samplers) or not all(sampler.turns for sampler in self._live)

    def _round(self, stride: int, samples: int = 1) -> None:
        live = self._live
        is_threaded = any(sampler.threaded() for sampler in live)
        core = None if is_threaded else self._first_core + self._rounds // ROUNDS_ON_A_CORE
        for sampler in self._order.sample(live, len(live)):
            sampler.calls = stride
            sampler.begin_turn(samples, core)
            sampler.end_turn(each_is_a_turn=True)
        self._rounds += 1

    def _samples_in_a_turn(self, left: int) -> int:
        return min(left, SAMPLES_IN_A_LONE_TURN if len(self._samplers) == 1 else 1)

    def time(self, window: Window, most_seconds: float | None = None) -> None:
        for sampler in self._samplers:
            pass_over(sampler.session, window.after - 1, window.stride)
            sampler.calls_made = window.after
        while self._may_go_on and (left := window.samples - len(self._live[0].turns)):
            if most_seconds and window.samples - left >= FEWEST_SAMPLES and self._seconds > most_seconds:
                return
            self._round(window.stride, self._samples_in_a_turn(left))

    @property
    def _seconds(self) -> float:
        return max(sampler.seconds for sampler in self._live)

    def survey(self, job: Job) -> None:
        """Sets its own stride and length."""
        stride, target = 1, SAMPLE[self._samplers[0].session.on_gpu]
        while self._may_go_on and self._has_room(job, stride):
            self._round(stride)
            if not self._may_go_on or self._has_seen_enough(job):
                return
            paces = [sampler.levels[-1] for sampler in self._live]
            fitting = min(tidy_count(target / min(paces)), MOST_BATCH_GROWTH * stride)
            ends_the_warmup = self._rounds == LEADING_CALLS and max(paces) < LONG_CALL
            if (ends_the_warmup or fitting >= LATE_BATCH_GROWTH * stride) and self._has_room(job, CYCLE * fitting):
                for sampler in self._samplers:
                    sampler.count_as_warmup(len(sampler.turns))
                stride = fitting

    def _has_room(self, job: Job, steps: int) -> bool:
        return job.last_step is None or self._live[0].calls_made + steps <= job.last_step

    def _has_seen_enough(self, job: Job) -> bool:
        effort, one = self._effort, self._live[0]
        if len(one.turns) < FEWEST_SAMPLES or one.calls_made < effort.steps:
            return False
        if len(one.turns) >= MOST_SAMPLES or self._seconds >= SECONDS_FOR_A_CYCLE * effort.survey_seconds:
            return True
        in_reach = one.calls_made * SECONDS_FOR_A_CYCLE * effort.survey_seconds / self._seconds
        wanted = (PAST_A_WARMUP, job.cycle + FEWEST_SAMPLES * one.calls)
        return self._seconds >= effort.survey_seconds and not any(one.calls_made < steps < in_reach for steps in wanted)


@dataclass
class Turns:
    """Those of one block."""

    job: Job | None
    _surveyed: Window | None = None
    """By the first of two jobs that run one after the other."""

    def take_turns(self, samplers: Sequence[Sampler], order: random.Random, effort: Effort) -> None:
        assert self.job
        in_step, first = InStep(samplers, order, effort), samplers[0]
        if self.job.window and not effort.long:
            in_step.time(self.job.window)
        elif self._surveyed:  # this side may be far slower
            in_step.time(self._surveyed, None if effort.steps else SECONDS_FOR_A_CYCLE * effort.survey_seconds)
        else:
            in_step.survey(self.job)
            if len(samplers) == 1 and first.turns:
                self._surveyed = Window(
                    first.calls_made - len(first.turns) * first.calls, len(first.turns), first.calls
                )


def of_a_job(outcome: Outcome, sampler: Sampler, first: protocol.Called | None) -> Outcome:
    if not sampler.session.has_run_out:
        return replace(outcome, rounds=tuple(first.rounds) if first else ())
    made = sampler.calls_made if first else 0
    reason = f"came to its end after about {counted(made, 'step')}" if made else "never came to its step twice"
    return replace(outcome, reason=reason, ended_after=made)
