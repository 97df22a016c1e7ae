"""Formats 1 and 2 knew a function only by its label."""

import json

import pytest

from bisector import journal
from bisector.inquiry.explain.reason import causes
from bisector.journal.format2 import Format2
from bisector.journal.lines import decode
from bisector.model.profile import WAITING, Symbol
from tests.conftest import ROOT

RUN = ROOT / "tests/samples/format-2/run"


def migrated(**profile):
    line = {"at": 0, "event": "profiled", "check": 0, "profile": {"candidate": "1.0", **profile}}
    return decode(Format2().migrate(line)).event.profile


@pytest.mark.parametrize(
    ("label", "symbol"),
    [
        ("Frame.mask (pandas/core/frame.py)", Symbol("Frame.mask", "pandas/core/frame.py")),
        ("workload (work (1).py)", Symbol("workload", "work (1).py")),
        ("<built-in method io.open>", Symbol("<built-in method io.open>")),
        ("(waiting for the work to end)", WAITING),
    ],
)
def test_a_label_is_taken_apart(label, symbol):
    [function] = migrated(functions=[{"name": label, "calls": 1, "own": 1, "total": 1}]).functions
    assert function.symbol == symbol


def test_own_times_without_a_call_graph_still_explain():
    old = migrated(python={"a (x.py)": 1, "b (x.py)": 1}, native={"copy (libc.so)": 1})
    new = migrated(python={"a (x.py)": 1, "b (x.py)": 5}, native={"copy (libc.so)": 2})
    assert [cause.name for cause in causes(old, new)] == ["b (x.py)", "copy (libc.so)"]


def test_a_caller_is_still_found_in_its_profile():
    functions = journal.read(RUN).profiles["1.4", 0].functions
    callers = {caller.symbol for function in functions for caller in function.callers}
    assert Symbol("<module>", "work.py") in callers & {function.symbol for function in functions}


def test_a_recorded_cause_gets_its_symbol():
    finished = json.loads((RUN / journal.NAME).read_text().splitlines()[-1])
    cause = {"kind": "function", "name": "<module> (work.py)", "before": 1, "after": 3, "growth": 2}
    finished["run"]["explanation"] = [cause]
    assert decode(Format2().migrate(finished)).event.run.explanation[0].symbol == Symbol("<module>", "work.py")
