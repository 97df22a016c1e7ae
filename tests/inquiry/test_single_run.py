from dataclasses import replace

import pytest

from bisector.inquiry.proof.single_run import next_plan
from bisector.model import events
from bisector.model.evidence import Verdict
from bisector.model.measurement import Block, Outcome, Span
from bisector.model.question import Check
from bisector.model.stage import ENDS
from tests.inquiry.pretend import MACHINE, WORKLOAD, release, started


def calls(name, first, later):
    return Outcome(name, warmup=(Span(first),), wall=(later,))


@pytest.mark.parametrize(
    ("runs_once", "outcomes", "is_mended"),
    [
        (True, (Outcome("1.0", "crashed"), Outcome("1.1", "crashed")), True),
        (True, (calls("1.0", 0.1, 0.01), calls("1.1", 0.5, 0.01)), True),
        (True, (calls("1.0", 0.5, 0.01), calls("1.1", 0.5, 0.01)), False),
        (True, (calls("1.0", 0.01, 0.01), calls("1.1", 0.011, 0.01)), False),
        (False, (calls("1.0", 0.1, 0.01), calls("1.1", 0.5, 0.01)), False),
    ],
)
def test_the_first_call_is_judged_where_later_ones_are_no_repeat_of_it(runs_once, outcomes, is_mended):
    record = started("gate", [Check(replace(WORKLOAD, runs_once=runs_once), as_posted=True)])
    record.add(0, events.Listed(ENDS, (release("1.0"), release("1.1"))))
    record.add(0, events.Timed(Block(0, 0, "endpoints", outcomes, True, 0, 2, MACHINE)))
    record.add(0, events.Decided(ENDS, 0, Verdict("no_regression")))
    mend = next_plan(record.of_followed_check())
    assert bool(mend and mend.plan.first_call) == is_mended
