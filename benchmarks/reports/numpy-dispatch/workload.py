"""A cheap function on a tiny array, where only the call's overhead counts."""

import numpy as np

point = np.ones(3)


def workload():
    return np.ndim(point)
