"""Run folders that commit a7e3e72 wrote. Their paths begin with /example, which stands for the user's folder."""

import json
import re
import shutil

import pytest

from bisector import journal
from bisector.journal.format2 import Format2
from bisector.journal.lines import decode, encode
from bisector.model.plan import Plan
from tests.conftest import ROOT
from tests.journal.test_format1 import holds

SAMPLES = ROOT / "tests/samples/format-2"


@pytest.mark.parametrize("name", ["run", "gate-on-a-suite", "diagnose", "run-on-a-printed-figure", "run-on-a-session"])
def test_a_finished_folder_is_reported_whole(user, name):
    folder = shutil.copytree(SAMPLES / name, user.home / "old")
    saved = json.loads((folder / "result.json").read_text())
    for made_again in ("result.json", "bisect.log"):
        (folder / made_again).unlink()
    done = user.call("report", folder, "--json")
    assert holds(done.json, saved)
    assert lines_of_events(folder) == lines_of_events(SAMPLES / name)
    assert saved["summary"] in (folder / "bisect.log").read_text()
    assert (folder / journal.NAME).read_bytes() == (SAMPLES / name / journal.NAME).read_bytes()


def test_an_interrupted_folder_is_finished_and_keeps_its_blocks(user):
    user.house.history([1, 1, 1, 1, 3, 3, 3])
    folder = shutil.copytree(SAMPLES / "run-interrupted", user.home / "old")
    before = (folder / journal.NAME).read_text().replace("/example", str(user.home))
    (folder / journal.NAME).write_text(before)

    done = user.call("resume", folder, "--json", folder=folder)
    assert done.json["first_bad"] == "1.4"
    assert (folder / journal.NAME).read_text().startswith(before)
    purposes = [event["block"]["purpose"] for event in done.events("timed")]
    of_the_old_sitting, of_the_latest_release = ["endpoints", "endpoints", "locate"], ["endpoints"]
    assert purposes == [*of_the_old_sitting, "confirm", "account", *of_the_latest_release]
    assert "model.txt" in done.warnings()["kept-apart"]


def test_what_two_kinds_of_event_said_of_a_check_adds_up_to_its_plan():
    record = journal.read(SAMPLES / "run-on-a-printed-figure")
    _, first, second = record.plans_of(0)
    assert first == Plan(exit_status=3)
    assert second.exit_status == 3
    assert second.figure.label == "checking took … ms"
    assert record.question.checks[0].metric.name == "time"


def test_a_run_that_was_cut_after_choosing_a_figure_goes_on_with_it(user):
    user.house.history([1, 1, 3, 3])
    folder = shutil.copytree(SAMPLES / "run-on-a-printed-figure", user.home / "old")
    lines = (folder / journal.NAME).read_text().replace("/example", str(user.home)).splitlines(keepends=True)
    chosen = next(place for place, line in enumerate(lines) if '"followed"' in line)
    (folder / journal.NAME).write_text("".join(lines[: chosen + 1]))

    done = user.call("resume", folder, "--json", folder=folder)
    assert done.json["first_bad"] == "1.2"
    assert done.json["timed"]["label"] == "checking took … ms"
    assert done.events("planned") == []
    assert "flaky" not in done.warnings()  # an exit status that proved normal was no crash


def lines_of_events(folder):
    """An interval's bounds have gained their unit since."""
    return re.findall(r"(?m)^\[.*", (folder / "bisect.log").read_text().replace("×", ""))


def keys(value, above=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, above)}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in (f"{above}.{name}", *keys(item, f"{above}.{name}"))}
    return set()


@pytest.mark.parametrize("folder", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_no_field_is_passed_over(folder):
    """One that is renamed with no migration would quietly take its default."""
    lost, format2 = set(), Format2()
    for line in (folder / journal.NAME).read_text().splitlines():
        fields = format2.migrate(json.loads(line))
        lost |= keys(fields, fields["event"]) - keys(json.loads(encode(decode(fields))), fields["event"])
    assert lost == set()


def test_other_packages_are_read_under_their_older_tag():
    line = decode(Format2().migrate({"at": 1, "event": "rivals", "packages": ["jsonschema"]}))
    assert line.event.packages == ("jsonschema",)
