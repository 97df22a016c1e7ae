"""Reads its clock during a capture, which any wait would spoil. It then times the replays, and waits for none."""

import time

import demo
import torch

launch = demo.prepare()
launch()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    captured_at = time.time()
    launch()
graph.replay()
start = time.perf_counter()
for _ in range(10):
    graph.replay()
print(f"one replay: {(time.perf_counter() - start) * 100:.3f} ms")
