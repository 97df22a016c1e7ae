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


def test_a_jax_loop_with_its_reason_its_script_and_its_way_back():
    result = right_result("jax-loop")
    assert result["workarounds"][0]["setting"] == "XLA_FLAGS=--xla_cpu_use_thunk_runtime=false"
    assert result["explanation"][0]["compilation"]["differs"] in ("neither", "optimised")
    assert result["reproducer"]["ratio"]["low"] > 3


def test_a_package_without_a_recipe():
    result = right_result("pandas-mask")
    assert result["package"] == "pandas"
    assert result["reproducer"]["file"] == "repro.py"


@pytest.mark.more_wheels  # of 750 MB each
def test_a_pytorch_operator_is_the_reason():
    assert "aten::max" in [cause["name"] for cause in right_result("torch-max", "--no-explain")["explanation"][:3]]
