"""The frameworks' real GPU wheels, with stand-ins for the card: each installs, and loads the CUDA that came with it."""

import json
import re
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("shared_cache")
LOADERS = Path(__file__).parent / "loaders"
OF_CUDA = re.compile(r"lib(cu(?!rl)[a-zA-Z]+|nccl|nvrtc|nvJitLink)\b")
NEEDED = {"cudart", "cublas", "cudnn", "cufft", "cusolver", "cusparse"}
H100, A100, V100 = "H100, driver 580", "A100, driver 535", "V100, driver 535"


def in_ci(*case):
    """Each costs gigabytes. JAX and TensorFlow of one month share most of theirs."""
    return pytest.param(*case, marks=pytest.mark.frameworks)


def by_hand(*case):
    return pytest.param(*case, marks=pytest.mark.more_wheels)


@pytest.mark.parametrize(
    ("package", "version", "machine", "build"),
    [
        in_ci("tensorflow", "2.21.0", H100, "CUDA 12"),
        in_ci("tensorflow", "2.16.1", H100, "CUDA 12"),
        in_ci("jax", "0.9.1", H100, "CUDA 12"),
        in_ci("jax", "0.9.2", V100, "CUDA 12"),
        in_ci("torch", "2.11.0", H100, "CUDA 13.0"),
        in_ci("torch", "2.12.0", H100, "CUDA 13.0"),
        by_hand("tensorflow", "1.15.5", V100, "CUDA 10.0"),
        by_hand("tensorflow", "2.10.1", A100, "CUDA 11.2"),
        by_hand("tensorflow", "2.13.1", H100, "CUDA 11.8"),
        by_hand("tensorflow", "2.15.1", H100, "CUDA 12"),
        by_hand("jax", "0.4.35", A100, "CUDA 12"),
        by_hand("torch", "2.4.0", V100, "CUDA 12.1"),
    ],
)
def test_it_loads_its_own_cuda(user, users_machine, package, version, machine, build):
    users_machine(machine)
    shutil.copytree(LOADERS, user.home, dirs_exist_ok=True)
    words = "--workload", f"of_{package}.py", "--package", package, "--version", version, "--share", "."
    done = user.measure("diagnose", *words, sources=())
    assert "the libraries are written down" in done.err, done.err
    assert list(done.events("built")[0]["environment"]["gpu_builds"].values()) == [build]

    paths = json.loads((user.home / "loaded.json").read_text())
    loaded = {found[1]: path for name, path in paths.items() if (found := OF_CUDA.match(name))}
    loaded.pop("cuda", None)  # the driver is the machine's
    assert set(loaded) >= NEEDED
    assert all(Path(path).is_relative_to(user.cache.resolve()) for path in loaded.values()), loaded
