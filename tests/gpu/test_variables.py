"""What a process finds around it: its own compile caches, its build's libraries and programs, and the card."""

import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bisector.errors import CannotMeasure
from bisector.measure import compile_caches
from bisector.measure.session import Subject
from bisector.measure.starting import session
from bisector.measure.transports import ProcessTransport, docker
from bisector.model.candidate import Environment
from bisector.probe.protocol import Finish, FirstCall, Loaded
from tests import conftest
from tests.gpu.machines import uuid
from tests.gpu.tasks import FOUR, block, on_the_gpu, workload

PRINT_VARIABLES = "import json, os\nprint(json.dumps(dict(os.environ)))"


def test_each_candidate_has_its_own_compile_caches(tmp_path, monkeypatch):
    for name in ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"):
        monkeypatch.setenv(name, "/shared")
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_per_fusion_autotune_cache_dir=/shared --xla_dump_to=/dump")
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    setting = on_the_gpu(tmp_path)
    output = block(tmp_path, PRINT_VARIABLES, sides=2, setting=setting).output
    one, other = (json.loads(output[name]) for name in "ab")
    for name, seen in zip("ab", (one, other), strict=True):
        autotuning, dump = (flag.partition("=")[2] for flag in seen["XLA_FLAGS"].split())
        names = "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR"
        assert all(
            Path(folder).is_relative_to(setting.views.compile_caches(name))
            for folder in (autotuning, *map(seen.get, names))
        )
        assert Path(autotuning).is_dir()
        assert dump == "/dump"
        assert "JAX_COMPILATION_CACHE_DIR" not in seen  # it would switch that cache on


def test_xlas_flags_survive_spaces(tmp_path):
    flags = '--xla_gpu_kernel_cache_file="/my files/kernels" --xla_gpu_load_autotune_results_from=/mine'
    assert shlex.split(compile_caches.moved({"XLA_FLAGS": flags}, tmp_path / "a b")["XLA_FLAGS"]) == [
        f"--xla_gpu_kernel_cache_file={tmp_path}/a b/xla_gpu_kernel_cache_file",
        "--xla_gpu_load_autotune_results_from=/mine",
    ]


@pytest.mark.parametrize(
    ("users", "flags"),
    [
        ("", '--xla_gpu_cuda_data_dir="/our cuda"'),
        ("--xla_gpu_cuda_data_dir=/mine", "--xla_gpu_cuda_data_dir=/mine"),
        ("/file/of/flags", "/file/of/flags"),
    ],
)
def test_the_users_own_choice_for_xla_stands(tmp_path, users, flags):
    launch = conftest.launch_of(Environment("", "python", "", "", xla_cuda="/our cuda"), tmp_path)
    assert launch.variables_over({}, {"XLA_FLAGS": users}, is_venv=False)["XLA_FLAGS"] == flags


@pytest.fixture
def image(base_image):
    return Environment("", "/usr/bin/python3", "", "", image=base_image, image_id=base_image)


@pytest.mark.parametrize("where", ["process", pytest.param("container", marks=pytest.mark.docker)])
def test_a_build_finds_its_libraries_and_programs(request, tmp_path, where):
    folders = [tmp_path / name for name in ("work", "venv", "bin", "lib", "cuda")]
    for folder in folders:
        folder.mkdir()
    venv, programs, libraries, xla = map(str, folders[1:])
    made, transport = Environment("", sys.executable, "", ""), ProcessTransport
    if where == "container":
        made, transport = request.getfixturevalue("image"), docker.DockerTransport
    made = replace(made, mounts=(venv,), programs=(programs,), libraries=(libraries,), xla_cuda=xla)
    transport = transport((("LD_LIBRARY_PATH", "/mine"), ("XLA_FLAGS", "--mine")))
    setting = conftest.setting(tmp_path, transport=transport, mounted=() if where == "container" else None)
    script = workload(folders[0], f"{PRINT_VARIABLES}\nassert all(map(os.path.isdir, {[programs, libraries, xla]}))")
    with session(Subject("a", made), setting, script) as opened:
        opened.load(script)
        opened.receive(Loaded)
        opened.ask(FirstCall())
        assert opened.ask(Finish()), opened.log
    seen = json.loads(opened.log)
    assert seen["PATH"].split(":")[:2] == [str(Path(made.executable).parent), programs]
    assert seen["LD_LIBRARY_PATH"].split(":")[:2] == [libraries, "/mine"]
    assert seen["XLA_FLAGS"] == f"--mine --xla_gpu_cuda_data_dir={xla}"


@pytest.mark.docker
def test_the_import_check_asks_the_engine_for_the_cards(this_machine, image, monkeypatch, tmp_path):
    """No engine can give these cards, so the test ends at its refusal."""
    this_machine(FOUR)
    created, create = [], docker.create

    def kept(*arguments, **options):
        created.append(create(*arguments, **options))
        return created[-1]

    monkeypatch.setattr(docker, "create", kept)
    setting = on_the_gpu(tmp_path, mounted=(), transport=docker.DockerTransport((("CUDA_VISIBLE_DEVICES", "2,1"),)))
    with pytest.raises(CannotMeasure, match="Docker could not start"), session(Subject("a", image), setting, None):
        pass
    [container] = created
    [asked] = container.attrs["HostConfig"]["DeviceRequests"]
    assert asked["DeviceIDs"] == [uuid(2), uuid(1)]
    assert asked["Capabilities"] == [["gpu"]]
    assert "CUDA_VISIBLE_DEVICES=1,0" in container.attrs["Config"]["Env"]
    assert not docker.engine().containers.list(all=True, filters={"id": container.id})
