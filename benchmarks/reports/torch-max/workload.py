"""The likeliest class for each item of a batch."""

import torch

torch.manual_seed(1)
logits = torch.randn(1024, 1000)


def workload():
    return torch.max(logits, 1)
