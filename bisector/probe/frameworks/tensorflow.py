"""`Session.run` waits by itself. Eager operations are queued on a GPU, and in asynchronous mode."""

import importlib
import re
import sys
from typing import Any, List, Optional

from ..protocol import CPU_ONLY
from ..results.returned import arrays_at_a_glance
from .base import Adapter, Tally

EAGER = "tensorflow.python.eager.context"


class TensorFlow(Adapter):
    _cards: Optional[List[Any]] = None

    def _context(self) -> Any:
        """The eager context, once the workload has used it."""
        context: Any = getattr(sys.modules.get(EAGER), "_context", None)
        started = getattr(context, "_context_handle", None) is not None
        return context if started and context.executing_eagerly() else None

    def _gpus(self, context: Any) -> List[Any]:
        if self._cards is None:
            self._cards = [name for name in context.devices() if ":GPU:" in name]
        return self._cards

    def _can_sync(self) -> bool:
        return hasattr(getattr(self.module.test, "experimental", None), "sync_devices")

    def follows_results(self) -> bool:
        """Only on a GPU, in the releases that have no `sync_devices`."""
        context = self._context()
        return bool(context and self._gpus(context) and not self._can_sync())

    def wait(self, result: Any) -> None:
        if not self.follows_results():
            return
        arrays = arrays_at_a_glance(result)
        if arrays is None:
            self.barrier()
            return
        for array in arrays:
            if type(array).__name__ == "EagerTensor":
                self.module.reshape(array, [-1])[:1].numpy()

    def barrier(self) -> None:
        context = self._context()
        if context is None:
            return
        # This empties the host's queue in asynchronous mode. It does not wait for a GPU.
        if hasattr(context, "sync_executors"):
            context.sync_executors()
        elif getattr(context, "executor", None):
            context.executor.wait()
        elif hasattr(context, "async_wait"):
            context.async_wait()
        if self._gpus(context) and self._can_sync():
            self.module.test.experimental.sync_devices()
        else:
            for card in self._gpus(context):
                with self.module.device(card):  # one stream runs in order, so this ends after the rest
                    self.module.add(1.0, 1.0).numpy()

    def count(self, compiles: Tally, syncs: Tally) -> None:
        device = self.module.device

        def watched(name: Any) -> Any:
            self.asked_for_gpu = self.asked_for_gpu or "gpu" in str(name).lower()
            return device(name)

        self.module.device = watched
        # Every trace of a tf.function passes here, also when the function itself is made anew each call.
        graphs: Any = sys.modules["tensorflow.python.framework.func_graph"]
        graphs.func_graph_from_py_func = compiles.wrap(graphs.func_graph_from_py_func)
        tensor = sys.modules["tensorflow.python.framework.ops"]._EagerTensorBase
        tensor._numpy = syncs.wrap(tensor._numpy, lambda value: "GPU" in value.device)

    def device(self) -> Optional[str]:
        context = self._context()
        if context is not None:
            return "gpu" if self._gpus(context) and self.gpu_memory() != 0 else "cpu"
        if EAGER in sys.modules and not self.contexts:  # it was only imported, or its sessions kept off the card
            return "cpu"
        return "gpu" if self.module.test.is_built_with_cuda() and self._lists_a_gpu() else "cpu"

    def _lists_a_gpu(self) -> bool:
        listed = importlib.import_module("tensorflow.python.client.device_lib").list_local_devices()
        return any(device.device_type == "GPU" for device in listed)

    def opens_contexts(self) -> bool:
        """Up to 2.3, XLA's own devices get one even when a missing library keeps all work off the card."""
        if self._context() is not None:
            return True
        return tuple(map(int, self.module.__version__.split(".")[:2])) <= (2, 3)

    def refusal(self) -> Optional[str]:
        if not self.module.test.is_built_with_cuda():
            return CPU_ONLY
        physical = getattr(getattr(self.module, "config", None), "list_physical_devices", None)
        has_a_card = physical("GPU") if physical else self._lists_a_gpu()
        return None if has_a_card else ""

    def commit(self) -> Optional[str]:
        found = re.search(r"-g([0-9a-f]{7,40})", str(self.module.__git_version__))
        return found.group(1) if found else None

    def gpu_memory(self) -> Optional[int]:
        context = self._context()
        if not context or not self._gpus(context) or not hasattr(context, "get_memory_info"):
            return None
        return sum(context.get_memory_info(card)["peak"] for card in self._gpus(context))


ADAPTER = TensorFlow
