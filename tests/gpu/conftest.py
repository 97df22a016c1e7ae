"""A machine that seems to have NVIDIA cards. The stand-ins show decisions and waiting, never a card's speed."""

import ctypes
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pynvml
import pytest

from bisector.measure.gpu import nvml
from tests.conftest import unavailable
from tests.gpu.frameworks import Frameworks
from tests.gpu.machines import CARD_MODULE, MACHINES

SOURCES = Path(__file__).parent / "standins"
NVML, DRIVER = "libnvidia-ml.so.1", "libcuda.so.1"


@pytest.fixture(scope="session")
def standins(tmp_path_factory):
    """The folder of both libraries. In `plain` below it is a driver that has only the plainest calls."""
    if not shutil.which("cc"):
        unavailable("there is no C compiler for the stand-ins of NVIDIA's libraries")
    folder = tmp_path_factory.mktemp("standins")
    (folder / "plain").mkdir()
    for source, target, *flags in (("nvml.c", NVML), ("cuda.c", DRIVER), ("cuda.c", f"plain/{DRIVER}", "-DPLAIN")):
        soname = f"-Wl,-soname,{Path(target).name}"
        subprocess.run(["cc", "-shared", "-fPIC", soname, *flags, "-o", folder / target, SOURCES / source], check=True)
    return folder


def _variables(machine, changes, standins, folder):
    machine = replace(MACHINES[machine] if isinstance(machine, str) else machine, **changes)
    (folder / "driver-notes").mkdir(exist_ok=True)
    (folder / "card.py").write_text(CARD_MODULE)
    return machine.variables | {"LD_LIBRARY_PATH": str(standins), "STANDIN_NOTES": str(folder / "driver-notes")}


@pytest.fixture
def users_machine(user, standins):
    """`users_machine("H100, driver 535", shared=(0,))` is where the user's commands then run.

    The user's workloads can `import card`.
    """

    def give(machine, **changes):
        user.variables.pop("CUDA_VISIBLE_DEVICES", None)
        user.variables |= _variables(machine, changes, standins, user.home)

    return give


@pytest.fixture
def this_machine(standins, tmp_path, monkeypatch):
    """The same for the test's own process, and the probes that it starts in `tmp_path`."""

    def give(machine, **changes):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        for name, value in _variables(machine, changes, standins, tmp_path).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(pynvml, "nvmlLib", ctypes.CDLL(str(standins / NVML)))
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
        nvml.library.cache_clear()

    yield give
    nvml.library.cache_clear()


@pytest.fixture
def frameworks(user, standins):
    return Frameworks(user, any_library=(standins / NVML).read_bytes())
