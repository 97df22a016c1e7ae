"""PyTorch queues work on a GPU, and runs it at once on the CPU."""

import contextlib
import functools
import os
import sys
from typing import Any, List, Optional, Tuple

from ..protocol import CPU_ONLY
from .base import Adapter, Tally

READS = ("item", "tolist", "cpu", "__bool__", "__float__", "__int__")
RESETS = ("_cuda_resetPeakMemoryStats", "_cuda_resetMaxMemoryAllocated", "_accelerator_resetPeakStats")
"""Every way to reset the peak of memory ends in one of these."""


class Torch(Adapter):
    _frames, _seconds = 0, 0.0

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._used: List[Tuple[int, ...]] = []
        """For each device, the arguments that name it. The only one needs none."""
        self._peak_before_a_reset = 0
        native = getattr(module, "_C", None)
        for name in RESETS:
            if hasattr(native, name):
                setattr(native, name, self._keeping_the_peak(getattr(native, name)))

    def _uses_cuda(self) -> bool:
        """Without starting CUDA. Early releases have only the private flag."""
        cuda = getattr(self.module, "cuda", None)
        return bool(getattr(cuda, "is_initialized", lambda: getattr(cuda, "_initialized", False))())

    def _has_used(self, device: int, count: int) -> bool:
        """Without making a context there, as waiting for it would."""
        has_context = getattr(getattr(self.module, "_C", None), "_cuda_hasPrimaryContext", None)
        if has_context and not getattr(getattr(self.module, "version", None), "hip", None):
            return bool(has_context(device))
        return count == 1 or bool(self.module.cuda.max_memory_allocated(device))

    def find_devices(self) -> bool:
        if not self._uses_cuda():
            return False
        known, count = len(self._used), getattr(self.module.cuda, "device_count", lambda: 1)()
        for device in range(count):
            arguments = (device,) if count > 1 else ()
            if arguments not in self._used and self._has_used(device, count):
                self._used.append(arguments)
        return len(self._used) > known

    def barrier(self) -> None:
        for arguments in self._used:
            try:
                self.module.cuda.synchronize(*arguments)
            except TypeError:  # before 1.1
                with self.module.cuda.device(*arguments):
                    self.module.cuda.synchronize()

    def is_recording(self) -> bool:
        is_capturing = getattr(self.module.cuda, "is_current_stream_capturing", None) if self._uses_cuda() else None
        return bool(is_capturing and is_capturing())

    def count(self, compiles: Tally, syncs: Tally) -> None:
        def on_device(tensor: Any) -> bool:
            return bool(tensor.device.type not in ("cpu", "meta"))

        # Patched methods would break Dynamo's graphs for nothing where there is no device. Asking for one would start
        # the driver, after which the script could neither choose its card nor fork.
        is_for_a_card = self.module.version.cuda or getattr(self.module.version, "hip", None)
        if is_for_a_card and os.environ.get("CUDA_VISIBLE_DEVICES") != "":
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

    def opens_contexts(self) -> bool:
        return bool(self._used)

    def refusal(self) -> Optional[str]:
        if self.module.cuda.is_available():
            return None
        with contextlib.suppress(AttributeError):
            if self.module.version.cuda is None:
                return CPU_ONLY
        try:
            self.module.cuda.init()  # it raises what `is_available` warns of only once
        except Exception as error:
            return str(error)
        return ""

    def built_for(self) -> Optional[str]:
        return self.module.version.cuda or None

    def commit(self) -> Optional[str]:
        return self.module.version.git_version or None

    def gpu_memory(self) -> Optional[int]:
        if not self._uses_cuda():
            return None
        peaks = sum(int(self.module.cuda.max_memory_allocated(*arguments)) for arguments in self._used)
        return max(peaks, self._peak_before_a_reset)

    def _keeping_the_peak(self, reset: Any) -> Any:
        @functools.wraps(reset)
        def kept(*arguments: Any, **keywords: Any) -> Any:
            self.find_devices()
            self._peak_before_a_reset = self.gpu_memory() or 0
            return reset(*arguments, **keywords)

        return kept


def count_reads(torch: Any, syncs: Tally, on_device: Any) -> None:
    for name in READS:
        setattr(torch.Tensor, name, syncs.wrap(getattr(torch.Tensor, name), on_device))


ADAPTER = Torch
