"""On a real two-node Slurm, as `.ci/slurm` starts it."""

import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest

from bisector.measure.executors.slurm import FILE_LAG, QUEUE_POLL
from tests.conftest import events, unavailable, wait_until
from tests.wheelhouse import PRINTED

pytestmark = [pytest.mark.slurm, pytest.mark.usefixtures("empty_cache")]
SLURM = "--executor", "slurm", "--slurm-partition", "main", "--slurm-time", "10m"
# One node is ten times slower than the other. A job that finds `hold` calls its port, and waits if told to.
WORK = """import contextlib, demo, os, socket, time
with contextlib.suppress(OSError):
    call = socket.create_connection(("127.0.0.1", int(open("hold").read())))
    call.send(os.environ["SLURM_JOB_ID"].encode())
    time.sleep(999 if call.recv(4) else 0)
assert not os.path.exists("checkpoint")
open("checkpoint", "w")
print("cost", demo.cost() * {"n1": 1, "n2": 10}[os.environ["SLURMD_NODENAME"]])
"""


def queue():
    return subprocess.run(["squeue", "-h", "-o", "%i"], capture_output=True, text=True, check=True).stdout.split()


@pytest.fixture(autouse=True)
def cluster(user):
    if not shutil.which("sinfo") or subprocess.run(["sinfo"], capture_output=True).returncode:
        unavailable("no Slurm answers; .ci/slurm starts one")
    user.house.history([1, 1, 1, 3, 3])
    user.write("work.py", WORK)


def held_run(user, **variables):
    ends = "--good", "1.0", "--bad", "1.4", "--jobs", "2", "--out", "run", "--no-profile", "--no-explain"
    process = user.start("run", "--workload", "work.py", *ends, *PRINTED, *SLURM, *user.house.options, **variables)
    wait_until(lambda: events(user.home / "run", "timed"))
    with socket.create_server(("127.0.0.1", 0)) as ear:
        ear.settimeout(120)
        user.write("draft", str(ear.getsockname()[1])).rename(user.home / "hold")
        with ear.accept()[0] as call:
            job = call.recv(20).decode()
            call.send(b"wait")
    (user.home / "hold").unlink()
    return process, job


def test_a_killed_job_is_tried_again_and_nodes_may_differ(user):
    process, job = held_run(user)
    subprocess.run(["scancel", job], check=True)
    out, err = process.communicate()
    assert "demo 1.3 is the first bad release: 3.00× worse" in out, err
    assert f"job {job} ended without a result" in err
    blocks = [event["block"] for event in events(user.home / "run", "timed")]
    assert len({block["machine"]["id"] for block in blocks}) == 2
    assert {outcome["status"] for block in blocks for outcome in block["outcomes"]} == {"ok"}
    assert not (user.home / "checkpoint").exists()


def test_an_interrupt_cancels_our_jobs_whatever_the_users_filters_hide(user):
    process, _ = held_run(user, SQUEUE_PARTITION="other", SCANCEL_PARTITION="other")
    time.sleep(QUEUE_POLL * 3 + FILE_LAG)
    process.send_signal(signal.SIGINT)
    assert "without a result" not in process.communicate()[1]
    assert process.returncode == 130
    wait_until(lambda: not queue())
    assert user.call("resume", "run", "--json").json["first_bad"] == "1.3"


def test_resume_collects_jobs_that_finished_meanwhile(user):
    ends = "--baseline", "1.0", "--candidate", "1.4", "--jobs", "2", "--out", "run"
    with user.start("gate", "--workload", "work.py", *ends, *PRINTED, *SLURM, *user.house.options) as process:
        wait_until(
            lambda: events(user.home / "run", "built") and len(list(user.cache.glob("notes.bisector/jobs-*/*/id"))) == 2
        )
        process.kill()
    wait_until(lambda: not queue())
    submitted = set(user.cache.glob("notes.bisector/jobs-*/*/result"))
    (user.home / "run/work.py").write_text("raise SystemExit('measured again')")
    assert len(submitted) >= 2
    assert user.call("resume", "run").code == 1


def test_profiles_and_trials_run_as_jobs(user):
    user.explains = True
    done = user.bisect("1.2", "1.3", "--no-latest", *SLURM)
    assert [bool(event["profile"]["functions"]) for event in done.events("profiled")] == [True, True]
    assert [event["tried"] > 0 for event in done.events("ways-tried")] == [True]


def test_the_node_decides_the_device_and_wrong_options_are_named(user):
    assert user.measure("diagnose", "--workload", "work.py", *SLURM).json["device"] == "cpu"
    assert "the compute node has none" in user.bisect("1.0", "1.4", *SLURM, "--device", "gpu").err
    refused = user.bisect("1.0", "1.4", "--executor", "slurm", "--slurm-partition", "nowhere")
    assert refused.code == 4
    assert "Slurm refused the job" in refused.err


def test_a_cache_that_the_nodes_cannot_see(user):
    """A file system mounted for our process alone."""
    user.cache.mkdir()
    words = "--workload", "work.py", "--good", "1.0", "--bad", "1.4", *SLURM, *user.house.options
    private = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs cache && exec "$@"', "sh"]
    done = subprocess.run(
        [*private, sys.executable, "-m", "bisector", "run", *words],
        cwd=user.home,
        env=user.variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 4, done.stderr
    assert "shared file system" in done.stderr
