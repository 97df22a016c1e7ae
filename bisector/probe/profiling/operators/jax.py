"""JAX's profiler, whose trace has XLA's operations."""

import contextlib
import glob
import gzip
import json
import os
import re
import tempfile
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
