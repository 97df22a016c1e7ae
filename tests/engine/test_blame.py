"""Releases with the dependencies of their day, from an index, and who is to blame."""

import subprocess
import sys

import pytest

from tests.wheelhouse import PRINTS_COST, Wheelhouse, costing, static_index

VIA_LIB = "import lib, noise\ndef cost():\n    return lib.cost() * {}\n"


def day(number):
    return f"2024-{number:02}-01"


def test_a_dependency_is_blamed_and_bisected(user, index):
    for minor, month in enumerate([1, 2, 9, 10]):
        user.house.add("demo", f"1.{minor}", VIA_LIB.format(1), requires=["lib", "noise"], day=day(month))
    for month in range(1, 11):
        user.house.add("lib", f"{month}.0", costing(4 if month >= 6 else 1), day=day(month))
        user.house.add("noise", f"{month}.0", day=day(month))
    result = user.bisect("1.0", "1.3", sources=index.options).json
    assert result["first_bad"] == "1.2"
    assert result["culprit"] == {"package": "lib", "from": "5.0", "to": "6.0"}
    assert "but the cause is lib 5.0 → 6.0" in result["summary"]


def test_the_package_is_blamed_with_what_must_move_with_it(user, index):
    for minor, month in enumerate([1, 5, 3]):
        needs = [f"lib=={minor}", "noise"]
        user.house.add(
            "demo", f"1.{minor}", VIA_LIB.format(3 if minor else 1), requires=needs, day=day(month), yanked=minor == 1
        )
        user.house.add("lib", str(minor), costing(1), day=day(month), yanked=minor == 1)
        user.house.add("noise", f"{month}", day=day(month))
    done = user.bisect("2024-02-15", "latest", sources=index.options)
    assert done.json["culprit"] == {"package": "demo", "from": "1.0", "to": "1.1"}
    assert done.json["moved_with"] == ["lib"]
    assert done.json["first_bad_by_date"] == "1.2"
    assert "yanked" in done.warnings()
    assert done.warnings()["moved-together"].startswith("lib moved with the culprit")


def test_a_later_day_is_tried_and_recorded(user, index):
    for minor in range(2):
        user.house.add(
            "demo", f"1.{minor}", f"import lib\n{costing(1 + 2 * minor)}", requires=["lib"], day=day(1 + 5 * minor)
        )
    user.house.add("lib", "1", "raise ImportError('too early')", day=day(1))
    user.house.add("lib", "2", day="2024-01-20")
    user.house.add("lib", "3", "raise ImportError('too late')", day=day(9))
    done = user.bisect("1.0", "1.1", sources=index.options)
    assert done.json["first_bad"] == "1.1"
    assert "1.0 has the dependencies of a month later" in done.warnings()["dependencies"]


def test_a_headers_extras_are_kept_and_its_pin_is_not(user):
    user.house.add("tokenizers", "0.19.10")
    user.house.add("speedups", "1")
    for minor in range(2):
        code = "import speedups\n" + costing(1 + 2 * minor)
        user.house.add(
            "demo", f"1.{minor}", code, requires=["speedups; extra == 'fast'"], metadata="Provides-Extra: fast"
        )
    user.write("work.py", "# /// script\n# dependencies = ['demo[fast]==1.1']\n# ///\n" + PRINTS_COST)
    done = user.bisect("1.0", "1.1", "--with", "tokenizers==0.19.10")
    assert done.json["first_bad"] == "1.1"
    assert "tokenizers==0.19.10" in (done.folder / "locks/1.0.txt").read_text()
    assert "each release has today's dependencies" in done.warnings()["no-upload-times"]


def test_two_lock_files(user):
    user.house.add("demo", "1", VIA_LIB.format(1), requires=["lib", "noise"])
    user.house.history([1, 1, 1, 9, 3], "lib")
    names = ["noise", *(f"bystander{number}" for number in range(8))]
    for name in names:
        user.house.history([1, 1], name)
    user.write("old.txt", ("demo==1\r\nlib==1.0\r\n" + "".join(f"{name}==1.0\r\n" for name in names)).encode("utf-16"))
    pins = {"demo": "1", "lib": "1.4"} | dict.fromkeys(names, "1.1")
    user.write("poetry.lock", "".join(f'[[package]]\nname = "{n}"\nversion = "{v}"\n' for n, v in pins.items()))
    result = user.bisect("old.txt", "poetry.lock").json
    assert result["culprit"] == {"package": "lib", "from": "1.2", "to": "1.3"}
    assert result["last_good"] == "1.2"
    assert result["first_bad"] == "1.3"
    assert result["suspects"] == ["1.3"]
    assert [round(step["ratio"]["estimate"], 1) for step in result["steps"]] == [9, 0.3]
    assert result["summary"].endswith("Part of that is mended in lib 1.4, which leaves 3.00×.")


