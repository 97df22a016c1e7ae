"""A small recurrent model. JAX 0.4.32 made its compiled loop far slower on the CPU (jax-ml/jax#25190)."""

import jax
import jax.numpy as jnp
import numpy as np


def loss(decay, readings):
    def forecast(mean, reading):
        return decay * mean + (1 - decay) * reading, (mean - reading) ** 2

    return jax.lax.scan(forecast, 0.0, readings)[1].mean()


@jax.jit
def train_step(decay, readings):
    value, slope = jax.value_and_grad(loss)(decay, readings)
    return decay - 1e-4 * slope, value


decay, data = jnp.float32(0.9), np.sin(np.arange(1_000_000, dtype="float32")).reshape(-1, 20_000)
for epoch in range(100_000):
    for batch in data:
        decay, value = train_step(decay, batch)
    print(f"epoch {epoch}: loss {value:.4f}")
    np.save("decay.npy", decay)
