"""A GPU is never compared with a CPU, whatever the recipes foresaw."""

import pytest

from tests.wheelhouse import PRINTED

H100 = "H100, driver 535"
DROPPED = "NVIDIA H100 with CUDA capability sm_90 is not compatible with the current PyTorch installation."


def gate(user, baseline, candidate, *words):
    ends = "--baseline", baseline, "--candidate", candidate
    return user.measure("gate", "--workload", "work.py", *ends, *PRINTED, *words)


@pytest.fixture(autouse=True)
def on_a_card(users_machine, frameworks):
    users_machine(H100)
    frameworks.workload("torch")


def test_a_version_that_fell_back_is_untested_and_never_slow(user, frameworks):
    frameworks.torch("2.8.0"), frameworks.torch("2.9.0", cuda="13"), frameworks.torch("2.10.0", cost=3)
    result = user.bisect("2.8.0", "2.10.0", "--no-latest", "--no-profile").json
    assert result["first_bad"] == "2.10.0"
    assert result["suspects"] == ["2.9.0", "2.10.0"]
    [untested] = result["untested"]
    assert untested["version"] == "2.9.0"
    assert "the driver is too old" in untested["reason"]


def test_a_baseline_that_fell_back_lets_no_gate_pass(user, frameworks):
    frameworks.torch("2.8.0", problem=DROPPED), frameworks.torch("2.9.0", cost=10)
    done = gate(user, "2.8.0", "2.9.0")
    assert done.code == 4, done.err
    assert "this build does not support the card" in done.err


def test_two_sides_that_both_fell_back_give_no_verdict_unless_the_cpu_is_asked_for(user, frameworks):
    frameworks.workload("tensorflow")
    frameworks.cudnn("9.3")
    for version in ("2.18.0", "2.19.0"):
        frameworks.tensorflow(version, "==9.3", loads=8)
    done = gate(user, "2.18.0", "2.19.0")
    assert done.code == 4, done.err
    assert "libcudnn.so.8 is missing" in done.err
    done = gate(user, "2.18.0", "2.19.0", "--device", "cpu")
    assert done.code == 0
    assert done.json["device"] == "cpu"


def test_the_latest_release_that_fell_back_is_not_called_still_slow(user, frameworks):
    frameworks.torch("2.8.0"), frameworks.torch("2.9.0", cost=3), frameworks.torch("2.10.0", cuda="13")
    result = user.bisect("2.8.0", "2.9.0", "--no-profile").json
    assert result["first_bad"] == "2.9.0"
    assert result["latest"] == {"version": "2.10.0", "ratio": None, "still_slow": None}


def test_the_cpu_builds_are_measured_where_no_gpu_build_runs(user, frameworks):
    frameworks.workload("tensorflow")
    for version, cost in {"1.5.0": 1, "1.7.0": 3}.items():
        user.house.add("tensorflow-gpu", version, "raise ImportError('libcublas.so.9.0')", module="tensorflow")
        user.house.add("tensorflow", version, f"def cost(): return {cost}")
    done = user.bisect("1.5.0", "1.7.0", "--no-latest", "--no-profile")
    assert done.json["device"] == "cpu"
    assert done.json["first_bad"] == "1.7.0"
    assert "too old for this card" in done.warnings()["cpu-builds"]


def test_diagnose_names_the_cause(user, frameworks):
    frameworks.torch("2.9.0", cuda="13")
    user.write("work.py", "import torch\ndef workload():\n    torch.cost()")
    findings = user.measure("diagnose", "--workload", "work.py", "--version", "2.9.0", "--calls", 10).json["findings"]
    assert "because the driver is too old" in {item["kind"]: item["message"] for item in findings}["cpu-fallback"]


def test_an_import_has_no_work_that_could_be_on_the_wrong_device(user, frameworks):
    frameworks.torch("2.8.0"), frameworks.torch("2.9.0")
    user.write("work.py", "import torch")
    ends = "--baseline", "2.8.0", "--candidate", "2.9.0"
    done = user.measure("gate", "--workload", "work.py", *ends, "--device", "gpu", "--threshold", "300%")
    assert done.code == 0, done.err
