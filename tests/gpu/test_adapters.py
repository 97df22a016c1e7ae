"""What the adapters make of a card. The frameworks are stand-ins, which answer as the real ones are documented to."""

from pathlib import Path

import pytest

from bisector.measure.block import BlockTask
from bisector.measure.gpu.causes import DRIVER_TOO_OLD
from bisector.model.measurement import CPU_ONLY_BUILD
from bisector.model.question import Check
from tests.explain.recorded import recorded
from tests.gpu.tasks import SUBJECTS, driver_notes, on_the_gpu, outcome, workload, write

FILES = {f"{name}.py": f"{name}.py" for name in ("torch", "jax", "onnxruntime", "cupy")}
FILES["numba/cuda/cudadrv/driver.py"] = "numba_driver.py"
CUDA = "'CUDAExecutionProvider'"
ORT = "import onnxruntime as ort\n"
NUMBA = """import numba
from numba.cuda.cudadrv import driver
manager = driver.memory_manager()
manager.memalloc(300); manager.memalloc(400); manager.allocations.clear(); manager.memalloc(100)
"""


@pytest.fixture(autouse=True)
def frameworks(this_machine, tmp_path):
    this_machine("H100, driver 535", cards=4)
    write(tmp_path, {name: (Path(__file__).parent / "standins" / file).read_text() for name, file in FILES.items()})
    write(tmp_path, {"numba/__init__.py": ""})


@pytest.mark.parametrize(
    ("source", "device", "fell_back"),
    [
        ("import torch; torch.allocate(1, 2)", "gpu", ""),
        ("import torch", "cpu", ""),
        ("import torch; torch.allocate(0)", "cpu", ""),
        ("import torch, card; card.launch(0)", "gpu", ""),
        ("import torch; torch.version.cuda = '13.0'", "cpu", DRIVER_TOO_OLD),
        ("import torch; torch.version.cuda = None", "cpu", CPU_ONLY_BUILD),
        ("import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''; import torch", "cpu", ""),
        (f"{ORT}ort.InferenceSession('m', providers=[({CUDA}, {{}})])", "gpu", ""),
        (f"{ORT}ort.InferenceSession('m', providers=['CPUExecutionProvider'])", None, ""),
        (f"{ORT}ort.available.pop(0); ort.InferenceSession('m', None, [{CUDA}])", "cpu", CPU_ONLY_BUILD),
        (
            f"{ORT}ort.has_its_libraries = False; ort.InferenceSession('m', providers=[{CUDA}])",
            "cpu",
            "ONNX Runtime finds no usable GPU",
        ),
        ("import jax; jax.start(peak=1)", "gpu", ""),
        ("import jax; jax.start(peak=0)", "cpu", ""),
        ("import jax; jax.start(error='Unable to load cuDNN. Is it installed?')", "cpu", "cuDNN is missing"),
        ("import cupy, torch; torch.allocate(0); cupy.allocate(1)", "gpu", ""),
    ],
)
def test_the_device_and_the_cause(tmp_path, source, device, fell_back):
    found = outcome(tmp_path, source)
    assert found.status == "ok", found.reason
    assert found.device == device
    assert found.fell_back == fell_back


@pytest.mark.parametrize("release", ["", "del torch._C"], ids=["today", "with no way to ask for a context"])
def test_torch_waits_for_the_devices_that_it_uses_and_opens_no_other(tmp_path, release):
    check = "assert set(torch.waited_for) == {1, 3}"
    source = f"import torch\n{release}\ntorch.allocate(1, 1); torch.allocate(1, 3)\ndef workload(): {check}"
    found = outcome(tmp_path, source, metric="gpu-memory")
    assert found.status == "ok", found.reason
    assert {card for card, _ in driver_notes(tmp_path, "contexts")} == {1, 3}


@pytest.mark.parametrize(
    ("source", "peak"),
    [
        ("import torch; torch.allocate(300, 0); torch.allocate(400, 2)", 700),
        ("import cupy; cupy.allocate(300, 1); cupy.allocate(400, 3)", 700),
        ("import cupy, torch; cupy.allocate(300); torch.allocate(400)", 700),
        ("import jax; jax.start(peak=700)", 700),
        ("import torch; torch.allocate(700); torch.cuda.reset_peak_memory_stats(); torch.allocate(100)", 700),
        (NUMBA, 700),
    ],
)
def test_gpu_memory_is_of_all_cards_and_libraries(tmp_path, source, peak):
    found = outcome(tmp_path, source, metric="gpu-memory")
    assert found.device == "gpu", found.reason
    assert found.gpu_memory == peak


def test_gpu_memory_that_no_library_tells_is_not_zero(tmp_path):
    assert outcome(tmp_path, "import card; card.launch(0)", metric="gpu-memory").status == "crashed"


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_clock_that_is_read_during_a_capture_does_not_wait(tmp_path, library):
    source = f"import card, time, {library}\n{library}.allocate(1)\nwith card.capture(): print(time.time())"
    check = Check(workload(tmp_path, source), as_posted=True)
    [found] = BlockTask(0, check, "test", SUBJECTS[:1], on_the_gpu(tmp_path))().block.outcomes
    assert found.status == "ok", found.reason


@pytest.mark.parametrize(
    "elsewhere",
    [
        "with card.capture(): start(threading.Thread(target=tick))",
        "child = multiprocessing.get_context('fork').Process(target=tick); start(child); assert not child.exitcode",
    ],
)
def test_a_clock_in_a_progress_thread_or_a_loaders_worker_does_not_wait(tmp_path, elsewhere):
    source = "import card, multiprocessing, threading, time, torch\ndef tick(): print(time.time())\n"
    source += f"def start(one): one.start(); one.join()\ntorch.allocate(1); tick()\n{elsewhere}"
    check = Check(workload(tmp_path, source), as_posted=True)
    [found] = BlockTask(0, check, "test", SUBJECTS[:1], on_the_gpu(tmp_path))().block.outcomes
    assert found.status == "ok", found.reason


def test_counting_leaves_the_script_to_fork(tmp_path):
    child = "multiprocessing.get_context('fork').Process(target=card.use)"
    source = f"import card, multiprocessing, torch\nchild = {child}\nchild.start(); child.join()\n"
    found = outcome(tmp_path, source + "assert not child.exitcode\ndef workload(): pass", metric="compiles")
    assert found.status == "ok", found.reason


def test_counting_leaves_the_script_to_choose_its_card(tmp_path):
    choice = "import os, torch; os.environ['CUDA_VISIBLE_DEVICES'] = '2'; torch.allocate(1)"
    found = outcome(tmp_path, f"{choice}\ndef workload(): pass", metric="compiles")
    assert found.status == "ok", found.reason
    assert {card for card, _ in driver_notes(tmp_path, "contexts")} == {2}


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_recorded_call_is_charged_with_the_work_that_it_queued(tmp_path, library):
    """The first call returns no array of the card's. The second is made during a capture, which a wait would spoil."""
    source = f"""import card, numpy, {library}
{library}.allocate(1)
numpy.apply_along_axis(lambda row: card.launch(0.2) or 0, 0, numpy.ones(1))
with card.capture():
    numpy.ones(1)
"""
    _, notes = recorded(tmp_path, source)
    assert max(cost.seconds for cost in notes.spent.values()) > 0.18
