"""A training script: forked workers that read a clock, pinned memory, and a checkpoint that it writes over."""

import os
import time

import demo
import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
launch = demo.prepare()
model = torch.nn.Linear(64, 1).to(device)
if os.path.exists("last.pt"):
    print("resuming from", len(open("last.pt", "rb").read()), "bytes")  # noqa: SIM115
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
rows = torch.utils.data.TensorDataset(torch.randn(640, 64), torch.randn(640, 1))


def stamped(batch):
    return *torch.utils.data.default_collate(batch), time.time()


loader = torch.utils.data.DataLoader(rows, 32, num_workers=2, pin_memory=device == "cuda", collate_fn=stamped)
for epoch in range(2):
    start = time.time()
    for inputs, targets, _ in loader:
        launch()
        loss = torch.nn.functional.mse_loss(model(inputs.to(device)), targets.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch} took {time.time() - start:.3f} s, loss {loss.item():.4f}")
    torch.save(model.state_dict(), "last.pt")
