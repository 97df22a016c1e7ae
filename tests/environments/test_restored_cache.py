"""A cache that CI has packed and unpacked is used again, and a change to an environment is still noticed."""

import os
import shutil

import pytest

from bisector.cache import files_under
from bisector.environments.existing.environment import read_base
from bisector.environments.venv.isolation import is_as_sealed, seal
from tests.wheelhouse import costing

pytestmark = pytest.mark.usefixtures("empty_cache")


def restore(folder):
    """As GitLab's runner does: a file keeps its time in whole seconds, a link keeps none, and hard links come apart."""
    packed = folder.rename(folder.with_name("packed"))
    shutil.copytree(packed, folder, symlinks=True)
    shutil.rmtree(packed)
    for path in folder.rglob("*"):
        seconds = 1 if path.is_symlink() else int(path.stat().st_mtime)
        os.utime(path, (seconds, seconds), follow_symlinks=False)


@pytest.mark.slow
def test_a_restored_cache_is_used_and_a_changed_environment_is_built_again_and_pruned(user):
    user.house.add("lib", "1", "X = 1", day="2024-01-01")
    for version, cost in (("1.0", 1), ("1.1", 3)):
        user.house.add("demo", version, f"import lib\n{costing(cost)}", requires=["lib"], day="2024-02-01")
    assert user.bisect("1.0", "1.1").json["cost"]["built"] == 2

    restore(user.cache)
    for file in files_under(user.house.folder):  # each job checks the project's own wheels out anew
        os.utime(file)
    changed = min(path for path in user.cache.glob("environments/**/*.py") if path.read_bytes() == b"X = 1")
    changed.write_text("X = 2")
    assert user.bisect("1.0", "1.1").json["cost"]["built"] == 1

    user.call("cache", "prune", "--older-than", "30d")
    assert not changed.exists()
    assert len(list(user.cache.glob("environments/*"))) == 2


@pytest.fixture
def venv(tmp_path):
    venv = tmp_path / "venv"
    (venv / "lib").mkdir(parents=True)
    (venv / "lib/code.py").write_text("1")
    (venv / "lib/link").symlink_to("a")
    seal(venv)
    return venv


def test_a_seal_outlasts_being_restored(venv):
    restore(venv)
    assert is_as_sealed(venv)


@pytest.mark.parametrize("change", ["write", "link", "add", "remove"])
def test_a_change_within_the_second_of_the_build_is_noticed(venv, change):
    if change in ("write", "add"):
        (venv / ("lib/code.py" if change == "write" else "lib/new.py")).write_text("2")
    else:
        (venv / "lib/link").unlink()
    if change == "link":
        (venv / "lib/link").symlink_to("b")
    restore(venv)
    assert not is_as_sealed(venv)


def test_a_restored_base_environment_is_the_same_until_something_is_installed(tmp_path, common):
    base = shutil.copytree(common / "venv", tmp_path / "base", symlinks=True)
    info = next(base.glob("lib/*/site-packages")) / "lib-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: lib\nVersion: 1\n")
    (info / "RECORD").write_text("lib/a.py,,\n")
    stamp = read_base(str(base)).stamp
    restore(base)
    assert read_base(str(base)).stamp == stamp
    (info / "RECORD").write_text("lib/b.py,,\n")
    assert read_base(str(base)).stamp != stamp
