"""Count wrong culprits and interval coverage over seeded histories, beside two other rules.

python -m benchmarks.simulation [--histories 150]
"""

import argparse
import math
from collections import Counter, defaultdict
from functools import cache
from statistics import median

import numpy as np
from scipy.stats import ks_2samp, mannwhitneyu

from benchmarks.simulated import NOISES, Machine, bisect, step_history
from bisector.model.evidence import Policy

SIZE = 32
TRUTHS = {
    "10% step": (1.1, 0.05),
    "no step": (1.0, 0.05),
    "5% step, 3%": (1.05, 0.03),
    "3× step": (3.0, 0.05),
}


def shell_loop(machine, threshold):
    """One timing of each, against the midpoint of the two ends."""
    low, high = 0, SIZE - 1
    good, bad = machine.alone(low), machine.alone(high)
    if bad - good < math.log1p(threshold):
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if machine.alone(middle) > (good + bad) / 2 else (middle, high)
    return high


def _rank_p(a, b):
    return min(mannwhitneyu(a, b, method="asymptotic").pvalue, ks_2samp(a, b, method="asymp").pvalue)


@cache
def _same_above(magnitude, count):
    """The p-value that a true shift of `magnitude` interquartile ranges exceeds once in a hundred."""
    a, b = np.random.default_rng(0).normal(size=(2, 2000, count))
    b = b + 1.349 * magnitude
    return max(0.01, np.quantile(mannwhitneyu(a, b, axis=1, method="asymptotic").pvalue, 0.99))


def pinpoint(machine, threshold):
    """Chromium Pinpoint's rule: rank tests say different, same or unknown; unknown doubles the repeats."""
    values = {}

    def differ(a, b):
        for count in (10, 20, 40, 80, 160):
            for point in (a, b):
                known = values.setdefault(point, [])
                known += [machine.alone(point) for _ in range(count - len(known))]
            p = _rank_p(values[a], values[b])
            if p <= 0.01:
                return True
            spread = max(np.subtract(*np.percentile(values[point], [75, 25])) for point in (a, b))
            magnitude = min(max(round(math.log1p(threshold) / spread, 1), 0.3), 4.0)
            if p > _same_above(magnitude, count):
                break
        return False

    def first(low, high):
        if not differ(low, high):
            return None
        if high - low == 1:
            return high if median(values[high]) > median(values[low]) else None
        middle = (low + high) // 2
        return first(low, middle) or first(middle, high)

    return first(0, SIZE - 1)


def ours(machine, threshold, truth, tally):
    verdict = bisect(machine, Policy(threshold)).verdict
    step = verdict.first_slowdown if verdict.answer == "regression" else None
    tally["inconclusive"] += verdict.answer == "inconclusive"
    if step and truth[step.after] != truth[step.before]:
        tally["intervals"] += 1
        tally["covered"] += step.ratio.low <= truth[-1] <= step.ratio.high
    return step.after if step else "undecided" if verdict.answer != "no_regression" else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=150, help="for each truth and kind of noise")
    parser.add_argument("--alone", action="store_true", help="leave out the other rules")
    options = parser.parse_args()
    tallies, costs = defaultdict(Counter), defaultdict(list)
    seed = 0
    for noise_name, noise in NOISES.items():
        for truth_name, (ratio, threshold) in TRUTHS.items():
            for _ in range(options.histories):
                seed += 1
                position = int(np.random.default_rng([seed, 1]).integers(1, SIZE))
                truth = step_history(SIZE, position, ratio)
                for rule in ("bisector",) if options.alone else ("bisector", "shell loop", "Pinpoint"):
                    machine, tally = Machine(truth, noise, seed), Counter(runs=1)
                    if rule == "bisector":
                        named = ours(machine, threshold, truth, tally)
                    else:
                        named = (shell_loop if rule == "shell loop" else pinpoint)(machine, threshold)
                    right = named == (position if ratio > 1 else None)
                    tally.update(right=right, wrong=not right and isinstance(named, int))
                    groups = [truth_name, "every history"] + [noise_name] * (rule == "bisector")
                    for group in groups:
                        tallies[group, rule].update(tally)
                        costs[group, rule].append((len(machine.built), machine.processes))

    print("| histories | rule | runs | right | wrong culprit | inconclusive | coverage | envs | processes |")
    print("| --- " * 9 + "|")
    for group in (*TRUTHS, "every history", *NOISES):
        for (name, rule), tally in tallies.items():
            if name == group:
                shares = " | ".join(f"{tally[k] / tally['runs']:.1%}" for k in ("right", "wrong", "inconclusive"))
                covered = f"{tally['covered'] / tally['intervals']:.1%}" if tally["intervals"] else ""
                cost = " | ".join(f"{median(column):g}" for column in zip(*costs[name, rule], strict=True))
                print(f"| {group} | {rule} | {tally['runs']} | {shares} | {covered} | {cost} |")


if __name__ == "__main__":
    main()
