"""Why a build cannot use the GPU, in the user's words, from what its framework said."""

import re
from collections.abc import Mapping

from bisector.model.measurement import CPU_ONLY_BUILD
from bisector.probe.protocol import CPU_ONLY

FRAMEWORKS = {"torch": "PyTorch", "jax": "JAX", "tensorflow": "TensorFlow", "onnxruntime": "ONNX Runtime"}
DRIVER_TOO_OLD = "the driver is too old for this build"
LIBRARY = (
    r"lib(?!cupti)(?:cu(?:d[an]|blas|fft|rand|solver|sparse|tensor|file)|nccl|nvrtc|nvJitLink|nvshmem)\w*\.so[.\d]*"
)
"""Those without which a framework does not use the card. TensorFlow also misses TensorRT and CUPTI, and goes on."""
CAUSES = (
    (
        r"driver version is insufficient|NVIDIA driver on your system is too old|(?:cudaError|CUDA_ERROR_)"
        r"(?:Insufficient_?Driver|Unsupported_?Ptx_?Version)|unsupported toolchain|CUDA failure 35\b",
        DRIVER_TOO_OLD,
    ),
    (
        r"no kernel image|invalid device function|CUDA_ERROR_NO_BINARY_FOR_GPU|CUDNN_STATUS_ARCH_MISMATCH"
        r"|is not compatible with the current PyTorch|CCs this version of PyTorch was built for"
        r"|PyTorch no longer supports this GPU|minimum required Cuda capability",
        "this build does not support the card",
    ),
    (rf"({LIBRARY}): cannot open", "{} is missing"),
    (rf"Could not (?:load dynamic|dlopen) library '({LIBRARY})'", "{} is missing"),
    (r"Unable to load (cu[A-Z]\w+|CUDA)\. Is it installed", "{} is missing"),
    (r"Cannot dlopen some GPU libraries", "a CUDA library is missing"),
    (r"Torch not compiled with CUDA enabled", CPU_ONLY_BUILD),
    (r"provider 'CUDAExecutionProvider' is not in available provider names", CPU_ONLY_BUILD),
)
"""The first that is found counts. A driver that is too old brings on the later complaints too."""
GAVE_UP = {
    "onnxruntime": r"Failed to create CUDAExecutionProvider|Falling back to \['CPUExecutionProvider'\]",
    "jax": r"CUDA backend failed to initialize|CUDA-enabled jaxlib is not installed|No GPU/TPU found",
    "tensorflow": r"Skipping registering GPU devices",
    "torch": r"UserWarning: CUDA initialization: ",
}
"""What each framework logs when it goes on without the card. JAX says "not installed" of a broken plugin too."""


def named_in(text: str) -> str:
    """Empty if it names none."""
    for pattern, cause in CAUSES:
        if found := re.search(pattern, text, re.IGNORECASE):
            return cause.format(*found.groups())
    return ""


def _major(version: str) -> int:
    found = re.match(r"\d+", version)
    return int(found[0]) if found else 0


def of_falling_back(refusals: Mapping[str, str], log: str, built_for: str, drivers_cuda: str) -> str:
    """Empty if nothing shows that the process looked for a GPU in vain.

    `refusals` has each framework that has no GPU, with its own words for why. A build for one CUDA runs on any
    driver of the same major version.
    """
    if cause := named_in("\n".join([*refusals.values(), log])):
        return cause
    if refusals and 0 < _major(drivers_cuda) < _major(built_for):
        return DRIVER_TOO_OLD
    if CPU_ONLY in refusals.values():
        return CPU_ONLY_BUILD
    names = list(refusals) or [name for name, pattern in GAVE_UP.items() if re.search(pattern, log)]
    return f"{FRAMEWORKS[names[0]]} finds no usable GPU" if names else ""