@pytest.mark.slow
def test_a_change_of_python_is_not_blamed_on_the_package(user, index):
    ours = sys.version_info.minor
    code = f"import sys\ndef cost():\n    return 3 if sys.version_info.minor == {ours} else 1"
    for minor, python in enumerate(["==3.8.*", f">=3.8,<3.{ours + 1}", f"==3.{ours}.*"]):
        user.house.add("demo", f"1.{minor}", code, python=python)
    user.variables.pop("BISECTOR_DOWNLOAD_PYTHON", None)
    result = user.bisect("1.0", "1.2", sources=index.options).json
    assert result["culprit"]["package"] == "python"
    assert result["culprit"]["from"].startswith("3.8.")


@pytest.mark.slow
def test_a_latest_release_on_another_python_says_so(user, index):
    for minor, (cost, python) in enumerate([(1, "==3.8.*"), (3, "==3.8.*"), (1, f"==3.{sys.version_info.minor}.*")]):
        user.house.add("demo", f"1.{minor}", costing(cost), python=python)
    user.variables.pop("BISECTOR_DOWNLOAD_PYTHON", None)
    summary = user.bisect("1.0", "1.1", sources=index.options).json["summary"]
    assert f"is no longer slow (on Python 3.{sys.version_info.minor}." in summary


def test_releases_first_and_then_nightlies_under_another_name(user, index):
    user.write("demo.toml", "name = 'demo'\naliases = ['demo-nightly']\n[[era]]\nnightly_distribution = 'demo-nightly'")
    user.house.history([1, 1, 3])
    for number, (series, cost) in enumerate([(1, 1), (2, 1), (2, 1), (2, 3), (2, 3), (3, 3)], 1):
        user.house.add("demo-nightly", f"1.{series}.dev2024060{number}", costing(cost), module="demo")
    user.house.add("demo-nightly", "1.3.dev20240607", tag="py3-none-win_amd64")
    result = user.bisect("1.0", "nightly", "--recipe", "demo.toml", sources=index.options).json
    assert result["last_good"] == "1.2.dev20240603"
    assert result["first_bad"] == "1.2.dev20240604"
    assert result["culprit"] == {"package": "demo", "from": "1.2.dev20240603", "to": "1.2.dev20240604"}
    assert "no-nightlies" not in [warning["kind"] for warning in result["warnings"]]


@pytest.mark.parametrize("local", ["+cpu", ""], ids=["as PyTorch", "as JAX"])
@pytest.mark.slow
def test_nightlies_on_the_frameworks_own_index(user, index, local):
    for number, version in enumerate(["1.0", *(f"1.1.0.dev2024060{n}{local}" for n in range(1, 5))]):
        user.house.add("demo", version, "from demolib import cost", day=day(1))
        user.house.add("demolib", version, costing(3 if number > 2 else 1), day=day(1))
    companion = "[[companion]]\nname = 'demolib'\nmatch = 'at-most'\nalways = true"
    url = static_index(user.house, user.home / "nightly")
    user.write("demo.toml", f"name = 'demo'\n{companion}\n[[era]]\nnightly_index = '{url}'")
    result = user.bisect("1.0", "nightly", "--recipe", "demo.toml", sources=index.options).json
    assert result["first_bad"] == f"1.1.0.dev20240603{local}"
    assert result["moved_with"] == ["demolib"]


def test_installed_against_a_wheel(user):
    user.house.history([1, 1, 1])
    wheel = user.house.add("demo", "1.2", costing(3), tag="py2.py3-none-any").rename(
        user.home / "demo-1.2-py3-none-any.whl"
    )
    user.write("venv/lib/python3.11/site-packages/demo-1.1.dist-info/METADATA", "Name: demo\nVersion: 1.1")
    done = user.bisect("installed", wheel.name, VIRTUAL_ENV=str(user.home / "venv"))
    assert [row["version"] for row in done.json["measured"]] == ["1.1", "1.2", "1.2 (local)"]
    assert "demo 1.2 (local) is the first bad release" in done.json["summary"]


def test_two_builds_of_one_version(user):
    for name, cost in (("old", 1), ("new", 3)):
        Wheelhouse(user.home / name).add("demo", "1.0", costing(cost))
    result = user.bisect("old/demo-1.0-py3-none-any.whl", "new/demo-1.0-py3-none-any.whl").json
    assert result["ratio"]["estimate"] == 3
    assert result["culprit"]["package"] == "demo"


@pytest.mark.slow
def test_a_saved_lock_rebuilds_with_virtualenv_and_pip_sync(user, index):
    for minor in range(2):
        user.house.add("demo", f"1.{minor}", costing(1), requires=["lib"])
        user.house.add("lib", f"1.{minor}")
    done = user.bisect("1.0", "1.1", sources=index.options)
    assert "no-upload-times" in done.warnings()
    python = user.home / "again/bin/python"
    subprocess.run([sys.executable, "-m", "virtualenv", "-q", python.parent.parent], check=True)
    sync = [sys.executable, "-m", "piptools", "sync", "--python-executable", python, "-i", index.url]
    subprocess.run([*sync, done.folder / "locks/1.0.txt"], check=True, capture_output=True)
    frozen = subprocess.run([python, "-m", "pip", "freeze"], check=True, capture_output=True, text=True).stdout
    assert frozen.split() == ["demo==1.0", "lib==1.1"]
