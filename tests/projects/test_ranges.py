"""Days, Pythons, no good version, and packages that move together."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from bisector.environments.interpreter import OURS
from bisector.inquiry.stages.going_back import next_distance
from bisector.model.candidate import Files, Installed
from bisector.versions.ordering.changes import groups
from bisector.versions.project.declared import Declared, declared_in, standard_range
from tests.projects.conftest import WORK, app, gate, ratio
from tests.wheelhouse import PRINTED, costing


def back_from(user, bad, *words, **more):
    return user.measure("run", "--workload", "work.py", *PRINTED, "--bad", bad, *words, **more)


def test_a_day_against_today_with_a_bound_that_was_raised_since(user, index):
    for minor, (cost, day) in enumerate([(1, "2024-01-10"), (1, "2024-05-01"), (3, "2024-06-01"), (3, "2024-07-01")]):
        user.house.add("demo", f"1.{minor}", costing(cost), day=day)
    user.house.add("demo", "2.0", costing(9), day="2024-08-01")
    user.house.add("young", "1.0", day="2024-08-01")
    user.write("pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["demo>=1.3,<2", "young"]')
    user.write("app.py", app())
    user.write("work.py", WORK)
    done = user.bisect("2024-03-01", "latest", sources=index.options)
    assert done.json["culprit"] == {"package": "demo", "from": "1.1", "to": "1.2"}
    assert done.json["endpoints"]["estimate"] == 3
    assert "demo<2,>=1.3 and young" in done.warnings()["too-new"]
    report = (done.folder / "report.md").read_text()
    assert re.search(r"demo 1.2 \| 2024-06-01 .* first bad", report)
    assert not re.search(r"\| 2024-03-01 with [^|]*\| 2024", report)


@pytest.mark.parametrize("key", ["constraint-dependencies", "override-dependencies"])
def test_a_day_keeps_to_the_limits_that_the_project_gives_uv(user, index, key):
    user.house.add("demo", "1.0", costing(1), day="2024-01-10")
    user.house.add("demo", "2.0", costing(9), day="2024-02-01")
    user.house.add("demo", "1.1", costing(3), day="2024-06-01")
    user.house.add("other", "1.0", day="2024-01-10")
    user.house.add("other", "2.0", day="2024-06-01")
    project = '[project]\nname = "app"\nversion = "1"\ndependencies = ["demo", "other"]'
    user.write("pyproject.toml", f'{project}\n[tool.uv]\n{key} = ["demo<2", "other>=2"]')
    user.write("app.py", app())
    user.write("work.py", WORK)
    done = user.bisect("2024-03-01", "latest", sources=index.options)
    assert done.json["culprit"] == {"package": "demo", "from": "1.0", "to": "1.1"}
    assert "other>=2" in done.warnings()["too-new"]


def test_a_lock_against_latest_and_an_index_with_no_dates(user, team):
    assert ratio(gate(user, good="requirements.txt", bad="latest")) == 3
    user.write("pins/base.in", "demo<1.2")
    user.write("pins/base.txt", "demo==1.0")
    assert ratio(gate(user, good="pins/base.txt", bad="latest")) == 1
    done = user.bisect("2024-03-01", "latest")
    assert done.code == 2
    assert "gives no dates" in done.err


@pytest.mark.parametrize(("tag", "python"), [("py3-none-any", OURS), ("cp39-none-any", "3.9")])
def test_the_projects_python_holds_where_the_days_packages_install_on_it(user, index, tag, python):
    user.house.add("demo", "1.0", costing(1), tag=tag, day="2021-01-10")
    user.house.add("demo", "1.1", costing(3), day="2024-01-10")
    user.write("pyproject.toml", f'[project]\nname = "app"\nrequires-python = "=={OURS}.*"\ndependencies = ["demo"]')
    user.write("app.py", app())
    user.write("work.py", WORK)
    words = "--workload=work.py", "--good=2021-03-01", "--bad=latest", "--dry-run", "--json"
    done = user.call("run", *words, *index.options)
    assert [candidate["python"] for candidate in done.json["candidates"]] == [python, python]
    assert list(done.warnings()) == ([] if python == OURS else ["not-the-projects-python"])


def test_a_release_from_after_the_day_is_said(user, index):
    ours = f"cp{OURS.replace('.', '')}-none-any"
    user.house.facts[user.write("wheels/demo-1.0.tar.gz", "never read").name] = {"day": "2021-01-10"}
    user.house.add("demo", "1.1", costing(3), tag=ours, day="2023-01-10")
    user.house.add("demo", "1.2", costing(3), tag=ours, day="2024-01-10")
    user.write("pyproject.toml", '[project]\nname = "app"\ndependencies = ["demo"]')
    user.write("app.py", app())
    user.write("work.py", WORK)
    words = "--workload=work.py", "--good=2021-03-01", "--bad=latest", f"--python={OURS}", "--dry-run"
    done = user.call("run", *words, *index.options)
    assert "Warning (after-its-day): 2021-03-01 has demo==1.1, which came out later" in done.out
    assert "Warning" not in user.call("run", *words, "--with=demo==1.1", *index.options).out


WRONG = ["tool", "project", "tool.poetry", "tool.uv", "project.name", "dependency-groups.dev", "tool.poetry.group.dev"]


@pytest.mark.parametrize("key", WRONG)
def test_a_value_of_the_wrong_type_in_a_pyproject_is_passed_over(tmp_path, key):
    (tmp_path / "pyproject.toml").write_text(f"{key} = 1")
    assert declared_in(tmp_path, "3.11") == Declared()


def test_poetrys_requirements(tmp_path):
    table = """[tool.poetry]
