import signal

import pytest

from tests.conftest import events, wait_until
from tests.wheelhouse import PRINTED

pytestmark = pytest.mark.usefixtures("empty_cache")
HELD = "import demo, os, time, sibling\nwhile os.path.exists('hold'): time.sleep(0.01)\nprint('cost', demo.cost())"


def held_run(user):
    """A run that is stuck in a block, with some blocks finished."""
    user.house.history([1] * 5 + [3] * 3)
    user.write("work.py", HELD)
    user.write("sibling.py", "")
    folder = user.home / "run"
    ends = "--good", "1.0", "--bad", "1.7"
    process = user.start("run", "--workload", "work.py", *ends, *PRINTED, *user.house.options, "--out", folder)
    wait_until(lambda: events(folder, "timed"))
    user.write("hold", "")
    return process, folder


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_goes_on(user, number, code):
    process, folder = held_run(user)
    with process:
        wait_until(user.processes)
        process.send_signal(number)
        said = process.communicate()[1]
    assert process.returncode == code
    assert ("bisector resume" in said) == (code == 130)
    wait_until(lambda: not user.processes())
    before = events(folder, "timed")
    (user.home / "hold").unlink()
    user.write("work.py", "raise SystemExit('the saved copy should run')")
    with (folder / "journal.jsonl").open("a") as journal:
        journal.write('{"at":9,"event":"tim')
    done = user.call("resume", folder, "--json", folder=folder)
    assert done.code == 0
    assert done.json["first_bad"] == "1.5"
    assert done.events("timed")[: len(before)] == before
    assert sum(event["block"]["purpose"] == "endpoints" for event in done.events("timed")) == 1


def test_one_writer_and_unchanged_siblings(user):
    process, folder = held_run(user)
    with process:
        second = user.call("resume", folder)
        built = set(user.cache.glob("environments/*/.complete"))
        assert user.call("cache", "prune", "--max-size", "0").code == 0
        assert built <= set(user.cache.glob("environments/*/.complete"))
        process.kill()
    assert second.code == 2
    assert "Another bisector" in second.err
    user.write("sibling.py", "CHANGED = 1")
    changed = user.call("resume", folder)
    assert changed.code == 2
    assert "sibling.py beside work.py changed" in changed.err
    user.call("cache", "prune", "--older-than", "0")
    assert user.call("cache", "--json").json["total"] == 0


def test_a_larger_budget_on_another_machine(user):
    user.house.history([1, 1, 3])
    done = user.bisect("1.0", "1.2", "--budget", "1ms")
    assert done.code == 3
    assert done.json["verdict"] == "inconclusive"
    assert done.json["suspects"] == ["1.1", "1.2"]
    again = user.call("resume", done.folder, "--budget", "10m", "--json", SLURMD_NODENAME="elsewhere")
    assert again.code == 0
    assert again.json["first_bad"] == "1.2"
    assert list(again.warnings()) == ["machine-changed"]
    assert "already holds a run" in user.bisect("1.0", "1.2", "--out", done.folder).err


ERRATIC = """import os, lib
def cost():
    if not os.path.exists("erratic"):
        return lib.cost()
    with open("erratic", "a") as calls:
        calls.write(".")
        return [1.5, 2.7][calls.tell() % 2] * lib.cost()
"""


@pytest.mark.slow
def test_another_step_gets_a_culprit_of_its_own(user):
    """While 1.0 is erratic, the step to 1.1 cannot be settled, and the later one is named. That one is lib's."""
    user.house.history([1, 30], "lib")
    twice = "import lib\ndef cost():\n    return 2 * lib.cost()"
    for version, code, lib in (("1.0", ERRATIC, "lib==1.0"), ("1.1", twice, "lib==1.0"), ("1.2", twice, "lib")):
        user.house.add("demo", version, code, requires=[lib])
    erratic = user.write("erratic", "")
    first = user.bisect("1.0", "1.2", "--no-profile", "--share", ".")
    assert first.json["first_bad"] == "1.2"
    assert first.json["culprit"]["package"] == "lib"
    assert "unsettled" in first.warnings()
    erratic.unlink()
    again = user.call("resume", first.folder, "--json").json
    assert again["first_bad"] == "1.1"
    assert again["culprit"] == {"package": "demo", "from": "1.0", "to": "1.1"}
