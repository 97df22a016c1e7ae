"""A job of many hours, with a loader's workers and a checkpoint for each epoch. No step waits for the card."""

import demo
import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
launch = demo.prepare()
model = torch.nn.Linear(64, 1).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
rows = torch.utils.data.TensorDataset(torch.randn(64_000, 64), torch.randn(64_000, 1))
loader = torch.utils.data.DataLoader(rows, 32, num_workers=2, pin_memory=device == "cuda")
for _ in range(900):
    torch.save(model.state_dict(), "last.pt")
    for batch in loader:
        launch()
        inputs, targets = (part.to(device, non_blocking=True) for part in batch)
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
