"""What `./dev pack-gpu` and `./dev test-gpu` refuse."""

import os
import subprocess
import sys

import pytest

from oncard.needs import ROOT, unmet
from oncard.pack import MEGABYTE, pack
from tests.wheelhouse import Wheelhouse


def test_a_pack_over_the_limit_leaves_the_old_one(tmp_path, monkeypatch):
    house, folder = Wheelhouse(tmp_path / "wheels"), tmp_path / "pack"
    small = house.add("small", "1.0")
    house.add("large", "1.0", "#" * 2 * MEGABYTE)
    house.add("needs-large", "1.0", requires=["large"])
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(house.folder))
    pack(["small"], "3.12", folder, limit=1)
    with pytest.raises(SystemExit, match=r"2\.0 MB is over the limit of 1 MB\. The largest are large-1\.0"):
        pack(["needs-large"], "3.12", folder, limit=1)
    assert os.listdir(folder) == [small.name]


@pytest.mark.parametrize(("option", "advice"), [("--pack", "Run ./dev pack-gpu"), ("--base-env", "Give --base-env")])
def test_an_empty_folder_is_refused(tmp_path, option, advice):
    command = [ROOT / "dev", "test-gpu", "timing", "--base-env", sys.executable, option, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert advice in done.stderr


def test_what_the_machine_lacks_is_named():
    assert list(unmet(["packaging", "absent>=2", "pluggy<0.1"])) == [
        "bisector needs absent>=2, which is missing.",
        f"bisector needs pluggy<0.1, and finds {sys.modules['pluggy'].__version__}.",
    ]
