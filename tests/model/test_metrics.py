import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.errors import InputError
from bisector.model.evidence import Ratio
from bisector.model.measurement import Outcome, Span
from bisector.model.metrics import metric_named

RAN = Outcome(
    "a",
    imported=Span(0.5, 0.25),
    warmup=(Span(2.0),),
    wall=(0.003,),
    queued=(0.001,),
    memory=30_000_000,
    gpu_memory=0,
    compiles=4,
    printed=7.5,
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("time", "2 ms"),
        ("import", "250 ms"),
        ("warmup", "2 s"),
        ("memory", "30 MB"),
        ("gpu-memory", "0 B"),
        ("compiles", "4"),
        ("output:a:(.*)", "7.5"),
    ],
)
def test_each_reads_and_prints_its_own_value(name, text):
    metric = metric_named(name)
    assert metric.name == name
    assert list(map(metric.value_text, metric.values(RAN, without_waits=True))) == [text]
    assert metric.values(Outcome("a", "crashed", memory=1, compiles=1, printed=1), without_waits=True) == []


@pytest.mark.parametrize(
    ("name", "phase", "values"),
    [("time", "call", [9]), ("time", "import", []), ("import", "import", [9]), ("memory", "call", [])],
)
def test_a_time_out_is_a_value_only_in_the_part_that_is_timed(name, phase, values):
    assert metric_named(name).values(Outcome("a", "timeout", phase=phase, stuck=9), without_waits=True) == values


@pytest.mark.parametrize("name", ["speed", "time:", "time:x", "output", "output:", "output:("])
def test_a_wrong_name(name):
    with pytest.raises(InputError, match="metric"):
        metric_named(name)


@given(st.floats(1e-9, 1e9), st.floats(1e-9, 1e9))
def test_a_throughput_is_the_other_way_round(before, after):
    cost, rate = metric_named("output:x"), metric_named("output:x", higher_is_better=True)
    assert cost.log_ratio(before, after) == pytest.approx(rate.log_ratio(after, before))


def test_a_count_of_zero_has_a_ratio():
    assert metric_named("compiles").log_ratio(0, 9) == pytest.approx(math.log(10))


@pytest.mark.parametrize(
    ("ratio", "text"),
    [
        (Ratio(2, 1.5, 2.5), "2.00× slower (95% interval 1.50× to 2.50×)"),
        (Ratio(0.5, 0.4, 0.625), "2.00× faster (95% interval 1.60× to 2.50×)"),
        (Ratio(30, 20, None), "at least 30.0× slower (cut short by the time-out)"),
    ],
)
def test_a_change_in_words(ratio, text):
    assert metric_named("time").change_text(ratio) == text


@pytest.mark.parametrize(
    ("wall", "queued", "expected"),
    [
        ((20.006, 20.008, 20.012, 23.2), (8, 4, 12, 11), (20.006,) * 4),
        ((20.006, 20.008, 20.012, 24.0), (8, 8, 8, 12), (12.006, 12.008, 12.012, 12)),
        ((12, 16, 20, 24), (0, 4, 8, 12), (12,) * 4),
    ],
    ids=["a busy-wait", "work under an even load", "work under any load"],
)
def test_waits_for_a_core_are_taken_out_only_where_they_cost_time(wall, queued, expected):
    ran = Outcome("a", wall=tuple(ms / 1e3 for ms in wall), queued=tuple(ms / 1e3 for ms in queued))
    assert metric_named("time").values(ran, without_waits=True) == pytest.approx([ms / 1e3 for ms in expected])
