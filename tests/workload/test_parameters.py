import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.workload.python.parameters import with_parameter

SOURCE = """NAME = 'café'; SIZE = 4
ROWS, COLUMNS = 2, 3
SHAPE: tuple = (
    5,
    6,
); LAST = 7
def workload(n=1):
    pass
"""
WORKLOAD = Workload("w.py", "w.py", "w.py", SOURCE, "workload", ".")


def constants(source):
    names = {}
    exec(source, names)
    return {name: value for name, value in names.items() if name.isupper()}


@given(st.sampled_from(list(constants(SOURCE))), st.integers() | st.text())
def test_one_constant_changes_and_no_other(name, value):
    workload, keywords = with_parameter(WORKLOAD, name, repr(value))
    assert constants(workload.source) == constants(SOURCE) | {name: value}
    assert keywords == {}


@pytest.mark.parametrize(("typed", "value"), [("3", 3), ("float32", "float32")])
def test_a_parameter_is_passed(typed, value):
    assert with_parameter(WORKLOAD, "n", typed) == (WORKLOAD, {"n": value})


def test_an_unknown_name_gets_the_known_ones():
    with pytest.raises(InputError, match=r"It has: NAME, SIZE, ROWS, COLUMNS, LAST, n\."):
        with_parameter(WORKLOAD, "size", "1")
