import pytest

from bisector.inquiry.same_result import digests_differ, same_result
from bisector.model.comparison import Compared, Difference
from bisector.model.metrics import metric_named


@pytest.mark.parametrize(
    ("before", "after", "differ"),
    [
        ([[1.0], [1.0]], [[1.000001], [1.000001]], False),
        ([[1.0], [1.0]], [[1.1], [1.1]], True),
        ([[1.0], [1.3]], [[2.0], [1.6]], False),
        ([["a"], ["b"]], [["c"], ["d"]], False),
        ([["a", 1.0], ["a", 7.0]], [["b", 3.0], ["b", 2.0]], True),
        ([[1.0], [1.0]], [["nan"], ["nan"]], True),
        ([[1.0], [1.0]], [[1.0, 2.0], [1.0, 2.0]], True),
        ([[1.0]], [[2.0]], False),
        ([["a value"]] * 2, [["nothing"]] * 2, True),
        ([["a value"]] * 2, [[1.0]] * 2, False),
    ],
)
def test_a_changed_result(before, after, differ):
    assert digests_differ(before, after) == differ


def differing(*parts, of=3):
    return Compared("1.1", tuple(Difference(part, part, "1", "2") for part in parts), parts=of)


@pytest.mark.parametrize(
    ("across", "within", "same"),
    [
        (differing("loss"), differing(), False),
        (differing("seed"), differing("seed"), True),
        (differing("seed", "loss"), differing("seed"), False),
        (differing("seed", of=1), differing("seed", of=1), None),
        (differing("loss"), None, None),
        (differing(of=0), differing(), None),
    ],
    ids=["steady", "random", "both", "all of it is random", "no second look", "nothing to compare"],
)
def test_whole_results(across, within, same):
    assert same_result(metric_named("time"), across, lambda: within) is same


def test_a_side_is_not_compared_with_itself_where_nothing_differs():
    assert same_result(metric_named("time"), differing(), lambda: pytest.fail("it asked for another block")) is True
