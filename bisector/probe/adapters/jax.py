"""JAX is asynchronous on every device."""

import contextlib
import sys
from typing import Any, List, Optional

from .base import Adapter, Tally


class Jax(Adapter):
    follows_results = True

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._markers: Optional[List[Any]] = None

    def _started(self) -> bool:
        """Asking for a device would start a backend that the workload never used."""
        names = ("jax._src.xla_bridge", "jax._src.lib.xla_bridge", "jax.lib.xla_bridge")
        return any(getattr(sys.modules.get(name), "_backends", None) for name in names)

    def wait(self, leaves: List[Any]) -> None:
        for leaf in leaves:
            if hasattr(leaf, "block_until_ready") and not isinstance(leaf, type) and not _deleted(leaf):
                leaf.block_until_ready()

    def barrier(self) -> None:
        """JAX has no barrier, but a device runs computations in order: wait for a trivial last one."""
        if self._markers is None:
            if not self._started():
                return
            jax = self.module
            zero = sys.modules["numpy"].zeros((), "float32")
            self._markers = [jax.device_put(zero, device) for device in jax.local_devices()]
            self._step = jax.jit(lambda value: value + 1)
        for marker in self._markers:
            self._step(marker).block_until_ready()

    def count(self, compiles: Tally, syncs: Tally) -> None:
        def listen(event: str, seconds: float, **_: Any) -> None:
            if event.startswith("/jax/core/compile/"):
                compiles.add(seconds, int(event.endswith("backend_compile_duration")))

        self.module.monitoring.register_event_duration_secs_listener(listen)
        array = sys.modules["jax._src.array"].ArrayImpl
        array._value = property(syncs.wrap(array._value.fget))

    def device(self) -> Optional[str]:
        if not self._started():
            return None
        used = {self.module.default_backend()}
        with contextlib.suppress(AttributeError):
            if used == {"gpu"} and not self.gpu_memory():
                used = {"cpu"}
        return str(used.pop())

    def commit(self) -> Optional[str]:
        return self.module.version._git_hash or None

    def gpu_memory(self) -> Optional[int]:
        cards = [device for device in self.module.local_devices() if device.platform == "gpu"]
        return sum(card.memory_stats()["peak_bytes_in_use"] for card in cards) if cards else None


def _deleted(array: Any) -> bool:
    """A donated buffer cannot be waited for."""
    return hasattr(array, "is_deleted") and bool(array.is_deleted())


ADAPTER = Jax
