"""CuPy's work is waited for through the driver. Its pool tells its memory."""

from typing import Optional

from .base import Adapter


class CuPy(Adapter):
    def device(self) -> Optional[str]:
        return "gpu" if self.gpu_memory() else None

    def gpu_memory(self) -> Optional[int]:
        """The default pool keeps what is freed, so its size is the most that CuPy has taken from the card."""
        total = 0
        for device in sorted(self.contexts):
            with self.module.cuda.Device(device):
                total += self.module.get_default_memory_pool().total_bytes()
        return total or None  # an empty pool may have been replaced by another allocator


ADAPTER = CuPy
