"""A silent loop with no end, whose steps JAX only queues."""

import demo
import jax
import jax.numpy as jnp


@jax.jit
def train_step(weights):
    for _ in range(demo.COST):
        weights = jnp.tanh(weights @ weights)
    return weights


weights = jnp.ones((200, 200))
while True:
    weights = train_step(weights)
