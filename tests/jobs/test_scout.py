"""Which loop is taken as the step, in real processes."""

import sys

import pytest

from bisector.measure import jobs
from bisector.measure.block import BlockTask
from bisector.measure.session import Subject
from bisector.model.candidate import Environment
from bisector.model.job import Loop
from bisector.model.plan import USUAL_PLAN, Plan
from bisector.model.question import Check, Workload
from bisector.probe.jobs import claim
from tests.conftest import setting

LIBRARY = """import time
def work(): time.sleep(0.005)
def fit(epochs):
    for epoch in range(epochs):
        for update in range(5000):
            for part in range(2):
                work()
def wait():
    end = time.time() + 1.2
    while time.time() < end:
        time.sleep(0.005)
"""


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(jobs, "SCOUT_AFTER", 0.1)
    monkeypatch.setattr(jobs, "PATIENCE", 0.5)


def scouted(folder, source, plan=USUAL_PLAN, sides="a"):
    (folder / "site-packages/lib").mkdir(parents=True)
    (folder / "site-packages/lib/__init__.py").write_text(LIBRARY)
    source = f"import itertools, sys, time; sys.path.append({str(folder / 'site-packages')!r}); import lib\n{source}"
    check = Check(Workload("w.py", str(folder / "w.py"), "w.py", source, None, str(folder)), as_posted=True, plan=plan)
    subjects = tuple(Subject(name, Environment("", sys.executable, "", "", modules=(name,))) for name in sides)
    return BlockTask(0, check, "test", subjects, setting(folder, 600))()


@pytest.mark.parametrize(
    ("source", "line", "steps", "cycle"),
    [
        ("for step in itertools.count(): lib.work()", 2, 0, 0),
        ("select_action = lib.work\nwhile time.time():\n    select_action()", 3, 0, 0),
        ("for epoch in range(900):\n    for batch in enumerate(range(1000)):\n        lib.work()", 3, 900_000, 1000),
        ("for step in range(10**6):\n    for layer in 'abc': lib.work()\n    if step % 700 == 0: pass", 2, 10**6, 700),
        ("for row in range(60): lib.work()\nfor step in range(10**6): lib.work()", 3, 10**6, 0),
        ("losses = [lib.work() for step in range(10**6)]", 2, 10**6, 0),
    ],
)
def test_the_users_loop(tmp_path, source, line, steps, cycle):
    job = scouted(tmp_path, source).job
    assert (job.loop.file, job.loop.line, job.steps, job.cycle) == (str(tmp_path / "w.py"), line, steps, cycle)


def test_a_packages_loop_is_known_by_its_call_too(tmp_path):
    loop = scouted(tmp_path, "lib.fit(100)").job.loop
    assert (loop.file, loop.head, loop.function) == ("lib/__init__.py", "for update in range(5000):", "fit")
    assert (loop.calls, loop.rounds) == ("work", 2)


@pytest.mark.parametrize("source", ["for step in range(80): lib.work()", "lib.wait()"])
def test_a_script_that_ends_is_timed_again_with_nobody_looking(tmp_path, source):
    result = scouted(tmp_path, f"{source}\nprint('traced', sys.gettrace() is not None)")
    assert (result.job, result.block.outcomes[0].status, result.output["a"]) == (None, "ok", "traced False\n")


def test_a_loop_that_was_passed_over_gives_way_to_the_next(tmp_path):
    source = "for row in range(10**6):\n    if lib.work() or row > 100: break\nfor step in range(10**6): lib.work()"
    assert scouted(tmp_path, source, Plan(passed_over=(Loop(str(tmp_path / "w.py"), 2),))).job.loop.line == 4


def test_a_side_that_crashes_late_leaves_the_other_to_be_watched(tmp_path):
    is_the_first = "__import__('os').environ['BISECTOR_GUARD'].split()[1] == 'a'"
    source = f"if {is_the_first}: time.sleep(0.4); 1 / 0\nfor step in range(10**6): lib.work()"
    assert scouted(tmp_path, source, sides="ab").job.loop.line == 3


def test_a_second_claim_leaves_the_first_as_it_is(tmp_path):
    assert [claim(str(tmp_path), "found", text) for text in (b"first", b"second")] == [True, False]
    assert (tmp_path / "found").read_bytes() == b"first"
