"""The commit, in repositories that are made here. None of them has a build back end, so none can be built."""

import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
from collections import namedtuple

import pytest

from bisector.explain.history.addresses import repository_in
from bisector.explain.history.release_tags import tag_of
from tests.conftest import events, unavailable
from tests.repository import Repository
from tests.wheelhouse import costing

pytestmark = pytest.mark.usefixtures("empty_cache")
FRONT = "from demo.core import cost\n"


class Project:
    """`demo` in the src layout. A release is a tag, and a wheel of the files as they are then."""

    def __init__(self, user, files=None):
        self.user, self.repo = user, Repository(user.home / "repo")
        self.repo.git("config", "uploadpack.allowFilter", "true")
        self.url = self.repo.folder.as_uri()
        self.commit("Start", files or {"__init__.py": FRONT, "core.py": costing(1)})

    def commit(self, subject, files):
        return self.repo.commit(subject, {f"src/demo/{name}": text for name, text in files.items()})

    def chores(self, count, name="util.py"):
        for number in range(count):
            self.commit(f"Chore {number}", {name: f"# {self.repo.git('rev-parse', 'HEAD')}"})

    def release(self, version, tag=None, built=(), **more):
        self.repo.git("tag", "-a", "-m", "Release", tag or f"v{version}")
        source = self.repo.folder / "src"
        files = {str(path.relative_to(source)): path.read_text() for path in source.rglob("*.py")}
        self.user.house.add("demo", version, more=files | dict(built), **more)

    def bisect(self, *words, **variables):
        return self.user.bisect("1.0", "1.1", "--source", self.url, "--no-profile", *words, **variables)


Named = namedtuple("Named", "hash ratio confirmed")


def named(done):
    commit = done.json["commit"]
    return commit and Named(commit["hash"], round(commit["ratio"]["estimate"], 1), commit["confirmed"])


@pytest.mark.slow
def test_the_commit_is_confirmed_beside_overlays_that_do_not_import(user):
    project = Project(user)
    project.chores(70)
    project.release("1.0", "demo-1.00")
    project.chores(3)
    project.commit("Break it", {"__init__.py": "raise ImportError"})
    project.chores(2)
    project.commit("Mend it, and move it", {"__init__.py": "from demo.sub.new import cost", "sub/new.py": costing(1)})
    project.repo.commit("Write docs")
    guilty = project.commit("Check <b>more</b> @someone", {"sub/new.py": costing(4), "core.py": None})
    project.chores(3)
    project.release("1.1", "demo-1.01")
    done = project.bisect()
    assert named(done) == Named(guilty, 4.0, confirmed=True)
    assert done.json["commit_search"] == "found"
    assert done.json["commit"]["subject"] == "Check <b>more</b> @someone"
    assert "<b>" not in (done.folder / "report.md").read_text() + (done.folder / "report.html").read_text()
    assert done.json["untested"] == []
    assert done.json["next_steps"] == []

    [clone] = (user.cache / "repositories").iterdir()
    held = subprocess.check_output(["git", "--git-dir", clone, "cat-file", "--batch-all-objects", "--batch-check"])
    assert held.count(b" commit ") < 80 and held.count(b" blob ") < 20


@pytest.mark.slow
def test_a_merged_branch_is_searched_inside(user):
    project = Project(user)
    project.release("1.0")
    project.repo.git("checkout", "-b", "feature")
    project.chores(2, "feature.py")
    guilty = project.commit("Slow down", {"core.py": costing(3)})
    project.chores(1, "feature.py")
    project.repo.git("checkout", "main")
    project.chores(2)
    project.repo.git("merge", "--no-ff", "-m", "Merge", "feature")
    project.release("1.1")
    assert named(user.bisect("1.0", "1.1", "--source", "repo", "--no-profile")) == Named(guilty, 3.0, confirmed=True)
    assert project.repo.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_commit_whose_parent_does_not_run_is_not_confirmed(user):
    project = Project(user)
    project.release("1.0")
    broken = project.commit("Break it", {"core.py": "def cost(:"})
    mended = project.commit("Mend it", {"core.py": costing(3)})
    project.chores(1)
    project.release("1.1")
    done = project.bisect()
    assert named(done) == Named(mended, 3.0, confirmed=False)
    assert done.json["commit_search"] == "narrowed"
    assert {guess["hash"] for guess in done.json["likely_commits"]} == {broken, mended}


@pytest.mark.slow
def test_a_long_broken_stretch_is_not_tried_commit_by_commit(user):
    project = Project(user)
    project.release("1.0")
    project.commit("Break it", {"core.py": "def cost(:"})
    project.chores(60)
    mended = project.commit("Mend it", {"core.py": costing(3)})
    project.chores(2)
    project.release("1.1")
    done = project.bisect()
    assert named(done) == Named(mended, 3.0, confirmed=False)
    assert len(done.events("trialled")) < 30


