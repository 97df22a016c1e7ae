"""`REF:PATH` brings that ref's code, so a gate judges the pull request as it is."""

import pytest

from bisector.options.question import question_from
from bisector.versions.project.roles import WorkloadFiles
from tests.projects.conftest import WORK, app, gate, ratio
from tests.repository import BACK_END, PROJECT
from tests.wheelhouse import costing


@pytest.mark.parametrize("view", ["overlay", pytest.param("landlock", marks=pytest.mark.slow), "copy"])
def test_each_side_sees_its_own_files(user, team, view):
    reads = "import glob, os\ndef cost():\n"
    reads += "    return int(open('size').read()) * len(glob.glob('parts/*')) + os.path.isdir('new')\n"
    team.commit("Files", {"app.py": reads, "size": "2", "parts/a.py": "", "parts/b": ""})
    team.git("rm", "parts/b")
    user.write("size", "9")
    user.write("new/module.py", "")
    team.git("add", "new")
    user.write("parts/untracked", "")
    user.write("parts/not_yet_added.py", "")
    assert ratio(gate(user, BISECTOR_VIEW=view)) == pytest.approx((9 * 3 + 1) / (2 * 3), abs=0.01)


def test_a_slower_call_that_suits_an_upgrade_fails_unless_only_the_locks_are_compared(user, team):
    user.house.add("demo", "0.9", f"{costing(1)}def general():\n    return 5\n")
    user.house.add("demo", "2.0", "def general():\n    return 5\n")
    team.commit("Old", {"requirements.txt": "demo==0.9"})
    user.write("requirements.txt", "demo==2.0")
    user.write("app.py", app(call="general"))
    assert ratio(gate(user)) == 5
    assert ratio(gate(user, "--only-locks")) == 1


def test_the_workload_and_its_input_are_the_same_on_both_sides(user, team):
    work = "import app, helper\nprint('cost', app.cost() * helper.N * int(open('data' + '/rows.txt').read()) * {})\n"
    team.commit("Bench", {"bench/job.py": work.format(1), "bench/helper.py": "N = 1", "data/rows.txt": "1"})
    user.write("data/rows.txt", "5")
    for name, text in {"bench/job.py": work.format(2), "bench/helper.py": "N = 3", "app.py": app(7)}.items():
        user.write(name, text)
    done = gate(user, workload="bench/job.py")
    assert ratio(done) == 7
    assert "bench/helper.py, bench/job.py and data/rows.txt changed" in done.warnings()["same-workload"]


def test_a_command_runs_the_files_of_each_side(user, team):
    user.write("work.py", WORK.replace("app.cost()", "4 * app.cost()"))
    assert ratio(gate(user, "--command", "python work.py", workload=None)) == 4


def test_a_command_that_only_imports_its_package_is_still_timed_whole(user, team, monkeypatch):
    monkeypatch.chdir(user.home)
    user.write("app.py", "import demo\nfor number in range(9): pass")
    given = {"commands": ["python app.py"], "baseline": "main:requirements.txt", "candidate": "requirements.txt"}
    assert question_from("gate", given).checks[0].metric.name == "time"


def test_fewer_calls_into_a_package_are_no_doubt_when_the_code_differs(user, team):
    user.house.add("demo", "2.0", "import time\ndef cost():\n    time.sleep(0.005)\n    return 1\n")
    loop = "import demo\ndef cost():\n    n = 0\n    for _ in range({}):\n        n += demo.cost()\n    return n\n"
    team.commit("Loop", {"requirements.txt": "demo==2.0", "app.py": loop.format(20)})
    user.write("app.py", loop.format(10))
    done = gate(user)
    assert (done.code, ratio(done)) == (0, 0.5)


@pytest.mark.slow
def test_a_project_that_is_installed_is_built_from_the_ref(user, team):
    files = {"pyproject.toml": PROJECT, "back.py": BACK_END, "part.py": costing(1), "requirements.txt": "-e ."}
    team.commit("A wheel", files)
    user.write("part.py", costing(3))
    done = gate(user, "--bisect")
    assert done.json["workloads"][0]["bisection"]["culprit"]["package"] == "demo"
    assert ratio(done) == 3


@pytest.mark.slow
def test_in_a_container(user, team, base_image, shared_cache):
    user.write("app.py", app(5))
    assert ratio(gate(user, "--base-image", base_image)) == 5


def test_code_in_a_shared_folder_is_refused(user, team):
    user.write("app.py", app(5))
    done = gate(user, "--share", ".")
    assert done.code == 2
    assert "holds app.py" in done.err


@pytest.mark.parametrize(
    ("path", "stays"),
    [
        ("shop/perf/job.py", True),
        ("shop/perf/engine.py", False),
        ("in/orders.csv", True),
        ("settings.json", False),
        ("other.csv", False),
    ],
)
def test_which_files_are_the_workloads(user, monkeypatch, path, stays):
    monkeypatch.chdir(user.home)
    for name in ("shop/__init__.py", "shop/perf/engine.py"):
        user.write(name, "")
    user.write("shop/perf/job.py", "import engine\nengine.run('settings.json', TOP / 'in' / 'orders.csv')")
    question = question_from("gate", {"workloads": ["shop/perf/job.py"], "baseline": "1", "candidate": "2"})
    assert WorkloadFiles(question, user.home).holds(path) == stays
