"""What lock files say is honoured, and the user's own project is installed."""

import subprocess

import pytest
from uv import find_uv_bin

from bisector.versions.locks.location import LockFile
from tests.engine.test_whose_code import gate
from tests.wheelhouse import PRINTS_COST, Wheelhouse, costing

BACKEND = """import pathlib, zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/NAME-1.0-py3-none-any.whl", "w") as wheel:
        for file in pathlib.Path("src").rglob("*.py"):
            wheel.write(file, file.relative_to("src"))
        wheel.writestr("NAME-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: NAME\\nVersion: 1.0\\nNEEDS")
        wheel.writestr("NAME-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any")
        wheel.writestr("NAME-1.0.dist-info/RECORD", "")
    return "NAME-1.0-py3-none-any.whl"
"""


def project(user, folder=".", name="service", module="myapp", code="from demo import cost", needs="demo>=1.1"):
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    facts = f'name = "{name}"\nversion = "1.0"\nrequires-python = ">=3.9"\ndependencies = {[needs] if needs else []}'
    user.write(f"{folder}/pyproject.toml", f"[project]\n{facts}\n{build}")
    user.write(
        f"{folder}/backend.py", BACKEND.replace("NAME", name).replace("NEEDS", needs and f"Requires-Dist: {needs}")
    )
    user.write(f"{folder}/src/{module}/__init__.py", code)
    user.write("work.py", PRINTS_COST.replace("demo", module))


def git(folder, *lines):
    for line in lines:
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *line.split()], cwd=folder, check=True
        )


def ratio(done):
    return done.json["workloads"][0]["ratio"]["estimate"]


def between(user, old, new, *words, **more):
    user.write("old.txt", old), user.write("new.txt", new)
    return gate(user, *words, good="old.txt", bad="new.txt", **more)


def test_a_project_is_tried_on_releases_that_it_no_longer_allows(user, index):
    user.house.history([1, 3])
    user.house.add("myapp", "1.0", costing(1)), user.house.add("service", "1.1", costing(1), module="myapp")
    project(user)
    result = user.bisect("1.0", "1.1", sources=index.options).json
    assert result["package"] == "demo"
    assert result["first_bad"] == "1.1"
    assert [path for path in index.requests if "myapp" in path or "service" in path] == []


def test_a_workspaces_other_projects_come_from_their_folders(user, index):
    user.house.history([1, 3])
    user.house.add("core", "9", costing(1))
    project(user, "packages/core", "core", "core")
    project(user, code="from core import cost", needs="core")
    with (user.home / "pyproject.toml").open("a") as settings:
        settings.write("\n[tool.uv.workspace]\nmembers = ['packages/*']")
    assert user.bisect("1.0", "1.1", sources=index.options).json["first_bad"] == "1.1"
    assert [path for path in index.requests if "core" in path] == []


def test_a_project_that_its_uv_lock_names_is_built_as_it_is_now(user):
    user.house.history([1, 3])
    lock = [find_uv_bin(), "lock", "-q", "--no-cache", "--no-config", *user.house.options]
    project(user, needs="demo==1.0", code="def cost(): return 1")
    subprocess.run(lock, cwd=user.home, check=True)
    git(user.home, "init -q", "add uv.lock", "commit -qm lock")
    project(user, needs="demo==1.1", code="def cost(): return 1")
    subprocess.run(lock, cwd=user.home, check=True)
    assert ratio(gate(user, good="HEAD:uv.lock", bad="uv.lock")) == 1
    user.write("src/myapp/__init__.py", "from demo import cost")
    assert ratio(gate(user, good="HEAD:uv.lock", bad="uv.lock")) == 3


def test_swaps_keep_a_project_that_is_given_by_its_path(user):
    user.house.history([1, 3]), user.house.history([1, 1], "aaa")
    project(user, "app", code="import aaa\nfrom demo import cost")
    user.write("old.txt", "aaa==1.0\ndemo==1.0"), user.write("new.txt", "aaa==1.1\ndemo==1.1")
    done = user.bisect("old.txt", "new.txt", "--with", "./app")
    assert done.json["culprit"]["package"] == "demo"
    assert "service==" not in (done.folder / "report.md").read_text()


def test_constraints_hold_for_what_a_requirement_brings(user):
    user.house.add("demo", "1", "from lib import cost", requires=["lib"])
    user.house.history([1, 3, 9], "lib")
    user.write("pins/old.txt", "lib==1.0\nunused==7"), user.write("pins/new.txt", "lib==1.1")
    assert ratio(between(user, "-c pins/old.txt\ndemo", "-c pins/new.txt\ndemo")) == 3


