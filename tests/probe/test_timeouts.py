"""`limit` holds for each call."""

import pytest

from bisector.probe.protocol import FirstCall, Observe, Observed, Sample, Trace

LIMIT = 1.5
BRIEF = "import time\ndef workload(): time.sleep(0.1)"
"""Twenty of these calls pass the limit together, while one takes a fifteenth of it."""
HANGS_AT_THE_FIFTEENTH = """import itertools, time
calls = itertools.count(1)
def workload():
    print("called", flush=True)
    time.sleep(999 if next(calls) == 15 else 0.1)
"""
COMMANDS = {
    "samples": Sample(samples=20),
    "one batch": Sample(samples=1, calls=20),
    "series": Observe(20),
    "profile": Trace("calls", seconds=2),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_calls_do_not_share_a_time_out(probe, command):
    probe.load(BRIEF, profile="calls")
    assert isinstance(probe.ask(COMMANDS[command], LIMIT), COMMANDS[command].reply())


def test_a_call_that_hangs_is_the_one_that_times_out(probe):
    probe.load(HANGS_AT_THE_FIFTEENTH)
    reply = probe.ask(COMMANDS["one batch"], LIMIT)
    assert reply.phase == "call"
    assert probe.log.text.count("called") == 15
    assert reply.stuck >= LIMIT


def test_a_pause_is_no_part_of_a_call(probe):
    probe.load(BRIEF)
    assert isinstance(probe.ask(Observe(1, pause=LIMIT + 0.5), LIMIT), Observed)


def test_calls_that_were_not_waited_for_each_have_their_time(probe, tmp_path):
    """The queue of a stand-in for PyTorch holds the work of twenty calls when it is waited for."""
    (tmp_path / "torch.py").write_text(
        "import time\nqueue = []\nclass cuda:\n    is_initialized = lambda: True\n"
        "    def synchronize():\n        while queue: time.sleep(queue.pop())\n"
    )
    probe.load("import torch\ndef workload(): torch.queue.append(0.1)")
    assert isinstance(probe.ask(Observe(20, wait=False), LIMIT), Observed)


def test_set_up_has_the_limit_too(probe):
    reply = probe.load("import time; time.sleep(999)", limit=0.3)
    assert reply.phase == "setup"


def test_a_slow_digest_is_not_a_slow_call(probe):
    probe.load("import time\nclass Odd(int):\n    __repr__ = lambda _: time.sleep(999)\ndef workload(): return Odd()")
    reply = probe.ask(FirstCall(digest=True), LIMIT)
    assert reply.phase == "setup"
