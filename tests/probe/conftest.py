"""A real probe, spoken to over its socket with nothing of the host side in between."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import bisector.probe

START = Path(bisector.probe.__file__).with_name("start.py")
AMPLE = 120
"""Seconds that nothing here comes near, however busy the machine is."""


class Probe:
    def __init__(self, stack, folder, python):
        self.folder = folder
        # Not under pytest's folder: a socket's path holds 108 bytes at most.
        address = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")) + "/probe"
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(address)
        listener.listen(1)
        listener.settimeout(AMPLE)
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        stack.enter_context(subprocess.Popen([python, START, address], cwd=folder, env=variables))
        channel = stack.enter_context(listener.accept()[0])
        channel.settimeout(AMPLE)
        self.stream = stack.enter_context(channel.makefile("rwb"))
        self.stream.readline()

    def ask(self, do, limit=AMPLE, **arguments):
        self.stream.write(json.dumps({"do": do, "limit": limit, **arguments}).encode() + b"\n")
        self.stream.flush()
        return json.loads(self.stream.readline())

    def load(self, source, **more):
        job = {"path": str(self.folder / "work.py"), "source": source, "function": "workload", "modules": []}
        job |= {"args": [], "keywords": {}, "watch": False, "flush_subnormals": False, "core": None, "alone": False}
        job |= {"timed_imports": more.get("modules", []), "prefix": "", "time_to_exit": 5}
        job |= {"watch_memory": False, "has_company": False, "bare": False, "pinned": False}
        return self.ask("load", **(job | more))


@pytest.fixture
def start_probe(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda python=sys.executable: Probe(stack, tmp_path, python)


@pytest.fixture
def probe(start_probe):
    return start_probe()
