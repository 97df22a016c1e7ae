"""Ctrl-C ends every stage. Each here would hang for many minutes; `benchmarks/interrupts.py` times the ending."""

import contextlib
import json
import signal
import threading

import psutil
import pytest

from tests.conftest import wait_until
from tests.repository import demo_repository
from tests.wheelhouse import PRINTED, costing

HANG = "open({mark!r}, 'w').close(); import time; time.sleep(999)\n"
FAR_SOONER = 30


def hang_at(index, path, mark):
    def fault(requested):
        if requested.startswith(path):
            mark.touch()
            threading.Event().wait(999)

    index.fault = fault


def stuck_run(stage, user, index):
    """Starts a run that hangs in that stage, and returns it once it does."""
    mark = user.write("marks/README", "").with_name("stuck")
    hang = HANG.format(mark=str(mark))
    user.house.add("lib", "1")
    for minor in range(2):
        code = hang if stage == "import check" else costing(1 + 2 * minor)
        user.house.add("demo", f"1.{minor}", code, requires=["lib"])
    ends = "--good", "1.0", "--bad", "1.1"
    match stage:
        case "listing":
            hang_at(index, "/simple/demo", mark)
        case "listing a lock":
            hang_at(index, "/simple/lib", mark)
            ends = "--good", user.write("old.txt", "demo==1.0\nlib==1"), "--bad", user.write("new.txt", "demo==1.1")
        case "download":
            hang_at(index, "/files/demo", mark)
        case "uv":
            hang_at(index, "/files/lib", mark)
        case "fetching a repository":
            hang_at(index, "/repo", mark)
            ends = *ends, "--repo", index.url.replace("/simple", "/repo")
        case "building a commit":
            demo_repository(user.home / "repo").commit("Hang", {"back.py": hang})
            ends = "--good", "v1", "--bad", "main", "--repo", "repo"
        case "block":
            user.write("work.py", f"import demo\n{hang}")
        case "profile":
            user.write("work.py", f"import demo, sys\nprint('cost', demo.cost())\nif sys.getprofile(): {hang}")
    words = "run", "--workload", "work.py", *ends, "--share", "marks", *PRINTED, *index.options
    run = user.start(*words, BISECTOR_HTTP_TIMEOUT="999", GIT_ALLOW_PROTOCOL="file:http")
    wait_until(lambda: mark.exists() or run.poll() is not None)
    assert mark.exists(), run.communicate()[1]
    return run


STAGES = [
    "listing",
    "listing a lock",
    "download",
    "uv",
    "fetching a repository",
    "building a commit",
    "import check",
    "block",
    "profile",
]
IN_EVERY_TEST_RUN = ("download", "import check", "block")


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    "stage", [pytest.param(stage, marks=() if stage in IN_EVERY_TEST_RUN else pytest.mark.slow) for stage in STAGES]
)
def test_ctrl_c_ends_the_run_and_all_that_it_started(user, index, stage):
    with stuck_run(stage, user, index) as run:
        started = psutil.Process(run.pid).children(recursive=True)
        try:
            run.send_signal(signal.SIGINT)
            said = run.communicate(timeout=FAR_SOONER)[1]
            wait_until(lambda: all(map(is_gone, started)), FAR_SOONER)
        finally:
            run.kill()
    assert run.returncode == 130, said
    assert "Interrupted" in said
    assert "Traceback" not in said


def test_ctrl_c_keeps_what_was_confirmed_and_resume_goes_on(user):
    """The release with the small step hangs, and is only needed once the large step has been confirmed."""
    mark, freed = user.write("marks/README", "").with_name("stuck"), user.home / "freed"
    for minor, cost in enumerate([1, 1.3, 1.3, 1.3, 9]):
        user.house.add("demo", f"1.{minor}", costing(cost))
    waits = f"if demo_version == '1.1' and not os.path.exists({str(freed)!r}): {HANG.format(mark=str(mark))}"
    version = "import importlib.metadata as data; demo_version = data.version('demo')"
    user.write("work.py", f"import demo, os\n{version}\n{waits}print('cost', demo.cost())\n")
    words = (
        "run",
        "--workload",
        "work.py",
        "--good",
        "1.0",
        "--bad",
        "1.4",
        "--out",
        "out",
        "--share",
        "marks",
        *PRINTED,
    )
    with user.start(*words, *user.house.options) as run:
        try:
            wait_until(lambda: mark.exists() or run.poll() is not None)
            run.send_signal(signal.SIGINT)
            out, err = run.communicate(timeout=FAR_SOONER)
        finally:
            run.kill()
    result = json.loads((user.home / "out/result.json").read_text())
    assert run.returncode == 130, err
    assert result["largest"]["first_bad"] == "1.4"
    assert result["culprit"]["to"] == "1.4"
    assert "interrupted" in [warning["kind"] for warning in result["warnings"]] and result["unlocated"]
    assert result["summary"] in out and "bisector resume" in err
    assert all("1.4" in (user.home / "out" / name).read_text() for name in ("report.md", "report.html"))

    freed.touch()
    resumed = user.call("resume", "out", "--json").json
    assert resumed["first_bad"] == "1.1"
    assert resumed["largest"] == result["largest"]
    assert resumed["unlocated"] == []
    assert "interrupted" not in [warning["kind"] for warning in resumed["warnings"]]


@pytest.mark.slow
def test_an_interrupted_gate_replaces_an_earlier_pass_in_its_junit_file(user):
    """It has failed, and hangs in the search for the culprit."""
    mark, junit = user.write("marks/README", "").with_name("stuck"), user.write("ci.xml", "<testsuites/>")
    for minor, code in enumerate([costing(1), HANG.format(mark=str(mark)), costing(3)]):
        user.house.add("demo", f"1.{minor}", code)
    words = "gate", "--workload", "work.py", "--baseline", "1.0", "--candidate", "1.2", "--bisect", "--junit", junit
    with user.start(*words, "--out", "out", "--share", "marks", *PRINTED, *user.house.options) as run:
        try:
            wait_until(lambda: mark.exists() or run.poll() is not None)
            run.send_signal(signal.SIGINT)
            said = run.communicate(timeout=FAR_SOONER)[1]
        finally:
            run.kill()
    assert run.returncode == 130, said
    assert "<failure" in junit.read_text()
