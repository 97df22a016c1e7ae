from dataclasses import replace

import numpy as np
import pytest

from bisector.inquiry.diagnose import symptoms
from bisector.inquiry.diagnose.queueing import UNWAITED, WAITED, pacing
from bisector.model.events import Tried
from bisector.model.measurement import Series


def series(finished, name="as it is", **columns):
    finished, zeros = tuple(finished), (0.0,) * len(finished)
    return replace(
        Series(name, finished, finished, finished, zeros, zeros, zeros, zeros, (1.0,) * len(zeros)), **columns
    )


def kinds(plain, flushed=None, again=None, gpu=False):
    pair = (plain, flushed or plain)
    tried = {symptoms.LONG: Tried("", pair), symptoms.AGAIN: Tried("", again or pair)}
    return {item.kind: item.factor for item in symptoms.find(tried, gpu)}


FLAT, RISING = [0.003] * 2000, [0.003] * 800 + [0.012] * 1200


@pytest.mark.parametrize("seed", range(10))
def test_noise_is_no_finding(seed):
    noisy = np.random.default_rng(seed).lognormal(-6, 0.4, (2, 1500))
    assert kinds(*map(series, noisy)) == {}


def test_drift_is_dated_and_its_cause_named():
    assert kinds(series(RISING)) == {"drift": 4}
    assert kinds(series(RISING), series(FLAT)) == {"drift": 4, "subnormals": 4}
    assert symptoms.slowing.drift(series(RISING)).call == 800


def test_drift_needs_more_than_a_busy_machine():
    assert kinds(series(RISING), again=(series(FLAT),) * 2) == {}
    assert kinds(series(RISING, least=tuple(FLAT))) == {}
    assert kinds(series(RISING, reference=tuple(RISING))) == {}


def test_compiling_counts_only_after_warm_up():
    assert kinds(series(FLAT, compiles=(3, 1) + (0,) * 1998)) == {}
    assert kinds(series(FLAT, compiles=(1,) * 2000, compile_seconds=(0.002,) * 2000)) == {"recompilation": 3}


def test_one_read_for_each_call_is_healthy():
    assert kinds(series(FLAT, syncs=(1,) * 2000, sync_seconds=(0.002,) * 2000)) == {}
    assert kinds(series(FLAT, syncs=(9,) * 2000, sync_seconds=(0.002,) * 2000)) == {"host-sync": 3}


def test_the_cpu_is_a_fallback_only_where_a_gpu_was_expected():
    on_cpu = series(FLAT, device="cpu")
    assert kinds(on_cpu) == {}
    assert kinds(on_cpu, gpu=True) == kinds(replace(on_cpu, asked_for_gpu=True)) == {"cpu-fallback": None}


def rounds(mode, spaced, bursts):
    """A pacing experiment with a round for each of `bursts`."""
    pairs = [(series([spaced] * 3, mode.spaced), series([burst] * 6, mode.burst)) for burst in bursts]
    return [item for pair in pairs for item in pair]


def test_pacing_needs_all_rounds_but_one():
    assert pacing(rounds(WAITED, 0.01, [0.04, 0.04, 0.01, 0.04, 0.04])).factor == 4
    assert pacing(rounds(WAITED, 0.01, [0.04, 0.01, 0.01, 0.04, 0.04])) is None


def test_pacing_that_waiting_removes_is_told_apart():
    found = pacing(rounds(WAITED, 0.04, [0.04] * 3) + rounds(UNWAITED, 0.01, [0.04] * 3))
    assert found.factor == 4
    assert "hid their work in the pauses" in found.remedy
