"""Run folders that commit a7e3e72 wrote. Their paths begin with /example, which stands for the user's folder."""

import json
import shutil

import pytest

from bisector import journal
from tests.conftest import ROOT, events
from tests.journal.test_format1 import holds

SAMPLES = ROOT / "tests/samples/format-2"


@pytest.mark.parametrize("name", ["run", "gate-on-a-suite", "diagnose"])
def test_a_finished_folder_is_reported_whole(user, name):
    folder = shutil.copytree(SAMPLES / name, user.home / "old")
    saved = json.loads((folder / "result.json").read_text())
    for made_again in ("result.json", "bisect.log"):
        (folder / made_again).unlink()
    done = user.call("report", folder, "--json")
    assert holds(done.json, saved)
    assert (folder / "bisect.log").read_text() == (SAMPLES / name / "bisect.log").read_text()
    assert (folder / journal.NAME).read_bytes() == (SAMPLES / name / journal.NAME).read_bytes()


def test_an_interrupted_folder_is_finished_and_keeps_its_blocks(user):
    user.house.history([1, 1, 1, 1, 3, 3, 3])
    folder = shutil.copytree(SAMPLES / "run-interrupted", user.home / "old")
    before = (folder / journal.NAME).read_text().replace("/example", str(user.home))
    (folder / journal.NAME).write_text(before)

    done = user.call("resume", folder, "--json", folder=folder)
    assert done.json["first_bad"] == "1.4"
    assert (folder / journal.NAME).read_text().startswith(before)
    assert len(done.events("timed")) == len(events(SAMPLES / "run", "timed"))
    assert "model.txt" in done.warnings()["kept-apart"]
