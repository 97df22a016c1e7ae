"""Existing environments as versions, with real venvs."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from bisector.cache import files_under
from bisector.environments.existing.environment import forget_existing, read_existing
from bisector.environments.interpreter import OURS, inspect, installed_paths, known_pythons
from bisector.errors import InputError
from bisector.versions.sources import read_end
from tests.wheelhouse import PRINTED, Wheelhouse, costing

UV = [find_uv_bin(), "--quiet", "--no-cache", "--no-config"]
USES_BOTH = "import aaa, demo\nprint('cost', demo.cost())\n"


class Venv:
    def __init__(self, user, name, *wheels, python=sys.executable):
        self.path = user.home / name
        subprocess.run([*UV, "venv", self.path, "--python", python], check=True)
        [self.site] = self.path.glob("lib/python*/site-packages")
        if wheels:
            subprocess.run(
                [*UV, "pip", "install", "--python", self.path, "--no-index", "--no-deps", *wheels], check=True
            )
        for note in self.site.glob("*/direct_url.json"):  # as if they came from an index
            note.unlink()

    def editable(self, project, code):
        """As `pip install -e` leaves it."""
        (project / "demo").mkdir(parents=True)
        (project / "demo/__init__.py").write_text(code)
        (info := self.site / "demo-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n")
        (info / "RECORD").write_text("_demo.pth,,\n")
        (info / "direct_url.json").write_text(json.dumps({"url": project.as_uri(), "dir_info": {"editable": True}}))
        (self.site / "_demo.pth").write_text(f"{project}\n")

    def read(self):
        forget_existing()
        return read_existing(str(self.path))


def state(*folders):
    return {file.path: file.stat(follow_symlinks=False).st_mtime_ns for top in folders for file in files_under(top)}


def wheel(user, name, version):
    return next(user.house.folder.glob(f"{name}-{version}-*.whl"))


@pytest.fixture
def private(user):
    """Wheels that no index has."""
    return Wheelhouse(user.home / "private")


def culprit(done):
    return tuple(done.json["culprit"].values())


def test_it_goes_on_to_the_package_and_the_release_and_writes_nothing(user, private):
    user.house.history([1, 1, 4, 4])
    old = Venv(user, "a/.venv", wheel(user, "demo", "1.0"), private.add("aaa", "1.0"))
    new = Venv(user, "b/.venv", wheel(user, "demo", "1.3"), private.add("aaa", "2.0"))
    only_once_diverted = "import sys\nassert sys.flags.dont_write_bytecode and not sys.dont_write_bytecode\n"
    user.write("work.py", only_once_diverted + USES_BOTH)
    before = state(old.path, new.path)
    done = user.bisect("a/.venv", "b/.venv/bin/python")
    assert culprit(done) == ("demo", "1.1", "1.2")
    assert done.json["untested"] == []
    assert done.json["summary"].startswith("From a/.venv to b/.venv")
    assert state(old.path, new.path) == before


def test_an_edited_file_is_blamed_and_not_the_upgrade_beside_it(user):
    user.house.history([1, 1])
    user.house.history([1, 1], name="aaa")
    Venv(user, "old", wheel(user, "demo", "1.0"), wheel(user, "aaa", "1.0"))
    new = Venv(user, "new", wheel(user, "demo", "1.0"), wheel(user, "aaa", "1.1"))
    (new.site / "demo/__init__.py").write_text(costing(4))
    user.write("work.py", USES_BOTH)
    done = user.bisect("old", "new")
    assert culprit(done) == ("demo", "1.0", "1.0 (edited)")
    assert "demo/__init__.py" in done.warnings()["edited-files"]


@pytest.mark.slow
def test_an_edit_is_told_from_the_release_that_it_was_made_in(user):
    user.house.history([1, 1, 1])
    Venv(user, "old", wheel(user, "demo", "1.0"))
    (Venv(user, "new", wheel(user, "demo", "1.2")).site / "demo/__init__.py").write_text(costing(4))
    user.explains = True
    done = user.bisect("old", "new", "--no-profile")
    assert culprit(done) == ("demo", "1.2", "1.2 (edited)")
    assert (done.json["workarounds"], done.events("drafted")) == ([], [])  # no pin undoes it, and no maintainer has it


@pytest.mark.slow
def test_a_file_of_no_package_can_be_the_cause(user):
    user.house.history(["import os\ndef cost():\n    return os.environ.get('COST', 1)\n"] * 2)
    Venv(user, "old", wheel(user, "demo", "1.0"))
    (Venv(user, "new", wheel(user, "demo", "1.1")).site / "debug.pth").write_text("import os; os.environ['COST'] = '4'")
    assert culprit(user.bisect("old", "new"))[:2] == ("debug.pth", None)


def test_the_gate_measures_each_editable_install_though_one_is_beside_the_workload(user):
    Venv(user, "old").editable(user.home / "main", costing(1))
    Venv(user, "new").editable(user.home, costing(4))
    before = state(user.home / "main", user.home / "demo")
    ends = "--baseline", "old", "--candidate", "new"
    done = user.measure("gate", "--workload", "work.py", *ends, *PRINTED, "--package", "demo")
    assert done.code == 1
    assert done.json["workloads"][0]["ratio"]["estimate"] == pytest.approx(4)
    assert state(user.home / "main", user.home / "demo") == before


@pytest.mark.slow
def test_an_install_by_setup_py_develop_is_a_package(user):
    user.house.history([1])
    Venv(user, "old", wheel(user, "demo", "1.0"))
    site, sources = Venv(user, "new").site, user.write("sources/demo/__init__.py", costing(4)).parent.parent
    user.write("sources/demo.egg-info/PKG-INFO", "Metadata-Version: 2.1\nName: demo\nVersion: 1.1\n")
    (site / "demo.egg-link").write_text(f"{sources}\n.")
    (site / "easy-install.pth").write_text(f"{sources}\n")
    assert culprit(user.bisect("old", "new")) == ("demo", "1.0", "1.1")


@pytest.mark.slow
@pytest.mark.parametrize(("good", "bad"), [("old", "1.3"), ("1.0", "new"), ("old", "new.txt"), ("old.txt", "new")])
def test_against_a_release_or_a_lock(user, good, bad):
    user.house.history([1, 1, 4, 4])
    for name, version in (("old", "1.0"), ("new", "1.3")):
        Venv(user, name, wheel(user, "demo", version))
        user.write(f"{name}.txt", f"demo=={version}\n")
    done = user.bisect(good, bad)
    assert culprit(done) == ("demo", "1.1", "1.2")
    assert done.json["first_bad"] == "1.2"


@pytest.mark.slow
def test_a_strangers_releases_of_a_private_name_are_not_installed(user, private):
    user.house.add("demo", "1.5", costing(4))
    Venv(user, "old", private.add("demo", "1.0", costing(1)))
    Venv(user, "new", private.add("demo", "2.0", costing(4)))
    done = user.bisect("old", "new")
    assert culprit(done) == ("demo", "1.0", "2.0")
    assert len(done.events("built")) == 2
    assert "1.0 and 2.0 came from no index" in done.warnings()["on-no-index"]


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["python", "demo"])
def test_another_python_is_swapped_like_a_package(user, cause):
    paths = (path for minor in known_pythons()[2:] if minor != OURS for path in installed_paths(minor))
    if not (other := next(filter(inspect, paths), None)):
        pytest.skip("there is no second Python")
    by_python = f"import sys\ndef cost():\n    return 1 if sys.version.startswith('{OURS}.') else 4\n"
    user.house.history([by_python] * 2 if cause == "python" else [1, 4])
    Venv(user, "old", wheel(user, "demo", "1.0"))
    Venv(user, "new", wheel(user, "demo", "1.1"), python=other)
    done = user.bisect("old", "new")
    assert culprit(done)[0] == cause
    assert done.json["moved_with"] == []


@pytest.mark.slow
def test_a_resume_refuses_an_environment_until_it_is_as_it_was(user):
    user.house.history([1, 4])
    Venv(user, "old", wheel(user, "demo", "1.0"))
    module = Venv(user, "new", wheel(user, "demo", "1.1")).site / "demo/__init__.py"
    stopped = user.bisect("old", "new", "--budget", "0.01s")
    assert stopped.code == 3
    module.write_text(costing(1))
    refused = user.call("resume", stopped.folder, "--budget", "10m")
    assert refused.code == 4, refused.err
    assert "has changed or gone" in refused.err
    module.write_text(costing(4))
    assert culprit(user.call("resume", stopped.folder, "--budget", "10m", "--json")) == ("demo", "1.0", "1.1")


@pytest.mark.slow
def test_a_change_during_the_run_leaves_no_verdict(user):
    user.house.history([1, 1])
    Venv(user, "old", wheel(user, "demo", "1.0"))
    module = Venv(user, "new", wheel(user, "demo", "1.1")).site / "demo/added.py"
    user.write("work.py", f"import demo\nopen({str(module)!r}, 'w').close()\nprint('cost', demo.cost())\n")
    done = user.bisect("old", "new", "--share", module.parent)
    assert done.code == 4, done.err
    assert "has changed or gone" in done.err


@pytest.mark.slow
def test_diagnose_adds_what_is_asked_for_beside_the_environment(user, private):
    venv = Venv(user, "mine", private.add("demo-cuda13x", "14.0", costing(1), module="demo"))
    user.house.add("aaa", "1.0", requires=["demo-cuda13x"])
    user.write("work.py", USES_BOTH)
    before = state(venv.path)
    done = user.measure("diagnose", "--workload", "work.py", "--version", "mine", "--with", "aaa")
    assert done.code == 0, done.err
    assert done.json["version"] == "mine"
    [built] = done.events("built")
    assert [item["name"] for item in built["environment"]["installed"]] == ["aaa", "demo-cuda13x"]
    assert state(venv.path) == before


def test_what_counts_as_other_files(user):
    entry = {"{info}/entry_points.txt": "[console_scripts]\ndemo = demo:cost\n"}
    one, other = (Venv(user, name, user.house.add("demo", "1.0", costing(1), more=entry)) for name in "ab")
    subprocess.run([other.path / "bin/python", "-E", "-c", "import demo"], check=True)
    (other.site / "demo/downloaded.bin").touch()
    assert one.read().fingerprint == other.read().fingerprint
    (other.site / "demo/added.py").touch()
    assert other.read().parts["demo"].edited == ("demo/added.py",)
    assert set(other.read().parts) == {"demo"}


def test_a_conda_package_includes_the_libraries_that_it_loads(user):
    venv = Venv(user, "conda", user.house.add("demo", "1.0", costing(1)), user.house.add("aaa", "1.0"))
    (venv.path / "conda-meta").mkdir()

    def record(name, build, depends=()):
        files = {str(Path(file.path).relative_to(venv.path)): Path(file.path) for file in files_under(venv.site)}
        own = {path: file for path, file in files.items() if f"site-packages/{name}" in path}
        paths = [{"_path": path, "sha256": hashlib.sha256(file.read_bytes()).hexdigest()} for path, file in own.items()]
        fields = {"name": name, "version": "1.0", "build": build, "depends": depends, "paths_data": {"paths": paths}}
        (venv.path / f"conda-meta/{name}.json").write_text(json.dumps(fields))

    (venv.site / "demo/__init__.py").write_text(costing(2))  # as conda's build does, after the RECORD is written
    record("demo", "0", ["libblas >=3"]), record("aaa", "0"), record("libblas", "openblas")
    before = venv.read().parts
    record("libblas", "netlib")
    after = venv.read().parts
    assert [name for name in before if before[name].content != after[name].content] == ["demo"]
    assert after["demo"].content.kind == "conda"


def test_what_a_path_means(user, monkeypatch):
    monkeypatch.chdir(user.home)
    for name in ("plain", "both", "project/.venv", "holder/.venv", "broken"):
        Venv(user, name)
    for name in ("both", "project"):
        user.write(f"{name}/pyproject.toml", "")
    kinds = {"both": "wheel", "project": "wheel", "both/bin/python": "environment", "project/.venv": "environment"}
    assert {text: read_end(text).supplier.source.kind for text in kinds} == kinds
    assert read_end("plain/") == read_end("plain/bin/python3") == read_end(read_end("plain").text)
    assert read_end(read_end("both/bin/python").text).supplier.source.kind == "environment"
    with pytest.raises(InputError, match=r"its environment, holder/\.venv"):
        read_end("holder")
    shutil.rmtree("broken/bin")
    with pytest.raises(InputError, match="has no Python 3 that runs"):
        read_existing(read_end("broken").text)


def test_a_venv_that_is_named_like_a_release_is_pointed_out(user):
    user.house.history([1, 1])
    Venv(user, "v2")
    done = user.bisect("1.0", "v2")
    assert done.code == 2, done.err
    assert "Give ./v2/bin/python for that" in done.err
