"""The path to a GPU machine from end to end, on the CPU and with the network off."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from oncard.needs import ROOT, TOO_LARGE
from tests.conftest import unavailable

pytestmark = pytest.mark.frameworks
FRAMEWORK = "jax==0.8.0"
"""Only JAX queues its work on a CPU. tests/real has this release too, so it is downloaded once."""
NO_NETWORK = ("unshare", "--map-root-user", "--net")
TRAVELS = ("dev", "pyproject.toml", "bisector", "envs", "oncard", "tests", "workloads")
PARTS = {
    "timing": ["test_large_step[jax]", "test_memory[jax]", "test_flat_history[jax]"],
    "jobs": ["test_the_view[overlay]"],
    "diagnose": ["test_diagnose_finds_queued_work[jax]"],
}
"""JAX's bundled workload is left out, since it takes a minute on a CPU."""
LAST = "test_the_base_is_unchanged"


def run(*command, **more):
    done = subprocess.run(command, capture_output=True, text=True, **more)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def tree(tmp_path):
    """A checkout with its pack, and no .venv."""
    if not shutil.which("unshare") or subprocess.run([*NO_NETWORK, "true"], capture_output=True).returncode:
        unavailable("unshare cannot turn the network off here")
    folder = tmp_path / "tree"
    folder.mkdir()
    run("cp", "-r", *TRAVELS, folder, cwd=ROOT)
    python = "{}.{}".format(*sys.version_info)
    run(sys.executable, "-m", "oncard.pack", "--python", python, "--pack", folder / "gpu-pack", cwd=ROOT)
    return folder


@pytest.fixture
def small_base(tree, user, shared_cache):
    """It has only what is not packed, so a package that the pack lacks is missed."""
    folder, uv = user.home / "base", (find_uv_bin(), "--quiet", "--cache-dir", user.cache / "uv.bisector")
    run(*uv, "venv", "--python", sys.executable, folder)
    run(*uv, "pip", "install", "--python", folder, FRAMEWORK, *TOO_LARGE)
    return folder


def rehearse(tree, base, part):
    variables = os.environ | {"PATH": os.pathsep.join([str(base / "bin"), os.defpath])}
    options = "--rehearse", "--minutes", "inf", "-k", " or ".join([*PARTS[part], LAST])
    run(*NO_NETWORK, "./dev", "test-gpu", part, *options, cwd=tree, env=variables)

    machine, *rows = map(json.loads, (tree / "gpu-results/figures.jsonl").read_text().splitlines())
    assert machine["device"] == "cpu"
    assert f"jax=={machine['libraries']['jax']}" == FRAMEWORK
    assert [row["check"] for row in rows] == [*PARTS[part], LAST]
    assert rows[-1]["written"] == []
    with zipfile.ZipFile(tree / "gpu-results/runs.zip") as runs:
        assert f"{PARTS[part][0]}/run-1/journal.jsonl" in runs.namelist()
    return rows[:-1]


def test_rehearsal(tree, small_base):
    (step, memory, flat), [view], [diagnosis] = (rehearse(tree, small_base, part) for part in PARTS)
    assert step["first_bad"] == "1.2"
    assert list(step["ours_over_reference"]) == ["1.0", "1.1", "1.2"]
    assert memory["first_bad"] == "1.1"
    assert flat["verdict"] == "no_regression"
    assert view["first_bad"] == "1.1"
    assert "async" in diagnosis["findings"]
    assert not (tree / ".venv").exists()
