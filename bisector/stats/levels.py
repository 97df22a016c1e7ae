"""Each candidate's level, by least squares over all the comparisons that connect them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from bisector.stats.interval import Estimate, Noise, trimmed_mean

Groups = Mapping[tuple[int, int], Sequence[float]]


def levels(groups: Groups, origin: int, noise: Noise) -> dict[int, Estimate]:
    """The log ratio against `origin` of every candidate that comparisons connect with it."""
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
            a, b, count = row[before], row[after], len(values)
            weights[[a, b, a, b], [a, b, b, a]] += (count, count, -count, -count)
            total = count * trimmed_mean(values)
            totals[a] -= total
            totals[b] += total
    covariance = np.linalg.inv(weights[1:, 1:])
    centres = covariance @ totals[1:]
    found = {
        node: Estimate(float(centres[i]), noise.deviation * math.sqrt(covariance[i, i]), noise.freedom)
        for i, node in enumerate(queue[1:])
    }
    return {origin: Estimate(0.0, 0.0, noise.freedom)} | found
