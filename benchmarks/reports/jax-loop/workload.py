"""A moving average, one reading at a time, in a compiled loop."""

import jax
import jax.numpy as jnp

readings = jnp.sin(jnp.arange(100_000.0))


@jax.jit
def average(readings):
    return jax.lax.fori_loop(0, len(readings), lambda turn, mean: 0.9 * mean + 0.1 * readings[turn], 0.0)


def workload():
    return average(readings)
