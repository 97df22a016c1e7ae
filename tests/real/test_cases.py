"""Real regressions, on real wheels."""

import pytest

from benchmarks.cases import bisect
from tests.conftest import ROOT

pytestmark = pytest.mark.frameworks


def right_result(name, *options):
    # The steps are all of 3× or more, so a wide threshold keeps the machine's noise out of the test.
    _, result, is_right = bisect(ROOT / "benchmarks/reports" / name, "--no-latest", "--threshold", "50%", *options)
    assert is_right, result
    return result


def test_a_jax_loop_and_its_way_back():
    assert right_result("jax-loop")["workarounds"][0]["setting"] == "XLA_FLAGS=--xla_cpu_use_thunk_runtime=false"


def test_a_package_without_a_recipe():
    assert right_result("pandas-mask", "--no-explain")["package"] == "pandas"


@pytest.mark.more_wheels  # of 750 MB each
def test_a_pytorch_operator_is_the_reason():
    assert "aten::max" in [cause["name"] for cause in right_result("torch-max", "--no-explain")["explanation"][:3]]
