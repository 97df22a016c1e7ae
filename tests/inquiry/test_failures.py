"""What a failed process means."""

import pytest

from bisector.inquiry.failures import may_run_together, next_failure
from bisector.model import events
from bisector.model.measurement import Block, Outcome
from bisector.model.question import Check
from bisector.model.stage import CANDIDATES
from tests.inquiry.pretend import MACHINE, WORKLOAD, release, started

OUTCOMES = {
    ".": {"wall": (1.0,), "queued": (0.0,), "device": "gpu"},
    "c": {"wall": (1.0,), "queued": (0.0,), "device": "cpu"},
    "x": {"status": "crashed", "reason": "crashed"},
    "m": {"status": "out-of-memory", "reason": "out of memory"},
    "T": {"status": "timeout", "reason": "timed out", "phase": "call", "stuck": 10.0},
    "t": {"status": "timeout", "reason": "timed out", "phase": "call", "stuck": 1.5},
    "s": {"status": "timeout", "reason": "timed out", "phase": "setup", "stuck": 10.0},
}


def blocks(good, bad, interleaved=True, **options):
    """A letter of OUTCOMES for each process."""
    record = started(checks=(Check(WORKLOAD),), **options)
    record.add(0, events.Listed(CANDIDATES, (release("good"), release("bad"))))
    for number, (one, other) in enumerate(zip(good, bad, strict=True)):
        outcomes = Outcome("good", **OUTCOMES[one]), Outcome("bad", **OUTCOMES[other])
        record.add(0, events.Timed(Block(number, 0, "", outcomes, interleaved, 0, 2, MACHINE)))
    return record


@pytest.mark.parametrize(
    ("good", "bad", "given_up"),
    [
        (".", "x", None),
        ("..", "xx", "bad"),
        ("....", ".xxx", None),
        (".....", ".xxxx", "bad"),
        (".", "T", None),  # it is slow, which is the answer
        (".", "t", "bad"),  # too near the good one's time to tell
        (".", "s", "bad"),
        ("T", ".", "good"),
    ],
)
def test_who_is_given_up(good, bad, given_up):
    failure = next_failure(blocks(good, bad))
    assert (failure and failure.candidate) == given_up


def test_the_cpu_is_a_failure_only_where_the_gpu_was_asked_for():
    assert next_failure(blocks(".", "c")) is None
    assert next_failure(blocks(".", "c", device="gpu")).candidate == "bad"


@pytest.mark.parametrize(
    ("bad", "together"), [("..", True), (".x", False), ("x.", True), ("x.x.", False), ("m.", False)]
)
def test_two_that_clash_are_run_apart(bad, together):
    assert may_run_together(blocks("." * len(bad), bad).of_only_check(), ["good", "bad"]) == together
