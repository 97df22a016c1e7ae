"""The candidate's code is what runs, whatever else lies about."""

import os
import sys
from xml.etree import ElementTree

import pytest

from tests.wheelhouse import PRINTED, PRINTS_COST, costing

CHILD = "import subprocess, sys\nsubprocess.run([{}, '-c', {!r}], check=True, {})"


def gate(user, *words, good="1.0", bad="1.1", **more):
    ends = "--baseline", good, "--candidate", bad
    return user.measure("gate", "--workload", "work.py", *ends, *PRINTED, *words, **more)


@pytest.mark.parametrize(
    "source",
    [
        f"import sys\nsys.path.insert(0, 'checkout')\n{PRINTS_COST}",
        CHILD.format("sys.executable", PRINTS_COST, "cwd='checkout', env={}"),
    ],
    ids=["in the workload", "in a child"],
)
def test_a_checkout_does_not_stand_in(user, source):
    user.house.history([1, 3])
    user.write("checkout/demo/__init__.py", costing(1))
    user.write("work.py", source)
    done = gate(user, "--package", "demo")
    assert done.code == 1
    assert "checkout/demo" in done.warnings()["shadowed"]


def test_in_a_librarys_checkout_the_versions_are_its_own(user):
    user.house.history([1, 3])
    user.write("pyproject.toml", "[project]\nname = 'demo'\nversion = '0.0.0'")
    user.write("src/demo/__init__.py", costing(1))
    assert gate(user).code == 1


def test_a_checkout_inside_a_namespace_does_not_stand_in(user):
    for minor, cost in enumerate([1, 3]):
        user.house.add("space-demo", f"1.{minor}", costing(cost), module="space/demo")
    user.write("space/demo/__init__.py", costing(1))
    user.write("work.py", f"import sys\nsys.path.insert(0, '.')\n{PRINTS_COST.replace('demo', 'space.demo')}")
    assert gate(user, "--package", "space-demo").code == 1


def test_a_fork_with_the_same_files_does_not_stand_in(user):
    user.house.history([1, 3])
    for name in ("a-fork", "z-fork"):
        user.house.add(name, "1", costing(1), module="demo")
    assert gate(user, "--with", "a-fork", "--with", "z-fork").code == 1


@pytest.mark.parametrize("source", [PRINTS_COST, CHILD.format("sys.executable", PRINTS_COST, "")], ids=["own", "child"])
def test_between_two_locks_a_checkout_is_refused(user, source):
    user.house.history([1, 3])
    user.write("work.py", source)
    user.write("demo/__init__.py", costing(1))
    user.write("old.txt", "demo==1.0"), user.write("new.txt", "demo==1.1")
    done = gate(user, good="old.txt", bad="new.txt")
    assert done.code == 2
    assert "demo was imported from" in done.err


@pytest.mark.parametrize(
    ("python", "code", "cause"),
    [
        (repr(os.path.realpath(sys.executable)), PRINTS_COST, "outside the environment"),
        ("sys.executable", "print('cost 1')", "without ever loading demo"),
    ],
    ids=["another Python", "never imports it"],
)
def test_a_child_that_does_not_run_the_candidate(user, python, code, cause):
    user.house.history([1, 3])
    user.write("checkout/demo/__init__.py", costing(1))
    user.write("work.py", CHILD.format(python, code, "cwd='checkout'"))
    done = gate(user, "--package", "demo")
    assert done.code == 2
    assert cause in done.err


def test_diagnose_asks_the_same(user):
    user.house.history([1])
    user.write("work.py", "def workload():\n    return 1 or __import__\n    import demo")
    done = user.measure("diagnose", "--workload", "work.py", "--calls", "10")
    assert done.code == 2
    assert "without ever loading demo" in done.err


def test_a_script_that_only_imports_asks_about_the_import(user):
    user.house.history([0.02, 0.4], code=lambda seconds: f"import time\ntime.sleep({seconds})")
    user.write("work.py", "import demo")
    done = user.time("1.0", "1.1", "--threshold", "100%")
    assert done.json["metric"] == "import"
    assert done.json["first_bad"] == "1.1"
    assert "the import was timed, as by --metric import" in done.warnings()["workload"]


def test_a_version_that_reads_as_a_date(user):
    for version, cost in {"20221105": 1, "20231228": 3}.items():
        user.house.add("demo", version, costing(cost))
    assert gate(user, good="20221105", bad="20231228").code == 1


def test_versions_that_a_dependency_has_too(user):
    user.house.history([1, 1], code=lambda cost: "from lib import cost")
    user.house.history([1, 3], "lib")
    done = user.bisect("1.0", "1.1", "--with", "lib")
    assert done.json["verdict"] == "no_regression"
    assert done.json["other_packages"] == ["lib"]
    assert "--package lib --good 1.0 --bad 1.1" in done.json["next_steps"][0]
    assert "ready for an issue" not in done.err


def test_a_framework_is_not_chosen_for_anothers_versions(user):
    user.house.history([1, 3])
    user.house.add("torch", "2.0")
    user.write("work.py", f"import torch\n{PRINTS_COST}")
    assert user.bisect("1.0", "1.1", "--dry-run").json["package"] == "demo"


def test_a_crash_in_one_workload_is_an_entry_of_its_own(user):
    user.house.history([1, 1])
    user.write("crash.py", "import demo\nraise RuntimeError(demo.cost() and 'no data')")
    done = gate(user, "--workload", "crash.py", "--inconclusive", "pass")
    assert done.code == 4
    assert [each["verdict"] for each in done.json["workloads"]] == ["no_regression", "untested"]
    [error] = ElementTree.parse(done.folder / "junit.xml").iter("error")
    assert "no data" in error.get("message")


def test_no_secret_in_a_variable_or_an_argument_is_kept(user):
    user.house.history([1, 3])
    user.write(
        "work.py",
        f"import os, sys\nprint(sys.argv, os.environ['AUTHORIZATION'].split(), *os.environ.values())\n{PRINTS_COST}",
    )
    variables = ["DB_PWD=madeupone", "AUTHORIZATION=Bearer madeuptwo", "THING=madeup3x4y5z", "OMP_NUM_THREADS=1"]
    arguments = ["--api-key", "madeupfour", "--password=made5", "-H", "Authorization: Bearer madeupsix", "--size", "77"]
    done = user.bisect("1.0", "1.1", *(f"--env={text}" for text in variables), "--", *arguments)
    files = {path.name: path.read_text(errors="replace") for path in done.folder.rglob("*") if path.is_file()}
    assert [name for name, text in (files | {"terminal": done.out + done.err}).items() if "madeup" in text] == []
    assert "made5" not in files["journal.jsonl"]
    assert "OMP_NUM_THREADS=1" in files["report.md"]
    assert "--size 77" in files["report.md"]


def test_the_estimate_covers_what_dependencies_bring(user, index):
    user.house.add("weights", "1", f"# {os.urandom(1_000_000).hex()}")
    user.house.add("framework", "1", requires=["weights"])
    user.house.history([1, 3])
    user.write("work.py", f"import framework\n{PRINTS_COST}")
    preview = user.bisect("1.0", "1.1", "--dry-run", sources=index.options).json
    assert 2_000_000 < preview["download"] < 2_100_000 < preview["disk"]
