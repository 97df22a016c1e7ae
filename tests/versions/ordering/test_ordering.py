"""Which Python each release gets, and in which order packages move."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from bisector.model.candidate import Installed
from bisector.packages.index.files import File
from bisector.versions.ordering.changes import groups
from bisector.versions.ordering.pythons import Support, assign, support


def supports(*rows):
    return [Support(frozenset(f"3.{minor}" for minor in row)) for row in rows]


def test_one_python_where_one_covers_the_ends():
    assert assign(supports([6, 7], [7, 8], [6], [7, 8])) == [(position, "3.7") for position in range(4)]


def test_a_bridge_stands_twice():
    assert assign(supports([6], [6, 7], [6, 8], [8], [8, 9])) == [
        (0, "3.6"),
        (1, "3.6"),
        (2, "3.6"),
        (2, "3.8"),
        (3, "3.8"),
        (4, "3.8"),
    ]


@given(st.lists(st.sets(st.integers(6, 12), max_size=3), max_size=8), st.integers(6, 12), st.integers(6, 12))
def test_every_release_is_placed_in_order(inner, first, last):
    found = assign(supports([first], *inner, [last]))
    assert found[0] == (0, f"3.{first}")
    assert found[-1] == (len(inner) + 1, f"3.{last}")
    assert all(after[0] - before[0] in (0, 1) and before != after for before, after in pairwise(found))


def test_a_pure_wheel_gets_a_python_of_its_day():
    assert support([File("a-1-py3-none-any.whl", "1", "")], "2020-06-01T00:00:00Z").runs == {"3.6", "3.7", "3.8"}


def environment(**packages):
    return {name: Installed(name, version, tuple(needs), (name,)) for name, (version, *needs) in packages.items()}


def test_packages_that_pin_each_other_move_together():
    old = environment(app=["1", "lib==1"], lib=["1"], six=["1"], gone=["1"])
    new = environment(app=["2", "lib==2", "extra"], lib=["2"], six=["2"], extra=["1"])
    assert groups(old, new, {*old, *new}, "app", []) == [["extra"], ["gone"], ["six"], ["app", "lib"]]


@given(st.sets(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde"))))
def test_no_requirement_breaks_on_the_way(edges):
    old = environment(**{name: ["1"] for name in "abcde"})
    new = environment(**{name: ["2", *(f"{b}>=2" for a, b in edges if a == name)] for name in "abcde"})
    done = set()
    for group in groups(old, new, set(old), "a", []):
        done |= set(group)
        assert all(b in done for a, b in edges if a in done)
    assert done == set(old)
