"""Whole runs on a GPU build: what is installed, and who is to blame."""

import pytest

from tests.gpu.frameworks import installed
from tests.wheelhouse import PRINTED, Wheelhouse, static_index

H100 = "H100, driver 535"
QUICK = ("--no-latest", "--no-profile")


def day(month):
    return f"2025-{month:02}-01"


def test_where_the_build_has_to_change_that_change_is_measured_alone(user, users_machine, frameworks):
    users_machine(H100)
    frameworks.workload("torch")
    for version, cost in {"2.5.0+cu124": 1, "2.6.0+cu124": 1, "2.6.0+cu126": 3, "2.7.0+cu126": 3}.items():
        frameworks.torch(version, cost=cost)
    done = user.bisect("2.5.0", "2.7.0", *QUICK)
    assert done.json["device"] == "gpu"
    assert done.json["last_good"] == "2.6.0+cu124"
    assert done.json["first_bad"] == "2.6.0+cu126"
    assert done.json["culprit"] == {"package": "CUDA build", "from": "CUDA 12.4", "to": "CUDA 12.6"}
    assert "at 2.6.0, which is measured in both" in done.warnings()["cuda-changes"]
    assert "cuda-changed" not in done.warnings()


def test_a_step_that_changes_both_the_release_and_the_build_says_so(user, users_machine, frameworks):
    users_machine(H100)
    frameworks.workload("torch")
    frameworks.torch("2.5.0+cu124")
    frameworks.torch("2.7.0+cu126", cost=3)
    message = user.bisect("2.5.0", "2.7.0", *QUICK).warnings()["cuda-changed"]
    assert "torch is built for CUDA 12.4 in 2.5.0+cu124 and for CUDA 12.6 in 2.7.0+cu126" in message


def test_the_default_wheels_changing_cuda_is_no_slow_release(user, users_machine, frameworks):
    """The default wheel of 2.7 is for another CUDA than that of 2.6, and is slower for it."""
    users_machine(H100)
    frameworks.workload("torch")
    for version, cost in {"2.6.0": 1, "2.7.0": 3, "2.6.0+cu126": 3, "2.7.0+cu126": 3}.items():
        frameworks.torch(version, cost=cost)
    done = user.bisect("2.6.0", "2.7.0", *QUICK)
    assert done.json["verdict"] == "no_regression"
    assert "2.6.0+cu124 and 2.7.0+cu126" in done.warnings()["cuda-held"]


def test_cudnn_is_named_when_it_is_the_cause(user, users_machine, frameworks):
    users_machine(H100)
    frameworks.workload("tensorflow")
    for minor, cost in {3: 1, 4: 1, 5: 3, 6: 3}.items():
        frameworks.cudnn(f"9.{minor}", cost)
    frameworks.tensorflow("2.18.0", "==9.3"), frameworks.tensorflow("2.19.0", "==9.6")
    result = user.bisect("2.18.0", "2.19.0", *QUICK).json
    assert result["device"] == "gpu"
    assert result["first_bad"] == "2.19.0"
    assert result["culprit"] == {"package": "nvidia-cudnn-cu12", "from": "9.4", "to": "9.5"}


def test_a_framework_that_runs_only_with_its_own_cudnn_answers_for_it(user, users_machine, frameworks):
    users_machine(H100)
    frameworks.workload("tensorflow")
    frameworks.cudnn("8.9"), frameworks.cudnn("9.3")
    frameworks.tensorflow("2.17.1", "==8.9"), frameworks.tensorflow("2.18.0", "==9.3", cost=3)
    result = user.bisect("2.17.1", "2.18.0", *QUICK).json
    assert result["culprit"]["package"] == "tensorflow"
    assert result["moved_with"] == ["nvidia-cudnn-cu12"]
    assert result["ratio"]["estimate"] == pytest.approx(3)


def test_an_old_card_gets_the_last_cudnn_that_supports_it(user, users_machine, frameworks):
    users_machine("V100, driver 535")
    frameworks.workload("tensorflow")
    frameworks.cudnn("9.10"), frameworks.cudnn("9.11")
    frameworks.tensorflow("2.20.0", ">=9.3"), frameworks.tensorflow("2.21.0", ">=9.3")
    done = user.bisect("2.20.0", "2.21.0", *QUICK)
    assert [each["nvidia-cudnn-cu12"] for each in installed(done).values()] == ["9.10", "9.10"]


@pytest.mark.slow
def test_a_dependency_gets_its_gpu_build_and_is_bisected_in_it(user, users_machine, frameworks, index):
    """Each plugin comes out after its JAX, and after the release of `demo` that takes it."""
    users_machine(H100)
    for month, (version, cost) in enumerate({"0.5.1": 1, "0.6.0": 1, "0.6.1": 3, "0.6.2": 3}.items(), start=1):
        frameworks.jax(version, cost, day=day(month), plugins_day=f"2025-{month:02}-09")
    for minor, month in enumerate((1, 4)):
        user.house.add("demo", f"1.{minor}", "from jax import cost", requires=["jax"], day=day(month))
    done = user.bisect("1.0", "1.1", *QUICK, sources=index.options)
    assert done.json["device"] == "gpu"
    assert done.json["culprit"] == {"package": "jax", "from": "0.6.0", "to": "0.6.1"}
    for versions in installed(done).values():
        assert versions["jax"] == versions["jaxlib"] == versions["jax-cuda12-plugin"] == versions["jax-cuda12-pjrt"]


