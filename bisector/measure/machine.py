"""The facts about a machine that are kept with every block."""

import hashlib
import os
import platform
import re
import socket
from functools import cache
from pathlib import Path

import psutil

from bisector.measure.gpu import visible
from bisector.model.measurement import Machine


@cache
def _cpu() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return found[1] if found else platform.machine()


def describe_machine(with_gpu: bool = True, variables: visible.Variables = ()) -> Machine:
    name = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
    cards = visible.cards(variables) if with_gpu else []
    return Machine(
        id=hashlib.sha256(f"{name} {_cpu()}".encode()).hexdigest()[:8],
        system=f"Linux {platform.release().split('-')[0]} {platform.machine()}",
        cpu=_cpu(),
        cores=len(os.sched_getaffinity(0)),
        memory=psutil.virtual_memory().total,
        load=round(os.getloadavg()[0], 2),
        gpu=cards[0] if cards else None,
        more_gpus=tuple(cards[1:]),
    )
