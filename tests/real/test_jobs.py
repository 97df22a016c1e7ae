"""Real training jobs and a real server, unchanged, on real wheels. Most get a known step from `demo`."""

import shutil
from pathlib import Path

import pytest

from tests.conftest import unavailable, wait_until

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("shared_cache")]
DEMO = "import time\nCOST = {0}\ndef work(): time.sleep(COST / 1000)\n"
JAX = "jax==0.8.0", "jaxlib==0.8.0"
TORCH = ("torch==2.9.0",)
TRAINER = *TORCH, "transformers==4.57.1", "accelerate==1.11.0"
LARGE = pytest.mark.more_wheels


@pytest.fixture(autouse=True)
def files(user):
    shutil.copytree(Path(__file__).parent / "jobs", user.home, dirs_exist_ok=True)
    user.house.history([2, 200], code=DEMO.format)


def gate(user, requirements, *words):
    ends = "--package", "demo", "--baseline", "1.0", "--candidate", "1.1", "--threshold", "50%"
    needs = (word for line in requirements for word in ("--with", line))
    done = user.measure("gate", *ends, *needs, *words, sources=("--find-links", user.house.folder))
    assert done.code == 1, done.err
    return done.json["workloads"][0]


@pytest.mark.parametrize(
    ("requirements", "command", "file"),
    [
        (JAX, "python jax_loop.py", "jax_loop.py"),
        ((*JAX, "keras==3.12.0"), "python keras_fit.py", "keras/src/backend/jax/trainer.py"),
        pytest.param(TORCH, "python torch_loop.py --epochs 900", "torch_loop.py", marks=LARGE),
        pytest.param(TORCH, "torchrun --nproc_per_node 2 torch_loop.py --epochs 900", "torch_loop.py", marks=LARGE),
        pytest.param(TRAINER, "python trainer.py", "transformers/trainer.py", marks=LARGE),
        pytest.param(TRAINER, "accelerate launch --cpu trainer.py", "transformers/trainer.py", marks=LARGE),
    ],
)
def test_a_job(user, requirements, command, file):
    judged = gate(user, requirements, "--command", command)
    assert (judged["timed"]["kind"], judged["job"]["file"]) == ("step", file)
    assert not (user.home / "last.pt").exists()
    wait_until(lambda: not any(str(user.home) in one.cwd() for one in user.processes()), seconds=5)


def test_a_public_regression_from_inside_a_whole_job(user):
    words = "--package", "jax", "--no-latest", "--threshold", "50%"
    result = user.time("0.4.30", "0.4.33", *words, workload="jax_recurrent.py", sources=()).json
    assert (result["timed"]["kind"], result["last_good"]) == ("step", "0.4.31")


@pytest.mark.parametrize(
    "client", ["locust --headless -t 2s -H http://127.0.0.1:{port}", "wrk -d 1s -c 2 http://127.0.0.1:{port}/items"]
)
def test_fastapi_under_uvicorn(user, client):
    if client.startswith("wrk") and not shutil.which("wrk"):
        unavailable("wrk is not installed")
    judged = gate(user, (), "--serve", "uvicorn app:api --port {port}", "--command", client)
    assert judged["timed"]["kind"] == "server"
    assert "requests per second" in judged["timed"]["label"] or "mean latency" in judged["timed"]["label"]
