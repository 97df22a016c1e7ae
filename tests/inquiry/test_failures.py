"""What a failed process means."""

from dataclasses import replace

import pytest

from bisector.inquiry.failures import both_ends_fail_so, may_run_together, next_failure
from bisector.inquiry.proof.device import on_another_device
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
    "n": {"wall": (1.0,), "queued": (0.0,)},
    "C": {"status": "timeout", "reason": "timed out", "phase": "call", "stuck": 10.0, "device": "cpu"},
    "F": {"status": "timeout", "reason": "fell", "phase": "call", "stuck": 10.0, "device": "cpu", "fell_back": "why"},
}


def blocks(good, bad, interleaved=True, workload=WORKLOAD, **options):
    """A letter of OUTCOMES for each process."""
    record = started(checks=(Check(workload),), **options)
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


@pytest.mark.parametrize(("good", "bad", "alike"), [("xx", "xx", True), ("xx", "mm", False), ("xx", "..", False)])
def test_another_version_is_no_cure_where_both_ends_fail_alike(good, bad, alike):
    record = blocks(good, bad)
    while failure := next_failure(record):
        record.add(0, failure)
    assert both_ends_fail_so(record, "crashed") is alike


def test_the_cpu_is_a_failure_only_where_the_gpu_was_asked_for():
    assert on_another_device(blocks("c", "c").of_followed_check()) is None
    assert on_another_device(blocks(".", "c", device="gpu").of_followed_check()).candidate == "bad"


@pytest.mark.parametrize(
    ("good", "bad", "reason"),
    [
        (".", "T", None),
        (".", "C", "timed out, and had not used the GPU; a longer --timeout may show why"),
        (".", "F", "fell"),
        ("n", "F", "fell"),
        ("n", "C", None),  # no version uses the card
        ("c", "C", None),
        ("c", "F", None),
    ],
)
def test_a_time_out_on_the_cpu_is_not_slow_beside_a_gpu(good, bad, reason):
    failure = on_another_device(blocks(good, bad).of_followed_check())
    assert (failure and failure.reason) == reason


@pytest.mark.parametrize(("bad", "untested"), [("n", False), ("nn", True), ("n.n", False)])
def test_children_that_are_never_seen_on_the_card_ran_on_the_cpu(bad, untested):
    record = blocks("." * len(bad), bad, workload=replace(WORKLOAD, indirect=True))
    assert bool(on_another_device(record.of_followed_check())) == untested


@pytest.mark.parametrize(
    ("bad", "together"), [("..", True), (".x", False), ("x.", True), ("x.x.", False), ("m.", False)]
)
def test_two_that_clash_are_run_apart(bad, together):
    assert may_run_together(blocks("." * len(bad), bad).of_followed_check(), ["good", "bad"]) == together
