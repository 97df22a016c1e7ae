"""Run folders that the first release wrote. Their paths begin with /example, which stands for the user's folder."""

import json
import re
import shutil
from dataclasses import replace
from functools import partial

import pytest

from bisector import journal
from bisector.inquiry import next_want, wants
from bisector.inquiry.conclusion.findings import findings_of
from bisector.journal.keyring import rewritten
from bisector.model import events
from bisector.model.candidate import Swap
from bisector.model.record import Record
from bisector.model.stage import Stage
from bisector.report.sentences.summary import in_words
from tests.conftest import ROOT
from tests.inquiry.pretend import World

SAMPLES = ROOT / "tests/samples/format-1"
FINISHED = ["run-scan", "run-with-blame", "run-between-locks", "run-out-of-budget", "gate", "diagnose"]


def holds(new, old):
    """Whether `new` has all of `old`. Keys may have been added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_folder_is_reported_whole(user, name):
    folder = shutil.copytree(SAMPLES / name, user.home / "old")
    saved = json.loads((folder / "result.json").read_text())
    (folder / "result.json").unlink()
    done = user.call("report", folder, "--json")
    assert holds(done.json, saved)
    assert saved["summary"] in (folder / "bisect.log").read_text()
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")
    if name != "run-out-of-budget":
        assert user.call("resume", folder, "--json").json == done.json
    assert (folder / journal.NAME).read_bytes() == (SAMPLES / name / journal.NAME).read_bytes()


def without_new_keys(result):
    """Format 1 did not have these."""
    if hasattr(result, "workloads"):
        workloads = (
            replace(one, timed=None, values=None, bisection=without_new_keys(one.bisection)) for one in result.workloads
        )
        return replace(result, workloads=tuple(workloads))
    if not hasattr(result, "largest"):
        return result
    assert result.largest.first_bad == result.first_bad
    assert result.largest.culprit == result.culprit
    return replace(result, timed=None, largest=None, explanation=(), cost=replace(result.cost, seconds_to_answer=None))


@pytest.mark.parametrize("name", ["run-with-blame", "run-between-locks", "gate", "diagnose"])
def test_the_same_blocks_give_the_same_conclusion_today(name):
    saved = journal.read(SAMPLES / name)
    record = Record(saved.start)
    for age, event in saved.history[:-1]:
        record.add(age, event)
    record.add(record.age, events.OtherPackagesListed(()))  # format 1 did not look for any
    while isinstance(want := next_want(record), wants.ListFiner | wants.ListLatest | wants.Witness):
        # Format 1 kept no empty axis, and had no witness.
        if isinstance(want, wants.Witness):
            record.add(record.age, replace(next(World([])._answer(want, record)), processes=0))
        else:
            record.add(record.age, events.Listed(want.stage, ()))
    then, today = saved.finished.result, in_words(findings_of(record, want)).result
    without_units = partial(rewritten, rewrite=lambda _, text: text.replace("×", ""))  # an interval had none
    assert without_units(without_new_keys(replace(today, cost=then.cost))) == without_units(then)
    assert want.step == saved.finished.step


def test_stages_and_swaps_are_taken_out_of_their_names():
    record = journal.read(SAMPLES / "run-with-blame")
    assert list(record.listings)[1:] == [
        Stage("blame", 0, ("1.3", "1.4")),
        Stage("dependency", 0, ("1.3 + demo 1.4", "1.4")),
        Stage("latest", 0, ("1.3", "1.4")),
    ]
    assert [record.candidates[name].swap for name in ("1.4", "1.3 + demo 1.4", "lib 1.2")] == [
        None,
        Swap("demo", "1.4"),
        Swap("lib", "1.2"),
    ]


def test_pacing_series_lose_the_number_of_their_round():
    names = {series.name for series in journal.read(SAMPLES / "diagnose").experiments["pacing"].series}
    assert names == {"spaced waited", "burst waited"}


@pytest.mark.parametrize(
    ("name", "blocks"), [("run-cut-in-the-search", 8), ("run-cut-in-the-blame", 11), ("run-out-of-budget", 6)]
)
def test_an_unfinished_folder_is_finished_and_no_block_is_measured_again(user, name, blocks):
    for minor in range(7):
        code = "import lib\ndef cost():\n    return lib.cost()\n"
        user.house.add("demo", f"1.{minor}", code, requires=["lib<=1.0" if minor < 4 else "lib"])
    user.house.history([1, 1, 1, 3, 3, 3], "lib")
    folder = shutil.copytree(SAMPLES / name, user.home / "old")
    before = re.sub(r"(?<![\w/])/example\b", str(user.home), (folder / journal.NAME).read_text())
    (folder / journal.NAME).write_text(before)

    done = user.call("resume", folder, "--budget", "10m", "--json", folder=folder)
    assert done.json["first_bad"] == "1.4"
    assert done.json["culprit"] == {"package": "lib", "from": "1.2", "to": "1.3"}
    assert done.json["latest"]["version"] == "1.6"
    assert done.json["latest"]["still_slow"] is True
    assert (folder / journal.NAME).read_text().startswith(before)
    assert len(done.events("timed")) == blocks
    assert user.call("report", folder, "--json").json == done.json


def test_a_login_that_was_dropped_from_a_variable_can_be_given_back(user):
    user.house.history([1, 1, 1, 1, 3, 3])
    start = (SAMPLES / "run-out-of-budget" / journal.NAME).read_text().splitlines(keepends=True)[0]
    start = start.replace("/example", str(user.home)).replace('"env":[]', '"env":["DB=postgres://db/x"]')
    user.write(f"old/{journal.NAME}", start)
    user.write("old/work.py", "import demo, os\nprint('cost', demo.cost() * len(os.environ['DB']))")
    true_value = "postgres://bob:hunter2@db/x"
    done = user.call("resume", "old", "--budget", "10m", "--json", "--env", f"DB={true_value}")
    assert done.json["measured"][0]["value"] == len(true_value)
