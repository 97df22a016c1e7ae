"""The frameworks' own messages, and what we make of them."""

import pytest

from bisector.measure.gpu.causes import DRIVER_TOO_OLD, of_falling_back
from bisector.model.measurement import CPU_ONLY_BUILD
from bisector.probe.protocol import CPU_ONLY

DROPPED = "this build does not support the card"
NO_FILE = "cannot open shared object file: No such file or directory"
MESSAGES = {
    "UserWarning: CUDA initialization: The NVIDIA driver on your system is too old (found version 12020).": (
        DRIVER_TOO_OLD
    ),
    "cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version": DRIVER_TOO_OLD,
    "[222] Call to cuLinkAddData results in CUDA_ERROR_UNSUPPORTED_PTX_VERSION": DRIVER_TOO_OLD,
    "CUDA error: the provided PTX was compiled with an unsupported toolchain.": DRIVER_TOO_OLD,
    "CUDA error: no kernel image is available for execution on the device": DROPPED,
    "NVIDIA H100 with CUDA capability sm_90 is not compatible with the current PyTorch installation.": DROPPED,
    "with Cuda compute capability 3.0. The minimum required Cuda capability is 3.5.": DROPPED,
    f"ImportError: libcublas.so.9.0: {NO_FILE}": "libcublas.so.9.0 is missing",
    f"Could not load dynamic library 'libcudnn.so.8'; dlerror: libcudnn.so.8: {NO_FILE}": "libcudnn.so.8 is missing",
    f"Failed to load library libonnxruntime_providers_cuda.so with error: libcublasLt.so.12: {NO_FILE}": (
        "libcublasLt.so.12 is missing"
    ),
    "CUDA backend failed to initialize: Unable to load cuSPARSE. Is it installed?": "cuSPARSE is missing",
    "Cannot dlopen some GPU libraries. Please make sure the missing libraries": "a CUDA library is missing",
    "AssertionError: Torch not compiled with CUDA enabled": CPU_ONLY_BUILD,
    "Specified provider 'CUDAExecutionProvider' is not in available provider names.": CPU_ONLY_BUILD,
    "Failed to create CUDAExecutionProvider. Require cuDNN 9.* and CUDA 12.*.": "ONNX Runtime finds no usable GPU",
    "No GPU/TPU found, falling back to CPU. (Set TF_CPP_MIN_LOG_LEVEL=0": "JAX finds no usable GPU",
    "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.": (
        "JAX finds no usable GPU"
    ),
    "UserWarning: CUDA initialization: CUDA unknown error": "PyTorch finds no usable GPU",
    f"Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: {NO_FILE}": "",
    f"Could not load dynamic library 'libcupti.so.11.2'; dlerror: libcupti.so.11.2: {NO_FILE}": "",
    f"ImportError: libcurl.so.4: {NO_FILE}": "",
    "Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN": "",
}


@pytest.mark.parametrize(("log", "cause"), MESSAGES.items())
def test_a_line_in_the_log(log, cause):
    assert of_falling_back({}, log, "", "") == cause


@pytest.mark.parametrize(
    ("refusals", "log", "built_for", "cause"),
    [
        ({"torch": ""}, "", "13.0", DRIVER_TOO_OLD),
        ({"torch": ""}, "", "12.8", "PyTorch finds no usable GPU"),
        ({}, "", "13.0", ""),
        ({"jax": CPU_ONLY}, "a CUDA-enabled jaxlib is not installed", "", CPU_ONLY_BUILD),
        ({"jax": "driver version is insufficient"}, f"libcudnn.so.9: {NO_FILE}", "", DRIVER_TOO_OLD),
    ],
)
def test_a_refusal_on_a_driver_for_cuda_12_2(refusals, log, built_for, cause):
    assert of_falling_back(refusals, log, built_for, "12.2") == cause
