"""Under --repo, a commit is its code and its lock."""

import py_compile

import pytest

from bisector.measure.own_loop import line_in, with_its_place
from bisector.model.code import LaidCode
from bisector.model.job import Loop
from bisector.options.question import question_from
from bisector.probe.protocol.jobs import NOWHERE
from tests.projects.conftest import WORK, app
from tests.repository import BACK_END, PROJECT, Repository
from tests.wheelhouse import PRINTED, costing


def state(repo):
    index = (repo.folder / ".git/index").stat().st_mtime_ns
    return index, [repo.git("--no-optional-locks", *line.split()) for line in ("status", "diff", "for-each-ref")]


def test_from_the_commit_that_moved_both_to_the_release(user, team):
    user.house.history([1, 1], name="other")
    team.commit("Need another", {"requirements.txt": "demo==1.0\nother==1.0"})
    team.commit("Tidy", {"app.py": f"import other\n{app()}"})
    guilty = team.commit(
        "Upgrade all", {"requirements.txt": "demo==1.3\nother==1.1", "app.py": f"import other\n{app()}#"}
    )
    team.commit("Later")
    user.write("app.py", "uncommitted, and no Python")
    before = state(team)
    done = user.bisect(team.first, "main", "--repo", ".")
    assert (done.json["first_bad"], done.json["ratio"]["estimate"]) == (guilty, 3)
    assert done.json["culprit"] == {"package": "demo", "from": "1.1", "to": "1.2"}
    assert done.json["commit"] is None
    assert '("Upgrade all") is the first' in done.json["summary"]
    assert state(team) == before


