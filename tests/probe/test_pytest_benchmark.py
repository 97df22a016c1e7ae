"""Our runner of pytest-benchmark's tests, against pytest-benchmark itself."""

import subprocess
import sys

import pytest

from bisector.probe import protocol
from bisector.workload.read import read_workload

NOTES = """
import gc, time, pytest

def note(*what):
    with open("notes.txt", "a") as notes:
        print(*what, file=notes)

def call(*given):
    note("call", given, "collector:", gc.isenabled())
    return given
"""
PEDANTIC = """
def test_one(benchmark):
    note(benchmark.pedantic(call, (1,)))

def test_counts(benchmark):
    jobs = list(range(11))
    note(benchmark.pedantic(lambda: call(jobs.pop()), rounds=3, iterations=2, warmup_rounds=2))
    note(benchmark.stats["rounds"], benchmark.stats["iterations"])

@pytest.mark.benchmark(disable_gc=True)
def test_hooks(benchmark):
    jobs = [1, 2, 3]
    def setup():
        note("setup", gc.isenabled())
        return (jobs.pop(),), {}
    note(benchmark.pedantic(call, setup=setup, teardown=lambda job: note("teardown", job), rounds=2, warmup_rounds=1))

def test_wrong_counts(benchmark):
    try:
        benchmark.pedantic(call, setup=call, iterations=5)
    except ValueError as error:
        note(error)
"""


@pytest.fixture
def load(probe, tmp_path):
    def benchmarks(text, probe=probe, args=()):
        file = tmp_path / "test_speed.py"
        file.write_text(NOTES + text)
        suite = read_workload(str(file)).suite
        program = protocol.Program(str(file), "", "benchmark", args)
        program = program._replace(suite=protocol.Suite(suite.kind, suite.root, suite.options, suite.files))
        loaded = probe.ask(protocol.Load(program, protocol.Watch(), protocol.Placement(), False, time_to_exit=5))
        assert isinstance(loaded, protocol.Loaded), loaded
        return {benchmark.name.partition("::")[2]: benchmark for benchmark in loaded.benchmarks}

    return benchmarks


@pytest.fixture
def notes(tmp_path):
    def taken():
        lines = (tmp_path / "notes.txt").read_text().splitlines()
        (tmp_path / "notes.txt").write_text("")
        return lines

    return taken


def failure_of(probe, benchmark, samples=0):
    """None if it is measured, and its assertions hold."""
    commands = [protocol.OpenBenchmark(benchmark.key, benchmark.file), protocol.FirstCall()]
    for command in (*commands, *[protocol.Sample(1)] * samples, protocol.CloseBenchmark()):
        reply = probe.ask(command)
        if not isinstance(reply, command.reply()):
            probe.ask(protocol.CloseBenchmark())
            return reply
    return None


def test_pedantic_makes_the_same_calls_as_under_pytest_benchmark(probe, load, notes, tmp_path, monkeypatch):
    benchmarks = load(PEDANTIC)
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    subprocess.run([sys.executable, "-m", "pytest", "-q", "--benchmark-quiet"], cwd=tmp_path, check=True)
    theirs = notes()
    for benchmark in benchmarks.values():
        failure_of(probe, benchmark)
    assert notes() == theirs
    assert "3 2" in theirs

    assert failure_of(probe, benchmarks["test_counts"]) is None
    one_run = notes()
    assert failure_of(probe, benchmarks["test_counts"], samples=2) is None
    assert notes() == 3 * one_run


def test_further_runs_share_wider_fixtures_and_leave_out_the_assertions(probe, load, notes):
    text = """
@pytest.fixture(scope="module")
def model():
    note("made")
    yield
    note("closed")

calls = []
def test_counted(benchmark, model):
    benchmark.pedantic(calls.append, (1,), rounds=3)
    assert len(calls) == 3

def test_wrong(benchmark):
    assert benchmark.pedantic(len, ("ab",), rounds=3) == 3

jobs = [1, 2, 3]
def test_used_up(benchmark):
    benchmark.pedantic(jobs.pop, rounds=3)
"""
    benchmarks = load(text)
    assert failure_of(probe, benchmarks["test_counted"], samples=2) is None
    assert notes() == ["made", "closed"]
    assert "assert 2 == 3" in failure_of(probe, benchmarks["test_wrong"]).reason
    assert "pop from empty list" in failure_of(probe, benchmarks["test_used_up"], samples=1).reason


