"""Each candidate's level, by least squares over all the comparisons that connect them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from bisector.stats.interval import FAR_APART, Estimate, Noise, trimmed_mean

Groups = Mapping[tuple[int, int], Sequence[float]]


def levels(groups: Groups, origin: int, near: Noise, far: Noise) -> dict[int, Estimate]:
    """The log ratio against `origin` of every candidate that comparisons connect with it.

    `near` is the noise of a comparison of like versions, and `far` that of two that are far apart.
    """
    neighbours = defaultdict(list)
    for before, after in groups:
        neighbours[before].append(after)
        neighbours[after].append(before)
    row, queue = {origin: 0}, [origin]
    for node in queue:
        for other in neighbours[node]:
            if other not in row:
                row[other] = len(row)
                queue.append(other)

    weights, totals = np.zeros((len(row), len(row))), np.zeros(len(row))
    for (before, after), values in groups.items():
        if before in row:
            a, b, centre = row[before], row[after], trimmed_mean(values)
            deviation = max(near.deviation, far.deviation * (abs(centre) >= FAR_APART))
            weight = len(values) / deviation**2
            weights[[a, b, a, b], [a, b, b, a]] += (weight, weight, -weight, -weight)
            total = weight * centre
            totals[a] -= total
            totals[b] += total
    covariance = np.linalg.inv(weights[1:, 1:])
    centres = covariance @ totals[1:]
    found = {
        node: Estimate(float(centres[i]), math.sqrt(covariance[i, i]), far.freedom) for i, node in enumerate(queue[1:])
    }
    return {origin: Estimate(0.0, 0.0, far.freedom)} | found
