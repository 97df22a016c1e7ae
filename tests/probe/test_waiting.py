"""The timed span holds all of a device's work, and none of our search for it.

The workloads run on a clock that moves only when they say so, and a stand-in for JAX queues work on that clock.
So every time here is exact. tests/real/test_adapters.py does the same with JAX itself.
"""

import pytest

from bisector.probe.protocol import FirstCall, Loaded, Observe, Sample

JAX = '''
import sys, types, weakref
import numpy

now = 0.0
clock = sys.modules["_bisector_probe.clock"]
clock._now, clock._queued = lambda: now, lambda path: 0.0

def spend(seconds):
    global now
    now += seconds

class Array:
    def __init__(self, ready_at):
        self.ready_at = ready_at
        alive.add(self)
    def is_deleted(self): return False
    def is_ready(self): return now >= self.ready_at
    def block_until_ready(self): spend(max(0.0, self.ready_at - now))

alive, queue_ends = weakref.WeakSet(), 0.0

def compute(seconds):
    """In order, so a later computation ends after it."""
    global queue_ends
    queue_ends = max(queue_ends, now) + seconds
    return Array(queue_ends)

def transfer(seconds):
    """Beside the queue: only the array itself can tell when it ends."""
    return Array(now + seconds)

backend = types.SimpleNamespace(live_arrays=lambda: list(alive))
sys.modules["jax._src.xla_bridge"] = types.SimpleNamespace(_backends={"cpu": backend})
class Cpu: platform = "cpu"
local_devices = lambda: [Cpu]
device_put = lambda value, device: value
jit = lambda function: lambda value: compute(0.0)
'''
PRELUDE = '''
import jax

class Record:
    """Looking into one takes a hundredth of a second."""
    @property
    def __dict__(self):
        jax.spend(0.01)
        return {}

class Box:
    def __init__(self, value): self.value = value

records, kept = [Record() for _ in range(1000)], []
'''


def first(probe):
    return probe.ask(FirstCall()).span.wall


def sample(probe):
    return probe.ask(Sample(samples=2, calls=1)).spans[-1].wall


def batch(probe):
    return probe.ask(Sample(samples=2, calls=5)).spans[-1].wall


def series(probe):
    return probe.ask(Observe(2)).calls[-1].finished


@pytest.fixture
def load(probe, tmp_path):
    def load(body, set_up=""):
        (tmp_path / "jax.py").write_text(JAX)
        assert isinstance(probe.load(f"{PRELUDE}{set_up}\ndef workload():\n    {body}"), Loaded)
        return probe

    return load


@pytest.mark.parametrize("timed", [first, sample, batch, series])
@pytest.mark.parametrize(
    "body",
    [
        "jax.spend(1); return records",
        "return records + [jax.compute(1)]",
        "return {'loss': Box(jax.compute(1)), 'history': records}",
        "jax.compute(1)",
        "return [Box(jax.transfer(1))]",
    ],
)
def test_a_second_of_work_reads_as_a_second(load, body, timed):
    """Searching all the records would take ten."""
    assert timed(load(body)) == pytest.approx(1)


@pytest.mark.parametrize("timed", [first, sample, series])
@pytest.mark.parametrize("body", ["return records + [jax.transfer(1)]", "kept.append(jax.transfer(1))"])
def test_work_beside_the_queue_cannot_end_unseen_during_the_search(load, body, timed):
    assert timed(load(body)) == pytest.approx(1)


def test_a_release_with_no_list_of_arrays_has_its_result_searched(load):
    probe = load("return records + [jax.transfer(60)]", set_up="del jax.backend.live_arrays")
    assert sample(probe) == pytest.approx(60)


@pytest.mark.parametrize("result", ["jax.compute(1)", "records + [jax.compute(1)]"])
def test_calls_in_a_batch_do_not_overlap(load, result):
    """Or a batched side would look quicker than a side whose calls are timed one by one."""
    assert batch(load(f"jax.spend(1); return {result}")) == pytest.approx(2)


FREED_SLOWLY = "class Litter:\n    def __del__(self): jax.spend(1)"


@pytest.mark.parametrize("timed", [sample, batch])
def test_freeing_the_result_counts_as_it_does_without_a_framework(load, timed):
    assert timed(load("jax.spend(1); return Litter()", FREED_SLOWLY)) == pytest.approx(2)


def test_freeing_the_result_is_not_taken_for_queued_work(load):
    assert series(load("jax.spend(1); return Litter()", FREED_SLOWLY)) == pytest.approx(1)
