"""What real jobs do on a card, the most telling checks first."""

import contextlib
import os
import subprocess
import sys
from statistics import median

import pytest

from tests.oncard.bench import JOBS, MEBIBYTE, ON_A_CARD, USUAL, WORKLOAD, is_within, reference_times

pytestmark = pytest.mark.gpu
BURNERS_FOR_A_CORE = 2


@contextlib.contextmanager
def busy_host():
    count = BURNERS_FOR_A_CORE * len(os.sched_getaffinity(0))
    burners = [subprocess.Popen([sys.executable, "-I", "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()


@pytest.mark.parametrize("means", ["overlay", "landlock", "copy"])
def test_the_view(bench, means):
    library = "cupy" if bench.scale is ON_A_CARD else "jax"
    bench.user.variables["BISECTOR_VIEW"] = means
    kept = bench.user.write("last.pt", "a checkpoint")
    bench.user.write("work.py", f"open('last.pt', 'w').close()\n{WORKLOAD}")
    result = bench.time_history(library, [USUAL, bench.scale.large_step], "--no-profile")
    used = bench.figures["means"] = bench.last.events("timed")[0]["block"]["outcomes"][0]["witnessed"]["view"]
    assert result["first_bad"] == "1.1"
    assert kept.read_text() == "a checkpoint"
    if used != means:
        pytest.skip(f"this machine does not allow it, and {used} was used")


@pytest.mark.usefixtures("card_only")
@pytest.mark.parametrize(("library", "job"), [("torch", "cuda_graph.py"), ("cupy", "cupy_graph.py")])
def test_a_clock_is_read_during_a_capture(bench, library, job):
    result = bench.time_history(library, [USUAL, bench.scale.large_step], "--no-profile", job=job)
    assert result["first_bad"] == "1.1"


def test_a_clock_is_read_while_jax_traces(bench):
    result = bench.time_history("jax", [USUAL, bench.scale.large_step], "--no-profile", job="clock_in_jit.py")
    assert result["first_bad"] == "1.1"


def test_a_training_script(bench):
    bench.release("torch", [USUAL, bench.scale.large_step])
    bench.user.write("work.py", (JOBS / "training.py").read_text())
    kept = bench.user.write("last.pt", "a checkpoint")
    done = bench.gate()
    assert done.code == 1, done.err
    assert done.json["device"] == bench.scale.device
    assert kept.read_text() == "a checkpoint"


@pytest.mark.usefixtures("card_only")
def test_a_busy_host(bench):
    """CUDA spins while it waits, and the card works on while that thread is off its core."""
    bench.release("cupy", [USUAL, USUAL])
    truth = reference_times("cupy", bench.scale, bench.settings)[USUAL]["seconds"]
    with busy_host():
        bench.bisect("1.1", "--no-profile", threshold="25%", budget=60)
    outcomes = [outcome for timed in bench.last.events("timed") for outcome in timed["block"]["outcomes"]]
    bench.figures["waits_for_a_core"] = median(sum(one["queued"]) / sum(one["wall"]) for one in outcomes)
    shares = bench.figures["ours_over_reference"] = [seconds / truth for seconds in bench.figures["ours"].values()]
    assert bench.figures["verdict"] in ("no_regression", "inconclusive")
    assert min(shares) > 1 / bench.scale.tolerance


@pytest.mark.usefixtures("card_only")
def test_a_peak_that_the_script_resets(bench):
    peaks = [256 * MEBIBYTE, 1024 * MEBIBYTE]
    bench.release("torch", [1, 1], peaks=peaks)
    bench.user.write("work.py", f"import torch\n{WORKLOAD}    torch.cuda.reset_peak_memory_stats()\n")
    done = bench.bisect("1.1", "--metric", "gpu-memory", "--no-profile")
    assert done.code == 0, done.err
    for ours, allocated in zip(bench.figures["ours"].values(), peaks, strict=True):
        assert is_within(bench.scale.tolerance, ours, allocated)


@pytest.mark.usefixtures("card_only")
def test_jax_has_a_card_and_works_on_the_cpu(bench):
    bench.release("jax", [1, 1])
    on_the_cpu = "jax.device_put(numpy.ones(1000), jax.devices('cpu')[0])"
    bench.user.write("work.py", f"import demo, jax, numpy\nx = {on_the_cpu}\ndef workload(): return x + x\n")
    done = bench.bisect("1.1")
    assert done.code == 4, done.err
    assert "ran on the CPU" in done.err


def test_torch_compile(bench):
    bench.release("torch", [USUAL, bench.scale.large_step])
    bench.user.write("work.py", (JOBS / "compiled.py").read_text())
    done = bench.gate()
    assert done.code == 1, done.err
    assert is_within(bench.scale.tolerance, bench.figures["ratio"]["estimate"], bench.scale.large_step / USUAL)
