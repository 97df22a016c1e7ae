"""Our runner of asv's benchmarks, against asv_runner itself."""

import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bisector.probe import protocol
from bisector.workload.read import read_workload

NOTES = """
import gc, os

def note(*what):
    with open(os.environ["NOTES"], "a") as notes:
        print(*what, file=notes)

def call(*what):
    note("call", *what, "collector:", gc.isenabled())
"""
HOOKS = """
from .notes import call, note

def setup(*given): note("module setup", given)
def teardown(*given): note("module teardown", given)

class Cached:
    params = [1, 2, 3], ["a"]
    number, repeat, warmup_time = 1, 2, 0

    def setup_cache(self):
        note("setup_cache")
        self.left_over = True
        with open("made.txt", "w") as file:
            file.write("made")
        return [10]

    def setUp(self, cache, size, letter):
        note("class setup", cache, size, letter, open("made.txt").read(), hasattr(self, "left_over"))
        if size == 2:
            raise NotImplementedError

    def teardown(self, *given): note("class teardown", given)

    def time_work(self, *given): call(given)
    time_work.setup = lambda *given: note("own setup", given)
    time_work.teardown = lambda *given: note("own teardown", given)
    time_work.skip_params = [(3, "a")]

class Inherits(Cached):
    params = [4], ["b"]

    def track_changed(self, cache, size, letter):
        cache.append(size)
        return sum(cache)

    def peakmem_work(self, *given): call(given)
"""
KINDS = r"""
import abc, os
from asv_runner.benchmarks.mark import SkipNotImplemented, parameterize, skip_benchmark, skip_for_params
from ..notes import call, note

number, repeat, warmup_time = 1, 2, 0

class Abstract(abc.ABC):
    @abc.abstractmethod
    def time_abstract(self): pass

class _Private:
    def time_private(self): pass

class OnlyTornDown:
    def teardown(self): note("teardown")
    def TimeCapitals(self): call()
    def timely(self): pass

def time_bare(): call()

def renamed(): return 1
renamed.benchmark_name = "other.track_name"

@parameterize({"thing": [object(), object(), len, None, "a", "a"]})
def track_things(thing): return len(type(thing).__name__)

@skip_for_params([(2,)])
@parameterize({"size": [1, 2]})
def track_sizes(size): return size

@skip_benchmark
def time_marked(): call()

def track_raises_a_skip(): raise SkipNotImplemented("not here")
def peakmem_raises_a_skip(): raise SkipNotImplemented("not here")
def track_nan(): return float("nan")
def time_not_implemented(): raise NotImplementedError
def mem_list(): return [0] * 1000

def track_files(attempt):
    open("file%d" % attempt, "w").close()
    return len(os.listdir())
track_files.params = [1, 2]

def timeraw_escapes():
    return r'''
    with open(os.environ["NOTES"], "a") as notes:
        print("raw", len("\\n"), os.environ["SIZE"], gc.isenabled(), sys.argv, file=notes)
    ''', "import gc, os, sys"
timeraw_escapes.env = {"SIZE": 3}

class BadCache:
    def setup_cache(self): raise NotImplementedError
    def time_work(self): call()
"""
RICH = {
    "__init__.py": "def track_at_the_top(): return 7",
    "notes.py": NOTES,
    "hooks.py": HOOKS,
    "inner/__init__.py": "",
    "inner/kinds.py": KINDS,
    "scripts/no_package.py": "def time_never_found(): pass",
}
SAMPLES = 2
"""As the rich suite asks of asv."""
ASV_RUNNER = """
import json, os, sys
from asv_runner import discovery, run, setup_cache

for line in sys.stdin:
    step, folder, arguments = json.loads(line)
    if os.fork() == 0:  # as asv's own server does
        os.dup2(2, 1)
        os.chdir(folder)
        {"discover": discovery._discover, "cache": setup_cache._setup_cache, "run": run._run}[step](arguments)
        os._exit(0)
    print(os.wait()[1], flush=True)
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def taken_notes():
    file = Path(os.environ["NOTES"])
    lines = file.read_text().splitlines()
    file.write_text("")
    return lines


class Asv:
    """Gives asv_runner its steps as asv does."""

    def __init__(self, server, root):
        self._server, self._root, self._caches = server, str(root), {}
        self._answer = root.parent / "answer.json"

    def _step(self, step, folder, *arguments):
        print(json.dumps([step, folder, [self._root, *arguments]]), file=self._server.stdin, flush=True)
        return int(self._server.stdout.readline()) == 0

    def outcomes(self):
        assert self._step("discover", self._root, str(self._answer))
        for benchmark in json.loads(self._answer.read_text()):
            for index, labels in enumerate(itertools.product(*benchmark["params"])):
                name = benchmark["name"] + (f"({', '.join(labels)})" if labels else "")
                yield name, (self._result(benchmark, index), taken_notes())

    def _result(self, benchmark, index):
        folder = tempfile.mkdtemp(dir=self._answer.parent)
        if key := benchmark.get("setup_cache_key"):
            if key not in self._caches and not self._step("cache", folder, benchmark["name"], "{}"):
                return "failed"
            folder = self._caches.setdefault(key, folder)
        if not self._step("run", folder, f"{benchmark['name']}-{index}", "{}", "None", str(self._answer)):
            return "failed"
        result = json.loads(self._answer.read_text())
        if isinstance(result, float) and math.isnan(result):
            return "skipped"
        return "measured" if benchmark["type"] in ("time", "peakmemory") else result


def load(probe, path):
    suite = read_workload(str(path)).suite
    program = protocol.Program(str(path), "", "benchmark")
    program = program._replace(suite=protocol.Suite(suite.kind, suite.root, suite.options, suite.files))
    command = protocol.Load(program, protocol.Watch(), protocol.Placement(), on_gpu=False, time_to_exit=5)
    return probe.ask(command).benchmarks


def result_of(probe, benchmark):
    is_timed = benchmark.kind in ("time", "timeraw")
    commands = [protocol.OpenBenchmark(benchmark.key, benchmark.file), protocol.FirstCall()]
    if is_timed:
        commands.append(protocol.Sample(SAMPLES - 1))
    for command in commands:
        reply = probe.ask(command)
        if not isinstance(reply, command.reply()):
            break
    else:
        figure = probe.ask(protocol.CloseBenchmark()).calls.figure
        return "measured" if is_timed or benchmark.kind == "peakmem" else figure
    if not isinstance(command, protocol.OpenBenchmark):
        probe.ask(protocol.CloseBenchmark())
    return "skipped" if isinstance(reply, protocol.Skipped) else "failed"


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(write(tmp_path, {"notes.txt": ""}) / "notes.txt"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.fixture
def results(start_probe, tmp_path):
    def of(text):
        probe, root = start_probe(), write(tmp_path / "benchmarks", {"__init__.py": text})
        return {benchmark.name: result_of(probe, benchmark) for benchmark in load(probe, root)}

    return of


def test_the_same_cases_results_and_hooks_as_asv_runner(probe, tmp_path):
    root = write(tmp_path / "benchmarks", RICH)
    words, pipe = [sys.executable, "-c", ASV_RUNNER], subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True) as server:
        theirs = dict(Asv(server, root).outcomes())
    ours = {benchmark.name: (result_of(probe, benchmark), taken_notes()) for benchmark in load(probe, root)}

    assert ours.pop("inner.kinds.time_marked") == ("skipped", []), "asv leaves it out"
    assert ours == theirs
    assert {"measured", "skipped", "failed", 14} <= {result for result, _ in theirs.values()}


def test_a_case_is_opened_by_the_key_of_another_version(start_probe, tmp_path):
    text = (
        "class Kind:\n  def __repr__(self): return {!r}\ndef track_work(kind, size): return size\n"
        "track_work.params = [Kind()], {!r}"
    )
    old, new = start_probe(), start_probe()
    [known] = load(old, write(tmp_path / "old/benchmarks", {"__init__.py": text.format("Old", [2])}))
    load(new, write(tmp_path / "new/benchmarks", {"__init__.py": text.format("New", [1, 2])}))
    assert result_of(new, known) == 2


def test_asvs_variables_are_set_before_the_import(probe, tmp_path):
    shows = "import os\nfrom .notes import note\nnote(*map(os.environ.get, ['ASV', 'ASV_PROJECT', 'ASV_CONF_DIR']))"
    write(tmp_path, {"asv.conf.json": '{"project": "My_Demo", "benchmark_dir": "tools/perf"}'})
    write(tmp_path / "tools/perf", {"__init__.py": shows, "notes.py": NOTES})
    load(probe, tmp_path / "asv.conf.json")
    assert taken_notes() == [f"true My_Demo {tmp_path}"]


def test_asvs_variables_describe_the_environment(probe, tmp_path):
    shows = NOTES + "note(*(os.environ['ASV_ENV_' + name] for name in ['TYPE', 'NAME', 'DIR']))"
    load(probe, write(tmp_path / "benchmarks", {"__init__.py": shows + "\ndef time_work(): pass"}))
    assert taken_notes() == ["existing existing-py{}.{} {}".format(*sys.version_info[:2], sys.prefix)]


def test_garbage_is_collected_between_samples(probe, tmp_path):
    text = NOTES + (
        "class Cycle:\n  def __init__(self): self.me = self\n  def __del__(self): freed.append(1)\nfreed = []\n"
        "def time_work():\n  note(len(freed) > 0)\n  for _ in range(50_000): Cycle()"
    )
    [benchmark] = load(probe, write(tmp_path / "benchmarks", {"__init__.py": text}))
    probe.ask(protocol.OpenBenchmark(benchmark.key, benchmark.file))
    probe.ask(protocol.Sample(samples=2, calls=2))
    assert taken_notes() == ["False", "False", "True", "True"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def track_a(n): return n\ntrack_a.params = map(int, '12')", {"track_a(1)": 1, "track_a(2)": 2}),
        ("def track_a(): return {'samples': [1, 2, 9], 'number': 1}", {"track_a": 2}),
        ("def timeraw_a(): return 'print(1, end=\"\"); x = \"é\"' + ' ' * 200_000", {"timeraw_a": "measured"}),
        ("def timeraw_a(): return 'raise SystemExit'", {"timeraw_a": "failed"}),
    ],
    ids=["parameters that are read once", "samples", "long code that prints", "code that exits"],
)
def test_what_a_benchmark_may_give(results, text, expected):
    assert results(text) == expected
