"""TensorFlow's profiler; or before 2.2, the trace of each `Session.run`."""

import contextlib
import glob
import importlib
import os
import re
import sys
import tempfile
from typing import Any, ContextManager, Iterator, List

from . import Row

MICROSECOND, PICOSECOND = 1e-6, 1e-12
TRACE_FORMAT = ("tensorflow.tsl.profiler.protobuf.xplane_pb2", "tensorflow.core.profiler.protobuf.xplane_pb2")
"""The module that reads a trace, from 2.12 and before."""
NODE_AND_TYPE = re.compile(r"(?:[^: ]+:|EagerLocalExecute: (?!__inference_))(\w+)")
"""How the profiler names the event of a graph's node, and of an eager operation that is no `tf.function`."""
TYPE_IN_A_LABEL = re.compile(r"= (\w+)\(")


def watched(tensorflow: Any, found: List[Row]) -> ContextManager[None]:
    profiler = getattr(getattr(tensorflow, "profiler", None), "experimental", None)
    return _profiled(profiler, found) if hasattr(profiler, "start") else _sessions_traced(found)


@contextlib.contextmanager
def _profiled(profiler: Any, found: List[Row]) -> Iterator[None]:
    for name in TRACE_FORMAT:
        with contextlib.suppress(ImportError):
            space = importlib.import_module(name).XSpace()
            break
    with tempfile.TemporaryDirectory() as folder:
        profiler.start(folder)
        yield
        profiler.stop()
        for path in glob.glob(os.path.join(folder, "**", "*.xplane.pb"), recursive=True):
            with open(path, "rb") as file:
                space.MergeFromString(file.read())
    for plane in space.planes:
        for line in plane.lines:
            is_a_stream = plane.name.startswith("/device:GPU") and line.name.startswith("Stream")
            for event in line.events:
                name, seconds = plane.event_metadata[event.metadata_id].name, event.duration_ps * PICOSECOND
                operation = NODE_AND_TYPE.fullmatch(name) if plane.name.startswith("/host") else None
                if is_a_stream:
                    found.append(("kernel", name, seconds))
                elif operation:
                    found.append(("operator", operation.group(1), seconds))


@contextlib.contextmanager
def _sessions_traced(found: List[Row]) -> Iterator[None]:
    messages = importlib.import_module("tensorflow.core.protobuf.config_pb2")
    base = sys.modules["tensorflow.python.client.session"].BaseSession
    run, tracing = base.run, messages.RunOptions(trace_level=messages.RunOptions.FULL_TRACE)

    def traced(session: Any, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        trace = messages.RunMetadata() if run_metadata is None else run_metadata
        result = run(session, fetches, feed_dict, options or tracing, trace)
        for device in trace.step_stats.dev_stats:
            for node in device.node_stats:
                seconds, label = node.all_end_rel_micros * MICROSECOND, TYPE_IN_A_LABEL.search(node.timeline_label)
                if device.device.endswith("/stream:all"):
                    found.append(("kernel", node.node_name.rpartition(":")[2], seconds))
                elif label and "/stream:" not in device.device:
                    found.append(("operator", label.group(1), seconds))
        return result

    base.run = traced
    yield
    base.run = run