@pytest.mark.slow
def test_files_that_came_and_went_between_the_releases_are_laid_too(user):
    reads = "import pathlib, _helper\ndef cost(): return int(pathlib.Path(__file__).with_name('cost.cfg').read_text())"
    project = Project(user)
    project.release("1.0")
    project.commit("Read it from a file", {"core.py": reads, "cost.cfg": "1", "../_helper.py": ""})
    guilty = project.commit("Slow down", {"cost.cfg": "3"})
    project.commit("Drop the file", {"core.py": costing(3), "cost.cfg": None, "../_helper.py": None})
    project.release("1.1")
    assert named(project.bisect()) == Named(guilty, 3.0, confirmed=True)


@pytest.mark.slow
def test_a_slow_commit_that_was_reverted_is_not_the_cause(user):
    project = Project(user)
    project.release("1.0")
    project.commit("Try something", {"core.py": costing(3)})
    project.chores(6)
    project.commit("Take it back", {"core.py": costing(1)})
    guilty = project.commit("Slow down", {"__init__.py": costing(3)})
    project.release("1.1")
    assert named(project.bisect()) == Named(guilty, 3.0, confirmed=True)


@pytest.mark.slow
def test_a_slow_commit_that_was_mended_by_hand_is_not_the_cause(user):
    project = Project(user)
    project.release("1.0")
    project.commit("Try something", {"core.py": costing(4)})
    project.chores(5)
    project.commit("Make it quick again", {"core.py": costing(1.0)})
    guilty = project.commit("Check every row", {"core.py": costing(3.9)})
    project.chores(2)
    project.release("1.1")
    assert named(project.bisect()) == Named(guilty, 3.9, confirmed=True)


@pytest.mark.slow
def test_a_wheel_that_differs_from_its_tag_blames_no_commit(user):
    project = Project(user)
    project.release("1.0")
    project.commit("Add a comment", {"core.py": costing(1) + "# quick"})
    project.release("1.1", built={"demo/core.py": costing(3)})
    done = project.bisect()
    assert done.json["commit"] is None
    assert done.json["commit_search"] == "build"
    assert "the cause is in demo/core.py, which the wheels do not have as their tags do" in done.err


@pytest.mark.slow
def test_early_commits_go_over_the_old_wheel_when_they_need_its_built_files(user):
    project = Project(user, {"__init__.py": "import demo._old\n" + FRONT, "core.py": costing(1)})
    project.release("1.0", built={"demo/_old.py": ""})
    guilty = project.commit("Slow down", {"core.py": costing(3)})
    project.commit("Generate another file", {"__init__.py": "import demo._new\n" + FRONT})
    project.release("1.1", built={"demo/_new.py": ""})
    assert named(project.bisect()) == Named(guilty, 3.0, confirmed=True)


@pytest.mark.slow
def test_an_address_from_metadata_is_read_and_only_run_when_the_user_says_so(user):
    timed = "import time\ndef work(): time.sleep({})\ndef other(): return {}\n"
    marks = f"open({str(user.home / 'ran')!r}, 'w')"
    project = Project(user, {"__init__.py": "from demo.core import work", "core.py": timed.format(0.002, 1)})
    link = f"Project-URL: Source, {project.url}\n"
    project.release("1.0", metadata=link)
    nearby = project.commit("Change the other", {"core.py": timed.format(0.002, 2) + marks})
    guilty = project.commit("Wait longer", {"core.py": timed.format(0.02, 2)})
    project.release("1.1", metadata=link)
    user.write("work.py", "import demo\ndef workload(): demo.work()")

    done = user.time("1.0", "1.1", "--threshold", "50%")
    assert done.json["commit"] is None
    assert done.json["commit_search"] == "not-run"
    assert not (user.home / "ran").exists()
    guesses = [(guess["hash"], guess["why"]) for guess in done.json["likely_commits"]]
    assert guesses == [(guilty, "it changes work"), (nearby, "it changes demo/core.py")]

    blocks, trials = len(done.events("timed")), len(done.events("trialled"))
    [command] = [line.partition(": bisector ")[2] for line in done.err.splitlines() if "bisector resume" in line]
    resumed = user.call(*shlex.split(command), "--json")
    assert resumed.json["commit"]["hash"] == guilty
    assert resumed.json["commit"]["confirmed"] is True
    assert len(events(done.folder, "timed")) == blocks
    assert all("the files of" in event["pair"][0] for event in events(done.folder, "trialled")[trials:])


