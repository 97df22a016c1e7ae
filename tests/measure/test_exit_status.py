"""How scripts and commands end, in real probes."""

import sys

import pytest

from bisector.measure.block import BlockTask
from bisector.measure.failures.exit_status import last_line, sign_of_no_work
from bisector.measure.session import Subject
from bisector.model.candidate import Environment
from bisector.model.plan import Plan
from bisector.model.question import Check
from bisector.workload.read import read_workload
from tests.conftest import setting

SUBJECT = Subject("a", Environment("", sys.executable, "", ""))
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    f()\nKeyError: 3\n'


def run(file, exit_status=0):
    check = Check(read_workload(str(file)), plan=Plan(exit_status=exit_status))
    result = BlockTask(0, check, "test", (SUBJECT,), setting(file.parent))()
    return result.block.outcomes[0], result.output["a"]


@pytest.mark.parametrize(
    ("name", "source", "expected", "reason"),
    [
        ("w.sh", "echo done; exit 5", 5, ""),
        ("w.sh", "echo done", 5, "exited with status 0, where both ends exit with 5: done"),
        ("w.sh", "no-such-program\necho done", 0, "one of its commands failed"),
        ("w.py", "import sys; print('done'); sys.exit(5)", 5, ""),
        ("w.py", "import os, threading\nthreading.Timer(999, id).start()\nprint('done')\nos._exit(0)", 0, ""),
    ],
)
def test_endings(user, name, source, expected, reason):
    outcome, output = run(user.write(name, source), exit_status=expected)
    assert outcome.status == ("crashed" if reason else "ok"), outcome.reason
    assert reason in outcome.reason
    assert "done" in output


@pytest.mark.parametrize(
    ("status", "output", "several", "sign"),
    [
        (1, "would reformat a.py\n", False, ""),
        (0, "usage: demo [-h]\n", True, ""),
        (0, TRACEBACK, False, ""),
        (0, TRACEBACK + "done\n", True, "KeyError: 3"),
        (1, TRACEBACK, False, "KeyError: 3"),
        (2, "Usage: demo FILE\n", False, "Usage: demo FILE"),
        (1, "python: No module named demo.__main__\n", False, "python: No module named demo.__main__"),
        (1, "No such file: api.yaml\n", False, "No such file: api.yaml"),
        (127, "", False, "it was stopped"),
        (-11, "half\n", False, "half"),
    ],
)
def test_signs_that_the_work_was_never_done(status, output, several, sign):
    assert sign_of_no_work(status, output, several) == sign


def test_a_module_runs_inside_its_package(user):
    user.write("lib/app/__init__.py", "")
    user.write("lib/app/core.py", "import pytest\nNAME = __name__")
    user.write("lib/app/unused.py", "import demo")
    user.write("lib/app/bench/json.py", "raise SystemExit('it stood in for the standard module')")
    file = user.write("lib/app/bench/run.py", "import json.tool\nfrom ..core import NAME\nprint(NAME, __name__)")
    assert read_workload(str(file)).imports == ("pytest",)
    assert run(file)[1] == "app.core __main__\n"


def test_a_plot_opens_no_window(user):
    user.write("matplotlib/__init__.py", "def use(backend): print(backend)")
    assert run(user.write("w.py", "import matplotlib\nmatplotlib.use('TkAgg')"))[1] == "agg\n"


def test_a_row_of_dashes_is_not_the_last_line():
    assert last_line("KeyError: 'x'\n" + "-" * 40 + "\n") == "KeyError: 'x'"
