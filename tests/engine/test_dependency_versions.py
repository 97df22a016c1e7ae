"""The two versions are those of a package that the script does not import."""

import pytest

from tests.wheelhouse import PRINTED, costing


@pytest.fixture
def house(user):
    for number, cost in enumerate([1, 1, 4]):
        user.house.add("pool", f"7.{number}", costing(cost), day=f"2024-0{number + 2}-01")
    return user.house


def add_demo(house, version, day, *requires):
    house.add("demo", version, "from pool import cost" if requires else costing(1), requires=requires, day=day)


def test_it_is_found_among_the_dependencies(user, house, index):
    add_demo(house, "1.0", "2024-01-01", "pool")
    done = user.bisect("7.0", "7.2", sources=index.options)
    assert (done.json["package"], done.json["first_bad"]) == ("pool", "7.2")
    assert "demo lacks those versions" in done.err


@pytest.mark.parametrize("words", [(), ("--package", "pool")])
def test_an_importer_that_did_not_require_it_yet_is_held_at_one_that_does(user, house, index, words):
    add_demo(house, "1.0", "2024-01-01")
    add_demo(house, "1.1", "2024-03-20", "pool")
    done = user.bisect("7.0", "7.2", *words, sources=index.options)
    assert (done.json["first_bad"], done.json["untested"]) == ("7.2", [])
    assert "demo==1.1" in (done.folder / "locks/7.0.txt").read_text()


def test_one_that_was_not_required_in_its_day_is_not_taken(user, house, index):
    add_demo(house, "1.0", "2024-01-01")
    add_demo(house, "2.0", "2025-06-01", "pool")
    done = user.bisect("7.0", "7.2", sources=index.options)
    assert done.code == 2 and "demo has no release 7.0" in done.err


def test_of_several_the_user_chooses(user, house):
    for version in ("7.0", "7.2"):
        house.add("other", version)
    add_demo(house, "1.0", "2024-01-01", "pool", "other")
    done = user.bisect("7.0", "7.2")
    assert done.code == 2 and "--package: other, pool" in done.err


def test_a_gate_does_not_guess(user, house):
    add_demo(house, "1.0", "2024-01-01", "pool")
    done = user.measure("gate", "--workload", "work.py", "--baseline", "7.0", "--candidate", "7.1", *PRINTED)
    assert done.code == 2 and "--package pool" in done.err


def test_it_is_not_blamed_for_an_importer_that_moves_with_it(user):
    user.house.add("pool", "7.0"), user.house.add("pool", "7.1")
    for version, cost, pin in (("1.0", 1, "pool<7.1"), ("1.1", 4, "pool>=7.1")):
        user.house.add("demo", version, "import pool\n" + costing(cost), requires=[pin])
    result = user.bisect("7.0", "7.1").json
    assert result["culprit"] == {"package": "demo", "from": "1.0", "to": "1.1"}