EXTENSION = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "COST", %d);
    return made;
}
"""


@pytest.mark.parametrize("cause", ["python", "native"])
@pytest.mark.slow
def test_a_c_extension_needs_no_compiler(user, tmp_path, cause):
    if not shutil.which("gcc"):
        unavailable("making the wheels takes gcc")
    times = "from demo import _fast\ndef cost(): return _fast.COST * {}\n"
    project = Project(user, {"__init__.py": times.format(1), "fast.c": EXTENSION % 1})

    def release(version):
        include, source = sysconfig.get_path("include"), project.repo.folder / "src/demo/fast.c"
        subprocess.run(["gcc", "-shared", "-fPIC", f"-I{include}", source, "-o", tmp_path / "a.so"], check=True)
        project.release(version, built={"demo/_fast.so": (tmp_path / "a.so").read_bytes()})

    release("1.0")
    project.chores(2)
    in_c = project.commit("Rewrite the loop", {"fast.c": EXTENSION % (4 if cause == "native" else 1) + "\n"})
    pin = project.repo.commit("Update XLA", {"third_party/xla/workspace.bzl": "COMMIT = 2"})
    in_python = project.commit("Call it more", {"__init__.py": times.format(4 if cause == "python" else "1.0")})
    release("1.1")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))

    done = project.bisect("--python", sys.executable, PATH=str(tmp_path / "bin"))
    if cause == "python":
        assert named(done) == Named(in_python, 4.0, confirmed=True)
        return
    assert done.json["commit"] is None
    assert done.json["commit_search"] == "native"
    assert {(guess["hash"], guess["confirmed"]) for guess in done.json["likely_commits"]} == {
        (in_c, False),
        (pin, False),
    }
    assert "the cause is in native code" in done.err
    assert f"--good v1.0 --bad v1.1 --repo {project.url}" in done.json["next_steps"][-1]


@pytest.mark.slow
def test_a_guilty_dependencys_commit_is_found_under_a_command(user):
    project = Project(user, {"__init__.py": FRONT + "def main(): print('cost', cost())", "core.py": costing(1)})
    script = {"{info}/entry_points.txt": "[console_scripts]\ndemo = demo:main\n"}
    project.release("1.0", built=script)
    guilty = project.commit("Slow down", {"core.py": costing(3)})
    project.chores(1)
    project.release("1.1", built=script)
    user.house.add("other", "1")
    for name, version in (("old.txt", "1.0"), ("new.txt", "1.1")):
        user.write(name, f"demo=={version}\nother==1\n")
    user.write("work.sh", "demo | cat\n")
    done = user.bisect("old.txt", "new.txt", "--source", project.url, workload="work.sh")
    assert named(done) == Named(guilty, 3.0, confirmed=True)


@pytest.mark.docker
@pytest.mark.slow
def test_overlays_run_in_containers(user, base_image):
    project = Project(user)
    project.release("1.0")
    guilty = project.commit("Slow down", {"core.py": costing(3)})
    project.release("1.1")
    done = user.bisect("1.0", "1.1", "--source", project.url, "--base-image", base_image)
    assert named(done) == Named(guilty, 3.0, confirmed=True)
    assert [bool(event["profile"]["functions"]) for event in done.events("profiled")] == [True, True]


@pytest.mark.parametrize("fault", ["gone", "no tags", pytest.param("silent", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_repository_that_cannot_be_used_costs_one_line(user, fault):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"git://127.0.0.1:{silent.getsockname()[1]}/a" if fault == "silent" else (user.home / "repo").as_uri()
        if fault == "no tags":
            Project(user)
        for minor, cost in enumerate((1, 3)):
            user.house.add("demo", f"1.{minor}", costing(cost), metadata=f"Project-URL: Source, {address}\n")
        done = user.bisect("1.0", "1.1", GIT_ALLOW_PROTOCOL="file:git")
    assert done.code == 0
    assert done.json["first_bad"] == "1.1"
    assert done.json["commit_search"] == "unreachable"
    reason = {"gone": "could not be reached", "no tags": "no tag for demo 1.0", "silent": "not finished after 6 s"}
    assert reason[fault] in done.err


def test_a_source_that_is_no_address_is_refused_at_once(user):
    done = user.bisect("1.0", "1.1", "--source", "no/such/folder")
    assert done.code == 2
    assert "neither a folder nor a git address" in done.err


@pytest.mark.parametrize(
    ("version", "tags", "expected"),
    [
        ("2022.9.0", ["v2022.09.0", "v2022.09.0rc1"], "v2022.09.0"),
        ("0.6.0", ["0.6.0a1", "0.6.0", "10.6.0"], "0.6.0"),
        ("1.2.0", ["rel_1_2_0", "rel_1_2_0b1"], "rel_1_2_0"),
        ("1.2.0+cpu", ["releases/1.2"], "releases/1.2"),
        ("2.0rc1", ["v2.0.0-rc.1"], "v2.0.0-rc.1"),
        ("1.2", ["v1.2", "other-v1.2", "my-demo-v1.2"], "my-demo-v1.2"),
        ("1.2", ["other-v1.2", "v3.1.2", "v3_1_2"], None),
    ],
)
def test_tags_are_found_however_they_are_spelt(version, tags, expected):
    assert tag_of(version, "my-demo", tags, "v{version}") == expected


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ({"Homepage": "https://a.org", "Issues": "http://github.com/a/b/issues"}, "https://github.com/a/b"),
        ({"Funding": "https://github.com/sponsors/a", "Source": "https://git.a.org/b"}, "https://git.a.org/b"),
        ({"Homepage": "https://a.org"}, None),
        ({"Source": "ext::sh -c id", "Repository": "ssh://a.org/b.git", "Code": "--upload-pack=id"}, None),
    ],
)
def test_which_address_metadata_gives(links, expected):
    assert repository_in(links) == expected
