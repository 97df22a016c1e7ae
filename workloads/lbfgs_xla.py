"""torch_xla: L-BFGS steps on a small network. Look for recompilation and host-sync."""

import torch
import torch_xla.core.xla_model as xm

torch.manual_seed(0)
device = xm.xla_device()
inputs, targets = torch.rand(256, 16).to(device), torch.rand(256, 1).to(device)
network = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1)).to(device)
optimiser = torch.optim.LBFGS(network.parameters(), lr=0.1, max_iter=2, history_size=10)


def loss():
    optimiser.zero_grad()
    value = torch.nn.functional.mse_loss(network(inputs), targets)
    value.backward()
    return value


def workload():
    return optimiser.step(loss)
