"""Predict a small batch with a small model."""

import numpy as np
import xgboost

rng = np.random.RandomState(0)
X = rng.rand(200, 4)
model = xgboost.train({"max_depth": 3, "nthread": 1}, xgboost.DMatrix(X, label=X.sum(1)), 10)
rows = rng.rand(1000, 4)


def workload():
    return model.inplace_predict(rows)
