"""A made-up noisy machine and package history, and the search run against them."""

import math
from dataclasses import dataclass

import numpy as np

from bisector.model.evidence import Evidence, Observation, Policy, Reading, Verdict
from bisector.search import advise

LEAK = 0.15
"""The share of a change in the machine's speed that gets past taking turns, rounded up from `benchmarks.leak`."""
TO_THE_QUARTILES = 3
"""How many times a process's jitter lies between the median of a block's turns and their quartiles."""
WILD = math.log(3)


@dataclass(frozen=True)
class Noise:
    """All in natural logs of the time."""

    jitter: float = 0.012
    """For each process, with Student's t tails."""
    tails: float = 30
    drift: float = 0.0
    """The machine's random walk from one process to the next."""
    bursts: float = 0.0
    """The share of the time in which the machine is slower, and three times as jittery."""
    burst_size: tuple[float, float] = (0.0, 0.47)
    """The least and the most by which it is slower then."""
    slow_mode: float = 0.0
    """The share of processes that run 15% slower throughout."""
    bias: float = 0.0
    """Fixed for each environment."""
    leak: float = LEAK
    slow_first: float = 0.0
    """The share of environments whose first process takes three times as long."""
    wild: float = 0.0
    """The share of all processes that do."""


NOISES = {
    "heavy tails": Noise(tails=2.5),
    "drift": Noise(drift=0.03),
    "bursts": Noise(bursts=0.3),
    "two modes": Noise(slow_mode=0.15),
    "environment bias": Noise(bias=0.005),
    "all of them": Noise(tails=3, drift=0.02, bursts=0.2, slow_mode=0.1, bias=0.005),
}
MISLEADING = {
    "load bursts of 2× to 4×": Noise(bursts=0.3, burst_size=(math.log(2), math.log(4))),
    "slow first runs": Noise(slow_first=0.3),
    "wild processes": Noise(wild=0.03),
}
"""A run with nothing beside it is often wrong by as much as a large step."""
QUIET = Noise(jitter=0.002)


class Machine:
    def __init__(self, history, noise, seed):
        """`history` is each candidate's true time, or None where it is broken."""
        self.history, self.noise, self.random = history, noise, np.random.default_rng(seed)
        self.bias = self.random.normal(0, noise.bias, len(history))
        self.walk, self.bursting = 0.0, False
        self.processes, self.built = 0, set()

    def _advance(self):
        self.walk += self.random.normal(0, self.noise.drift)
        if self.random.random() < 0.3:
            self.bursting = self.random.random() < self.noise.bursts
        return self.walk + self.bursting * self.random.uniform(*self.noise.burst_size)

    def _process(self, point):
        wild = self.noise.wild + self.noise.slow_first * (point not in self.built)
        self.processes += 1
        self.built.add(point)
        jitter = self.noise.jitter * (3 if self.bursting else 1) * self.random.standard_t(self.noise.tails)
        mode = 0.14 * (self.random.random() < self.noise.slow_mode)
        mode += WILD if wild and self.random.random() < wild else 0.0
        return math.log(self.history[point]) + self.bias[point] + jitter + mode

    def paired(self, before, after):
        load, later = self._advance(), self._advance()
        leaked = self.noise.leak * (load - later)
        second, first = self._process(after) + load + leaked, self._process(before) + load
        change, doubt = second - first, TO_THE_QUARTILES * self.noise.jitter * (3 if self.bursting else 1)
        mean = change + self.random.normal(0, 2 * self.noise.jitter)
        least = math.copysign(max(abs(change) - doubt, 0.0), change)
        return Observation(before, after, change, mean, least=least, levels=(first, second))

    def alone(self, point):
        """All of the machine's load gets into its time."""
        return Reading(point, self._advance() + self._process(point))


@dataclass(frozen=True)
class Run:
    verdict: Verdict
    environments: int
    processes: int
    rounds: int
    untested: frozenset


def bisect(machine, policy=None, most_rounds=5000):
    observations, readings, untested = [], [], set()
    for rounds in range(most_rounds):
        evidence = Evidence(len(machine.history), tuple(observations), frozenset(untested), tuple(readings))
        advice = advise(evidence, policy or Policy(shortcuts=True))
        if isinstance(advice, Verdict):
            return Run(advice, len(machine.built), machine.processes, rounds, frozenset(untested))
        if advice.reading and machine.history[advice.reading.point] is None:
            untested.add(advice.reading.point)
        elif advice.reading:
            readings.append(machine.alone(advice.reading.point))
        for pair in advice.pairs:
            if broken := {point for point in pair if machine.history[point] is None}:
                untested |= broken
            else:
                observations.append(machine.paired(*pair))
    return Run(advice.so_far, len(machine.built), machine.processes, most_rounds, frozenset(untested))


def blamed(verdict):
    """The step that would be `first_bad`."""
    slowdowns = (step for step in verdict.steps if step.is_slowdown)
    return next(slowdowns, None) if verdict.answer == "regression" else None


def step_history(size, position, ratio):
    return [ratio if point >= position else 1.0 for point in range(size)]
