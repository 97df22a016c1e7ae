"""The main job as a new user meets it: from a wheel, from a git URL, in containers and inside our own image."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from uv import find_uv_bin

from bisector.measure.transports.docker import engine
from tests.conftest import ROOT, User
from tests.images import archive, make_image, remove_images
from tests.wheelhouse import PRINTED

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("shared_cache")]
JOB = "--workload", "feed_dict.py", "--good", "1.5.0", "--bad", "1.7.0", "--no-latest", "--threshold", "100%"
JOB += ("--no-explain",)
ONLY_THE_STEP = "--bad", "1.5.1", "--no-profile"
"""Enough to show that another way of installing or running gives the same answer."""


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def job_after_installing(folder, what, *words):
    """On a machine without Python 3.6."""
    call(find_uv_bin(), "venv", "--python", sys.executable, folder / "venv")
    call(find_uv_bin(), "pip", "install", "--python", folder / "venv", what)
    variables = os.environ | {"BISECTOR_DOWNLOAD_PYTHON": "1", "PYTHONPATH": ""}
    return json.loads(
        call(folder / "venv/bin/bisector", "run", *JOB, *words, "--json", "--out", "run", cwd=folder, env=variables)
    )


@pytest.fixture(scope="module")
def in_venvs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(find_uv_bin(), "build", "--wheel", "--out-dir", folder, ROOT)
    return folder / "run", job_after_installing(folder, next(folder.glob("*.whl")))


def test_installed_from_a_wheel(in_venvs):
    folder, result = in_venvs
    assert result["package"] == "tensorflow"
    assert result["last_good"] == "1.5.0"
    assert result["first_bad"] == "1.5.1"
    assert result["culprit"]["package"] == "tensorflow"
    assert result["first_bad_by_date"] == "1.6.0"
    assert result["ratio"]["estimate"] > 3
    assert "compare/37aa430d84...4ba4a686ca" in (folder / "report.md").read_text()
    assert any("TF_Run" in cause["name"] for cause in result["explanation"][:3])


def test_installed_from_a_git_url_it_builds_nothing_again(in_venvs, tmp_path):
    result = job_after_installing(tmp_path, f"git+{ROOT.as_uri()}", *ONLY_THE_STEP)
    assert result["first_bad"] == "1.5.1"
    assert result["cost"]["built"] == 0


def assert_agrees(result, in_venvs):
    print("in containers", result["ratio"], "in venvs", in_venvs[1]["ratio"])
    assert result["first_bad"] == "1.5.1"
    assert 1 / 3 < result["ratio"]["estimate"] / in_venvs[1]["ratio"]["estimate"] < 3


@pytest.mark.docker
def test_on_a_base_image(user, base_image, in_venvs):
    assert_agrees(
        user.measure("run", *JOB, *ONLY_THE_STEP, "--backend", "docker", "--base-image", base_image, sources=()).json,
        in_venvs,
    )


@pytest.mark.docker
@pytest.mark.more_wheels
def test_from_ready_made_images(user, base_image, in_venvs):
    built = {
        event["candidate"]: event["environment"]
        for event in map(json.loads, (in_venvs[0] / "journal.jsonl").read_text().splitlines())
        if event["event"] == "built"
    }
    try:
        make_image(base_image, "bisector-test-tf:python", archive(folders=built["1.5.0"]["mounts"][1:]))
        for version in ("1.5.0", "1.5.1"):
            venv = built[version]["mounts"][0]
            make_image(
                "bisector-test-tf:python",
                f"bisector-test-tf:{version}",
                archive(folders=[venv]),
                f"ENV PATH={venv}/bin:/usr/bin:/bin",
            )
        assert_agrees(
            user.measure("run", *JOB, *ONLY_THE_STEP, "--image", "bisector-test-tf:{version}", sources=()).json,
            in_venvs,
        )
    finally:
        remove_images("bisector-test-tf")


@pytest.mark.docker
def test_the_dockerfile_bisects(tmp_path, base_image):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", "bisect-runs"))
    python = call("docker", "run", "--rm", base_image, "python3", "--version").split()[1]
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    wheels = "--only-binary=:all:", f"--python-version={python}", "-d", source / "wheelhouse"
    call(sys.executable, "-m", "pip", "download", "-q", *wheels, *needed, "hatchling")
    options = "--network=none", f"--build-arg=BASE={base_image}", "--build-arg=PIP_NO_INDEX=1"
    call(
        "docker",
        "build",
        *options,
        "-t",
        "bisector-test-self:latest",
        source,
        env=os.environ | {"DOCKER_BUILDKIT": "0"},
    )
    try:
        inside = User(tmp_path / "home")
        inside.house.history([1, 1, 3, 3])
        words = "--workload", "work.py", "--good", "1.0", "--bad", "1.3", "--no-index", "-f", "wheels", "--json"
        out = engine().containers.run(
            "bisector-test-self", ["run", *words, *PRINTED], volumes=[f"{inside.home}:/work"], remove=True
        )
        assert json.loads(out)["first_bad"] == "1.2"
    finally:
        remove_images("bisector-test-self")