def test_a_files_own_index_holds_for_that_side(user, index):
    user.house.add("demo", "1.0+cu126", costing(3))
    ours = Wheelhouse(user.home / "ours/demo")
    ours.add("demo", "1.0", costing(1))
    user.write("ours/demo/index.html", '<a href="demo-1.0-py3-none-any.whl">demo-1.0-py3-none-any.whl</a>')
    sources = "--index-url", ours.folder.parent
    new = f"--extra-index-url {index.url}\ndemo==1.0+cu126"
    assert ratio(between(user, "demo==1.0", new, sources=sources)) == 3


def test_a_wheel_and_a_branch_that_bear_one_version(user):
    user.house.history([1])
    project(user, "fork", "demo", "demo", costing(3), needs="")
    git(user.home / "fork", "init -qb main", "add .", "commit -qm slow")
    user.write("old.txt", "./wheels/demo-1.0-py3-none-any.whl")
    user.write("new.txt", f"git+{(user.home / 'fork').as_uri()}@main")
    result = user.bisect("old.txt", "new.txt", GIT_ALLOW_PROTOCOL="file").json
    assert result["ratio"]["estimate"] == 3
    assert result["culprit"]["package"] == "demo"


def test_what_a_lock_at_a_ref_names_is_taken_from_that_ref(user):
    user.write("pins/all.txt", "-f vendor\n-e ./copies/lib\ndemo")
    (user.home / "r.txt").symlink_to("pins/all.txt")
    project(user, "copies/lib", "lib", "lib", costing(1), needs="")
    old = Wheelhouse(user.home / "vendor").add("demo", "1.0", "import lib\ndef cost(): return lib.cost()")
    git(user.home, "init -q", "add .", "commit -qm old")
    old.unlink()
    Wheelhouse(user.home / "vendor").add("demo", "1.1", "import lib\ndef cost(): return 3 * lib.cost()")
    user.write("copies/lib/src/lib/__init__.py", costing(5))
    settings = user.home / "copies/lib/pyproject.toml"
    settings.write_text(settings.read_text().replace('"1.0"', '"2.0"'))
    user.write("work.py", PRINTS_COST)
    assert ratio(gate(user, good="HEAD:r.txt", bad="r.txt")) == 15


def test_a_projects_own_default_groups(user):
    user.write(
        "pyproject.toml",
        "[tool.uv]\ndefault-groups = ['Perf']\n[tool.poetry.group.test]\n[tool.poetry.group.docs]\noptional = true",
    )
    lock = LockFile(str(user.home / "uv.lock"))
    assert lock.default_groups({"perf", "test", "docs", "gpu"}) == {"perf", "test"}


def test_a_frozen_pin_of_the_users_project_is_not_looked_up(user, index):
    user.house.history([1, 3])
    project(user)
    assert ratio(between(user, "service==1.0\ndemo==1.0", "service==1.0\ndemo==1.1", sources=index.options)) == 3
    assert [path for path in index.requests if "service" in path] == []


def test_a_release_is_not_taken_for_its_local_build(user):
    user.house.add("demo", "1.0", costing(1)), user.house.add("demo", "1.0+cpu", costing(3))
    assert ratio(between(user, "demo===1.0", "demo==1.0+cpu")) == 3


@pytest.mark.slow
def test_the_projects_python(user):
    user.house.history([1, 1], code=lambda cost: "import sys\ndef cost(): return sys.version_info.minor")
    user.write(".python-version", "3.8\n")
    user.variables.pop("BISECTOR_DOWNLOAD_PYTHON", None)
    done = between(user, "demo==1.0", "demo==1.1")
    assert {event["environment"]["python"][:4] for event in done.events("built")} == {"3.8."}


def test_two_sides_that_come_out_the_same(user):
    user.house.history([1, 3])
    by_accident = between(user, "demo>=1.0", "demo>=1.1")
    assert by_accident.code == 2
    assert "same environment" in by_accident.err
    untouched = between(user, "demo==1.0", "demo==1.0  # as before")
    assert untouched.code == 0
    assert "same environment" in untouched.json["summary"]


def test_packages_that_pin_each_other_are_still_swapped_apart(user):
    for minor, cost in enumerate([1, 3]):
        user.house.add("aaa", f"1.{minor}", "from demo import cost", requires=[f"demo==1.{minor}"])
        user.house.add("demo", f"1.{minor}", costing(cost))
    user.write("work.py", PRINTS_COST.replace("demo", "aaa"))
    user.write("old.txt", "aaa==1.0\ndemo==1.0"), user.write("new.txt", "aaa==1.1\ndemo==1.1")
    assert user.bisect("old.txt", "new.txt").json["culprit"]["package"] == "demo"


def test_a_package_that_is_read_and_never_imported_can_be_the_culprit(user):
    reads = "def cost(): return int(open(__file__.replace('/demo/', '/tables/')).read())"
    user.house.history([reads, reads]), user.house.history(["1", "3"], "tables")
    user.write("old.txt", "demo==1.0\ntables==1.0"), user.write("new.txt", "demo==1.1\ntables==1.1")
    assert user.bisect("old.txt", "new.txt").json["culprit"]["package"] == "tables"
