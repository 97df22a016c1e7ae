"""JAX is asynchronous on every device."""

import contextlib
import os
import sys
import time
from typing import Any, Dict, Iterator, List, Optional

from ..protocol import CPU_ONLY
from ..results.returned import arrays_at_a_glance, arrays_in
from .base import Adapter, Tally

BRIDGES = ("jax._src.xla_bridge", "jax._src.lib.xla_bridge", "jax.lib.xla_bridge")
"""The module that holds the started backends, under each name that it has had."""
ON_A_CARD = {"gpu", "cuda", "rocm"}
"""Platforms."""
REAL_WAIT = 1e-4
"""Seconds, for an array that cannot say whether it is ready. One that is ready answers in about a microsecond."""


class Jax(Adapter):
    forgets_at_exit = ("device", "opens_contexts", "refusal", "gpu_memory")  # JAX clears its backends then

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._markers: Dict[Any, Any] = {}
        self._step: Any = None
        self._has_waited = False
        self._results_hold_arrays = True

    def _backends(self) -> List[Any]:
        """Those that the workload has started. Asking JAX for a device would start one."""
        for name in BRIDGES:
            started = getattr(sys.modules.get(name), "_backends", None)
            if started:
                return list(started.values())
        return []

    def follows_results(self) -> bool:
        return True

    def wait(self, result: Any) -> None:
        if not self._results_hold_arrays:
            return  # should that change, the barrier and `late_work` still wait before the clock is read
        arrays = arrays_at_a_glance(result)
        if arrays is None:
            self.barrier()
            return
        for array in arrays:
            if _can_wait_for(array):
                array.block_until_ready()

    def barrier(self) -> None:
        """JAX has no barrier, but a device runs a thread's computations in order: wait for a trivial last one."""
        if not self._markers:
            self.find_devices()
        for marker in self._markers.values():
            self._step(marker).block_until_ready()
            self._has_waited = True

    def find_devices(self) -> bool:
        """A card gets its marker once the workload has used it, or the marker would pass for work on that card."""
        known, jax = len(self._markers), self.module
        for device in jax.local_devices() if self._backends() else ():
            if device not in self._markers and (device.platform not in ON_A_CARD or _peak(device) != 0):
                self._step = self._step or jax.jit(lambda value: value + 1)
                self._markers[device] = jax.device_put(sys.modules["numpy"].zeros((), "float32"), device)
        return 0 < known < len(self._markers)

    def is_recording(self) -> bool:
        core = sys.modules.get("jax._src.core") or sys.modules.get("jax.core")
        return not getattr(core, "trace_state_clean", lambda: True)()

    def is_ready_to_wait(self) -> bool:
        return self._has_waited or not self._backends()

    def late_work(self, result: Any) -> Iterator[None]:
        """Transfers, and computations that another thread started, do not queue before the barrier's.

        JAX's own list of arrays is asked first. It is quick however large the result is, so such work has next to
        no time to end unseen.
        """
        for backend in self._backends():
            if hasattr(backend, "live_arrays"):
                for array in backend.live_arrays():
                    if _is_running(array):
                        with contextlib.suppress(RuntimeError):  # a failure counts only if it was returned
                            array.block_until_ready()
                        yield
        returned = [array for array in arrays_in(result) if _can_wait_for(array)]
        self._results_hold_arrays = bool(returned)
        for array in returned:
            if _had_to_wait_for(array):
                yield

    def count(self, compiles: Tally, syncs: Tally) -> None:
        def listen(event: str, seconds: float, **_: Any) -> None:
            if event.startswith("/jax/core/compile/"):
                compiles.add(seconds, int(event.endswith("backend_compile_duration")))

        self.module.monitoring.register_event_duration_secs_listener(listen)
        array = sys.modules["jax._src.array"].ArrayImpl
        array._value = property(syncs.wrap(array._value.fget))

    def device(self) -> Optional[str]:
        if not self._backends():
            return None
        platform = str(self.module.default_backend())
        if platform not in ON_A_CARD:
            return platform
        return "cpu" if self.gpu_memory() == 0 else "gpu"

    def opens_contexts(self) -> bool:
        return bool(self._backends()) and (self._has_a_card() or bool(self._cuda_error()))

    def _has_a_card(self) -> bool:
        platforms = {getattr(backend, "platform", "") for backend in self._backends()}
        return bool(ON_A_CARD & {self.module.default_backend(), *platforms})

    def _cuda_error(self) -> str:
        for name in BRIDGES:
            for attribute in ("_backend_errors", "_backends_errors"):
                errors = getattr(sys.modules.get(name), attribute, {})
                if errors.get("cuda") or errors.get("gpu"):
                    return str(errors.get("cuda") or errors["gpu"])
        return ""

    def chose_the_cpu(self) -> Optional[bool]:
        chosen = [os.environ.get("JAX_PLATFORMS"), os.environ.get("JAX_PLATFORM_NAME")]
        for option in ("jax_platforms", "jax_platform_name"):
            with contextlib.suppress(AttributeError, KeyError):
                chosen.append(self.module.config.values[option])
        return any(platforms.lower().split(",")[0] == "cpu" for platforms in chosen if platforms)

    def refusal(self) -> Optional[str]:
        if not self._backends() or self._has_a_card():
            return None
        error = self._cuda_error()
        has_plugin = any(name.startswith("jax_plugins.xla_cuda") for name in list(sys.modules))
        # A jaxlib without CUDA tries that backend all the same, and misses this class.
        return error if has_plugin or (error and "GpuAllocatorConfig" not in error) else CPU_ONLY

    def commit(self) -> Optional[str]:
        return self.module.version._git_hash or None

    def gpu_memory(self) -> Optional[int]:
        if not self._backends():
            return None
        peaks = [_peak(device) for device in self.module.local_devices() if device.platform in ON_A_CARD]
        return sum(filter(None, peaks)) if peaks and None not in peaks else None


def _peak(card: Any) -> Optional[int]:
    """None where its allocator keeps no peak."""
    with contextlib.suppress(AttributeError, KeyError, TypeError):
        return int(card.memory_stats()["peak_bytes_in_use"])
    return None


def _can_wait_for(array: Any) -> bool:
    """A donated buffer is deleted, and cannot be waited for."""
    return hasattr(array, "block_until_ready") and not (hasattr(array, "is_deleted") and array.is_deleted())


def _is_running(array: Any) -> bool:
    try:
        return not array.is_deleted() and not array.is_ready()
    except (AttributeError, RuntimeError):  # a release too old to tell, or another thread has just donated it
        return False


def _had_to_wait_for(array: Any) -> bool:
    """An array that is ready is waited for too, since that raises the error of a failed computation."""
    running = _is_running(array)
    start = time.perf_counter()
    array.block_until_ready()
    return running if hasattr(array, "is_ready") else time.perf_counter() - start > REAL_WAIT


ADAPTER = Jax
