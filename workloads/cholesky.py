"""JAX: a 2048×2048 Cholesky factorisation. Look for async; try --sweep BATCH=1,2,4 --sweep SIZE=512,1024."""

import jax
import jax.numpy as jnp

SIZE = 2048
BATCH = 1

noise = jax.random.normal(jax.random.PRNGKey(0), (BATCH, SIZE, SIZE))
matrices = noise @ noise.transpose(0, 2, 1) + SIZE * jnp.eye(SIZE)
factorise = jax.jit(jnp.linalg.cholesky)


def workload():
    return factorise(matrices)
