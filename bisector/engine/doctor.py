"""What this machine offers, and how noisy it is."""

import contextlib
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import pstdev

from bisector.errors import BisectorError
from bisector.measure import gpu
from bisector.measure.block import BlockTask
from bisector.measure.machine import describe_machine
from bisector.measure.session import Setting, Subject
from bisector.measure.transport import ProcessTransport
from bisector.model.candidate import Environment
from bisector.model.question import Check, Sources, Workload
from bisector.provision.cache import Cache
from bisector.provision.index import Index
from bisector.provision.interpreter import inspect, installed_paths, known_pythons
from bisector.report.text import machine_text
from bisector.stats.blocks import observations
from bisector.words import listed, size_text

BUSY_LOOP = "def workload():\n    sum(number * number for number in range(30000))\n"
Said = tuple[bool, str]


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


def _gpu() -> Said:
    cards = [
        f"{c.name} (driver {c.driver}, {size_text(c.free)} free, {c.other_users} other users)" for c in gpu.cards()
    ]
    return bool(cards), "; ".join(cards) or f"none: {gpu.why_none()}"


def _docker() -> Said:
    from bisector.measure.docker import engine

    info = engine().info()
    runtime = "with" if "nvidia" in info.get("Runtimes", {}) else "without"
    return True, f"engine {info['ServerVersion']}, {runtime} the NVIDIA runtime"


def _slurm() -> Said:
    if not shutil.which("sinfo"):
        return False, "none: there is no sinfo on the PATH"
    with contextlib.suppress(subprocess.SubprocessError):
        listing = subprocess.run(
            ["sinfo", "-h", "-o", "%P (%D nodes)"], capture_output=True, text=True, timeout=3, check=True
        )
        return True, f"partitions {listed(listing.stdout.splitlines())}"
    return False, "its controller does not answer"


def _pythons() -> Said:
    here = [python for python in known_pythons() if any(map(inspect, installed_paths(python)))]
    return True, f"{listed(here, 20) or 'none'} here; others are taken from conda-forge"


def _index(sources: Sources, cache: Cache) -> Said:
    index, began = Index(sources, cache), time.monotonic()
    files = index.files("pip")
    if index.offline:
        return False, f"{index} does not answer; listings come from the cache"
    times = "" if not files else ", with upload times" if files[0].uploaded else ", but without upload times"
    return True, f"{index} answered in {time.monotonic() - began:.1f} s{times}"


def _disk(cache: Cache) -> Said:
    free = shutil.disk_usage(cache.root).free
    return free > 10e9, f"{size_text(free)} free for the cache at {cache.root}"


def _noise() -> Said:
    check = Check(Workload("noise", "/noise.py", "", BUSY_LOOP, "workload", "/"))
    subjects = tuple(Subject(name, Environment("", sys.executable, "", "")) for name in "ab")
    blocks = [
        BlockTask(number, 0, check, "noise", subjects, Setting(ProcessTransport(), 60))().block for number in range(6)
    ]
    spread = pstdev([item.typical for item in observations(blocks, 0, check.metric, "ab")], mu=0)
    return (
        spread < 0.05,
        f"the same code against itself differs by {spread:.1%} from block to block, at load {blocks[-1].machine.load}",
    )


def examine(sources: Sources) -> Iterator[Finding]:
    yield Finding("machine", True, machine_text(describe_machine(with_gpu=False)))
    with contextlib.closing(Cache()) as cache:
        checks: dict[str, Callable[[], Said]] = {
            "gpu": _gpu,
            "docker": _docker,
            "slurm": _slurm,
            "interpreters": _pythons,
        }
        checks |= {"index": partial(_index, sources, cache), "disk": partial(_disk, cache), "noise": _noise}
        for name, check in checks.items():
            try:
                yield Finding(name, *check())
            except BisectorError as error:
                yield Finding(name, False, str(error))
