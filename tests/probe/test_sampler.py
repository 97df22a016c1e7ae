"""Under Yama a process must itself let py-spy attach. Few test machines have Yama, so the call is seen on its way."""

import shutil
import subprocess

import pytest

from bisector.measure.block import BlockTask
from bisector.measure.profile import ProfileTask
from bisector.model.question import Check
from tests.conftest import setting, unavailable
from tests.gpu.tasks import SUBJECTS, workload

NOTING = """
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <stdarg.h>
#include <unistd.h>
int may_be_traced;
int prctl(int option, ...) {
    va_list more;
    va_start(more, option);
    unsigned long value = va_arg(more, unsigned long);
    if (option == PR_SET_PTRACER) may_be_traced = value == PR_SET_PTRACER_ANY;
    return syscall(SYS_prctl, option, value, 0, 0, 0);
}
"""
WORKLOAD = """import ctypes
assert ctypes.c_int.in_dll(ctypes.CDLL(None), "may_be_traced").value == {}
def workload(): pass
"""


@pytest.fixture(autouse=True)
def noting(tmp_path, monkeypatch):
    if not shutil.which("cc"):
        unavailable("there is no C compiler")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-o", tmp_path / "noting.so", "-"], input=NOTING.encode(), check=True
    )
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "noting.so"))


def test_a_profiled_process_lets_the_sampler_attach(tmp_path):
    assert ProfileTask(SUBJECTS[0], Check(workload(tmp_path, WORKLOAD.format(1))), setting(tmp_path))().functions


def test_a_timed_process_does_not(tmp_path):
    task = BlockTask(0, Check(workload(tmp_path, WORKLOAD.format(0))), "test", SUBJECTS[:1], setting(tmp_path))
    assert task().block.outcomes[0].status == "ok"
