"""--base-env, over real venvs."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from bisector.cache import files_under
from bisector.environments.existing.environment import read_base
from tests.conftest import unavailable
from tests.wheelhouse import PRINTED, Wheelhouse, costing

TIMES_HEAVY = "import heavy\ndef cost():\n    return {} * heavy.cost()\n".format


class Base:
    """Its wheels are in a folder that bisector is never told of."""

    def __init__(self, home):
        self.path, self.house = home / "base env", Wheelhouse(home / "only for the base")
        self.options = "--base-env", self.path

    def install(self):
        uv = [find_uv_bin(), "--quiet", "--no-cache", "--no-config"]
        subprocess.run([*uv, "venv", "--allow-existing", self.path, "--python", sys.executable], check=True)
        wheels = self.house.folder.glob("*.whl")
        subprocess.run([*uv, "pip", "install", "--python", self.path, "--no-index", "--no-deps", *wheels], check=True)
        return self.state()

    def state(self):
        return {file.path: file.stat(follow_symlinks=False).st_mtime_ns for file in files_under(self.path)}


@pytest.fixture
def base(user):
    return Base(user.home)


def environments(done):
    return {event["candidate"]: event["environment"] for event in done.events("built")}


def gate(user, base, baseline, candidate, *words, **more):
    ends = "--baseline", baseline, "--candidate", candidate
    return user.measure("gate", "--workload", "work.py", *ends, *PRINTED, *base.options, *words, **more)


def test_it_supplies_what_it_has_and_stays_as_it_is(user, base):
    base.house.add("heavy", "5.0", costing(1), requires=["never-installed"])
    base.house.add("demo", "9.0", costing(1), more={"demo/only_in_the_base.py": ""})
    before = base.install()
    for minor, cost in enumerate([1, 1, 5, 5]):
        user.house.add("demo", f"1.{minor}", TIMES_HEAVY(cost), requires=["heavy>=4"])
    user.house.add("heavy", "6.0", costing(100))
    user.write(
        "work.py",
        "import importlib.metadata as found, importlib.util, demo, heavy\n"
        "assert not importlib.util.find_spec('demo.only_in_the_base')\n"
        "assert [item.name for item in found.distributions()].count('demo') == 1\n"
        "print('cost', demo.cost())\n",
    )
    done = user.bisect("1.0", "1.3", "--package", "demo", *base.options)
    assert done.json["first_bad"] == "1.2"
    assert done.json["measured"][0]["value"] == 1
    assert {tuple(made["from_base"]) for made in environments(done).values()} == {("heavy",)}
    assert "# From the base environment:\nheavy==5.0\n" in environments(done)["1.2"]["lock"]
    assert base.state() == before


@pytest.mark.parametrize("means", ["", "landlock"])
def test_bytecode_of_a_module_that_only_the_workload_imports_is_kept(user, base, means):
    base.house.add("heavy", "5.0", costing(1), more={"heavy/late.py": ""})
    before = base.install()
    user.house.history([1, 5])
    user.write("work.py", "import demo, heavy.late\nprint('cost', demo.cost())\n")
    assert gate(user, base, "1.0", "1.1", "--package", "demo", BISECTOR_VIEW=means).code == 1
    assert any(user.cache.glob(f"wheels/*{base.path}/lib/*/site-packages/heavy/__pycache__/late.*.pyc"))
    assert base.state() == before


def test_what_a_candidate_cannot_share_is_installed_and_can_be_to_blame(user, base):
    base.house.add("heavy", "5.0", costing(1))
    base.install()
    user.house.add("demo", "1.0", TIMES_HEAVY(1), requires=["heavy>=5"])
    user.house.add("demo", "1.1", TIMES_HEAVY(1), requires=["heavy>=6"])
    user.house.add("heavy", "6.0", costing(4))
    done = user.bisect("1.0", "1.1", *base.options)
    assert done.json["culprit"] == {"package": "heavy", "from": "5.0", "to": "6.0"}


def test_its_own_version_is_a_candidate_that_needs_no_wheel(user, base):
    base.house.add("demo", "1.2+mine", costing(5))
    base.install()
    user.house.history([1, 1])
    done = user.bisect("1.0", "installed", *base.options)
    assert done.json["last_good"] == "1.1"
    assert done.json["first_bad"] == "1.2+mine"
    assert environments(done)["1.2+mine"]["from_base"] == ["demo"]


def test_installed_is_the_bases_own_build_though_the_index_has_its_number(user, base):
    base.house.add("demo", "1.1", costing(5))
    base.install()
    user.house.history([1, 1])
    done = user.bisect("1.0", "installed", *base.options)
    assert done.json["summary"].startswith("demo 1.1 (local) is the first bad release: 5.00× worse")


def test_a_pin_that_moves_is_not_met_by_a_checkout(user, base):
    base.house.add("demo", "1.0", costing(5))
    base.install()
    user.house.history([1, 5])
    user.write("old.txt", "demo==1.0\n")
    user.write("new.txt", "demo==1.1\n")
    assert "old.txt got demo from the base" in gate(user, base, "old.txt", "new.txt").warnings()["base-build"]

    [origin] = base.path.glob("lib/*/site-packages/demo-*/direct_url.json")
    origin.write_text(json.dumps({"url": user.home.as_uri(), "dir_info": {"editable": True}}))
    done = gate(user, base, "old.txt", "new.txt")
    assert done.code == 2
    assert "has a checkout under that number" in done.err


def test_diagnose_needs_no_index_and_knows_the_name_behind_an_import(user, base):
    base.house.add("demo-cuda13x", "14.0", costing(1), module="demo")
    base.install()
    done = user.measure("diagnose", "--workload", "work.py", "--base-env", base.path / "bin/python")
    assert done.json["package"] == "demo-cuda13x"
    assert done.json["version"] == "14.0"


def test_a_lock_takes_from_it_what_is_the_same(user, base, index):
    base.house.add("heavy", "5.0", costing(1))
    base.install()
    user.house.add("heavy", "5.0", costing(1), requires=["not-on-the-index"], tag="py3-none-manylinux_2_17_x86_64")
    user.house.history([1, 4], code=TIMES_HEAVY)
    user.write("old.txt", "demo==1.0\nheavy==5.0\n")
    user.write("new.txt", "demo==1.1\nheavy==5.0\n")
    assert gate(user, base, "old.txt", "new.txt", sources=index.options).code == 1
    assert not [path for path in index.requests if path.startswith("/files/heavy")]


def test_its_programs_run_the_candidate(user, base):
    entry = {"{info}/entry_points.txt": "[console_scripts]\nlauncher = launcher:main\n"}
    base.house.add("launcher", "1.0", "import demo\ndef main():\n    print('cost', demo.cost())\n", more=entry)
    base.house.add("demo", "1.0", costing(1))
    before = base.install()
    user.house.history([1, 1, 4])
    user.write("work.py", "import subprocess\nsubprocess.run(['launcher'], check=True)\n")
    assert gate(user, base, "1.1", "1.2", "--package", "demo").code == 1
    assert base.state() == before


@pytest.mark.parametrize("installer", ["pip", "setup.py develop"])
def test_an_editable_install_in_it_is_supplied(user, base, installer):
    base.house.add("other", "1.0")
    base.install()
    [site] = base.path.glob("lib/python*/site-packages")
    sources = user.write("sources/heavy.py", costing(1)).parent
    metadata = "Metadata-Version: 2.1\nName: heavy\nVersion: 5.0\n"
    if installer == "pip":
        user.write(site / "heavy-5.0.dist-info/METADATA", metadata)
        user.write(site / "heavy-5.0.dist-info/RECORD", "heavy.pth,,\n")
        user.write(site / "heavy.pth", os.path.relpath(sources, site))
    else:
        user.write(sources / "heavy.egg-info/PKG-INFO", metadata)
        user.write(site / "heavy.egg-link", f"{sources}\n.")
        user.write(site / "easy-install.pth", str(sources))
    for minor, cost in enumerate([1, 4]):
        user.house.add("demo", f"1.{minor}", TIMES_HEAVY(cost), requires=["heavy"])
    done = gate(user, base, "1.0", "1.1")
    assert done.code == 1, done.err
    assert environments(done)["1.1"]["from_base"] == ["heavy", "other"]


def test_metadata_that_an_older_version_left_behind_does_not_count(user, base):
    base.house.add("heavy", "5.0", costing(1))
    base.install()
    [site] = base.path.glob("lib/python*/site-packages")
    left = user.write(site / "heavy-4.0.dist-info/METADATA", "Name: heavy\nVersion: 4.0\n").parent
    os.utime(left, (0, 0))
    assert read_base(str(base.path)).distributions["heavy"].version == "5.0"


def library(folder, name, source, *options):
    if not shutil.which("cc"):
        unavailable("there is no C compiler")
    path = folder / name
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-xnone", f"-Wl,-soname,{name}", "-o", path, *options]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def test_a_native_library_of_the_base_loads_the_one_that_replaced_its_neighbour(user, base, tmp_path):
    for house, version, cost in ((base.house, "9.1", 1), (user.house, "9.5", 4)):
        dnn = library(tmp_path, "libdnn.so.9", f"int dnn(void) {{ return {cost}; }}")
        house.add("vendor-dnn", version, module="vendor/dnn", more={"vendor/dnn/lib/libdnn.so.9": dnn.read_bytes()})
    beside = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../../vendor/dnn/lib"  # as PyTorch finds cuDNN
    core = library(tmp_path, "libcore.so", "int dnn(void); int cost(void) { return dnn(); }", dnn, beside)
    loads = "import ctypes\ncost = ctypes.CDLL(__path__[0] + '/lib/libcore.so').cost\n"
    base.house.add("demo", "1.0", loads, more={"demo/lib/libcore.so": core.read_bytes()})
    base.install()
    user.write("old.txt", "demo==1.0\nvendor-dnn==9.1\n")
    user.write("new.txt", "demo==1.0\nvendor-dnn==9.5\n")
    assert gate(user, base, "old.txt", "new.txt").json["workloads"][0]["ratio"]["estimate"] == pytest.approx(4)


def test_the_plugin_of_another_version_is_not_left_behind(user, base):
    base.house.add("jax", "0.9.0", costing(1))
    base.house.add("jax-cuda13-plugin", "0.9.0")
    base.install()
    for version in ("0.8.0", "0.8.1"):
        user.house.add("jax", version, costing(1))
        user.house.add("jaxlib", version)
    user.write("work.py", "import jax\nprint('cost', jax.cost())\n")
    done = gate(user, base, "0.8.0", "0.8.1")
    assert [item["name"] for item in environments(done)["0.8.1"]["installed"]] == ["jax", "jaxlib"]


@pytest.mark.slow
def test_a_base_that_has_changed_is_read_again(user, base):
    user.house.history([1, 1], code=TIMES_HEAVY)
    for version, cost in (("5.0", 1), ("5.1", 7)):
        shutil.rmtree(base.house.folder)
        base.house.folder.mkdir()
        base.house.add("heavy", version, costing(cost))
        base.install()
        done = user.bisect("1.0", "1.1", *base.options)
        assert done.json["measured"][0]["value"] == cost
        assert f"heavy=={version}" in environments(done)["1.0"]["lock"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--base-env", "nowhere"), "--base-env nowhere does not exist"),
        (("--base-env", "."), "has no Python that runs"),
        (("--base-env", "work.py"), "has no Python that runs"),
        (("--base-env", sys.prefix, "--python", "3.7"), "Leave out --python"),
        (("--base-env", sys.prefix, "--backend", "docker"), "--base-env is for venvs"),
    ],
)
def test_wrong_input(user, words, message):
    done = user.bisect("1.0", "1.1", *words)
    assert done.code == 2, done.err
    assert message in done.err
