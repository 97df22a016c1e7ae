"""Inductor fuses the passes into one kernel, which Triton builds with the machine's C compiler."""

import demo
import torch

launch = torch.compile(demo.prepare())


def workload():
    launch()
