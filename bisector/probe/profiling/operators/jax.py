"""JAX's profiler, whose trace has XLA's operations; and for a script, the time of each program that XLA compiled."""

import contextlib
import glob
import gzip
import json
import os
import re
import sys
import tempfile
import time
from typing import Any, Iterator, List

from . import Row

MICROSECOND = 1e-6
NUMBERING = re.compile(r"[._]\d+")
"""XLA numbers its operations anew in each release."""


@contextlib.contextmanager
def watched(jax: Any, found: List[Row]) -> Iterator[None]:
    events: List[Any] = []
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            yield
        for path in glob.glob(os.path.join(folder, "**", "*.trace.json.gz"), recursive=True):
            with gzip.open(path, "rt") as file:
                events += json.load(file)["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if event.get("name") == "process_name"}
    for event in events:
        if "dur" in event and "hlo_op" in event.get("args", ()):
            is_on_a_card = "/device:GPU" in names.get(event["pid"], "")
            name, seconds = NUMBERING.sub("", event["name"]), event["dur"] * MICROSECOND
            found.append(("kernel" if is_on_a_card else "operator", name, seconds))


@contextlib.contextmanager
def watched_in_a_script(jax: Any, found: List[Row]) -> Iterator[None]:
    """A trace has an event for each operation in each turn of a compiled loop, which in a whole script are millions."""
    pjit: Any = sys.modules.get("jax._src.pjit")
    program: Any = getattr(sys.modules.get("jax._src.interpreters.pxla"), "ExecuteReplicated", None)
    if program and hasattr(pjit, "_get_fastpath_data"):  # from 0.4.19
        run = program.__call__

        def timed(self: Any, *arguments: Any) -> Any:
            began = time.perf_counter()
            results = jax.block_until_ready(run(self, *arguments))
            found.append(("program", self.name, time.perf_counter() - began))
            return results

        program.__call__ = timed
        pjit._get_fastpath_data = lambda *_, **__: None  # or every call but the first would stay in C++
    yield
