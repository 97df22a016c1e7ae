"""PyTorch queues work on a GPU, and runs it at once on the CPU."""

import sys
from typing import Any, Optional

from .base import Adapter, Tally

READS = ("item", "tolist", "cpu", "__bool__", "__float__", "__int__")


class Torch(Adapter):
    _frames, _seconds = 0, 0.0

    def _uses_cuda(self) -> bool:
        """Without starting CUDA. Early releases have only the private flag."""
        cuda = getattr(self.module, "cuda", None)
        return bool(getattr(cuda, "is_initialized", lambda: getattr(cuda, "_initialized", False))())

    def barrier(self) -> None:
        if self._uses_cuda():
            self.module.cuda.synchronize()

    def count(self, compiles: Tally, syncs: Tally) -> None:
        def on_device(tensor: Any) -> bool:
            return bool(tensor.device.type not in ("cpu", "meta"))

        # Patched methods would break Dynamo's graphs for nothing where there is no device.
        if self.module.cuda.is_available():
            count_reads(self.module, syncs, on_device)

    def poll(self, compiles: Tally) -> None:
        dynamo = sys.modules.get("torch._dynamo.utils")
        if dynamo is None:
            return
        frames = dynamo.counters["stats"]["unique_graphs"]
        times = getattr(dynamo, "compilation_time_metrics", None) or getattr(dynamo, "compilation_metrics", {})
        seconds = max((sum(values) for values in times.values()), default=0.0)  # the outermost phase
        compiles.add(seconds - self._seconds, frames - self._frames)
        self._frames, self._seconds = frames, seconds

    def device(self) -> Optional[str]:
        return "gpu" if self.gpu_memory() else "cpu"

    def commit(self) -> Optional[str]:
        return self.module.version.git_version or None

    def gpu_memory(self) -> Optional[int]:
        return int(self.module.cuda.max_memory_allocated()) if self._uses_cuda() else None


def count_reads(torch: Any, syncs: Tally, on_device: Any) -> None:
    for name in READS:
        setattr(torch.Tensor, name, syncs.wrap(getattr(torch.Tensor, name), on_device))


ADAPTER = Torch
