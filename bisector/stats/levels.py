"""Each candidate's level, by least squares over all the comparisons that connect them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from bisector.stats.interval import FAR_APART, Estimate, Noise, trimmed_mean

Groups = Mapping[tuple[int, int], Sequence[float]]
Rough = Mapping[tuple[int, int], tuple[float, float]]
"""Changes between processes that ran at different times, each with its standard deviation."""


def levels(groups: Groups, origin: int, near: Noise, far: Noise, rough: Rough | None = None) -> dict[int, Estimate]:
    """The log ratio against `origin` of every candidate that comparisons connect with it.

    `near` is the noise of a comparison of like versions, and `far` that of two that are far apart.
    """
    pulls = [(pair, change, 1 / deviation**2) for pair, (change, deviation) in (rough or {}).items()]
    for pair, values in groups.items():
        change = trimmed_mean(values)
        deviation = max(near.deviation, far.deviation) if abs(change) >= FAR_APART else near.deviation
        pulls.append((pair, change, len(values) / deviation**2))
    connected = _connected([pair for pair, _, _ in pulls], origin)
    row = {candidate: number for number, candidate in enumerate(connected)}

    # The normal equations, in which each comparison pulls its two levels to the distance that it measured.
    weights, totals = np.zeros((len(row), len(row))), np.zeros(len(row))
    for (before, after), change, weight in pulls:
        if before not in row:
            continue
        first, second = row[before], row[after]
        weights[first, first] += weight
        weights[second, second] += weight
        weights[first, second] -= weight
        weights[second, first] -= weight
        totals[first] -= weight * change
        totals[second] += weight * change

    # The origin's level is zero by definition, so its row and column are left out.
    covariance = np.linalg.inv(weights[1:, 1:])
    centres = covariance @ totals[1:]
    found = {origin: Estimate(0.0, 0.0, far.freedom)}
    for index, candidate in enumerate(connected[1:]):
        found[candidate] = Estimate(float(centres[index]), math.sqrt(covariance[index, index]), far.freedom)
    return found


def _connected(pairs: Sequence[tuple[int, int]], origin: int) -> list[int]:
    """The origin, and then every candidate that a chain of comparisons leads to from there."""
    neighbours = defaultdict(list)
    for before, after in pairs:
        neighbours[before].append(after)
        neighbours[after].append(before)
    found, seen = [origin], {origin}
    for candidate in found:
        for other in neighbours[candidate]:
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
