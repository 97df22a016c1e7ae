"""Times and sizes on a real card, the most important checks first."""

import pytest

from tests.oncard.bench import LIBRARIES, MEBIBYTE, REHEARSAL, USUAL, each, is_within

pytestmark = pytest.mark.gpu


@each(first=LIBRARIES)
def test_large_step(bench, library):
    result = bench.time_history(library, [USUAL, USUAL, bench.scale.large_step], "--no-profile")
    assert result["verdict"] == "regression"
    assert result["last_good"] == "1.1"
    assert result["first_bad"] == "1.2"


@each(first=["torch"])
def test_memory(bench, library):
    peaks = [256 * MEBIBYTE, 1024 * MEBIBYTE]
    bench.release(library, [1, 1], peaks=peaks)
    bench.figures["allocated"] = peaks
    done = bench.bisect("1.1", "--metric", bench.scale.memory_metric, "--no-profile", threshold="5%")
    assert done.code == 0, done.err
    assert bench.figures.get("first_bad") == "1.1"
    for ours, allocated in zip(bench.figures["ours"].values(), peaks, strict=True):
        assert is_within(bench.scale.tolerance, ours, allocated), f"{ours} bytes were reported, and {allocated} taken"


@each(first=["torch"])
def test_small_step(bench, library):
    """This one keeps the profiles, so that the whole of a default run meets the card."""
    result = bench.time_history(library, [USUAL, USUAL, bench.scale.small_step])
    assert result["verdict"] == "regression"
    assert result["last_good"] == "1.1"
    assert result["first_bad"] == "1.2"
    assert is_within(bench.scale.ratio_tolerance, result["ratio"]["estimate"], bench.figures["reference_ratio"])


@each(first=["cupy"])
def test_flat_history(bench, library):
    result = bench.time_history(library, [USUAL] * 4)
    assert result["verdict"] == "no_regression"
    assert result["steps"] == []


@each(first=["torch"], among=("torch", "jax", "numba"))
def test_work_on_the_cpu_is_refused(bench, library):
    bench.release(library, [USUAL, USUAL], on_card=False)
    done = bench.bisect("1.1", device="gpu")
    bench.figures["message"] = done.err.strip().splitlines()[-1]
    assert done.code == 4, done.err
    # A rehearsal without a card is refused before anything runs.
    assert "ran on the CPU" in done.err or (bench.scale is REHEARSAL and "no GPU" in done.err), done.err
