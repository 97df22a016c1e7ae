"""A sparse linear programme with many variables and few constraints."""

import numpy as np
from scipy import optimize, sparse

gains = np.random.RandomState(0).rand(1500)
limits = sparse.random(5, gains.size, density=0.1, random_state=0)


def workload():
    return optimize.linprog(-gains, A_ub=limits, b_ub=np.ones(5), bounds=(0, 1), method="highs").fun
