"""Exit 2 with the cause and the nearest fix, before anything is built."""

import shlex
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bisector.cli import main
from bisector.model.metrics.units import read_number

pytestmark = pytest.mark.usefixtures("empty_cache")
ENDS = "--good 1.0 --bad 1.2"


@pytest.fixture
def call(user, monkeypatch):
    """In this process, since there are many of these and none starts another."""
    user.house.history([1, 1, 1])
    user.house.history([1, 1, 1], "other")
    user.write("broken.py", "import demo\ndef workload(:\n")
    user.write("plain.py", "print(1)")
    user.write("both.py", "import demo, other")
    user.write("needy.py", "import demo\ndef workload(n): pass")
    user.write("taken/notes.txt", "mine")
    user.write("recipe.toml", "name = 'demo'\n[[era]]\nextra = []")
    monkeypatch.chdir(user.home)
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(user.cache))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def invoke(line):
        sources = user.house.options if "--workload" in line else ()
        return CliRunner().invoke(main, [*shlex.split(line), *sources])

    return invoke


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"run --workload wrok.py {ENDS}", "Did you mean work.py?"),
        (f"run --workload broken.py {ENDS}", "syntax error at line 2"),
        (f"run --workload work.py::nope {ENDS}", "has no function nope"),
        (f"run --workload needy.py {ENDS}", "Give n a default"),
        (f"run --workload plain.py {ENDS}", "imports no package"),
        (f"run --workload plain.py --package demo {ENDS}", "never uses demo"),
        (f"run --workload both.py {ENDS}", "--package: demo, other"),
        (f"run --workload work.py --package dmeo {ENDS}", "Did you mean --package demo?"),
        ("run --workload work.py --good 1.0 --bad 1.1.5", "The nearest: 1.1 and 1.2"),
        ("run --workload work.py --good 1.0 --bad 1.2.0-dev20180221", "is gone from the index"),
        ("run --workload work.py --good 1.0 --bad nightly", "has no nightlies"),
        ("run --workload work.py --good v1.2 --bad 1.2.0", "are both"),
        ("run --workload work.py --good 1.2 --bad latest", "are both"),
        ("run --workload work.py --good 1.0 --bad soon", "neither a version nor a file"),
        ("run --workload work.py --good 1.0 --bad 2024-13-01", "not a date"),
        ("run --workload work.py --good 1.0 --bad installed", "not installed here"),
        ("run --workload work.py --good 1.0", "--bad is missing"),
        (f"run --workload work.py {ENDS} --metric 'output:('", "pattern"),
        (f"run --workload work.py {ENDS} --metric speed", "no metric speed"),
        (f"run --workload work.py {ENDS} --threshold 5", "such as 5%"),
        (f"run --workload work.py {ENDS} --budget soon", "length of time"),
        (f"run --workload work.py {ENDS} --python 2.7", "from 3.6"),
        (f"run --workload work.py {ENDS} --with nothere", "nothere is not in"),
        (f"run --workload work.py {ENDS} --find-links nowhere", "no folder nowhere"),
        (f"run --workload work.py {ENDS} --out taken", "not an empty folder"),
        (f"run --workload work.py {ENDS} --jobs 4", "needs --executor slurm"),
        (f"run --workload work.py {ENDS} --recipe recipe.toml", "era.0.extra"),
        (f"run --workload work.py {ENDS} --repo taken", "not a git repository"),
        ("diagnose --workload work.py --sweep N=1,2", "no parameter or top-level constant N"),
        ("gate --baseline 1.0 --candidate 1.2", "No workload"),
        (f"run --workload work.py {ENDS} --jobs many", "--jobs cannot be 'many'. Give a whole number"),
        ("gate --inconclusive maybe", "--inconclusive cannot be 'maybe'. Choose from 'fail' or 'pass'"),
        ("gate --workload work.py --baseline 1.0 --candidate 1.2 --junit taken", "--junit taken is a folder"),
        ("resume taken --budget soon", "--budget: 'soon' is not a length of time"),
        ("resume taken", "not a run folder"),
        ("cache prune", "Say what to prune"),
    ],
)
def test_it_is_refused(call, user, line, message):
    result = call(line)
    assert result.exit_code == 2, result.stderr
    assert result.stdout == ""
    assert message in result.stderr
    assert not list(user.cache.glob("environments/*"))
    assert not (user.home / "bisect-runs").exists()


def test_a_dry_run_builds_nothing(call, user):
    result = call(f"run --workload work.py --package DEMO {ENDS} --dry-run")
    assert result.exit_code == 0
    assert "demo 1.0 to 1.2: 3 candidates" in result.stdout
    assert not list(user.cache.glob("environments/*"))


def test_another_system_gets_a_message(call, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    result = call("workloads")
    assert result.exit_code == 4
    assert "Linux only" in result.stderr


def test_help_imports_nothing_heavy():
    code = "import sys, bisector.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pydantic", "packaging", "rich", "requests", "tree_sitter", "bisector.engine"} & set(loaded)


@pytest.mark.parametrize(
    ("text", "number"),
    [("1.5", 1.5), ("2e-3 s", 0.002), ("1,234.5", 1234.5), ("took 3ms", 3), ("1,5", None), ("0", None), ("nan", None)],
)
def test_printed_numbers(text, number):
    assert read_number(text) == number


def test_junit_replaces_no_other_kind_of_file_and_what_is_shared_has_to_exist(user):
    words = "--workload", "work.py", "--baseline", "1.0", "--candidate", "1.1"
    assert "would replace a file that is no XML" in user.measure("gate", *words, "--junit", "work.py").err
    assert "--share results: there is no such" in user.measure("gate", *words, "--share", "results").err
