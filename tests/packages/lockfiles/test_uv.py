"""Locks that the real uv writes, read with nothing beside them."""

import os
import re
import shutil
import subprocess

import pytest
from uv import find_uv_bin

from bisector.errors import InputError
from bisector.packages.lockfiles import read_lock
from bisector.versions.locks.entries import choose_groups
from tests.wheelhouse import PRINTED


def project(name, rest=""):
    return f'[project]\nname = "{name}"\nversion = "0"\nrequires-python = ">=3.9"\n{rest}\n'


@pytest.fixture
def locked(user):
    """The text of the lock for this pyproject.toml. Releases 1 and 2 of a to e exist, and f requires e."""
    for name in "abcde":
        user.house.add(name, "1")
        user.house.add(name, "2")
    user.house.add("f", "1", requires=["e"])

    def lock(pyproject, script=None):
        user.write("pyproject.toml", pyproject)
        command = [find_uv_bin(), "lock", *user.house.options, "--no-cache", *(["--script", script] if script else [])]
        variables = {"PATH": os.environ["PATH"], "GIT_ALLOW_PROTOCOL": "file"}
        subprocess.run(command, cwd=user.home, env=variables, check=True)
        return (user.home / f"{script or 'uv'}.lock").read_text()

    return lock


def pins(text, python="3.11", needed=(), asked=()):
    lock = read_lock("old.lock", lambda _: text)
    list(choose_groups(lock, "old.lock", needed, asked))
    return sorted(lock.pins(python).values())


def unnamed(text):
    return sorted(entry.name for entry in read_lock("uv.lock", lambda _: text).unnamed)


@pytest.mark.parametrize("revision", ["as written", "none, as from an early uv"])
def test_extras_and_groups_are_taken_as_by_uv_sync_or_when_needed(locked, monkeypatch, revision):
    needs = 'dependencies = ["a"]\noptional-dependencies.x = ["b"]'
    text = locked(project("app", f'{needs}\n[dependency-groups]\ndev = ["c"]\nlint = ["d"]'))
    if revision != "as written":
        text = re.sub(r"revision = \d+\n", "", text)
    monkeypatch.setenv("UV_NO_DEV", "1")
    assert pins(text) == ["a==2", "c==2"]
    assert pins(text, needed=["b"]) == ["a==2", "b==2", "c==2"]
    assert pins(text, needed=["goes-by-another-name"]) == ["a==2", "b==2", "c==2", "d==2"]


def test_markers_choose_the_release_and_hold_for_its_dependencies(locked):
    needs = """["a==1; python_version < '3.10'", "a==2; python_version >= '3.10'", "f; sys_platform == 'win32'"]"""
    text = locked(project("app", f"dependencies = {needs}"))
    assert pins(text, "3.9") == ["a==1"]
    assert pins(text, "3.11") == ["a==2"]


@pytest.mark.parametrize("top", [project("app"), ""], ids=["under a project", "alone"])
def test_a_workspace(locked, user, top):
    user.write("one/pyproject.toml", project("one", 'dependencies = ["a"]\n[tool.uv]\npackage = true'))
    user.write("two/pyproject.toml", project("two", 'dependencies = ["b"]'))
    text = locked(f'{top}[dependency-groups]\ndev = ["c"]\n[tool.uv.workspace]\nmembers = ["one", "two"]')
    assert pins(text) == ["a==2", "b==2", "c==2"]
    assert unnamed(text) == ["one"]


def test_the_lock_of_a_script(locked, user):
    user.write("job.py", '# /// script\n# dependencies = ["f"]\n# ///\n')
    assert pins(locked("", script="job.py")) == ["e==2", "f==1"]


def test_of_extras_that_conflict_the_user_chooses(locked):
    extras = 'dependencies = ["b"]\noptional-dependencies = { old = ["a==1"], new = ["a==2"] }'
    text = locked(project("app", f'{extras}\n[tool.uv]\nconflicts = [[{{ extra = "old" }}, {{ extra = "new" }}]]'))
    assert pins(text) == ["b==2"]
    assert pins(text, needed=["a"], asked=["old"]) == ["a==1", "b==2"]
    with pytest.raises(InputError, match="another a in each of new and old"):
        pins(text, needed=["a"])


def test_git_and_url_sources_are_read_offline(locked, user, index):
    repository = user.write("repo/py/pyproject.toml", project("g")).parents[1]
    for line in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm first"):
        subprocess.run(["git", *line.split()], cwd=repository, check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repository, text=True).strip()
    wheel = f"a @ {index.url.removesuffix('simple')}files/a-1-py3-none-any.whl"
    text = locked(project("app", f'dependencies = ["{wheel}", "g @ git+{repository.as_uri()}#subdirectory=py"]'))
    index.requests.clear()
    assert pins(text) == [wheel, f"g @ git+{repository.as_uri()}@{commit}#subdirectory=py"]
    assert index.requests == []


def test_files_that_have_no_hash_and_are_gone(locked, user):
    text = locked(project("app", 'dependencies = ["a"]'))
    shutil.rmtree(user.house.folder)
    assert "sha256" not in text
    assert pins(text) == ["a==2"]


@pytest.mark.parametrize("form", ["relative", "absolute"])
def test_a_local_wheel_and_a_local_folder(locked, user, form):
    wheel, folder = user.house.add("g", "1+cpu"), user.write("my lib/pyproject.toml", project("lib")).parent
    if form == "relative":
        wheel, folder = wheel.relative_to(user.home), folder.relative_to(user.home)
    sources = f'[tool.uv.sources]\ng = {{ path = "{wheel}" }}\nlib = {{ path = "{folder}" }}'
    text = locked(project("app", f"""dependencies = ["lib", "g; python_version >= '3.10'"]\n{sources}"""))
    assert pins(text) == []
    assert unnamed(text) == ["g", "lib"]


def test_the_users_folder_is_neither_read_nor_written(locked, user, monkeypatch):
    text = locked(project("app", 'dependencies = ["a"]'))
    user.write("pyproject.toml", project("renamed", 'dependencies = ["b"]'))
    monkeypatch.chdir(user.home)
    before = {path: path.stat().st_mtime_ns for path in user.home.rglob("*")}
    assert pins(text) == ["a==2"]
    assert {path: path.stat().st_mtime_ns for path in user.home.rglob("*")} == before


def test_a_lock_cut_down_to_its_pins():
    assert pins('version = 1\n[[package]]\nname = "a"\nversion = "1"') == ["a==1"]


def test_what_uv_refuses_is_told_in_its_words(locked):
    text = locked(project("app", 'dependencies = ["a"]')).replace("version = 1\n", "version = 99\n", 1)
    with pytest.raises(InputError, match=r"uv cannot read old\.lock: .*v99.* Run `uv lock` again"):
        pins(text)


def test_a_gate_between_two_locks(locked, user):
    user.house.history([1, 3])
    user.write("old.lock", locked(project("app", 'dependencies = ["demo==1.0"]')))
    locked(project("app", 'dependencies = ["demo==1.1"]'))
    done = user.measure("gate", "--workload", "work.py", "--baseline", "old.lock", "--candidate", "uv.lock", *PRINTED)
    assert done.json["verdict"] == "regression"
