"""What each means of the view costs a process, and whether workloads that use files keep their true ratio.

python -m benchmarks.view

The truth is the same script run by hand, in turn with bisector's blocks. The target for an overlay is 0.15 s.
"""

import os
import shutil
import sqlite3
import sys
from pathlib import Path
from statistics import median
from unittest import mock

from benchmarks.bench import call, project, table
from bisector.cache import MARK
from bisector.measure.block import BlockTask
from bisector.measure.session import Subject
from bisector.measure.view import View
from bisector.measure.view.layer import FOLDER
from bisector.model.candidate import Environment
from bisector.model.explaining import Tweak
from bisector.model.metrics import DEFAULT_METRIC, metric_named
from bisector.model.question import Check, Workload
from tests.conftest import setting
from tests.measure.view.test_random_workloads import LAUNCHERS

ROUNDS = 11
FILES_IN_THE_PROJECT = 2000
PACKAGE = """import os, sqlite3
def write_small():
    os.makedirs("out", exist_ok=True)
    for number in range(1000 * {cost}):
        with open(f"out/{{number}}", "wb") as file: file.write(bytes(4000))
def read_small():
    for name in 2 * {cost} * os.listdir("data"):
        with open(f"data/{{name}}", "rb") as file: file.read()
def edit_small():
    for name in {cost} * os.listdir("data"):
        with open(f"data/{{name}}", "ab") as file: file.write(b"!")
def checkpoint():
    for _ in range({cost}):
        with open("model", "wb") as file:
            file.write(bytes(30_000_000)); os.fsync(file)
def query():
    for _ in range({cost}):
        sqlite3.connect("table.db").execute("select count(*) from rows where blob like '%x%'").fetchone()
"""
JOBS = {
    "write_small": "Writes thousands of new files",
    "read_small": "Reads thousands of files",
    "edit_small": "Appends to thousands of files",
    "checkpoint": "Overwrites and syncs a 30 MB checkpoint",
    "query": "Scans a 100 MB SQLite table",
}
PYTHON = Environment("", sys.executable, "", "")
SCRIPT = "import demo, time\nbegan = time.perf_counter()\ndemo.{}()\nprint(time.perf_counter() - began)"


def fill(folder):
    (folder / "data").mkdir()
    for number in range(FILES_IN_THE_PROJECT):
        (folder / "data" / str(number)).write_bytes(bytes(4000))
    with sqlite3.connect(folder / "table.db") as database:
        database.execute("create table rows (blob)")
        database.executemany("insert into rows values (?)", [("a" * 1000,)] * 100_000)
    os.sync()


def own_setting(folder):
    (folder / f"cache{MARK}").mkdir(exist_ok=True)
    return setting(folder / f"cache{MARK}/views")


def block(folder, source, subjects, own, metric=DEFAULT_METRIC):
    script = Workload("w.py", f"{folder}/w.py", "w.py", source, None, str(folder))
    return BlockTask(0, Check(script, metric), "", subjects, own)().block


def seconds_for_a_process(folder):
    """Over one that has no view. The first process, which makes the copy, is given apart."""
    subjects, viewed, bare = (Subject("a", PYTHON),), own_setting(folder), own_setting(folder)

    def without_a_view():
        nothing = {"prepare": lambda view: view.layer.put_right({"/": FOLDER}), "entering": lambda *_: [], "prefix": ""}
        with mock.patch.multiple(View, **nothing):
            return block(folder, "pass", subjects, bare).seconds

    first, *later = (block(folder, "pass", subjects, viewed).seconds - without_a_view() for _ in range(ROUNDS + 1))
    return [f"{first:.2f} s", f"{median(later):.2f} s"]


def ratios(folder, job):
    """In a view and by hand, in turn."""
    wheels, own = sorted(map(str, folder.glob("wheels/*.whl"))), own_setting(folder)
    subjects = tuple(Subject(wheel, PYTHON, (Tweak("PYTHONPATH", wheel),)) for wheel in wheels)
    in_a_view, by_hand = [], []

    def seconds_by_hand(wheel):
        seconds = float(call(sys.executable, "-c", SCRIPT.format(job), cwd=folder, PYTHONPATH=wheel).stdout)
        shutil.rmtree(folder / "out", ignore_errors=True)
        os.sync()
        return seconds

    for _ in range(ROUNDS):
        fast, slow = map(seconds_by_hand, wheels)
        by_hand.append(slow / fast)
        measured = block(folder, SCRIPT.format(job), subjects, own, metric_named(r"output:(\S+)"))
        fast, slow = (outcome.printed for outcome in measured.outcomes)
        in_a_view.append(slow / fast)
    return f"{median(in_a_view):.2f}× ({median(by_hand):.2f}×)"


def main():
    with project([1, 3], code=lambda cost: PACKAGE.format(cost=cost)) as demo:
        fill(demo.folder)
        columns = []
        for launcher in LAUNCHERS.values():
            done = call(*launcher, sys.executable, "-m", "benchmarks.view", demo.folder, cwd=Path.cwd())
            columns.append(done.stdout.splitlines() or sys.exit(done.stderr))
    names = ["The first process", "Each later process", *JOBS.values()]
    table(["", *LAUNCHERS], zip(names, *columns, strict=True))


if __name__ == "__main__" and sys.argv[1:]:  # under one of the launchers
    project_folder = Path(sys.argv[1])
    print(*seconds_for_a_process(project_folder), *(ratios(project_folder, job) for job in JOBS), sep="\n")
elif __name__ == "__main__":
    main()
