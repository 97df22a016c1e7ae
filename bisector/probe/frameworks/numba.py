"""Numba's work is waited for through the driver. It keeps no peak of memory, so we follow its allocations."""

import functools
import sys
from typing import Any, Optional

from .base import Adapter

DRIVER = "numba.cuda.cudadrv.driver"


class Numba(Adapter):
    _peak: Optional[int] = None
    _is_watching = False

    def _contexts(self) -> Any:
        devices = sys.modules[DRIVER].driver.devices.values()
        return [device.primary_context for device in devices if device.primary_context is not None]

    def watch_memory(self) -> None:
        manager: Any = getattr(sys.modules.get(DRIVER), "NumbaCUDAMemoryManager", None)
        if manager is None or self._is_watching:
            return
        self._is_watching, allocate = True, manager.memalloc

        @functools.wraps(allocate)
        def memalloc(*args: Any, **kwargs: Any) -> Any:
            memory = allocate(*args, **kwargs)
            managers = (context.memory_manager for context in self._contexts())
            held = sum(block.size for each in managers for block in list(each.allocations.values()))
            self._peak = max(self._peak or 0, held)
            return memory

        manager.memalloc = memalloc

    def device(self) -> Optional[str]:
        return "gpu" if self._contexts() else None

    def gpu_memory(self) -> Optional[int]:
        return self._peak


ADAPTER = Numba
