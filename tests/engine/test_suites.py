"""Whole runs of suites as projects keep them. Their benchmarks report their own values, or sleep."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

WIDE = "--threshold", "100%"
"""Far from both an equal sleep and one that is ten times as long."""
PACKAGE = """
import functools, time
def cost(size): return {factor} if size == "large" else 1
def work(size): time.sleep(cost(size) / 500); return size
@functools.cache
def cached(): time.sleep(cost("large") / 20)
"""
TRACKED = """
import demo
from .common import SIZES

class Costs:
    params = SIZES + ["unfit"]

    def setup_cache(self):
        with open("made.txt", "w") as file:
            file.write("2")
        return 10

    def setup(self, cached, size):
        if size == "unfit":
            raise NotImplementedError("not for this size")
        self.made = int(open("made.txt").read())

    def track_cost(self, cached, size):
        return cached * self.made * demo.cost(size)
"""
TIMED = """
import time, demo

class Work:
    params = (["small", "large"], [1])
    number = 1

    def setup(self, size, _):
        self.jobs = [size]
        time.sleep(0.01)

    def time_work(self, size, _):
        demo.work(self.jobs.pop())

def peakmem_work():
    return b"x" * (30_000_000 * demo.cost("large"))

def track_frames():
    return 100 / demo.cost("large")
track_frames.unit = "fps"

def timeraw_work():
    return "demo.work('small')", "import demo"
"""
TESTS = """
import pytest, demo

@pytest.mark.parametrize("size", ["small", "large"])
def test_work(benchmark, size, opened):
    assert opened == ["open"]
    assert benchmark(demo.work, size) == size

class TestMore:
    def test_used_up(self, benchmark):
        benchmark.pedantic(lambda jobs: demo.work(jobs.pop()), setup=lambda: ((["small"],), {}), rounds=3)

    @pytest.mark.skip(reason="not here")
    def test_skipped(self, benchmark):
        benchmark(demo.work, "large")

def test_called_once(benchmark):
    benchmark.pedantic(demo.cached, rounds=1, iterations=1)

def test_asked_by_name(request):
    request.getfixturevalue("benchmark")(demo.work, "large")

def test_counted_and_limited(benchmark):
    jobs = ["large"] * 3
    benchmark.pedantic(lambda: demo.work(jobs.pop()), rounds=3)
    assert not jobs and benchmark.stats["min"] < 0.01

def test_woven(benchmark_weave):
    benchmark_weave(demo.work, lazy=True)
    demo.work("large")

def test_plain():
    assert False
"""
CONFTEST = """
import pytest

@pytest.fixture
def opened():
    state = ["open"]
    yield state
    state.clear()
"""


def releases(user, *factors):
    user.house.history(factors, code=lambda factor: PACKAGE.format(factor=factor))


def asv_suite(user, **files):
    user.write("asv.conf.json", '{\n  // a comment\n  "project": "demo",\n  "benchmark_dir": "perf",\n}')
    for name, text in {"__init__": "", "common": "SIZES = ['small', 'large']", **files}.items():
        user.write(f"perf/{name}.py", text)


def gate(user, workload, *words, candidate="1.1"):
    return user.measure("gate", "--workload", workload, "--baseline", "1.0", "--candidate", candidate, *words)


def verdicts(done):
    return {entry["name"]: entry["verdict"] for entry in done.json["workloads"]}


def test_each_benchmark_of_an_asv_suite_is_an_entry_that_can_be_bisected(user):
    releases(user, 1, 3, 3)
    asv_suite(user, costs=TRACKED)
    done = gate(user, "asv.conf.json", "--bisect", candidate="1.2")
    small, large, unfit = done.json["workloads"]
    assert done.code == 1
    assert small["verdict"] == "no_regression"
    assert large["name"] == "costs.Costs.track_cost('large')"
    assert large["ratio"]["estimate"] == 3
    assert large["bisection"]["first_bad"] == "1.1"
    assert unfit["verdict"] == "untested"
    assert unfit["skipped"] is True
    assert "not for this size" in unfit["reason"]
    cases = ElementTree.parse(done.folder / "junit.xml").iter("testcase")
    assert [case[0].tag for case in cases] == ["system-out", "failure", "skipped"]
    comment = user.call("comment", done.folder).out
    assert "track_cost('large')" in comment and "track_cost('small')" not in comment


def test_many_benchmarks_share_their_processes_and_a_skipped_one_holds_up_no_gate(user):
    releases(user, 1, 1)
    many = "import demo\ndef track_many(number): return number * demo.cost('large')\ntrack_many.params = range(1, 41)"
    asv_suite(user, costs=TRACKED, many=many)
    done = gate(user, "perf")
    assert done.code == 0
    assert list(verdicts(done).values()).count("no_regression") == 42
    assert done.json["cost"]["processes"] < 20


def test_cases_are_matched_when_a_release_changes_their_list(user):
    code = """
class Codec:
    def __init__(self, name, cost): self.name, self.cost = name, cost
    def __repr__(self): return self.name
