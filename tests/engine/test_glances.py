"""What a large step costs with real environments and processes, and the shortcuts that a glance takes."""

import pytest

from bisector.environments.venv.holding import AS_SLOW_AS_A_BUILD
from tests.conftest import events

CALLS = "import demo\ndef workload():\n    demo.work()\n"


def sleeping(seconds):
    return f"import time\ndef work():\n    time.sleep({seconds})\n"


def to_the_answer(done):
    """The builds, blocks and glances that came before it."""
    [answer] = [event["at"] for event in done.events("confirmed") if event["is_answer"]]
    return [[event for event in done.events(kind) if event["at"] <= answer] for kind in ("built", "timed", "glanced")]


def test_seventeen_releases_take_six_environments_and_eight_processes(user):
    user.house.history([1] * 11 + [4] * 6)
    done = user.bisect("1.0", "1.16")
    built, blocks, glances = to_the_answer(done)
    assert done.json["first_bad"] == "1.11"
    assert len(built) == 6
    assert [event["block"]["purpose"] for event in blocks] == ["endpoints", "confirm"]
    assert sum(event["block"]["processes"] for event in blocks) + sum(event["processes"] for event in glances) == 8
    assert not done.events("testified")
    assert {row["version"] for row in done.json["measured"] if not row["blocks"]} == {"1.8", "1.12"}
    assert "one run" in (done.folder / "report.md").read_text()


@pytest.mark.usefixtures("empty_cache")
def test_a_glance_is_its_environments_only_process(user):
    noting = "import os\nopen(os.environ['NOTES'], 'a').write('{} ')\n"
    user.house.history([noting.format(minor) + sleeping(0.002 if minor < 4 else 0.02) for minor in range(5)])
    user.write("work.py", CALLS)
    notes = user.write("notes/imports", "")
    done = user.time("1.0", "1.4", "--threshold", "50%", "--share", notes.parent, NOTES=str(notes))
    assert done.json["first_bad"] == "1.4"
    assert notes.read_text().split().count("2") == 1


@pytest.mark.usefixtures("empty_cache")
def test_a_release_that_a_glance_cannot_import_gets_the_usual_repair(user, index):
    """The middle one needs a `lib` that came out after its day."""
    user.house.add("lib", "1.0", day="2020-01-01")
    user.house.add("lib", "2.0", "NEW = 1", day="2020-06-20")
    for minor, day in enumerate(["2020-05-01", "2020-06-01", "2020-07-01"]):
        code = "from lib import NEW\n" * bool(minor) + sleeping(0.02 if minor else 0.002)
        user.house.add("demo", f"1.{minor}", code, requires=["lib"], day=day)
    user.write("work.py", CALLS)
    done = user.time("1.0", "1.2", "--threshold", "50%", sources=index.options)
    assert (done.json["last_good"], done.json["first_bad"], done.json["untested"]) == ("1.0", "1.1", [])
    assert next(event["outcome"]["status"] for event in done.events("glanced")) == "crashed"
    assert "flaky" not in done.warnings()


@pytest.mark.slow
@pytest.mark.parametrize(("options", "status"), [((), "timeout"), (("--share", "out"), "ok")])
def test_a_slow_run_is_cut_unless_it_shares_files(user, options, status):
    user.house.history([0.05, 4.5, 4.5], code=sleeping)
    user.write("work.py", "import demo\ndemo.work()\n")
    user.write("out/kept", "")
    done = user.time("1.0", "1.2", "--threshold", "100%", *options)
    assert done.json["first_bad"] == "1.1" and done.json["ratio"]["high"] is not None
    assert [event["outcome"]["status"] for event in done.events("glanced")] == [status]
    assert not {"timeout", "flaky"} & set(done.warnings())


@pytest.mark.parametrize("guilty", ["demo", "lib"])
def test_a_large_dependency_is_held_still_for_glances_only(user, index, guilty):
    """Its RECORD says that it is large."""
    for minor in range(17):
        day, cost = f"{2004 + minor}-01-01", 4 if minor >= 11 else 1
        lib_cost, own_cost = (cost, 1) if guilty == "lib" else (1, cost)
        user.house.add("lib", f"1.{minor}", f"COST = {lib_cost}", day=day, listed_size=int(AS_SLOW_AS_A_BUILD))
        code = f"import lib\ndef cost():\n    return {own_cost} * lib.COST\n"
        user.house.add("demo", f"1.{minor}", code, requires=["lib"], day=day)
    done = user.bisect("1.0", "1.16", sources=index.options)
    assert done.json["first_bad"] == "1.11"
    assert done.json["culprit"] == {"package": guilty, "from": "1.10", "to": "1.11"}
    assert ["lib"] in [event["held"] for event in done.events("built")]
    held_now = set()
    for event in sorted(done.events("built") + done.events("timed"), key=lambda event: event["at"]):
        if event["event"] == "built":
            held_now = held_now | {event["candidate"]} if event["held"] else held_now - {event["candidate"]}
        else:
            assert held_now.isdisjoint(outcome["candidate"] for outcome in event["block"]["outcomes"])


def test_a_resumed_run_takes_no_glance_again(user):
    user.house.history([1] * 11 + [4] * 6)
    whole = user.bisect("1.0", "1.16")
    journal = whole.folder / "journal.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    second_glance = [number for number, line in enumerate(lines) if '"glanced"' in line][1]
    glanced = [event["outcome"]["candidate"] for event in events(whole.folder, "glanced")]
    journal.write_text("".join(lines[: second_glance + 1]))
    again = user.call("resume", whole.folder, "--json", folder=whole.folder)
    assert again.json["first_bad"] == "1.11"
    assert [event["outcome"]["candidate"] for event in again.events("glanced")] == glanced