def test_a_dependency_gives_way_to_its_last_release_that_runs_here(user, users_machine, frameworks):
    users_machine(H100)
    frameworks.torch("2.10.0"), frameworks.torch("2.11.0", cuda="13")
    for minor in range(2):
        user.house.add(
            "demo", f"1.{minor}", f"import torch\ncost = lambda: torch.cost() * {3**minor}", requires=["torch"]
        )
    done = user.bisect("1.0", "1.1", *QUICK)
    assert done.json["device"] == "gpu"
    assert done.json["first_bad"] == "1.1"
    assert "torch 2.10.0 in place of 2.11.0, since its build for CUDA 13.0 needs" in done.warnings()["dependencies"]


@pytest.mark.parametrize(
    ("package", "old", "new", "added"),
    [
        ("tensorflow", "2.18.0", "2.19.0", ("nvidia-cudnn-cu12", "9.3")),
        ("jax", "0.6.0", "0.6.1", ("jax-cuda12-plugin", "0.6.1")),
        ("torch", "2.10.0", "2.11.0", ("torch", "2.11.0+cu128")),
    ],
)
@pytest.mark.slow
def test_a_lock_that_was_made_without_a_gpu_gets_the_gpu_build(
    user, users_machine, frameworks, package, old, new, added
):
    users_machine(H100)
    frameworks.workload(package)
    frameworks.cudnn("9.3")
    for name, version, cost in (("old.txt", old, 1), ("new.txt", new, 3)):
        user.write(name, f"{package}=={version}\n" + f"jaxlib=={version}\n" * (package == "jax"))
        if package == "tensorflow":
            frameworks.tensorflow(version, "==9.3", cost)
        elif package == "jax":
            frameworks.jax(version, cost)
        else:
            frameworks.torch(version, "13" if version == new else "12", cost)
            frameworks.torch(f"{version}+cu128", cost=cost)
    done = user.measure("gate", "--workload", "work.py", "--baseline", "old.txt", "--candidate", "new.txt", *PRINTED)
    assert done.code == 1, done.err
    assert done.json["device"] == "gpu"
    assert added in installed(done)["new.txt"].items()


def test_nightlies_come_from_the_index_of_the_ranges_build(user, users_machine, frameworks, index):
    users_machine(H100)
    frameworks.workload("torch")
    for label in ("cu126", "cu130"):
        frameworks.house = Wheelhouse(user.home / label)
        for night, cost in enumerate((1, 3, 3), start=1):
            frameworks.torch(f"2.13.0.dev2026060{night}+{label}", label[2:4], cost)
        static_index(frameworks.house, user.home / "nightly" / label)
    frameworks.house = user.house
    frameworks.torch("2.12.0", "13"), frameworks.torch("2.12.0+cu126")
    user.write("torch.toml", frameworks.torch_recipe(user.home.as_uri()))
    result = user.bisect("2.12.0", "nightly", "--recipe", "torch.toml", *QUICK, sources=index.options).json
    assert result["device"] == "gpu"
    assert result["first_bad"] == "2.13.0.dev20260602+cu126"


def test_a_nightly_of_tensorflow_gets_its_own_keras_and_cuda(user, users_machine, frameworks):
    users_machine(H100)
    user.write("work.py", "import keras, tensorflow\nprint('cost', tensorflow.cost() * keras.COST)")
    frameworks.cudnn("9.3")
    user.house.add("keras", "3.0", "COST = 1")
    user.house.add("keras-nightly", "3.1.dev20260601", "COST = 3", module="keras")
    frameworks.tensorflow("2.21.0", "==9.3", requires=["keras"])
    frameworks.tensorflow("2.22.0.dev20260601", "==9.3", name="tf-nightly", requires=["keras-nightly>=3.0.dev0"])
    words = "--package", "tensorflow", "--baseline", "2.21.0", "--candidate", "nightly", *PRINTED
    done = user.measure("gate", "--workload", "work.py", *words)
    assert done.code == 1, done.err
    assert done.json["device"] == "gpu"
    assert set(installed(done)["2.22.0.dev20260601"]) == {"tf-nightly", "keras-nightly", "nvidia-cudnn-cu12"}


@pytest.mark.slow
def test_releases_come_from_the_builds_own_index(user, users_machine, frameworks):
    """That is asked only beside the default index, so the package has a name which that does not know."""
    users_machine(H100)
    name = "bisector-test-framework"
    frameworks.workload(name.replace("-", "_"))
    for house, label, cuda in ((user.house, "", "13"), (Wheelhouse(user.home / "own"), "+cu126", "12")):
        frameworks.house = house
        for version, cost in {"2.11.0": 1, "2.12.0": 3}.items():
            frameworks.torch(version + label, cuda, cost, name=name)
    static_index(frameworks.house, user.home / "cu126", "*.whl")
    user.write("own.toml", frameworks.torch_recipe(user.home.as_uri()).replace('name = "torch"', f'name = "{name}"'))
    places = "--find-links", user.house.folder
    result = user.bisect("2.11.0", "2.12.0", "--package", name, "--recipe", "own.toml", *QUICK, sources=places).json
    assert result["device"] == "gpu"
    assert result["first_bad"] == "2.12.0+cu126"
