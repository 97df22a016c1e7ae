"""The same as cuda_graph.py, through CuPy."""

import time

import cupy
import demo

launch = demo.prepare()
launch()
with cupy.cuda.Stream(non_blocking=True) as stream:
    stream.begin_capture()
    captured_at = time.time()
    launch()
    graph = stream.end_capture()
    graph.launch()
    start = time.perf_counter()
    for _ in range(10):
        graph.launch()
    print(f"one replay: {(time.perf_counter() - start) * 100:.3f} ms")
