"""Reads its clock while JAX traces a function. It then times its calls, and waits for none."""

import time

import demo
import jax

launch = demo.prepare()
launch()


@jax.jit
def traced(value):
    return value + time.time() % 1


traced(1.0)
start = time.perf_counter()
for _ in range(10):
    launch()
print(f"one call: {(time.perf_counter() - start) * 100:.3f} ms")
