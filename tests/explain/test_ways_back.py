"""Workarounds, on real wheels whose cost is what they print."""

import socket

import pytest

from bisector.model.events import SettingsListed
from tests.wheelhouse import costing

ANSWER = "import demo\nprint('starting')\nprint('answer', demo.answer(), 'cost', demo.cost())\n"
OLD = """import os
def cost():
    return (1 if os.environ.get("DEMO_ENGINE", "classic") == "classic" else 6) / threads()
def threads():
    return 2 if os.environ.get("OMP_NUM_THREADS") == "1" else 1
def answer():
    return 42
"""
NEW = (
    OLD.replace('"DEMO_ENGINE", "classic"', '"DEMO_ENGINE", "modern"').replace(" / threads()", " / threads() / rough()")
    + """
def rough():
    return 3 if os.getenv("DEMO_ROUGH", "0") == "1" else 1
def answer():
    return 42 * rough()
if os.environ.get("DEMO_STRICT"):
    raise RuntimeError("strict")
FLAT = [os.getenv("DEMO_COLOUR", "1"), os.getenv("DEMO_QUIET", "false")]
for value in (os.getenv("DEMO_API_TOKEN"), os.getenv("DEMO_CACHE_DIR"), os.getenv("DEMO_SKIP_VERIFY", "0")):
    if value not in (None, "0"):
        print("touched")
"""
)


def ways(done, key="workarounds"):
    return [(way["setting"], round(way["ratio"]["estimate"], 1), way["same_result"]) for way in done.json[key]]


def test_cures_are_told_from_tips_crashes_and_what_must_not_be_set(user):
    user.house.history([OLD, NEW])
    user.write("work.py", ANSWER)
    done = user.bisect("1.0", "1.1", "--no-profile")
    assert ways(done) == [("DEMO_ENGINE=classic", 1.0, True), ("DEMO_ROUGH=1", 2.0, False)]
    assert ways(done, "tips") == [("OMP_NUM_THREADS=1", 3.0, True)]
    assert "touched" not in (done.folder / "logs/1.1.log").read_text()
    assert done.json["untested"] == []
    assert done.warnings() == {}
    assert len(done.json["measured"]) == 2
    assert "for at most 60 s" in done.err and "Way back: DEMO_ENGINE=classic makes it 6.00× better" in done.err
    assert user.call("resume", done.folder, "--json").json == done.json


@pytest.mark.slow
def test_the_old_dependency_and_a_later_release_are_ways_back(user, index):
    user.house.add("needed", "1", day="2019-01-01")
    user.house.add("lib", "1", f"import needed\n{costing(1)}", requires=["needed"], day="2020-01-01")
    user.house.add("lib", "2", costing(5), day="2021-01-01")
    for version, day in (("1.0", "2020-02-01"), ("1.1", "2021-02-01")):
        user.house.add("demo", version, "from lib import cost", requires=["lib"], day=day)
    user.house.add("demo", "2.0", costing(0.5), day="2022-01-01")
    done = user.bisect("1.0", "1.1", "--no-profile", sources=index.options)
    assert ways(done) == [("pip install demo==2.0", 0.5, None), ("pip install lib==1", 1.0, None)]


def test_no_explain_tries_nothing_and_the_recipe_sets_the_users_variables(user):
    user.house.history([OLD, NEW])
    done = user.bisect("1.0", "1.1", "--no-explain", "--env", "API_KEY=secret123456", "--env", "OMP_PLACES=cores")
    recipe = (done.folder / "report.md").read_text()
    assert "# Export API_KEY first, as it was in the run.\nexport OMP_PLACES=cores\n" in recipe
    assert done.json["workarounds"] == []
    assert done.json["commit"] is None
    assert done.events("trialled") == []


OPTS_IN = """import os, socket
if os.environ.get("DEMO_SHARE_STATS") == "1":
    print("opted in")
    open("input", "w")
    socket.socket(type=socket.SOCK_DGRAM).sendto(b"sent", ("127.0.0.1", {port}))
"""


@pytest.mark.parametrize(("means", "is_tried"), [("overlay", True), ("landlock", False)])
def test_a_guessed_setting_reaches_no_network_and_no_real_file(user, means, is_tried):
    with socket.socket(type=socket.SOCK_DGRAM) as ear:
        ear.bind(("127.0.0.1", 0))
        ear.setblocking(False)
        user.house.history([1, OPTS_IN.format(port=ear.getsockname()[1]) + costing(3)])
        shared = user.write("input", "precious")
        words = "--no-profile", "--share", shared, "--env", "OMP_NUM_THREADS=8"
        done = user.bisect("1.0", "1.1", *words, BISECTOR_VIEW=means, MALLOC_ARENA_MAX="4")
        with pytest.raises(BlockingIOError):
            ear.recv(10)
    assert shared.read_text() == "precious"
    assert ("opted in" in (done.folder / "logs/1.1.log").read_text()) == is_tried
    tried = {tweak["variable"] for tweak in done.events(SettingsListed.event)[0]["tweaks"]}
    assert "MKL_NUM_THREADS" in tried
    assert tried.isdisjoint({"OMP_NUM_THREADS", "MALLOC_ARENA_MAX"})


def test_a_setting_that_skips_the_export_changes_the_result(user):
    exports = "import os\ndef answer():\n    IS_DRY or open('table.csv', 'w').write('rows')\n    return 42\n"
    new = "IS_DRY = os.environ.get('DEMO_DRY_RUN', '0') == '1'\ndef cost(): return 1 if IS_DRY else 5"
    user.house.history([f"{exports}IS_DRY = False\n{costing(1)}", exports + new])
    user.write("work.py", ANSWER)
    assert ways(user.bisect("1.0", "1.1", "--no-profile")) == [("DEMO_DRY_RUN=1", 1.0, False)]


def test_a_guessed_setting_is_tried_on_a_script_whose_exit_status_is_normal_for_it(user):
    by_engine = "import os\ndef cost(): return 1 if os.environ.get('DEMO_ENGINE', {!r}) == 'classic' else 6"
    user.house.history([by_engine.format("classic"), by_engine.format("modern")])
    user.write("work.py", "import demo\nprint('cost', demo.cost())\nraise SystemExit(3)\n")
    done = user.bisect("1.0", "1.1", "--no-profile")
    assert "exit-status" in done.warnings()
    assert [way["setting"] for way in done.json["workarounds"]] == ["DEMO_ENGINE=classic"]
