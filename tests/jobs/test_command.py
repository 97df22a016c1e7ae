"""Long jobs through the command line. A short --timeout makes each look a short one."""

import pytest

from tests.conftest import wait_until

SLEEPS = "import time\ndef work(): time.sleep({})\ndef fit(batches):\n    for batch in batches:\n        work()\n"
JOB = """import demo
def main():
    for epoch in range(900):
        for batch in range(1000):
            demo.work()
            open("last.pt", "w").write("new")
if __name__ == "__main__":
    main()
"""
SPAWNS = """import multiprocessing, os, job
def worker(rank):
    os.setsid()
    os.environ["RANK"] = str(rank)
    job.main()
if __name__ == "__main__":
    workers = [multiprocessing.get_context("spawn").Process(target=worker, args=(rank,)) for rank in (0, 1)]
    [one.start() for one in workers], [one.join() for one in workers]
"""
SHORT = "--timeout", "5", "--no-latest"


@pytest.fixture(autouse=True)
def history(user):
    user.house.history([0.004, 0.004, 0.04], code=SLEEPS.format)
    user.write("job.py", JOB)
    user.write("last.pt", "mine")


def test_a_job_is_bisected_as_it_is(user):
    user.explains = True
    result = user.time("1.0", "1.2", *SHORT, "--no-explain", workload="job.py").json
    assert (result["first_bad"], result["timed"]["kind"]) == ("1.2", "step")
    assert (result["job"]["file"], result["job"]["line"], result["job"]["steps_in_all"]) == ("job.py", 4, 900_000)
    assert {one["kind"] for one in result["also_timed"]} == {"start-up", "first-step"}
    assert result["explanation"][0]["name"].startswith("work")
    assert (user.home / "last.pt").read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("echo start; python -u job.py > log", ()),
        pytest.param("python spawns.py", (), marks=pytest.mark.slow),
        ("true; python -m job", ("--step", "job.py::work")),
        ("python -c 'import demo; demo.fit(range(10**9))'", ("--step", "demo/__init__.py::work")),
    ],
)
def test_launchers(user, command, step):
    user.write("spawns.py", SPAWNS)
    done = user.measure("gate", "--command", command, *step, "--baseline", "1.1", "--candidate", "1.2", *SHORT)
    assert (done.code, done.json["workloads"][0]["timed"]["kind"]) == (1, "step")
    wait_until(lambda: not user.processes(), seconds=5)


def gate(user, candidate, *words, workload="job.py"):
    return user.measure("gate", "--workload", workload, "--baseline", "1.0", "--candidate", candidate, *SHORT, *words)


def test_equal_steps_pass(user):
    done = gate(user, "1.1", "--step", "job.py:5", "--threshold", "200%", "--timeout", "2")
    assert done.code == 0
    assert "was judged on the step `demo.work()` at job.py:5, in the first" in done.json["summary"]


def test_a_named_loop_that_ends_early_is_kept_to(user):
    user.write("short.py", "import demo\nfor step in range(20):\n    demo.work()\n")
    assert gate(user, "1.2", "--step", "short.py:2", workload="short.py").code == 1


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ("job.py", "neither FILE:LINE"),
        ("jbo.py:4", "there is no file"),
        ("job.py:400", "no loop or statement"),
        ("job.py::train", "never calls train"),
        ("demo/__init__.py:4", "lines move between versions"),
    ],
)
def test_a_wrong_step_is_refused(user, step, complaint):
    done = gate(user, "1.1", "--step", step)
    assert done.code == 2
    assert complaint in done.err
