"""PyTorch's autograd profiler, which every release has."""

import contextlib
import re
from typing import Any, Dict, Iterator, List

from . import Row

MICROSECOND = 1e-6
OPERATOR = re.compile(r"(?!autograd::|torch::|profiler::)([a-z_]+::)?[a-z_][a-z0-9_]*")
"""Less regions such as `Optimizer.step` and `AddBackward0`, which only hold operators."""


@contextlib.contextmanager
def watched(torch: Any, found: List[Row]) -> Iterator[None]:
    has_kineto = hasattr(getattr(torch, "profiler", None), "ProfilerActivity")  # from 1.8.1; it also sees the card
    with torch.profiler.profile() if has_kineto else torch.autograd.profiler.profile() as profiler:
        yield
    events = profiler.events() if has_kineto else profiler.function_events
    spans = [(getattr(event, "time_range", None) or event.cpu_interval, event) for event in events]
    busy_until: Dict[int, float] = {}
    for span, event in sorted(spans, key=lambda pair: (pair[0].start, -pair[0].end)):
        seconds = (span.end - span.start) * MICROSECOND
        if str(getattr(event, "device_type", "")).endswith("CUDA"):
            if not getattr(event, "is_user_annotation", False):
                found.append(("kernel", event.name, seconds))
        elif OPERATOR.fullmatch(event.name) and span.start >= busy_until.get(event.thread, span.start):
            # Only the outermost: which helpers an operator calls changes from release to release.
            busy_until[event.thread] = span.end
            found.append(("operator", event.name if "::" in event.name else "aten::" + event.name, seconds))
