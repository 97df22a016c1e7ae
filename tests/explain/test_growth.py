"""Which function answers for the growth, on call graphs that are written out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.inquiry.explain.reason import causes, graphs
from bisector.model.profile import Caller, Function, Operator, Profile, Symbol
from bisector.report.sections.flame import flames


def profile(calls, own, code=None, speed=1):
    """`calls` says how often each caller calls each callee for one call of its own, and `own` what one call costs."""

    def total(name):
        return own.get(name, 0) * speed + sum(n * total(to) for (by, to), n in calls.items() if by == name)

    def count(name):
        return sum(n * count(by) for (by, to), n in calls.items() if to == name) or 1

    def function(name):
        callers = tuple(
            Caller(Symbol(by), n * count(by), n * count(by) * total(to)) for (by, to), n in calls.items() if to == name
        )
        figures = count(name), count(name) * own.get(name, 0) * speed, count(name) * total(name)
        return Function(Symbol(name), *figures, callers=callers, code=(code or {}).get(name, "same"), path="demo.py")

    return Profile("", functions=tuple(map(function, sorted({name for edge in calls for name in edge}))))


OLD = {("main", "api"): 1, ("api", "load"): 1, ("load", "parse"): 1}
COSTS = {"api": 1, "load": 1, "parse": 8}


@pytest.mark.parametrize(
    ("calls", "own", "code", "named"),
    [
        (OLD, COSTS | {"parse": 80}, {"api": "changed"}, ["parse"]),
        (OLD | {("api", "load"): 9}, COSTS, {"load": "changed", "api": "changed"}, ["api"]),
        (OLD | {("api", "check"): 1, ("check", "load"): 9}, COSTS, {"check": "new", "load": "changed"}, ["check"]),
        (OLD | {("load", "copy"): 1}, COSTS | {"copy": 50}, {"copy": "outside", "load": "changed"}, ["load"]),
        (OLD | {("api", "unused"): 1}, COSTS | {"unused": 50}, {"api": "changed"}, ["api"]),
        (OLD, COSTS | {"parse": 80}, {"parse": "outside", "load": "changed"}, ["load"]),
        (OLD, COSTS | {"parse": 80}, dict.fromkeys(("main", *COSTS), "outside"), ["parse"]),
        (OLD, COSTS | {"parse": 8.5}, {"parse": "changed"}, []),
        ({("main", "api"): 1, ("api", "load"): 1, ("load", "read"): 1}, COSTS | {"read": 8}, {"read": "new"}, []),
    ],
    ids=[
        "slower calls",
        "more calls",
        "a new caller",
        "a new call of the standard library",
        "a new call of old code",
        "more work for another package",
        "nothing that moved",
        "noise",
        "a new name",
    ],
)
def test_who_answers(calls, own, code, named):
    assert [cause.name for cause in causes(profile(OLD, COSTS), profile(calls, own, code))] == named


def test_a_slower_machine_blames_no_unchanged_function():
    calls = {("main", name): 1 for name in "abcde"}
    own = dict.fromkeys("abcde", 1)
    slower = profile(calls, own | {"e": 4}, {"e": "changed"}, speed=1.6)
    assert [cause.name for cause in causes(profile(calls, own), slower)] == ["e"]


def test_growth_inside_a_recursion_reaches_its_caller():
    old = Profile("", functions=(Function(Symbol("api"), 1, 1, 1, code="changed"),))
    copy = Function(
        Symbol("copy"),
        99,
        30,
        60,
        callers=(Caller(Symbol("api"), 1, 60), Caller(Symbol("each"), 98, 58)),
        code="outside",
    )
    each = Function(Symbol("each"), 9, 30, 59, callers=(Caller(Symbol("copy"), 9, 59),), code="outside")
    [cause] = causes(old, Profile("", functions=(Function(Symbol("api"), 1, 1, 61, code="changed"), copy, each)))
    assert cause.name == "api"
    assert cause.growth == pytest.approx(60, rel=0.01)
    assert cause.callee.name == "copy"


def test_operators_and_native_functions_count_only_beyond_their_noise():
    def side(slow, jittery, samples):
        operators = Operator("operator", "aten::max", 1, slow), Operator("operator", "aten::add", 1, jittery, scatter=1)
        return Profile(
            "",
            operators=operators,
            native=(Function(Symbol("copy", "libc.so"), 1, samples * 0.1, samples * 0.1),),
            native_sample=0.1,
        )

    assert [(cause.kind, cause.name) for cause in causes(side(1, 1, 3), side(5, 3, 8))] == [("operator", "aten::max")]
    assert [cause.kind for cause in causes(side(1, 1, 3), side(1, 1, 40))] == ["native"]


def test_nothing_is_called_new_when_the_good_side_has_no_profile():
    assert causes(Profile("", note="it failed"), profile(OLD, COSTS)) == ()


def test_a_function_that_only_moved_to_another_file_is_not_new():
    def side(file):
        return Profile("", functions=(Function(Symbol("Frame.copy", file), 1, 5, 5, code="new", path=file),))

    assert causes(side("demo/frame.py"), side("demo/core/frame.py")) == ()


NAMES = "abcdef"
EDGES = st.dictionaries(st.sampled_from([(a, b) for a in NAMES for b in NAMES if a < b]), st.integers(1, 5), min_size=1)
OWN = st.fixed_dictionaries(dict.fromkeys(NAMES, st.integers(1, 50)))
CODE = st.fixed_dictionaries(dict.fromkeys(NAMES, st.sampled_from(["new", "changed", "same", "outside"])))


@given(EDGES, OWN, CODE)
def test_a_profile_does_not_differ_from_itself(calls, own, code):
    assert causes(profile(calls, own, code), profile(calls, own, code)) == ()


@given(EDGES, OWN, EDGES, OWN, CODE)
def test_no_more_is_charged_than_was_spent_and_no_bar_is_wider_than_its_caller(old_calls, old_own, calls, own, code):
    old, new = profile(old_calls, old_own), profile(calls, own, code)
    assert sum(cause.growth for cause in causes(old, new)) <= 1.001 * sum(item.own for item in new.functions)
    bars = list(flames(*graphs(old, new)))
    for bar in bars:
        assert sum(callee.width for callee in bar.callees) <= 1.001 and -1 <= bar.newness <= 1
        bars += bar.callees
