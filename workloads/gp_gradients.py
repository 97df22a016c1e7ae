"""TensorFlow 2: gradients of a Gaussian-process regression on 1000×5 points. Look for pacing and async."""

import numpy as np
import tensorflow as tf

POINTS = 1000

random = np.random.RandomState(0)
inputs = tf.constant(random.rand(POINTS, 5))
targets = tf.constant(random.rand(POINTS, 1))
log_length, log_noise = (tf.Variable(0.0, dtype=tf.float64) for _ in range(2))


@tf.function
def gradients():
    with tf.GradientTape() as tape:
        scaled = inputs / tf.exp(log_length)
        norms = tf.reduce_sum(scaled**2, 1, keepdims=True)
        distances = norms + tf.transpose(norms) - 2 * tf.matmul(scaled, scaled, transpose_b=True)
        factor = tf.linalg.cholesky(tf.exp(-distances / 2) + tf.exp(log_noise) * tf.eye(POINTS, dtype=tf.float64))
        whitened = tf.linalg.triangular_solve(factor, targets)
        loss = tf.reduce_sum(whitened**2) / 2 + tf.reduce_sum(tf.math.log(tf.linalg.diag_part(factor)))
    return tape.gradient(loss, [log_length, log_noise])


def workload():
    return gradients()
