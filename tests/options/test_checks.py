import pytest

from bisector.errors import InputError
from bisector.model.metrics import metric_named

RATE = r"output:(\d{1,4})/s"


@pytest.mark.parametrize(
    ("entry", "metric", "threshold"),
    [
        ("work.py", metric_named(RATE, True), 0.02),
        ("work.py,threshold=10%,metric=memory", metric_named("memory"), 0.1),
        ("work.py,higher-is-better=no", metric_named(RATE, False), 0.02),
        (f"work.py,metric={RATE},higher-is-better", metric_named(RATE, True), 0.02),
        ({"file": "work.py", "metric": RATE, "higher_is_better": False}, metric_named(RATE, False), 0.02),
    ],
)
def test_a_workloads_own_word_wins(ask, entry, metric, threshold):
    (check,) = ask("gate", workloads=[entry], metric=RATE, higher_is_better=True, threshold="2%").checks
    assert check.metric == metric
    assert check.threshold == threshold


def test_a_workload_may_have_no_arguments_where_the_others_have_some(ask):
    checks = ask("gate", workloads=["work.py", {"file": "work.py", "args": []}], args=["-v"]).checks
    assert [check.workload.args for check in checks] == [("-v",), ()]


def test_namesakes_are_kept_apart(ask, user):
    user.write("other/work.py", "import demo\ndemo.work()")
    checks = ask("gate", workloads=["work.py", "work.py", "other/work.py"]).checks
    assert [check.name for check in checks] == ["work.py", "work.py (time)", "work.py (time) (3)"]
    assert [check.workload.copy for check in checks] == ["work.py", "work.py", "3-work.py"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "step"}, "file of a workload is missing"),
        ({"fiel": "work.py"}, "Did you mean file?"),
        ("work.py,threshold=5", "threshold of a workload: 5 could be a percentage or a ratio"),
        ("work.py,higher-is-better", "goes with --metric output"),
        ("work.py,metric=warmup", "needs a `def workload"),
    ],
)
def test_a_wrong_entry_is_named(ask, entry, message):
    with pytest.raises(InputError, match=message):
        ask("gate", workloads=[entry])
