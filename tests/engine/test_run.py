"""Real wheels, venvs and processes, through the command line."""

import json
import os

import pytest

from tests.wheelhouse import PRINTED, costing

CALLS = "import demo\ndef workload():\n    return demo.work()\n"
KEYS = "format verdict package metric device last_good first_bad suspects ratio culprit steps fixed_in untested"


def sleeping(seconds):
    return f"import time\ndef work():\n    time.sleep({seconds})\n"


def test_a_function_is_timed_and_a_second_run_builds_nothing(user):
    user.house.history([0.002, 0.002, 0.02, 0.02], code=sleeping)
    user.write("work.py", CALLS)
    done = user.time("v1.0", "1.3.0 ", "--threshold", "100%")
    result = done.json
    assert done.code == 0
    assert result["verdict"] == "regression"
    assert result["last_good"] == "1.1"
    assert result["first_bad"] == "1.2"
    assert {*KEYS.split(), "detectable", "warnings", "cost"} <= set(result)
    assert result["suspects"] == ["1.2"]
    assert result["culprit"] == {"package": "demo", "from": "1.1", "to": "1.2"}
    assert result["ratio"]["low"] < result["ratio"]["estimate"] < result["ratio"]["high"]
    assert result["ratio"]["estimate"] > 3
    assert result["latest"] == {"version": "1.3", "ratio": None, "still_slow": True}
    assert json.loads((done.folder / "result.json").read_text()) == result
    assert (done.folder / "work.py").read_text() == CALLS
    assert "demo==1.2 \\\n    --hash=sha256:" in (done.folder / "locks/1.2.txt").read_text()
    assert "demo 1.2 is the first slow release" in (done.folder / "bisect.log").read_text()
    assert all(event["block"]["interleaved"] for event in done.events("timed"))
    assert "\x1b" not in done.err
    assert user.time("1.1", "1.2", "--threshold", "100%", "--no-latest", "--no-profile").json["cost"]["built"] == 0


@pytest.mark.slow
def test_a_plain_script_is_timed_without_the_import(user):
    user.house.history([sleeping(0.02), "import time\ntime.sleep(0.3)\n" + sleeping(0.02), sleeping(0.2)])
    user.write("work.py", "import demo, sys\nif __name__ == '__main__':\n    demo.work()\n    sys.exit(0)")
    assert user.time("1.0", "1.2", "--threshold", "100%").json["first_bad"] == "1.2"
    assert user.time("1.0", "1.1", "--metric", "import", "--no-latest").json["first_bad"] == "1.1"


def test_identical_releases(user):
    user.house.history([5] * 8)
    done = user.bisect("1.0", "1.7")
    result = done.json
    assert done.code == 0
    assert result["verdict"] == "no_regression"
    assert result["first_bad"] is None
    assert result["culprit"] is None
    assert result["cost"]["environments"] == 2
    assert "--scan" in done.err
    assert "bisector diagnose" in done.err


def test_broken_releases_are_stepped_around(user):
    user.house.history([1, 1, "raise ImportError('no good')", "", "import os\ndef cost(): os.abort()", 1, 1, 3, 3])
    user.house.add("demo", "1.5", costing(3), requires=["nowhere"])
    (user.house.folder / "demo-1.6-py3-none-any.whl").write_bytes(b"not a zip")
    result = user.bisect("1.0", "1.8").json
    assert result["last_good"] == "1.1"
    assert result["first_bad"] == "1.7"
    assert result["suspects"] == ["1.2", "1.3", "1.4", "1.5", "1.6", "1.7"]
    words = ["no good", "has no attribute 'cost'", "Aborted", "nowhere", "not a valid wheel"]
    assert all(word in item["reason"] for word, item in zip(words, result["untested"], strict=True))


def test_a_broken_end_is_exit_4(user):
    user.house.history([1, 1, "def cost(): raise RuntimeError('out of cheese')"])
    done = user.bisect("1.0", "1.2")
    assert done.code == 4
    assert done.out == ""
    assert "Cannot measure demo 1.2: RuntimeError: out of cheese" in done.err


def test_two_steps_and_the_latest_release(user):
    user.house.history([1, 1, 1.2, 1.2, 1.2, 6, 6, 1])
    done = user.bisect("1.0", "1.6")
    result, [fix] = done.json, done.json["next_steps"]
    assert result["summary"].startswith("demo 1.5 is the release with the largest step: 5.00× worse")
    assert (done.folder / "report.md").read_text().startswith("# work.py is 5.00× worse since demo 1.5")
    assert result["largest"]["culprit"] == {"package": "demo", "from": "1.4", "to": "1.5"}
    assert 0 < result["cost"]["seconds_to_answer"] < result["cost"]["seconds"]
    assert "--good 1.7 --bad 1.6" in fix
    assert f"```sh\n{fix.partition(': ')[2]}\n```" in (done.folder / "report.md").read_text()
    assert (
        done.err.index("answer     1.5 is 5.00×")
        < done.err.index("1.2 is 1.200×")
        < done.err.index("latest: 1.1 to 1.7")
    )
    assert [(step["after"], step["ratio"]["estimate"]) for step in result["steps"]] == [("1.2", 1.2), ("1.5", 5)]
    assert result["first_bad"] == "1.2"
    assert result["latest"]["version"] == "1.7"
    assert result["latest"]["still_slow"] is False


@pytest.mark.slow
def test_a_slope(user):
    user.house.history([1.02**i for i in range(8)])
    done = user.bisect("1.0", "1.7")
    assert done.json["verdict"] == "regression"
    assert done.json["first_bad"] is None
    assert done.json["culprit"] is None
    assert "slope" in done.warnings()


