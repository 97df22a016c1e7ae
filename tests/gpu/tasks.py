"""Blocks with real probes on this interpreter, which expect a GPU. `this_machine` gives them one."""

import sys

from bisector.measure.block import BlockTask
from bisector.measure.session import Subject
from bisector.model.candidate import Environment
from bisector.model.metrics import metric_named
from bisector.model.question import Check, Workload
from tests.conftest import setting

SUBJECTS = tuple(Subject(name, Environment("", sys.executable, "", "")) for name in "ab")
FOUR = "4 H100, driver 580"


def on_the_gpu(folder, **more):
    """The stand-in driver keeps its state in files, which all processes must see."""
    return setting(folder, device="gpu", shared=tuple(map(str, folder.glob("driver-notes"))), **more)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def workload(folder, source):
    function = "workload" if "def workload" in source else None
    return Workload("w.py", str(folder / "w.py"), "w.py", source, function, str(folder))


def block(folder, source, sides=1, metric="time", setting=None, **more):
    check = Check(workload(folder, source), metric_named(metric))
    return BlockTask(0, check, "test", SUBJECTS[:sides], setting or on_the_gpu(folder), **more)()


def outcome(folder, source, **more):
    return block(folder, source, **more).block.outcomes[0]


def driver_notes(folder, name):
    """The numbers on each line of `contexts` or `launches`. See standins/machine.h."""
    path = folder / "driver-notes" / name
    return [tuple(map(float, line.split())) for line in path.read_text().splitlines()] if path.exists() else []
