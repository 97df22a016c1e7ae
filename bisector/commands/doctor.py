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

from packaging.version import Version

from bisector.cache import Cache
from bisector.environments.gpu.cuda import why_not
from bisector.environments.interpreter import inspect, installed_paths, known_pythons
from bisector.environments.recipes import Recipe, Recipes
from bisector.environments.target import Target
from bisector.errors import BisectorError
from bisector.measure.block import BlockTask
from bisector.measure.gpu import visible
from bisector.measure.machine import describe_machine
from bisector.measure.session import Setting, Subject
from bisector.measure.transports import ProcessTransport, clean_variables
from bisector.measure.view import Views
from bisector.model.candidate import Environment
from bisector.model.measurement import Block
from bisector.model.metrics import DEFAULT_METRIC
from bisector.model.question import DEFAULT_THRESHOLD, DEFAULT_TIMEOUT, Check, IndexOptions, Workload
from bisector.packages.index.listing import Index
from bisector.report.sentences.machine import machine_text
from bisector.stats.blocks import observations
from bisector.words import listed, size_text

BUSY_LOOP = "def workload():\n    sum(number * number for number in range(30000))\n"
NOISE_BLOCKS = 6
"""Enough to tell a quiet machine from a loud one, in about two seconds."""
ENOUGH_DISK = 10e9
"""Bytes. A bisection of a framework's CPU builds takes several gigabytes."""
SLURM_ANSWERS_IN = 3
"""Seconds. Left alone, `sinfo` goes on trying a dead controller for a minute."""

PROTECTION = {
    "overlay": "an overlay keeps all of a workload's writes private",
    "landlock": "no overlay here: a workload runs in a copy of its folder, and Landlock refuses writes elsewhere",
    "copy": "no overlay or Landlock here: a workload runs in a copy of its folder, and writes elsewhere are real",
}

Seen = tuple[bool, str]
"""Whether all is well, and what was seen."""


@dataclass(frozen=True)
class Examined:
    name: str
    ok: bool
    detail: str


def _gpu() -> Seen:
    cards = [
        f"{card.name} (driver {card.driver}, {size_text(card.free)} free, {card.other_users} other users)"
        for card in visible.cards()
    ]
    return bool(cards), "; ".join(cards) or f"none: {visible.why_none()}"


def _gpu_builds(recipe: Recipe, target: Target) -> Seen:
    """From the recipe alone. `--dry-run` shows the choice for a range, with what the indexes really have."""
    builds = sorted(recipe.builds_here, key=lambda build: Version(build.cuda))
    running = list(dict.fromkeys(build.cuda for build in builds if not why_not(build, target)))
    said = [
        f"GPU builds for CUDA {listed(running, most=len(running))} run here" if running else "no GPU build runs here"
    ]
    newest = [build for build in recipe.builds_of(None) if not why_not(build, target)]
    if newest:
        said.append(f"the newest releases get {next((one for one in newest if one.default), newest[0]).title}")
    refused: dict[str, dict[str, None]] = {}
    for build in (build for build in builds if build.cuda not in running):
        refused.setdefault(why_not(build, target), {})[build.cuda] = None
    said += [f"one for CUDA {'/'.join(versions)} {reason}" for reason, versions in refused.items()]
    return bool(running), "; ".join(said)


def _docker() -> Seen:
    from bisector.measure.transports.docker import engine

    info = engine().info()
    runtime = "with" if "nvidia" in info.get("Runtimes", {}) else "without"
    return True, f"engine {info['ServerVersion']}, {runtime} the NVIDIA runtime"


def _slurm() -> Seen:
    if not shutil.which("sinfo"):
        return False, "none: there is no sinfo on the PATH"
    with contextlib.suppress(subprocess.SubprocessError):
        command = ["sinfo", "-h", "-o", "%P (%D nodes)"]
        listing = subprocess.run(command, capture_output=True, text=True, timeout=SLURM_ANSWERS_IN, check=True)
        return True, f"partitions {listed(listing.stdout.splitlines())}"
    return False, "its controller does not answer"


def _pythons() -> Seen:
    here = [python for python in known_pythons() if any(map(inspect, installed_paths(python)))]
    return True, f"{listed(here, most=len(here)) or 'none'} here; others are taken from conda-forge"


def _index(options: IndexOptions, cache: Cache) -> Seen:
    index = Index(options, cache)
    began = time.monotonic()
    files = index.files("pip")
    if index.down():
        return False, f"{index.describe(index.down())} does not answer; listings come from the cache"
    answered = f"{index} answered in {time.monotonic() - began:.1f} s"
    if files:
        answered += ", with upload times" if files[0].uploaded else ", but without upload times"
    return True, answered


def _disk(cache: Cache) -> Seen:
    free = shutil.disk_usage(cache.root).free
    return free > ENOUGH_DISK, f"{size_text(free)} free for the cache at {cache.root}"


def _blocks_of_twins(count: int, cache: Cache) -> list[Block]:
    our_own = Environment(key="", executable=sys.executable, python="", lock="")
    twins = Subject("one", our_own), Subject("other", our_own)
    with cache.scratch() as scratch, cache.scratch() as folder:
        workload = Workload("noise", f"{folder}/noise.py", "", BUSY_LOOP, "workload", str(folder))
        setting = Setting(ProcessTransport(), Views(scratch), DEFAULT_TIMEOUT)
        return [BlockTask(number, Check(workload), "noise", twins, setting)().block for number in range(count)]


def _files(cache: Cache) -> Seen:
    [block] = _blocks_of_twins(1, cache)
    if means := block.outcomes[0].witnessed.view:
        return means != "copy", PROTECTION[means]
    return False, f"no process starts in a view: {block.outcomes[0].reason}"


def _noise(cache: Cache) -> Seen:
    blocks = _blocks_of_twins(NOISE_BLOCKS, cache)
    changes = observations(blocks, DEFAULT_METRIC, ["one", "other"])
    spread = pstdev([change.typical for change in changes], mu=0)
    seen = (
        f"the same code against itself differs by {spread:.1%} from block to block, at load {blocks[-1].machine.load}"
    )
    return spread < DEFAULT_THRESHOLD, seen


def examine(options: IndexOptions) -> Iterator[Examined]:
    yield Examined("machine", True, machine_text(describe_machine(with_gpu=False)))
    target = Target("gpu", cards=tuple(visible.cards()), library_path=clean_variables().get("LD_LIBRARY_PATH", ""))
    frameworks = Recipes().with_gpu_builds() if target.cards else []
    with contextlib.closing(Cache()) as cache:
        looks: dict[str, Callable[[], Seen]] = {
            "gpu": _gpu,
            **{recipe.name: partial(_gpu_builds, recipe, target) for recipe in frameworks},
            "docker": _docker,
            "slurm": _slurm,
            "interpreters": _pythons,
            "index": partial(_index, options, cache),
            "disk": partial(_disk, cache),
            "your files": partial(_files, cache),
            "noise": partial(_noise, cache),
        }
        for name, look in looks.items():
            try:
                yield Examined(name, *look())
            except BisectorError as error:
                yield Examined(name, False, str(error))
