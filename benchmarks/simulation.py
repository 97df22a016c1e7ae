"""Count wrong culprits and interval coverage over seeded histories.

python -m benchmarks.simulation [--histories 100] [--leak SHARE] [--misleading] [--blocks-only]

--misleading takes large steps, and noise that can make a single run look like one.
--blocks-only takes no glance and lets no single block decide, to show what those shortcuts cost.
"""

import argparse
import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from statistics import median

import numpy as np

from benchmarks.bench import table
from benchmarks.simulated import LEAK, MISLEADING, NOISES, Machine, bisect, blamed
from bisector.model.evidence import Policy

SIZE = 32
TRUTHS = {
    "10% step": ([1.1], 0.05),
    "no step": ([], 0.05),
    "5% step, 3%": ([1.05], 0.03),
    "3× step": ([3.0], 0.05),
}
"""The ratio of each step, and the threshold."""
LARGE_TRUTHS = {
    "no step": ([], 0.05),
    "1.7× step": ([1.7], 0.05),
    "3× step": ([3.0], 0.05),
    "two steps of 2×": ([2.0, 2.0], 0.05),
    "steps of 1.3× and 3×": ([1.3, 3.0], 0.05),
}


def steps_of(ratios, seed):
    """The ratio at each position, which is drawn at random."""
    chance, steps = np.random.default_rng([seed, 1]), {}
    while len(steps) < len(ratios):
        steps.setdefault(int(chance.integers(1, SIZE)), ratios[len(steps)])
    return steps


def one_history(machine, policy, steps):
    """What to count of one search. It is right if it names every step and no more."""
    verdict = bisect(machine, policy).verdict
    named = {step.after: step.ratio for step in verdict.steps if step.is_slowdown} if blamed(verdict) else {}
    right = named.keys() == steps.keys() and (bool(steps) or verdict.answer == "no_regression")
    wrong = bool(named.keys() - steps.keys())
    tally = Counter(runs=1, right=right, wrong=wrong, neither=not (right or wrong))
    for position, ratio in named.items() if right else ():
        tally.update(intervals=1, covered=ratio.low <= steps[position] <= ratio.high)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=100, help="for each truth and kind of noise")
    parser.add_argument("--leak", type=float, default=LEAK, help="the share of the noise that gets past taking turns")
    parser.add_argument("--misleading", action="store_true")
    parser.add_argument("--blocks-only", action="store_true")
    options = parser.parse_args()
    noises, truths = (MISLEADING, LARGE_TRUTHS) if options.misleading else (NOISES, TRUTHS)
    tallies, costs = defaultdict(Counter), defaultdict(list)
    for seed, (noise, truth, _) in enumerate(product(noises, truths, range(options.histories)), 1):
        ratios, threshold = truths[truth]
        steps = steps_of(ratios, seed)
        history = [math.prod(ratio for place, ratio in steps.items() if place <= point) for point in range(SIZE)]
        machine = Machine(history, replace(noises[noise], leak=options.leak), seed)
        tally = one_history(machine, Policy(threshold, shortcuts=not options.blocks_only), steps)
        for group in (truth, "every history", noise):
            tallies[group].update(tally)
            costs[group].append((len(machine.built), machine.processes))

    rows = []
    for group in (*truths, "every history", *noises):
        tally = tallies[group]
        shares = [f"{tally[key] / tally['runs']:.1%}" for key in ("right", "wrong", "neither")]
        covered = f"{tally['covered'] / tally['intervals']:.1%}" if tally["intervals"] else ""
        cost = [f"{median(column):g}" for column in zip(*costs[group], strict=True)]
        rows.append([group, tally["runs"], *shares, covered, *cost])
    table(["histories", "runs", "right", "wrong culprit", "neither", "coverage", "envs", "processes"], rows)


if __name__ == "__main__":
    main()