def test_the_code_is_blamed_where_the_lock_moved_too(user, team):
    guilty = team.commit("Both", {"requirements.txt": "demo==1.1", "app.py": app(5)})
    py_compile.compile(str(user.home / "app.py"), invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    done = user.bisect(team.first, "main", "--repo", ".")
    assert done.json["commit"]["hash"] == done.json["first_bad"] == guilty
    assert done.json["culprit"] == {"package": "your code", "from": team.first, "to": guilty}
    assert "your own code" in done.json["summary"]


def test_commits_of_one_lock_share_an_environment_though_each_has_a_wheel(user):
    user.house.add("helper", "1.0", "SIZE = 2")
    repo = Repository(user.home / "repo")
    files = {"pyproject.toml": PROJECT, "back.py": BACK_END, "requirements.txt": "helper==1.0"}
    hashes = [
        repo.commit(
            f"Number {number}", files | {"part.py": f"import helper\n{costing(f'{cost} * helper.SIZE')}# {number}"}
        )
        for number, cost in enumerate([1, 1, 3, 3])
    ]
    done = user.bisect(hashes[0], "main", "--repo", repo.folder.as_uri())
    assert (done.json["package"], done.json["first_bad"]) == ("demo", hashes[2])
    assert done.json["cost"]["environments"] == 1


def test_a_commit_whose_lock_is_broken_is_stepped_around_after_a_resume(user, team):
    broken = team.commit("Conflict", {"requirements.txt": "<<<<<<< HEAD\ndemo==1.0"})
    guilty = team.commit("Upgrade", {"requirements.txt": "demo==1.2"})
    cut = user.bisect(team.first, "main", "--repo", ".", "--budget", "1ms")
    done = user.call("resume", cut.folder, "--budget", "10m", "--json")
    assert done.json["suspects"] == [broken, guilty]
    assert "line 1" in done.json["untested"][0]["reason"]


def test_a_workload_that_the_old_code_cannot_run(user, team):
    team.commit("A new module", {"extra.py": "", "work.py": f"import extra\n{WORK}"})
    done = user.bisect(team.first, "main", "--repo", ".")
    assert done.code == 4
    assert "No module named 'extra'" in done.err
    assert "cannot run on the older code" in done.err


@pytest.mark.slow
def test_with_no_good_commit_it_goes_back(user, team):
    guilty = team.commit("Upgrade", {"requirements.txt": "demo==1.2"})
    for subject in ("One", "Two"):
        team.commit(subject)
    cut = user.measure("run", "--workload", "work.py", *PRINTED, "--repo", ".", "--bad", "main", "--budget", "1ms")
    team.commit("Meanwhile", {"requirements.txt": "demo==1.0"})
    assert user.call("resume", cut.folder, "--budget", "10m", "--json").json["first_bad"] == guilty


@pytest.mark.slow
def test_each_commit_has_its_own_python(user, team, shared_cache):
    slow_from_3_10 = "import sys\ndef cost():\n    return 3 if sys.version_info >= (3, 10) else 1\n"
    good = team.commit("Old", {".python-version": "3.9", "app.py": slow_from_3_10})
    guilty = team.commit(
        "New", {".python-version": "3.11", "app.py": f"{slow_from_3_10}#", "requirements.txt": "demo==1.1"}
    )
    done = user.bisect(good, "main", "--repo", ".")
    assert (done.json["first_bad"], done.json["culprit"]["package"]) == (guilty, "python")


@pytest.mark.slow
def test_an_application_from_an_address_with_its_modules_in_src(user):
    user.house.history([1, 3])
    repo = Repository(user.home / "repo")
    good = repo.commit("Start", {"src/app/__init__.py": app(), "deploy/pins.txt": "demo==1.0"})
    guilty = repo.commit("Upgrade", {"deploy/pins.txt": "demo==1.1"})
    user.write("work.py", WORK)
    done = user.bisect(good, "main", "--repo", repo.folder.as_uri(), "--lock", "deploy/pins.txt")
    assert (done.json["first_bad"], done.json["culprit"]["package"]) == (guilty, "demo")


@pytest.mark.slow
def test_a_submodule_is_as_the_commit_had_it(user, team, tmp_path_factory):
    inner = Repository(tmp_path_factory.mktemp("inner"))
    inner.commit("Fast", {"__init__.py": costing(1)})
    team.git("submodule", "add", str(inner.folder), "vendor")
    good = team.commit("Vendor it", {"app.py": "from vendor import cost"})
    inner.commit("Slow", {"__init__.py": costing(3)})
    team.git("submodule", "update", "--remote")
    guilty = team.commit("Update it")
    assert user.bisect(good, "main", "--repo", ".").json["first_bad"] == guilty


def test_a_day_is_the_last_commit_by_then(user, team, monkeypatch):
    hashes = []
    for day in ("2040-01-05", "2040-02-05", "2040-03-05"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00")
        hashes.append(team.commit(day))
    run = "run", "--dry-run", "--workload", "work.py", *user.house.options, "--repo", ".", "--bad", "latest", "--good"
    assert f"{hashes[1][:10]} to {hashes[2][:10]}: 2 candidates" in user.call(*run, "2040-03-04").out
    assert "had no commit by 2001-01-01" in user.call(*run, "2001-01-01").err


def test_from_one_services_folder(user, team, monkeypatch):
    monkeypatch.chdir(user.write("orders/pyproject.toml", "").parent)
    question = question_from("run", {"workloads": ["../work.py"], "repo": ".", "bad": "main", "paths": ["api"]})
    assert (question.repo, question.subdirectory, question.paths) == (str(user.home), "orders", ("orders/api",))


@pytest.mark.slow
def test_going_back_from_a_crash_in_an_application_that_does_not_build(user, team):
    team.commit(
        "A template", {"pyproject.toml": PROJECT.replace("demo", "shop"), "requirements.txt": "-e .\ndemo==1.0"}
    )
    guilty = team.commit("Break it", {"app.py": "raise ValueError('no such order')"})
    for subject in ("One", "Two"):
        team.commit(subject)
    done = user.measure("run", "--workload", "work.py", "--metric", "failure", "--repo", ".", "--bad", "main")
    assert done.json["suspects"] == [guilty]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# moved\ndef train():\n for epoch in epochs:\n  for batch in loader: pass", 4),
        ("def train():\n for e in range(3):\n  pass\n  for x, y in data: pass", 4),
        ("def one_epoch():\n for batch in loader: pass\ndef train():\n for epoch in epochs: one_epoch()", 2),
        ("def train():\n for epoch in epochs: one_epoch()", NOWHERE),
        (None, NOWHERE),
    ],
)
def test_a_jobs_loop_is_found_again_in_another_commit(user, text, line):
    file = user.write("app.py", "def train():\n for epoch in epochs:\n  for batch in loader: pass")
    found = with_its_place(Loop(str(file), 3, "for batch in loader: pass", "train"), LaidCode("", str(user.home)))
    if text:
        user.write("then/app.py", text)
    assert line_in(found, LaidCode("", str(user.home), str(user.home / "then"), {"app.py": "other"})) == line
