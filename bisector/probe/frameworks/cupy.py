"""CuPy's work is waited for through the driver. Its pool tells its memory."""

from typing import Optional

from .base import Adapter


class CuPy(Adapter):
    def is_recording(self) -> bool:
        """Asking for the current stream starts the driver, so there must be a context already."""
        if not self.contexts:
            return False
        stream = self.module.cuda.get_current_stream()
        return hasattr(stream, "is_capturing") and bool(stream.is_capturing())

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