def test_diagnose_gets_a_series_of_calls_unless_each_needs_its_set_up(probe, load):
    text = "@pytest.mark.parametrize('setup', [None, tuple])\n"
    benchmarks = load(text + "def test_work(benchmark, setup): benchmark.pedantic(call, setup=setup, rounds=3)")
    replies = []
    for benchmark in benchmarks.values():
        probe.ask(protocol.OpenBenchmark(benchmark.key, benchmark.file))
        replies.append(probe.ask(protocol.Observe(calls=10)))
        probe.ask(protocol.CloseBenchmark())
    assert len(replies[0].calls) == 10
    assert "set up anew for each call" in replies[1].reason


def test_stats_are_real_and_a_limit_on_them_fails_nothing(probe, load, notes):
    text = """
@pytest.fixture(params=["plain", "pedantic"])
def stats(benchmark, request):
    if request.param == "plain":
        benchmark(time.sleep, 0.01)
    else:
        benchmark.pedantic(time.sleep, (0.01,), rounds=3)
    return benchmark.stats

def test_read(stats): note(stats.stats.min >= 0.01, stats["rounds"])
def test_limited(stats): assert stats["mean"] < 0.01
def test_wrong(stats): assert stats["mean"] and len("ab") == 3
"""
    benchmarks = load(text)
    failing = [name for name, benchmark in benchmarks.items() if failure_of(probe, benchmark, samples=1)]
    assert failing == ["test_wrong[plain]", "test_wrong[pedantic]"]
    assert notes() == ["True 3"] * 3


def test_the_collector_is_off_where_a_mark_says_so(probe, load, notes):
    text = "def test_on(benchmark): benchmark(call)\n@pytest.mark.benchmark(disable_gc=True)\n"
    benchmarks = load(text + "def test_off(benchmark): benchmark(call)")
    for name, timed in (("test_off", "False"), ("test_on", "True")):
        assert failure_of(probe, benchmarks[name], samples=1) is None
        assert [line.split()[-1] for line in notes()] == [timed, timed, "True"], "the last is for its assertions"


@pytest.mark.parametrize("place", ["settings", "variable", "arguments"])
def test_the_collector_is_off_where_an_option_says_so(start_probe, load, notes, tmp_path, monkeypatch, place):
    options = {place: "--benchmark-disable-gc"}
    (tmp_path / "pytest.ini").write_text(f"[pytest]\naddopts = -n 2 {options.get('settings', '')}")
    monkeypatch.setenv("PYTEST_ADDOPTS", f"--cov {options.get('variable', '')}")
    probe = start_probe()
    benchmarks = load("def test_work(benchmark): benchmark(call)", probe, options.get("arguments", "").split())
    assert failure_of(probe, benchmarks["test_work"]) is None
    assert notes()[0] == "call () collector: False"


def test_strict_settings_may_name_what_only_a_missing_plugin_knows(probe, load, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.pytest]\nstrict = true\nasyncio_mode = "auto"')
    benchmarks = load("@pytest.mark.timeout(5)\ndef test_work(benchmark): benchmark(call)")
    assert failure_of(probe, benchmarks["test_work"]) is None


def test_a_woven_function_is_timed_and_aspectlib_is_installed_for_it(probe, load, notes, tmp_path):
    text = "class Shop:\n  def sell(self): call()\ndef test_work(benchmark):\n"
    benchmarks = load(text + "  benchmark.weave(Shop.sell, lazy=True)\n  Shop().sell()")
    assert failure_of(probe, benchmarks["test_work"], samples=2) is None
    assert len(notes()) == 4
    file = tmp_path / "test_speed.py"
    assert "pytest-benchmark[aspect]>=3.1" in read_workload(str(file)).dependencies
    file.write_text("def test_work(benchmark): benchmark(print)")
    assert "pytest-benchmark[aspect]>=3.1" not in read_workload(str(file)).dependencies


def test_a_numbered_parameter_is_known_again_in_a_reordered_list(probe, start_probe, load, notes):
    text = """
@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("codec", [[name] for name in {!r}])
def test_work(benchmark, codec, size): benchmark.pedantic(call, (*codec, size))
"""
    known = load(text.format(["gzip", "lz4"]))
    later = start_probe()
    load(text.format(["zstd", "snappy", "gzip"]), later)
    assert failure_of(later, known["test_work[codec0-2]"]) is None
    assert notes() == ["call ('gzip', 2) collector: True"]
    assert isinstance(failure_of(later, known["test_work[codec1-2]"]), protocol.Absent)