"""
    lists = {
        1: "ALL = [Codec('gzip', 9), Codec('lz4', 1)]\nUSUAL = Codec('old', 1)",
        2: "ALL = [Codec('zstd', 1), Codec('lz4', 3), Codec('gzip', 9)]\nUSUAL = Codec('new', 3)",
    }
    user.house.history([1, 2], code=lambda release: code + lists[release])
    text = "def track_{0}(codec): return codec.cost\ntrack_{0}.params = {1}\n"
    asv_suite(user, codecs="import demo\n" + text.format("all", "demo.ALL") + text.format("usual", "[demo.USUAL]"))
    done = gate(user, "perf")
    assert verdicts(done) == {
        "codecs.track_all(zstd)": "untested",
        "codecs.track_all(lz4)": "regression",
        "codecs.track_all(gzip)": "no_regression",
        "codecs.track_usual(old)": "regression",
    }
    assert "codecs.track_usual(old) was compared with codecs.track_usual(new)" in done.err


def test_a_run_names_the_benchmarks_that_it_did_not_follow(user):
    releases(user, 1, 3)
    asv_suite(user, costs=TRACKED, worst="import demo\ndef track_square(): return demo.cost('large') ** 2")
    done = user.time("1.0", "1.1", workload="perf")
    assert done.json["timed"]["label"] == "worst.track_square"
    warnings = done.warnings()
    assert warnings["other-benchmarks"].startswith("costs.Costs.track_cost('large') (3.00×) seemed worse too")
    assert "Name one in --workload" in warnings["other-benchmarks"]
    assert warnings["untested-benchmarks"] == "costs.Costs.track_cost('unfit') did not run on both ends."


@pytest.mark.slow
def test_a_benchmark_that_does_not_run_lets_no_gate_pass(user):
    releases(user, 1, 1)
    asv_suite(user, costs=TRACKED, broken="import demo\ndef time_gone(): demo.gone()")
    done = gate(user, "perf")
    assert done.code == 4
    assert verdicts(done)["broken.time_gone"] == "untested"
    assert verdicts(done)["costs.Costs.track_cost('small')"] == "no_regression"
    assert gate(user, "perf/costs.py::Costs.track_cost('unfit')").code == 4
    mistyped = gate(user, "perf/costs.py::Costs.track_cots")
    assert mistyped.code == 2 and "The nearest is costs.Costs.track_cost" in mistyped.err


@pytest.mark.slow
def test_a_run_follows_the_benchmark_that_changed_after_a_resume(user):
    releases(user, 1, 1, 3)
    asv_suite(user, costs=TRACKED)
    cut = user.time("1.0", "1.2", "--budget", "1ms", workload="perf/costs.py::Costs")
    done = user.call("resume", cut.folder, "--budget", "10m", "--json")
    assert done.json["first_bad"] == "1.2"
    assert done.json["timed"]["label"] == "costs.Costs.track_cost('large')"


@pytest.mark.slow
def test_times_and_memory_of_an_asv_suite(user):
    releases(user, 1, 10)
    asv_suite(user, work=TIMED)
    assert verdicts(gate(user, "perf/work.py", *WIDE)) == {
        "work.Work.time_work('small', 1)": "no_regression",
        "work.Work.time_work('large', 1)": "regression",
        "work.peakmem_work": "regression",
        "work.track_frames": "regression",
        "work.timeraw_work": "no_regression",
    }


@pytest.mark.slow
def test_a_pytest_suite_with_its_fixtures(user):
    releases(user, 1, 10)
    download = sys.executable, "-m", "pip", "download", "-q", "-d", user.house.folder, "pytest-benchmark[aspect]"
    subprocess.run(download, check=True)
    user.write("pytest.ini", "[pytest]\naddopts = --benchmark-disable --cov")
    user.write("tests/conftest.py", CONFTEST)
    user.write("tests/test_speed.py", TESTS)
    assert verdicts(gate(user, "tests", *WIDE)) == {
        "tests/test_speed.py::test_work[small]": "no_regression",
        "tests/test_speed.py::test_work[large]": "regression",
        "tests/test_speed.py::TestMore::test_used_up": "no_regression",
        "tests/test_speed.py::TestMore::test_skipped": "untested",
        "tests/test_speed.py::test_called_once": "regression",
        "tests/test_speed.py::test_asked_by_name": "regression",
        "tests/test_speed.py::test_counted_and_limited": "regression",
        "tests/test_speed.py::test_woven": "regression",
    }
    one = gate(user, "tests/test_speed.py::test_work[large]", *WIDE)
    assert one.code == 1
    assert len(one.json["workloads"]) == 1


def test_tests_without_a_benchmark_are_refused(user):
    releases(user, 1, 1)
    user.write("test_plain.py", "import pytest, demo\ndef test_one():\n    demo.work('large')")
    done = gate(user, "test_plain.py")
    assert done.code == 2 and "--command 'pytest test_plain.py'" in done.err
