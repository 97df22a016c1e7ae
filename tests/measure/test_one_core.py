"""Two scripts at once on one core, and calls on one thread, with real probes."""

import os

import pytest

from bisector.measure.block import BlockTask
from bisector.measure.transports import ProcessTransport
from bisector.model.measurement import EarlierBlocks, MemoryNeed
from bisector.model.plan import THREAD_COUNTS, Plan
from bisector.model.question import Check
from tests.conftest import setting
from tests.measure.test_block import SUBJECTS, block, workload

COMPUTES = "import os, time\nbegan = time.monotonic()\nsum(range(10_000_000))\n"
TELLS_WHERE = COMPUTES + "import posix\nprint(began, time.monotonic(), *posix.sched_getaffinity(0))\n"


def may_share(folder, source, known=""):
    return block(folder, source, count=2, earlier=EarlierBlocks(may_share_a_core=tuple(known)), memory=MemoryNeed(1))


def test_both_scripts_are_held_to_the_same_core(tmp_path):
    measured = may_share(tmp_path, TELLS_WHERE, known="ab")
    first, second = (measured.output[name].split()[2:] for name in "ab")
    assert measured.block.interleaved is True
    assert measured.block.processes == 2
    assert len(first) == 1
    assert first == second


def test_a_script_that_counts_its_cores_gets_the_same_answer_as_alone(tmp_path):
    measured = may_share(tmp_path, COMPUTES + "print(len(os.sched_getaffinity(0)))", known="ab")
    assert measured.block.interleaved is True
    assert int(measured.output["a"]) == len(os.sched_getaffinity(0))


def test_a_script_that_in_part_works_until_a_deadline_is_measured_again_alone(tmp_path):
    source = COMPUTES + "for _ in range(5000):\n    time.perf_counter() < began + 0.05"
    measured = may_share(tmp_path, source, known="ab").block
    assert measured.interleaved is False
    assert measured.processes == 4


def test_a_new_version_first_runs_alone(tmp_path):
    measured = may_share(tmp_path, COMPUTES, known="a").block
    assert measured.interleaved is True
    assert measured.processes == 3


@pytest.mark.parametrize(
    "source",
    [
        "import time\ntime.sleep(0.3)",
        "import threading\nthreading.Thread(target=sum, args=[range(10_000_000)]).start()\nsum(range(10_000_000))",
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'sum(range(10_000_000))'])",
    ],
    ids=["sleeps", "has a thread", "has a child"],
)
def test_a_script_that_does_more_than_compute_is_never_started_beside_another(tmp_path, source):
    measured = may_share(tmp_path, source).block
    assert measured.interleaved is False
    assert measured.processes == 2


def test_scripts_that_prove_to_be_in_each_others_way_are_measured_again_alone(tmp_path):
    source = "import posix\nassert len(posix.sched_getaffinity(0)) > 1 or posix.cpu_count() == 1\n"
    source += "import time; time.sleep(0.1)"
    measured = may_share(tmp_path, source, known="ab").block
    assert measured.interleaved is False
    assert [outcome.status for outcome in measured.outcomes] == ["ok", "ok"]


@pytest.mark.parametrize(("variables", "count"), [((), "1"), ((("OMP_NUM_THREADS", "8"),), "8")])
def test_one_thread_gives_way_to_the_users_own_count(tmp_path, monkeypatch, variables, count):
    for name in THREAD_COUNTS:
        monkeypatch.delenv(name, raising=False)
    held = Check(workload(tmp_path, "import os\nprint(os.environ['OMP_NUM_THREADS'])"), plan=Plan(threads="one"))
    task = BlockTask(0, held, "test", SUBJECTS[:1], setting(tmp_path, transport=ProcessTransport(variables)))
    assert task().output["a"].strip() == count
