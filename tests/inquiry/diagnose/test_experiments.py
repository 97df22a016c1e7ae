"""Which experiments `diagnose` wants."""

from dataclasses import replace

import pytest

from bisector.inquiry import is_settled, next_want, wants
from bisector.model import events
from bisector.model.candidate import Environment
from bisector.model.measurement import Series
from bisector.model.question import Check, Sweep
from bisector.model.stage import ENDS
from tests.inquiry.pretend import WORKLOAD, release, started, warnings_of

STEADY, DRIFTING, LONG_CALLS = [0.001] * 100, [0.001] * 50 + [0.01] * 50, [5.0] * 4


def series(seconds):
    times, zeros = tuple(seconds), (0.0,) * len(seconds)
    return Series("calls", times, times, times, zeros, zeros, zeros, zeros, (1.0,) * len(seconds))


def built(function="workload", **options):
    record = started("diagnose", (Check(replace(WORKLOAD, function=function)),), **options)
    record.add(0, events.Listed(ENDS, (release("1.0"),)))
    assert next_want(record) == wants.Build(release("1.0"))
    record.add(20, events.Built("1.0", Environment("", "", "", ""), False, 20))
    return record


def experiments(record, seconds):
    while not isinstance(want := next_want(record), events.Finished):
        record.add(20, want.event if isinstance(want, wants.Note) else events.Tried(want.name, (series(seconds),)))
    return list(record.experiments), [warning.kind for warning in want.diagnose.warnings]


@pytest.mark.parametrize(
    ("options", "seconds", "tried", "warnings"),
    [
        ({}, STEADY, ["long series", "pacing"], []),
        ({}, DRIFTING, ["long series", "long series, again", "pacing"], []),
        ({}, LONG_CALLS, ["long series"], ["pacing-untested"]),
        ({"function": None}, [1.0], ["long series"], ["plain-script"]),
        ({"sweeps": (Sweep("N", ("1", "2")),)}, STEADY, ["long series", "pacing", "N=1", "N=2"], []),
    ],
)
def test_the_experiments(options, seconds, tried, warnings):
    assert experiments(built(**options), seconds) == (tried, warnings)


def test_the_long_series_gets_a_share_of_what_the_build_left():
    assert next_want(built(budget=100)).seconds == 20


def test_a_failed_long_series_ends_it():
    record = built()
    record.add(20, events.Tried("long series", (), "KeyError"))
    assert "Cannot run work.py on demo 1.0: KeyError" in next_want(record).message


def test_a_later_experiment_that_fails_is_named():
    record = built()
    record.add(20, events.Tried("long series", (series(STEADY),)))
    record.add(20, events.Tried("pacing", (), "KeyError"))
    assert warnings_of(next_want(record).diagnose) == {"experiment": "The experiment 'pacing' failed: KeyError"}


def test_a_budget_that_ends_leaves_it_incomplete():
    record = built(budget=100)
    record.add(100, events.BudgetEnded())
    record.add(100, next_want(record))
    result = record.finished.diagnose
    assert result.complete is False
    assert result.warnings[0].kind == "budget"
    assert not is_settled(record)
