"""torch_xla only records operations until the step ends, and then runs them asynchronously."""

import importlib
import sys
from typing import Any, Optional

from .base import Adapter, Tally
from .torch import count_reads

NANOSECONDS_IN_A_SECOND = 1e9


class TorchXla(Adapter):
    _count, _seconds, _counting = 0, 0.0, False

    def _started(self) -> bool:
        started = getattr(self.module._XLAC, "_xla_runtime_is_initialized", None)
        return started is None or bool(started())

    def _end_step(self) -> Any:
        model = importlib.import_module("torch_xla.core.xla_model")
        getattr(self.module, "sync", model.mark_step)()
        return model

    def follows_results(self) -> bool:
        return True

    def wait(self, result: Any) -> None:
        # While the result is alive: the work behind a tensor that has been dropped is never run.
        if self._started():
            self._end_step()

    def barrier(self) -> None:
        if self._started():
            self._end_step().wait_device_ops()

    def count(self, compiles: Tally, syncs: Tally) -> None:
        self._counting = True
        count_reads(sys.modules["torch"], syncs, lambda tensor: tensor.device.type == "xla")

    def poll(self, compiles: Tally) -> None:
        if self._counting and self._started():
            metrics = importlib.import_module("torch_xla.debug.metrics")
            count, nanoseconds = (metrics.metric_data("CompileTime") or (0, 0))[:2]
            seconds = nanoseconds / NANOSECONDS_IN_A_SECOND
            compiles.add(seconds - self._seconds, count - self._count)
            self._count, self._seconds = count, seconds

    def device(self) -> Optional[str]:
        kind = str(importlib.import_module("torch_xla.runtime").device_type()).lower()
        return "gpu" if kind == "cuda" else kind

    def commit(self) -> Optional[str]:
        return importlib.import_module("torch_xla.version").__xla_gitrev__ or None


ADAPTER = TorchXla
