"""PyTorch: SGD with momentum 0.9 on a 1024→800→10 network. Look for drift and subnormals."""

import torch

torch.manual_seed(0)
inputs, labels = torch.rand(32, 1024), torch.randint(10, (32,))
network = torch.nn.Sequential(torch.nn.Linear(1024, 800), torch.nn.ReLU(), torch.nn.Linear(800, 10))
# A unit that dies gets no more gradient, so its momentum shrinks by 0.9 a step: subnormal after about 800.
optimiser = torch.optim.SGD(network.parameters(), lr=0.1, momentum=0.9)


def workload():
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(network(inputs), labels).backward()
    optimiser.step()