def test_a_scan_of_a_throughput(user):
    user.house.history([300, 300, 100, 100, 300])
    result = user.bisect("1.0", "1.4", "--scan", "--higher-is-better").json
    assert result["first_bad"] == "1.2"
    assert result["fixed_in"] == "1.4"
    assert result["ratio"]["estimate"] == 3


@pytest.mark.parametrize(("good", "bad", "warnings"), [("1.3", "1.0", []), ("1.0", "1.3", ["bad-is-faster"])])
def test_a_fix(user, good, bad, warnings):
    user.house.history([3, 3, 1, 1])
    done = user.bisect(good, bad)
    assert done.json["verdict"] == "improvement"
    assert done.json["fixed_in"] == "1.2"
    assert done.json["first_bad"] is None
    assert list(done.warnings()) == warnings


@pytest.mark.slow
def test_every_tenth_call(user):
    tenth = (
        "import time, itertools\nn = itertools.count(1)\ndef work():\n    time.sleep(0.002 if next(n) % 10 else 0.15)"
    )
    user.house.history([0.002, 0.002, tenth], code=sleeping)
    user.write("work.py", CALLS)
    result = user.time("1.0", "1.2", "--threshold", "100%", "--no-profile").json
    assert result["first_bad"] == "1.2"
    assert result["statistic"] == "mean"


@pytest.mark.slow
def test_a_slowdown_that_needs_threads_and_a_changed_result(user):
    locked = (
        "import time, threading\nlock = threading.Lock()\ndef work():\n    with lock: time.sleep(0.004)\n    return 2"
    )
    user.house.history([0.004, locked], code=sleeping)
    user.write(
        "work.py",
        "import demo, os\nfrom concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(12)\n"
        f"assert len(os.sched_getaffinity(0)) == {len(os.sched_getaffinity(0))}\n"
        "def workload():\n    return list(pool.map(lambda _: demo.work() or 1, range(12)))",
    )
    done = user.time("1.0", "1.1", "--no-profile")
    assert done.json["first_bad"] == "1.1"
    assert "result-changed" in done.warnings()


def test_a_timeout_counts_as_slow(user):
    user.house.history([0.002, 0.002, 1000], code=sleeping)
    user.write("work.py", CALLS)
    done = user.time("1.0", "1.2", "--timeout", "1", "--threshold", "100%")
    result = done.json
    assert result["first_bad"] == "1.2"
    assert result["ratio"]["high"] is None
    assert result["untested"] == []
    assert "at least" in result["summary"]
    assert done.warnings()["timeout"] == "1.2 passed the time-out, so the ratio is a lower bound."
    assert not user.processes()


@pytest.mark.slow
def test_the_time_out_is_for_each_call_under_memory_too(user):
    """Four calls pass the time-out together, and each takes under a third of it."""
    user.house.history([0.002, 0.6], code=sleeping)
    user.write("work.py", CALLS)
    gate = "--workload", "work.py", "--baseline", "1.0", "--candidate", "1.1", "--threshold", "100%"
    done = user.measure("gate", *gate, "--metric", "memory", "--timeout", "2")
    assert done.code == 0, done.err
    assert done.json["verdict"] == "no_regression"


def test_warm_up_and_memory_are_metrics_of_their_own(user):
    cold = "import time\ncalls = []\ndef work():\n    calls.append(b'x' * 30_000_000 if not calls else 0)\n"
    user.house.history([0.004, cold + "    time.sleep(0.1 if len(calls) < 5 else 0.004)"], code=sleeping)
    user.write("work.py", CALLS)
    workloads = (word for name in ("time", "warmup", "memory") for word in ("--workload", f"work.py,metric={name}"))
    result = user.measure("gate", *workloads, "--baseline", "1.0", "--candidate", "1.1", "--threshold", "100%").json
    assert [item["verdict"] for item in result["workloads"]] == ["no_regression", "regression", "regression"]


def test_nothing_of_the_users_or_ours_leaks_in(user):
    user.house.history([1, 3])
    user.write("leak/demo.py", costing(1))
    user.write("leak/stray.py", "")
    check = "import importlib.util as u\n"
    check += "assert not any(map(u.find_spec, ['stray', 'bisector', 'click', 'worker', 'pip']))\n"
    user.write("work.py", f"{check}import demo\nprint('cost', demo.cost())")
    assert user.bisect("1.0", "1.1", PYTHONPATH=str(user.home / "leak")).json["first_bad"] == "1.1"


def test_a_script_as_people_write_them(user):
    user.house.history([1, 3])
    user.house.add("pillow", "9", "SIZE = 2", module="PIL")
    user.write("my démo/sibling.py", "import demo, PIL\ndef scaled(n): return demo.cost() * n * PIL.SIZE")
    user.write("my démo/factor.txt", "5")
    script = """import argparse, multiprocessing, sibling  # café
def job(n): return sibling.scaled(n)
if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--n", type=int, required=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print("cost", pool.map(job, [parser.parse_args().n * int(open("factor.txt").read())])[0])
"""
    user.write("my démo/a b.py", script.replace("\n", "\r\n").encode("utf-8-sig"))
    done = user.measure(
        "run", "--workload", "my démo/a b.py", "--good", "1.0", "--bad", "1.1", *PRINTED, "--", "--n", "7"
    )
    assert [row["value"] for row in done.json["measured"]] == [70, 210]
    assert done.err.index("pillow (for `import PIL`)") < done.err.index("built")


def test_a_workload_that_never_loads_the_package(user):
    user.house.history([1, 3])
    user.house.add("other", "1")
    user.write("work.py", "import other\nprint('cost 1')")
    done = user.bisect("1.0", "1.1", "--package", "demo")
    assert done.code == 2
    assert "without ever loading demo" in done.err
