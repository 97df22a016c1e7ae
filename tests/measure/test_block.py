"""Real probes on this interpreter, with workloads that misbehave."""

import sys

import psutil
import pytest

from bisector.measure.block import BlockTask
from bisector.measure.profile import ProfileTask
from bisector.measure.profile.native import native_shares
from bisector.measure.session import Subject
from bisector.model.candidate import Environment
from bisector.model.measurement import MemoryNeed
from bisector.model.metrics import metric_named
from bisector.model.question import Check, Workload
from tests.conftest import setting

SUBJECTS = tuple(Subject(name, Environment("", sys.executable, "", "")) for name in "ab")


def workload(folder, source):
    return Workload(
        "w.py", str(folder / "w.py"), "w.py", source, "workload" if "def workload" in source else None, str(folder)
    )


def block(folder, source, count=1, timeout=60, metric="time", shared=(), **more):
    check = Check(workload(folder, source), metric_named(metric))
    return BlockTask(
        0, check, "test", SUBJECTS[:count], setting(folder, timeout, shared=tuple(map(str, shared))), **more
    )()


@pytest.mark.parametrize(
    ("source", "status", "reason"),
    [
        ("input()", "crashed", "EOFError"),
        ("import sys; sys.exit(0)", "ok", ""),
        ("import sys; sys.exit(3)", "crashed", "sys.exit(3)"),
        ("import sys\ndef workload(): sys.exit(0)", "crashed", "sys.exit(0)"),
        ("import os; os._exit(7)", "crashed", "status 7"),
        ("import os; os.kill(os.getpid(), 9)", "crashed", "lack of memory"),
        ("bytearray(1 << 60)", "out-of-memory", "MemoryError"),
        ("import os; os.fork()", "ok", ""),
        ("import sys; sys.stdout.close()", "ok", ""),
        ("import asyncio\nasync def workload(): raise KeyError('awaited')", "crashed", "awaited"),
        ("raise OSError('no kernel image is available')", "crashed", "cannot run on this machine's GPU"),
    ],
)
def test_endings(tmp_path, source, status, reason):
    [outcome] = block(tmp_path, source).block.outcomes
    assert outcome.status == status, outcome.reason
    assert reason in outcome.reason


@pytest.mark.parametrize(("ending", "status"), [("", "ok"), ("time.sleep(999)", "timeout")])
def test_a_daemon_is_not_left_behind(tmp_path, ending, status):
    daemon = "import os, time\nif not os.fork():\n os.setsid()\n pid = os.fork()\n if not pid: time.sleep(999)\n"
    source = f"{daemon} open('pid', 'w').write(str(pid))\n os._exit(0)\nos.wait()\n{ending}"
    assert block(tmp_path, source, timeout=2, shared=[tmp_path]).block.outcomes[0].status == status
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_flood_of_invalid_output_is_bounded(tmp_path):
    source = "import os\nfor _ in range(300): os.write(1, b'\\xff' * 2**20)\nprint('\\nspeed 1,200')"
    measured = block(tmp_path, source, metric=r"output:speed (\S+)")
    assert measured.block.outcomes[0].printed == 1200
    assert len(measured.output["a"]) < 70_000


def test_the_waiting_process_is_stopped(tmp_path):
    source = """import os, time
open(f"{os.getpid()}.pid", "w").close()
def running(pid):
    return open(f"/proc/{pid}/stat").read().split()[2] != "T"
def workload():
    for name in set(os.listdir()) - {f"{os.getpid()}.pid"}:
        while running(name[:-4]): time.sleep(0.001)
"""
    outcomes = block(tmp_path, source, 2, timeout=10, shared=[tmp_path]).block.outcomes
    assert [outcome.status for outcome in outcomes] == ["ok", "ok"]


@pytest.mark.parametrize(("call", "moved"), [("spin()", True), ("pool.submit(spin).result()", False)])
def test_only_a_lone_thread_is_moved_between_cores(tmp_path, call, moved):
    source = f"""import os, time, concurrent.futures
pool = concurrent.futures.ThreadPoolExecutor(1)
os.sched_setaffinity = lambda *_: print("moved")
def spin():
    end = time.thread_time() + 0.01
    while time.thread_time() < end: pass
def workload():
    {call}
    print("called")
"""
    assert ("moved" in block(tmp_path, source).output["a"].split()[-10:]) == moved


def test_two_that_do_not_fit_run_one_after_the_other(tmp_path):
    found = block(tmp_path, "def workload(): pass", 2, memory=MemoryNeed(1 << 60)).block
    assert found.interleaved is False
    assert [bool(outcome.wall) for outcome in found.outcomes] == [True, True]


def test_slow_calls_get_few_samples_and_quick_ones_are_batched(tmp_path):
    [slow] = block(tmp_path, "import time\ndef workload(): time.sleep(0.6)").block.outcomes
    [quick] = block(tmp_path, "def workload(): pass").block.outcomes
    assert len(slow.wall) <= 5
    assert quick.calls >= 100


def test_a_profile_needs_no_attaching(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: "/bin/false")
    source = "def busy():\n    for _ in range(99999): pass\ndef workload(): busy()"
    found = ProfileTask(SUBJECTS[0], Check(workload(tmp_path, source)), setting(tmp_path))()
    assert max(found.functions, key=lambda item: item.own).symbol.label == "busy (w.py)"
    assert found.native == ()
    assert "could not attach" in found.note


def test_native_samples_go_to_the_innermost_named_frame():
    assert native_shares("f (w.py:1);copy (lib.so);0x7f (libc.so) 30\nf (w.py:1) 10", 4.0) == (
        {"copy (lib.so)": 3.0},
        0.1,
    )


def test_asking_for_a_gpu_that_is_not_there(user):
    user.house.history([1, 1])
    done = user.bisect("1.0", "1.1", "--device", "gpu", CUDA_VISIBLE_DEVICES="")
    assert done.code == 4
    assert "There is no GPU" in done.err
    assert "Use --device cpu" in done.err
    done = user.bisect("1.0", "1.1", "--metric", "gpu-memory", CUDA_VISIBLE_DEVICES="")
    assert "Choose another --metric" in done.err
