"""What the witness sees, with real probes on this interpreter. Its `packaging` stands for the package."""

import sys
import textwrap

import pytest

from bisector.measure.session import Subject
from bisector.measure.witness import WitnessTask
from bisector.model.candidate import Environment
from bisector.model.question import Check, Workload
from bisector.workload.secrets import keep_secrets_in
from tests.conftest import setting

SIDE = Subject("a", Environment("", sys.executable, "", ""))
START = "from packaging.version import Version, InvalidVersion\nimport glob, os, subprocess, sys, threading, time\n"


def account(folder, source, files=()):
    for name, text in dict(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    source = START + textwrap.dedent(source).strip()
    workload = Workload(
        "w.py", str(folder / "w.py"), "w.py", source, "workload" if "def workload" in source else None, str(folder)
    )
    [found] = WitnessTask((Check(workload),), (SIDE,), setting(folder))().testified.accounts
    assert found.testimonies[0].failure == ""
    return found


def seen(folder, source):
    return account(folder, source).testimonies[0]


def with_packages(testimony):
    return {
        int(line.key.rpartition(":")[2]): (line.runs, line.raised) for line in testimony.lines if line.uses_a_package
    }


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("for _ in range(7):\n    Version('1')", {4: (7, 0)}),
        ("def one(text):\n    Version(text)\nthreading.Thread(target=one, args=['x']).start()", {4: (1, 1)}),
        ("try:\n    Version('x')\nexcept InvalidVersion:\n    pass", {4: (1, 1)}),
        (
            "def one():\n    Version('1')\nif os.fork():\n    os.wait()\nelse:\n    one(); one(); os._exit(0)",
            {4: (2, 0)},
        ),
        ("kept = Version('1')\ndef workload():\n    return kept < kept", {5: (2, 0)}),
    ],
    ids=[
        "a loop",
        "an error in a thread",
        "an error that is caught",
        "a forked child",
        "a function without its set-up",
    ],
)
def test_lines_are_counted(tmp_path, source, lines):
    testimony = seen(tmp_path, source)
    assert with_packages(testimony) == lines
    assert testimony.used == ("packaging",)


def test_a_hot_loop_is_left_alone(tmp_path):
    testimony = seen(tmp_path, "def add():\n    for number in range(10**6):\n        number += 1\nadd()\nVersion('1')")
    assert max(line.runs for line in testimony.lines) < 10**5
    assert len(testimony.uncounted) >= 2
    assert with_packages(testimony) == {7: (1, 0)}


@pytest.mark.parametrize(
    ("source", "skips"),
    [
        ("for text in []:\n    Version(text)", ["empty loop"]),
        ("[Version(text) for text in []]", ["empty loop"]),
        ("if True:\n    sys.exit(0)\nVersion('1')", ["exit"]),
        ("try:\n    open('absent')\n    Version('1')\nexcept OSError:\n    pass", ["error"]),
        ("def main():\n    if sys:\n        return\n    Version('1')\nmain()", ["branch"]),
        ("if sys:\n    Version('1')\nelse:\n    InvalidVersion()", []),
        ("for _ in range(0):\n    Version('1')\nVersion('2')", []),
        ("for text in []:\n    print(text)", []),
    ],
)
def test_what_was_skipped(tmp_path, source, skips):
    assert [skip.kind for skip in seen(tmp_path, source).skips] == skips


CACHING = """
    rows = open("rows.csv").read()
    assert os.path.exists("vocabulary.txt")
    if not os.path.exists("features.txt"):
        open("features.txt", "w").write(str(Version("1")))
"""


@pytest.mark.parametrize("means", ["overlay", "copy"])
def test_a_cache_is_told_from_inputs(tmp_path, monkeypatch, means):
    monkeypatch.setenv("BISECTOR_VIEW", means)
    files = dict.fromkeys(("rows.csv", "vocabulary.txt", "features.txt"), "mine")
    found = account(tmp_path / "project", CACHING, files)
    assert found.caches == (str(tmp_path / "project/features.txt"),)
    assert {(tmp_path / "project" / name).read_text() for name in files} == {"mine"}


def test_a_log_that_is_only_asked_for_is_no_cache(tmp_path):
    source = (
        "Version('1')\nis_new = not os.path.exists('log.txt')\nopen('log.txt', 'a').write('heading' * is_new + 'row')"
    )
    assert account(tmp_path, source, {"log.txt": "mine"}).caches == ()


@pytest.mark.parametrize(
    ("source", "leaves_one"),
    [("os.path.exists('out') or open('out', 'w').write('x')", True), ("open('out', 'w').write('x')", False)],
)
def test_whether_a_second_run_would_find_something(tmp_path, source, leaves_one):
    assert seen(tmp_path, source).leaves_a_cache is leaves_one


@pytest.mark.parametrize(
    ("source", "what"),
    [
        ("subprocess.Popen(['sleep', '0.5'])", "the child process sleep"),
        (
            "def workload():\n    threading.Thread(target=time.sleep, args=[0.3], daemon=True, name='saver').start()",
            "the thread saver",
        ),
        ("kept = subprocess.Popen(['cat'], stdin=subprocess.PIPE); time.sleep(0.3)", None),
    ],
    ids=["a child", "a daemon thread", "a child that only waits"],
)
def test_what_works_on_afterwards(tmp_path, source, what):
    left = seen(tmp_path, source).leftover
    assert (left and left.what) == what


def test_a_secret_in_a_quoted_line_is_masked(tmp_path):
    source = "api_key = 'sk-abcdefghijklmnopqrstuvwx'; time.sleep(0.1); Version('1')"
    keep_secrets_in(source)
    [line] = [line for line in seen(tmp_path, source).lines if line.uses_a_package]
    assert line.where.startswith("`api_key")
    assert "abcdefgh" not in line.where


def test_a_workload_with_no_files_of_its_own_takes_one_process(tmp_path):
    source = START + "import importlib.metadata\nimportlib.metadata.version('packaging'); os.listdir('/proc')"
    workload = Workload("w.py", str(tmp_path / "w.py"), "w.py", source, None, str(tmp_path))
    assert WitnessTask((Check(workload),), (SIDE,), setting(tmp_path))().testified.processes == 1
