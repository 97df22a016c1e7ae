"""`--metric gpu-memory`: the peak that the framework reports for the card."""

from bisector.model.measurement import Outcome
from bisector.model.metrics.memory import Memory


class GpuMemory(Memory):
    keyword = "gpu-memory"
    needs_gpu = True
    can_be_zero = True
    worse = "higher in GPU memory"
    better = "lower in GPU memory"

    def value(self, outcome: Outcome) -> float | None:
        return outcome.gpu_memory

    def why_no_value(self, outcome: Outcome, printed: str | None) -> str | None:
        return "its framework reported no GPU memory" if outcome.gpu_memory is None else None
