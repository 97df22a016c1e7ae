"""Warnings about how the two ends were read."""

import json
import sys
import venv

from tests.wheelhouse import PRINTED, costing

LISTING_ONLY = ("--budget", "1ms")
"""The ends are read before the budget counts, and nothing is built after it."""
POETRY_LOCK = """
[[package]]
name = "demo"
version = "1.0"
source = {{ type = "legacy", url = "{private_index}" }}

[[package]]
name = "unused"
version = "{unused}"

[[package]]
name = "linter"
version = "1.0"
groups = ["lint"]

[[package]]
name = "tools"
version = "1.0"
source = {{ type = "directory", url = "vendor/tools" }}
"""


def gate(user, baseline, candidate, *words, **more):
    ends = "--baseline", baseline, "--candidate", candidate
    return user.measure("gate", "--workload", "work.py", *ends, *PRINTED, *words, **more)


def write_locks(user, index):
    """They differ in a package that the workload never imports."""
    user.house.history([1])
    user.house.history([1, 1], "unused")
    user.house.history([1], "linter")
    private_index = index.url.replace("/simple", "/private")
    for name, version in (("old", "1.0"), ("new", "1.1")):
        user.write(f"{name}/poetry.lock", POETRY_LOCK.format(private_index=private_index, unused=version))
    return private_index


def test_what_was_not_taken_as_a_lock_has_it(user, index):
    private_index = write_locks(user, index)
    index.fault = lambda path: 404 if path.startswith("/private") else None
    warnings = gate(user, "old/poetry.lock", "new/poetry.lock", sources=index.options).warnings()
    assert f"takes demo from {private_index}, which gave none" in warnings["lock-index"]
    assert "--with '.[lint]' adds one" in warnings["groups"]
    assert "The folder of tools is not here" in warnings["not-installed"]
    assert "work.py imported none of the packages that differ" in warnings["upgrade-unused"]


def test_a_lock_whose_index_answers_and_whose_group_is_asked_for(user, index):
    write_locks(user, index)
    user.write("pyproject.toml", "[project]\nname = 'app'\nversion = '0'")
    done = gate(user, "old/poetry.lock", "new/poetry.lock", "--with", ".[lint]", *LISTING_ONLY, sources=index.options)
    assert list(done.warnings()) == ["not-installed", "budget"]


def write_conda_environment(user, name, demo, blas):
    venv.create(user.home / name, symlinks=True)
    site = f"{name}/lib/python3.{sys.version_info.minor}/site-packages"
    user.write(f"{site}/demo/__init__.py", costing(1))
    user.write(f"{site}/demo-{demo}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: demo\nVersion: {demo}\n")
    for library, build in (("libblas", blas), ("libzlib", "0")):
        user.write(f"{name}/conda-meta/{library}.json", json.dumps({"name": library, "version": "3", "build": build}))


def test_what_existing_environments_bring_of_their_own(user):
    write_conda_environment(user, "old", demo="1.0", blas="openblas")
    write_conda_environment(user, "new", demo="1.1", blas="netlib")
    user.write("work.py", "# /// script\n# dependencies = ['demo<1.1']\n# ///\nimport demo")
    done = gate(user, "old", "new", *LISTING_ONLY)
    assert "libraries differ: libblas 3 openblas → 3 netlib." in done.warnings()["conda-libraries"]
    kept = [warning["message"] for warning in done.json["warnings"] if warning["kind"] == "kept-its-own"]
    assert kept == ["new keeps its own demo 1.1, though another is asked for."]


def test_a_release_with_a_venv_of_its_name_and_no_nightlies_before_it(user):
    user.house.history([1, 3])
    venv.create(user.home / "v1.1", symlinks=True)
    warnings = user.bisect("1.0", "v1.1", "--nightlies").warnings()
    assert "Give ./v1.1/bin/python for that" in warnings["also-an-environment"]
    assert warnings["no-nightlies"] == "No nightlies are left between 1.0 and 1.1."
