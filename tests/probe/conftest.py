"""A real probe, spoken to over its socket with nothing of the host side in between."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile

import pytest

from bisector.probe.protocol import Load, Placement, Program, Request, Watch, wire
from bisector.probe.protocol.files import GUARD_VARIABLE, START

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
        variables[GUARD_VARIABLE] = f"{os.path.dirname(address)}/imports"
        stack.enter_context(subprocess.Popen([python, START, address], cwd=folder, env=variables))
        channel = stack.enter_context(listener.accept()[0])
        channel.settimeout(AMPLE)
        self.stream = stack.enter_context(channel.makefile("rwb"))
        self.stream.readline()

    def ask(self, command, limit=AMPLE):
        self.stream.write(wire.encode(Request(command, limit)))
        self.stream.flush()
        reply, self.log = wire.decode(self.stream.readline())
        return reply

    def load(self, source, function="workload", limit=AMPLE, **watch):
        program = Program(str(self.folder / "work.py"), source, function)
        return self.ask(Load(program, Watch(**watch), Placement(), on_gpu=False, time_to_exit=5), limit)


@pytest.fixture
def start_probe(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda python=sys.executable: Probe(stack, tmp_path, python)


@pytest.fixture
def probe(start_probe):
    return start_probe()