name = "app"
[tool.poetry.dependencies]
python = "^3.9"
a = "^1.2"
b = { version = "~0.3.1", extras = ["x"], python = "<3.10" }
c = { version = "*", optional = true }
d = { git = "https://example.org/d" }
"""
    (tmp_path / "pyproject.toml").write_text(table)
    declared = declared_in(tmp_path, "3.11")
    assert declared.always == ("a<2,>=1.2", 'b[x]<0.4,>=0.3.1; python_version < "3.10"', "d")
    assert "c" in declared.optional
    assert declared.from_no_index == {"d"}


@pytest.mark.parametrize(
    ("text", "standard"),
    [
        ("^0.0.3", ">=0.0.3,<0.0.4"),
        ("^0", ">=0,<1"),
        ("~1", ">=1,<2"),
        ("1.*", "==1.*"),
        (">= 1, < 2", ">=1,<2"),
        ("1 || 2", ""),
    ],
)
def test_poetrys_ranges(text, standard):
    assert SpecifierSet(",".join(map("".join, standard_range(text)))) == SpecifierSet(standard)


def test_going_back_past_a_slower_release_and_a_broken_one(user):
    user.house.history([1, 1, 1, 3, "raise ImportError", 9, 3])
    done = back_from(user, "1.6")
    assert done.json["first_bad"] == "1.3"
    assert done.json["went_back"] == {"to": "1.2", "versions": 4, "is_the_oldest": False}


def test_going_back_says_how_far_it_looked(user):
    user.house.history(["raise ImportError", 3, 3])
    done = back_from(user, "latest")
    assert (done.code, done.json["verdict"]) == (0, "no_regression")
    assert "1 version, to 1.1, and older ones do not run the workload" in done.json["summary"]


@given(st.integers(1, 5000), st.integers(0, 5000))
def test_the_strides_reach_the_oldest_version_that_runs_in_few_tries(furthest, oldest_that_runs):
    runs, distance = {}, 1
    while distance:
        assert distance not in runs
        runs[distance] = distance <= oldest_that_runs
        distance = next_distance(runs, furthest)
    assert max((one for one in runs if runs[one]), default=0) == min(furthest, oldest_that_runs)
    assert len(runs) <= 2 * furthest.bit_length() + 2


@pytest.mark.slow
def test_python_as_the_range_with_the_packages_held_still(user, shared_cache):
    code = "import sys\ndef cost():\n    return {} * (3 if sys.version_info >= (3, 11) else 1)\n"
    user.house.add("demo", "1.0", code.format(1))
    user.house.add("demo", "2.0", code.format(5), metadata="Requires-Python: >=3.10\n")
    done = user.bisect("3.9", "3.11", "--package", "python")
    assert (done.json["last_good"], done.json["first_bad"], done.json["endpoints"]["estimate"]) == ("3.10", "3.11", 3)
    assert done.json["culprit"]["package"] == "python"


def partners(user, releases, cores, requires="core=={}.*"):
    """A release of `demo` refuses any other series of `core` than its own."""
    for minor, (cost, series) in enumerate(releases):
        code = f"import core\nassert core.SERIES == {series}\n{costing(f'{cost} * core.COST')}"
        user.house.add("demo", f"1.{minor}", code, requires=[requires.format(series)])
    for version, cost in cores.items():
        user.house.add("core", version, f"SERIES, COST = {version[0]}, {cost}")
    user.write("old.txt", f"demo==1.0\ncore=={min(cores)}")
    user.write("new.txt", f"demo==1.{len(releases) - 1}\ncore=={max(cores)}")
    user.write("work.py", "import core, demo\nprint('cost', demo.cost())")
    return user.bisect("old.txt", "new.txt").json


def test_a_release_that_brings_its_partner(user):
    result = partners(user, [(1, 1), (3, 2), (3, 3)], {"1.0": 1, "2.0": 1, "3.0": 1})
    assert (result["culprit"], result["moved_with"]) == ({"package": "demo", "from": "1.0", "to": "1.1"}, ["core"])
    assert "which moves with core" in result["summary"]


@pytest.mark.slow
def test_a_release_of_the_partner(user):
    result = partners(user, [(1, 1), (1, 2), (1, 3)], {"1.0": 1, "2.0": 1, "2.1": 3, "2.2": 3, "3.0": 3})
    assert (result["culprit"], result["moved_with"]) == ({"package": "core", "from": "2.0", "to": "2.1"}, [])


@pytest.mark.slow
def test_partners_that_do_not_say_so(user):
    result = partners(user, [(1, 1), (3, 2), (3, 2)], {"1.0": 1, "2.0": 1}, requires="core>={}")
    assert result["culprit"] == {"package": "demo", "from": "1.0", "to": "1.1"}


def test_a_compiled_package_moves_before_the_major_version_that_it_was_not_built_for():
    compiled = Files(abi="311")
    old, new = (
        {
            "array": Installed("array", version, files=compiled),
            "table": Installed("table", version, ("array",), files=compiled),
        }
        for version in ("1.0", "2.0")
    )
    assert groups(old, new, ["array", "table"], "", []) == [["table"], ["array"]]
