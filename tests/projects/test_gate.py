"""Known slowdowns, and workloads that fail for one cause."""

import pytest

from bisector.errors import InputError
from bisector.options.known import known_slowdowns
from tests.projects.conftest import app, gate, ratio
from tests.wheelhouse import costing

KNOWN = '[[tool.bisector.known]]\nworkload = "work.py"\nslowdown = "3x"\nreason = "It now checks its input"\n'


def test_a_known_release_passes_and_excuses_nothing_further_or_later(user, team):
    user.house.add("demo", "1.4", costing(4))
    user.write("pyproject.toml", f'{KNOWN}since = "demo 1.2"')
    done = gate(user, "--package", "demo", good="1.0", bad="1.3")
    assert (done.code, ratio(done)) == (0, 3)
    assert "It now checks its input" in done.json["summary"]
    assert "**Known** ` work.py `: a ratio of 3.00×" in user.call("comment", done.folder).out
    assert "Of 1 benchmark: 1 known." in user.call("comment", done.folder).out
    assert "` 1 → 3 `" in user.call("comment", done.folder).out
    assert user.call("comment", done.folder, "--only-if-wrong").out == ""
    further = gate(user, "--package", "demo", "--bisect", good="1.0", bad="1.4")
    assert (further.code, ratio(further)) == (1, pytest.approx(4, abs=0.001))
    assert "caused by ` demo 1.3 → 1.4 `" in user.call("comment", further.folder, "--only-if-wrong").out
    assert gate(user, "--package", "demo", good="1.3", bad="1.4").code == 1


def test_a_slowdown_of_ones_own_is_excused_until_the_baseline_has_it(user, team):
    user.write("pyproject.toml", KNOWN)
    user.write("app.py", app(3))
    assert gate(user).code == 0
    team.commit("Merge it", {"app.py": app(3)})
    user.write("app.py", app(9))
    assert gate(user).code == 1


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"slowdown": 3}, "no slowdown such as"),
        ({"reason": " "}, "reason in"),
        ({"since": "demo"}, "no release such as"),
        ({"size": 1}, "no size"),
    ],
)
def test_a_wrong_entry(tmp_path, change, complaint):
    entry = {"workload": "work.py", "slowdown": "30%", "reason": "Safer"} | change
    with pytest.raises(InputError, match=complaint):
        known_slowdowns({"known": [entry]}, tmp_path / "pyproject.toml", "")


def test_each_failure_gets_its_cause_and_one_cause_is_searched_once(user):
    user.house.history([1, 1, 3, 3])
    user.house.history([1, 2, 2], name="other")
    user.write("old.txt", "demo==1.0\nother==1.0")
    user.write("new.txt", "demo==1.3\nother==1.2")
    user.write("alike.py", "import demo\nprint('cost', 1 + demo.cost())")
    user.write("unlike.py", "import other\nprint('cost', 1 + other.cost())")
    done = gate(user, "--workload", "alike.py", "--workload", "unlike.py", "--bisect", good="old.txt", bad="new.txt")
    found = {one["name"]: (one["bisection"]["culprit"]["to"], one["same_cause_as"]) for one in done.json["workloads"]}
    assert found == {"work.py": ("1.2", None), "alike.py": ("1.2", "work.py"), "unlike.py": ("1.1", None)}
    assert done.json["workloads"][1]["bisection"]["ratio"]["estimate"] == 2
    searches = [one["stage"] for one in done.events("listed") if one["stage"]["kind"] in ("blame", "dependency")]
    assert 1 not in {stage["check"] for stage in searches}
