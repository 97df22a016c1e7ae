"""Commits as candidates."""

import pytest

from tests.repository import BACK_END, Repository, demo_repository
from tests.wheelhouse import PRINTS_COST, costing


@pytest.fixture
def repo(user):
    return demo_repository(user.home / "repo")


def test_into_a_merge_around_a_broken_commit_leaving_the_checkout_alone(user, repo):
    repo.git("switch", "-c", "side")
    before = repo.commit("Harmless")
    broken = repo.commit("Break it", {"part.py": "def ("})
    guilty = repo.commit("Slow it down", {"part.py": costing(3)})
    repo.commit("Harmless too")
    repo.git("switch", "main")
    repo.commit("Elsewhere", {"other": ""})
    repo.git("merge", "--no-ff", "side")
    repo.commit("Later")
    (repo.folder / "part.py").write_text("uncommitted")
    state = [repo.git(*line.split()) for line in ("status", "diff", "worktree list", "for-each-ref")]
    result = user.bisect("v1", "HEAD", "--repo", "repo").json
    assert result["last_good"] == before
    assert result["first_bad"] == guilty
    assert result["suspects"] == [broken, guilty]
    assert "SyntaxError" in result["untested"][0]["reason"]
    assert "Slow it down" in (user.home / "run-1/report.md").read_text()
    assert [repo.git(*line.split()) for line in ("status", "diff", "worktree list", "for-each-ref")] == state


@pytest.mark.slow
def test_from_the_merge_base_by_path_with_a_submodule(user, repo):
    inner = Repository(user.home / "inner")
    inner.commit("Slow", {"part.py": costing(3)})
    base = repo.commit("Shared")
    repo.git("switch", "-c", "release")
    repo.commit("Backport")
    repo.git("switch", "main")
    repo.commit("Docs")
    repo.git("submodule", "add", "../inner", "vendor")
    guilty = repo.commit("Vendor it")
    repo.commit("More docs")
    done = user.bisect("release", "main", "--repo", "repo", "--path", "vendor")
    assert done.json["last_good"] == base
    assert done.json["first_bad"] == guilty
    assert len(done.json["measured"]) == 3
    assert base[:10] in done.warnings()["merge-base"]


@pytest.mark.slow
def test_a_build_command_in_a_subdirectory_of_a_remote(user):
    repo = Repository(user.home / "repo")
    good = repo.commit("Start", {"python/back.py": BACK_END, "python/part.py": costing(1)})
    bad = repo.commit("Slow", {"python/part.py": costing(3)})
    words = "--repo", repo.folder.as_uri(), "--subdirectory", "python", "--build-command", "python back.py {out}"
    assert user.bisect(good[:8], "main", *words).json["first_bad"] == bad


def test_a_project_folder_is_built_outside_itself(user, repo):
    user.house.add("demo", "0.9", costing(0.2))
    repo.commit("A script beside the package's source", {"work.py": PRINTS_COST, "demo.py": costing(7)})
    assert user.bisect("0.9", "repo", workload="repo/work.py").json["ratio"]["estimate"] == 5
    assert repo.git("status", "--short", "--ignored") == ""


@pytest.mark.slow
def test_a_blobless_clone_with_sha_256(user):
    repo = demo_repository(user.home / "repo", "--object-format=sha256")
    repo.git("config", "uploadpack.allowFilter", "true")
    slow = repo.commit("Slow", {"part.py": costing(3)})
    repo.commit("Later", {"part.py": f"{costing(3)}\n# later"})
    repo.git("clone", "--filter=blob:none", repo.folder.as_uri(), "../clone")
    assert user.bisect("v1", "main", "--repo", "clone").json["first_bad"] == slow


def test_unknown_refs_and_shallow_clones(user, repo):
    repo.commit("Second")
    assert "Did you mean main?" in user.bisect("v1", "mian", "--repo", "repo").err
    repo.git("clone", "--depth", "1", repo.folder.as_uri(), "../shallow")
    done = user.bisect("v1", "HEAD", "--repo", "shallow")
    assert done.code == 2
    assert "--unshallow" in done.err


@pytest.mark.slow
def test_a_branch_is_not_taken_from_a_clone_that_could_not_be_fetched(user, repo):
    slow = repo.commit("Slow", {"part.py": costing(3)})
    remote = "--repo", repo.folder.as_uri(), "--no-profile"
    assert user.bisect("v1", "main", *remote).json["first_bad"] == slow
    repo.commit("Fast again", {"part.py": costing(1)})
    repo.folder.rename(user.home / "unreachable")
    for moving in ("main", "HEAD", "main~0", "v2"):
        done = user.bisect("v1", moving, *remote)
        assert done.code == 4, done.err
        assert "Could not fetch" in done.err
    done = user.bisect("v1", slow[:8], *remote)
    assert done.json["first_bad"] == slow
    assert "Could not fetch" in done.warnings()["offline"]


def test_a_run_of_commits_resumes_with_an_empty_cache(user, repo):
    slow = repo.commit("Slow", {"part.py": costing(3)})
    cut = user.bisect("v1", "main", "--repo", "repo", "--budget", "1ms")
    other_cache = str(user.home / "other-cache")
    done = user.call("resume", cut.folder, "--budget", "10m", "--json", BISECTOR_CACHE_DIR=other_cache)
    assert done.json["first_bad"] == slow


EXTENSION = """#include <Python.h>
static PyObject *cost(PyObject *self, PyObject *args) { return PyLong_FromLong(%d); }
static PyMethodDef methods[] = {{"cost", cost, METH_NOARGS, ""}, {0}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "demo", "", -1, methods};
PyMODINIT_FUNC PyInit_demo(void) { return PyModule_Create(&module); }
"""


@pytest.mark.slow
def test_a_c_extension_whose_version_comes_from_tags(user):
    repo = Repository(user.home / "repo")
    setup = "from setuptools import *\n"
    setup += "setup(name='demo', use_scm_version=True, ext_modules=[Extension('demo', ['demo.c'])])"
    project = "[build-system]\nrequires = ['setuptools', 'setuptools-scm']"
    repo.commit("Start", {"setup.py": setup, "pyproject.toml": project, "demo.c": EXTENSION % 1})
    repo.git("tag", "v2.0")
    repo.commit("Docs")
    guilty = repo.commit("Slow", {"demo.c": EXTENSION % 3})
    done = user.bisect("v2.0", "main", "--repo", "repo", sources=())
    assert done.json["first_bad"] == guilty
    assert "demo==2.1.dev2" in (done.folder / f"locks/{guilty[:10]}.txt").read_text()
