"""Keras' fit, with its progress bar."""

import os

os.environ["KERAS_BACKEND"] = "jax"

import demo
import keras
import numpy as np

model = keras.Sequential([keras.Input((64,)), keras.layers.Dense(128, activation="relu"), keras.layers.Dense(1)])
model.compile("adam", "mse")
work = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda batch, logs: demo.work())
model.fit(np.ones((32_000, 64), "float32"), np.ones(32_000, "float32"), epochs=1000, callbacks=[work])
