"""Two results, taken apart as the probe does it, and compared."""

import io
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bisector.errors import InputError
from bisector.measure.results import Kept, compare
from bisector.measure.results.values import parts_from
from bisector.model.metrics import metric_named
from bisector.probe.protocol import wire
from bisector.probe.results.parts import parts_of

NAN, INF = float("nan"), float("inf")


@dataclass
class Fit:
    slope: float


def returned(value, version="1.0"):
    numbers = io.BytesIO()
    listed = wire.decode(wire.encode(parts_of(value, numbers)))
    parts = None if value is None else parts_from(listed, numbers.getvalue())
    return Kept(version, parts, "", False, {"demo": version})


def places(old, new, metric="result"):
    compared = compare(returned(new, "1.1"), returned(old), metric_named(metric))
    return [difference.where.removeprefix("the result") for difference in compared.differences]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (1.0, 1.000001),
        (1e-16, -3e-16),
        (1, 1.0),
        ([NAN, INF], np.array([NAN, INF], "float32")),
        (np.array([1, 1e-8], "float32"), np.array([1, -2e-8], "float32")),
        ({"a": 1, "b": "x"}, {np.str_("b"): np.str_("x"), "a": np.int8(1)}),
        ({3, 1, 2}, frozenset([1, 2, 3])),
        ((1, "a", None), [1, "a", None]),
        (np.array(["2020-01-01"], "M8[s]"), np.array(["2020-01-01"], "M8[ns]")),
        ({"version": "1.0", "x": "<A at 0x7f01>"}, {"version": "1.1", "x": "<A at 0x7f02>"}),
        (sparse.coo_array(np.eye(3)), sparse.csc_array(np.eye(3))),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 3], mask=[0, 1])),
    ],
)
def test_values_that_are_the_same(old, new):
    assert places(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "where"),
    [
        (1.0, 1.0001, [""]),
        (1e-9, 2e-9, [""]),
        (10**9, 10**9 + 1, [""]),
        (10**30, 10**30 + 1, [""]),
        ([1e9, 1e9, 1.0], [1e9, 1e9, 1.001], ["[2]"]),
        ([1.0, NAN], [1.0, 0.0], ["[1]"]),
        ([INF], [-INF], ["[0]"]),
        ([INF], [1e308], ["[0]"]),
        ([1, 2], [2, 1], ["[0]"]),
        (1j, -1j, [""]),
        (np.zeros((2, 3)), np.zeros((3, 2)), [""]),
        (np.array([1, 0], "uint8"), np.array([True, False]), [""]),
        ({"a": 1}, {"b": 1}, ["['b']", "['a']"]),
        ({1: 1}, {"1": 1}, ["['1']", "[1]"]),
        ([{"a": [1, "x"]}], [{"a": [1, "y"]}], ["[0]['a'][1]"]),
        (["0xdeadbeef"], ["0xdeadbeee"], ["[0]"]),
        (Fit(1.0), Fit(2.0), [".slope"]),
        ([date(2020, 1, 1), Decimal(1)], [date(2020, 1, 2), Decimal(1)], ["[0]"]),
        (np.array([(1, 2.0)], "i4,f4"), np.array([(1, 3.0)], "i4,f4"), ["['f1'][0]"]),
        (sparse.csr_array(np.eye(3)), sparse.csr_array(2 * np.eye(3)), [".data[0]"]),
        (1.0, None, [""]),
        ([], [1], [""]),
    ],
)
def test_values_that_differ(old, new, where):
    assert places(old, new) == where


def test_one_element_of_a_large_array():
    old = np.random.default_rng(0).random((1500, 1000))
    new = old.copy()
    new[1234, 567] *= 1.0001
    assert places(old, new) == ["[1234, 567]"]
    assert places(old, new, "result:1e-3") == []


def test_a_given_tolerance_holds_for_whole_numbers_too():
    assert places(1000, 1001, "result:1%") == []
    assert places(1.0, 1.0 + 1e-15, "result:0") == [""]


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.binary(max_size=3),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
        max_leaves=6,
    )
)
def test_any_plain_value_is_the_same_as_itself(value):
    compared = compare(returned([value, 1]), returned([value, 1]), metric_named("result:0"))
    assert compared.differences == ()
    assert compared.unread == ""


def test_what_cannot_be_compared_is_named():
    endless = []
    endless.append(endless)
    for value, why in (([1, object()], "[1] is an object of the class object"), (endless, "depth"), (None, "nothing")):
        assert why in compare(returned(value), returned(value), metric_named("result")).unread


def printed_differs(old, new):
    own, other = Kept("2.0", None, new, False, {"demo": "2.0"}), Kept("1.9", None, old, False, {"demo": "1.9"})
    return bool(compare(own, other, metric_named("result")).differences)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("demo 1.9\nx 3", "demo 2.0\nx 3"),
        ("numpy 1.26.4", "numpy 2.0.0rc1"),
        ("took 0.31 s, sum 5", "took 812ms, sum 5"),
        ("Elapsed time: 0.31", "Elapsed time: 2.5e-05"),
        ("{'fit_time': 0.3, 'score': 0.9}", "{'fit_time': 0.4, 'score': 0.9}"),
        ("Time (s): 3", "Time (s): 4"),
        ("1,200 tokens/s", "900.5 tokens/s"),
        ("5 loops, best of 5: 3 msec per loop", "200 loops, best of 5: 30 usec per loop"),
        ("<A object at 0x7f00aa001230>", "<A object at 0x55d0aa009990>"),
        ("serving on 127.0.0.1:4001", "serving on 127.0.0.1:5002"),
        ("[ 1.  -2.5]\r\n\n", "[1.000001 -2.5     ]\n"),
        ("10%\r100%", "20%\r50%\r100%"),
        ("\x1b[31mnan\x1b[0m", "nan"),
        (f"{datetime.now():%Y-%m-%d} 00:00:01,5 go", f"{datetime.now():%Y-%m-%d} 00:00:02,7 go"),
    ],
)
def test_output_that_is_the_same(old, new):
    assert not printed_differs(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("loss 0.31", "loss 0.32"),
        ("took 0.31 s, sum 5", "took 0.31 s, sum 6"),
        ("OK in 3 s", "FAILED in 3 s"),
        ("1.9", "2.5"),
        ("5 samples", "6 samples"),
        ("mean 5 min 1", "mean 6 min 1"),
        ("100," * 5000 + "1", "100," * 5000 + "2"),
        ("float32", "float64"),
        ("0.5", "nan"),
        ("-1", "1"),
        ("1000000", "1000001"),
        ("a\nb", "a"),
        ("time 2020-01-01 00:00:00", "time 2020-01-01 01:00:00"),
        ("x\n" * 20_000 + "1" + "\nx" * 20_000, "x\n" * 20_000 + "2" + "\nx" * 20_000),
    ],
    ids=lambda text: text[:20],
)
def test_output_that_differs(old, new):
    assert printed_differs(old, new)


@pytest.mark.parametrize("name", ["result:", "result:x", "result:-1", "result:nan", "result:1", "failure:1"])
def test_a_wrong_tolerance(name):
    with pytest.raises(InputError):
        metric_named(name)
