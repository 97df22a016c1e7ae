"""Which value of a list of parameters is which in another version."""

from types import SimpleNamespace

import pytest

from bisector.probe.protocol.cases import counterpart, key_of, places_of


def keys(words):
    """A word is a value's text. Its class comes before that, as in `Fast:a`, unless it is the usual one."""
    parts = [word.rpartition(":") for word in words.split()]
    values = [type(owner or "Usual", (), {})() for owner, _, _ in parts]
    return [key_of("time_work(#)", [place]) for place in places_of(values, [text for _, _, text in parts])]


def new_places(old, new):
    return [None if key is None else new.index(key) for key in (counterpart(key, new) for key in old)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param("a b", "a b", [0, 1], id="unchanged"),
        pytest.param("a b", "A B", [0, 1], id="all print otherwise"),
        pytest.param("a b", "a B", [0, 1], id="one prints otherwise"),
        pytest.param("a b", "b a", [1, 0], id="reordered"),
        pytest.param("a b", "c a b", [1, 2], id="added"),
        pytest.param("a b", "b", [None, 0], id="removed"),
        pytest.param("a b", "c a", [1, None], id="shifted"),
        pytest.param("a b", "C A B", [None, None], id="added, and all print otherwise"),
        pytest.param("Fast:a Slow:b", "Slow:B New:C Fast:A", [2, 0], id="the same, but each has its own class"),
        pytest.param("a a", "a a", [0, 1], id="alike"),
        pytest.param("a a", "a a a", [None, None], id="alike, and added"),
        pytest.param("a a", "a B", [0, 1], id="no longer alike"),
    ],
)
def test_a_value_is_known_again_or_not_at_all(old, new, expected):
    assert new_places(keys(old), keys(new)) == expected


def test_every_parameter_and_the_function_must_match():
    one, other = places_of([1, 2], ["a", "b"])
    same = key_of("time_work(#, #)", [one, other])
    others = [key_of("time_work(#, #)", [one, one]), key_of("time_more(#, #)", [one, other])]
    assert counterpart(same, others) is None
    assert counterpart(same, [*others, same]) == same


@pytest.mark.parametrize(("sizes", "expected"), [((2, 1), [1, 0]), ((3, 1), [1, None])])
def test_objects_that_print_alike_are_known_by_their_attributes(sizes, expected):
    old, new = (
        [
            key_of("time_work(#)", [place])
            for place in places_of([SimpleNamespace(size=n) for n in its], ["<Codec>"] * 2)
        ]
        for its in ((1, 2), sizes)
    )
    assert new_places(old, new) == expected


def test_an_objects_name_outlasts_a_change_of_its_numbers():
    old, new = (
        [key_of("f(#)", [place]) for place in places_of([SimpleNamespace(name=n, size=size) for n in its], ["<C>"] * 2)]
        for its, size in (("ab", 1), ("ca", 2))
    )
    assert new_places(old, new) == [1, None]
