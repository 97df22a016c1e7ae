"""`pytest -m gpu`. With BISECTOR_TEST_WHEELS set to a folder of wheels, no network is needed; see docs/gpus.md."""

import os

import pytest

from bisector.measure import gpu

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("shared_cache")]
FRAMEWORKS = {
    "torch": ("torch==2.6.0", "import torch\nx = torch.ones(4096, 4096, device='cuda')"),
    "jax": ("jax[cuda12]==0.6.2", "import jax\nx = jax.numpy.ones((4096, 4096))"),
    "tensorflow": ("tensorflow[and-cuda]==2.19.0", "import tensorflow as tf\nx = tf.ones((4096, 4096))"),
}
# It returns nothing and waits for nothing, so only an honest timer sees the difference.
WORK = "\nimport demo\ndef workload():\n    kept = [x @ x for _ in range(demo.COUNT)]\n"


@pytest.fixture(autouse=True)
def card():
    if not gpu.cards():
        pytest.skip(f"no GPU: {gpu.why_none()}")


def bisect(user, framework, *words, source=None):
    requirement, setup = FRAMEWORKS[framework]
    user.house.history([2, 2, 12, 12], code="COUNT = {}".format)
    user.write("work.py", (source or setup) + WORK)
    wheels = os.environ.get("BISECTOR_TEST_WHEELS")
    sources = ("--find-links", user.house.folder, *(("--no-index", "--find-links", wheels) if wheels else ()))
    options = "--package", "demo", "--with", requirement, "--device", "gpu", "--no-latest", "--threshold", "50%"
    return user.time("1.0", "1.3", *options, *words, sources=sources)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_bisection_times_the_work_not_the_queue(user, framework):
    done = bisect(user, framework)
    assert (done.json["device"], done.json["first_bad"]) == ("gpu", "1.2")
    # Twelve products are 1.6e12 operations, which no card does in a millisecond; queueing them takes less.
    assert done.json["measured"][-1]["value"] > 1e-3
    assert done.events("timed")[0]["block"]["machine"]["gpu"]["driver"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_gpu_memory(user, framework):
    assert bisect(user, framework, "--metric", "gpu-memory").json["first_bad"] == "1.2"


def test_work_on_the_cpu_is_an_error(user):
    done = bisect(user, "torch", source="import torch\nx = torch.ones(64, 64)")
    assert (done.code, "ran on the CPU" in done.err) == (4, True)
