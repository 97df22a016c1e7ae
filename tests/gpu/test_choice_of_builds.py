"""Which GPU builds a range gets on each machine, as `--dry-run` and `doctor` show it before anything is installed."""

import json

import pytest

TORCH_BUILDS = {
    "2.4.0": ("cu118", "cu121", "cu124"),
    "2.5.0": ("cu118", "cu121", "cu124"),
    "2.6.0": ("cu118", "cu124", "cu126"),
    "2.7.0": ("cu118", "cu126", "cu128"),
    "2.8.0": ("cu126", "cu128"),
    "2.9.0": ("cu126", "cu128", "cu130"),
    "2.10.0": ("cu126", "cu128", "cu130"),
    "2.11.0": ("cu126", "cu128", "cu130"),
    "2.12.0": ("cu126", "cu130"),
}


@pytest.fixture
def releases(frameworks):
    """Nothing is installed, so only their names matter."""
    add = frameworks.house.add
    for version, labels in TORCH_BUILDS.items():
        for label in ("", *(f"+{label}" for label in labels)):
            add("torch", version + label)
    for version in ("0.4.30", "0.5.1", "0.7.2", "0.8.0"):
        frameworks.jax(version)
    for version in ("1.5.0", "1.7.0", "1.15.0", "2.0.0"):
        add("tensorflow", version), add("tensorflow-gpu", version)
    for version in ("2.3.0", "2.10.0", "2.11.0", "2.13.0", "2.14.0", "2.16.1", "2.21.0"):
        add("tensorflow", version)


def dry_run(user, package, good, bad, *words, workload="import {}\ndevice = 'cuda'\nprint(device)"):
    user.write("work.py", workload.format(package))
    return user.time(good, bad, "--dry-run", "--no-latest", *words)


def builds(done):
    """The names along the axis. One that comes back after another stands twice."""
    names = [candidate["gpu_build"] for candidate in done.json["candidates"]]
    return [name for at, name in enumerate(names) if at == 0 or name != names[at - 1]]


@pytest.mark.usefixtures("releases")
@pytest.mark.parametrize(
    ("machine", "package", "good", "bad", "expected"),
    [
        ("V100, driver 470", "torch", "2.4.0", "2.7.0", ["cu118"]),
        ("V100, driver 580", "torch", "2.9.0", "2.12.0", ["cu126"]),
        ("T4, driver 535", "torch", "2.8.0", "2.11.0", ["cu128"]),
        ("A100 in MIG slices, driver 535", "torch", "2.6.0", "2.12.0", ["cu126"]),
        ("H100, driver 535", "torch", "2.4.0", "2.6.0", ["cu124"]),
        ("H100, driver 580", "torch", "2.11.0", "2.12.0", ["cu130"]),
        ("B200, driver 570", "torch", "2.7.0", "2.11.0", ["cu128"]),
        ("RTX 5090, driver 580", "torch", "2.7.0", "2.12.0", ["cu128", "cu130"]),
        ("V100, driver 580", "jax", "0.7.2", "0.8.0", ["cuda12"]),
        ("H100, driver 580", "jax", "0.4.30", "0.8.0", ["cuda12"]),
        ("V100, driver 535", "tensorflow", "1.15.0", "2.3.0", ["cuda10.0", "cuda10.1"]),
        ("A100, driver 535", "tensorflow", "2.10.0", "2.21.0", ["cuda11.2", "cuda11.8", "cuda12"]),
        ("H100, driver 535", "tensorflow", "2.16.1", "2.21.0", ["cuda12"]),
    ],
)
def test_a_range_gets_as_few_builds_as_run_here(user, users_machine, machine, package, good, bad, expected):
    users_machine(machine)
    done = dry_run(user, package, good, bad)
    assert done.json["device"] == "gpu"
    assert builds(done) == expected
    assert not any(candidate["problem"] for candidate in done.json["candidates"])
    [line] = done.json["gpu_builds"]
    assert f"with driver {machine[-3:]}" in line


@pytest.mark.usefixtures("releases")
@pytest.mark.parametrize(
    ("machine", "package", "good", "bad", "cause"),
    [
        ("H100, driver 580", "tensorflow", "1.5.0", "1.7.0", "CUDA 9.0 is too old for this card"),
        ("V100, driver 535", "tensorflow", "1.5.0", "1.7.0", "needs libcublas.so.9.0"),
        ("V100, driver 470", "jax", "0.4.30", "0.8.0", "needs driver 525 or later, and this machine has 470"),
        ("B200, driver 570", "torch", "2.4.0", "2.6.0", "too old for this card (NVIDIA B200"),
    ],
)
def test_where_no_build_runs_auto_takes_the_cpu_and_gpu_refuses(
    user, users_machine, index, machine, package, good, bad, cause
):
    users_machine(machine)
    done = dry_run(user, package, good, bad)
    assert done.json["device"] == "cpu"
    assert builds(done) == [None]
    assert cause in done.json["gpu_builds"][0]
    done = user.time(good, bad, "--device", "gpu", sources=index.options)
    assert done.code == 4
    assert cause in done.err
    assert not [path for path in index.requests if path.startswith("/files/")]


@pytest.mark.usefixtures("releases")
def test_an_end_that_cannot_run_is_refused_with_the_range_that_can(user, users_machine):
    users_machine("H100, driver 535")
    user.write("work.py", "import tensorflow\ntensorflow.ones(3)")
    done = user.time("2.10.0", "2.21.0")
    assert done.code == 4
    assert "2.13.0 to 2.21.0 can run" in done.err
    assert not done.folder.exists()


@pytest.mark.usefixtures("releases")
def test_a_pytorch_workload_that_never_asks_for_a_card_is_not_refused_for_one(user, users_machine):
    users_machine("B200, driver 570")
    assert dry_run(user, "torch", "2.5.0", "2.8.0", workload="import torch\ntorch.ones(3)").json["device"] == "cpu"


@pytest.mark.usefixtures("releases")
def test_the_users_own_labels_and_extras_stand(user, users_machine):
    users_machine("H100, driver 580")
    assert builds(dry_run(user, "torch", "2.9.0+cu126", "2.11.0+cu130")) == ["cu126", "cu130"]
    assert builds(dry_run(user, "jax", "0.7.2", "0.8.0", "--with", "jax[cuda13]")) == ["cuda13"]


def test_a_build_that_would_run_is_named_when_no_index_has_it(user, users_machine, frameworks):
    users_machine("H100, driver 535")
    frameworks.torch("2.11.0"), frameworks.torch("2.12.0")
    [line] = dry_run(user, "torch", "2.11.0", "2.12.0").json["gpu_builds"]
    assert "needs driver 580 or later" in line
    assert "--extra-index-url" in line and "/cu126" in line


def test_doctor_gives_each_frameworks_choice_and_its_reason(user, users_machine, index):
    users_machine("V100, driver 580")
    checks = {item["name"]: item for item in json.loads(user.call("doctor", "--json", *index.options).out)["checks"]}
    assert "the newest releases get CUDA 12.6" in checks["torch"]["detail"]
    assert "CUDA 13 has dropped this card (Tesla V100" in checks["jax"]["detail"]
    assert checks["tensorflow"]["ok"]
