"""TensorFlow 1.x: feed a 100 MB NumPy array through feed_dict (tensorflow/tensorflow#17233)."""

import numpy as np
import tensorflow as tf

MEGABYTES = 100

batch = np.ones(MEGABYTES * 250_000, np.float32)
placeholder = tf.placeholder(tf.float32, batch.shape)
variable = tf.Variable(tf.zeros(batch.shape))
copy_in = tf.assign(variable, placeholder).op

session = tf.Session()
session.run(variable.initializer)


def workload():
    session.run(copy_in, feed_dict={placeholder: batch})
