"""Moves compile and autotuning caches into a candidate's own folder.

They last there from one of its processes to the next, and none starts from what the user's own runs have compiled.
"""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

ALWAYS_MOVED = (
    *("TORCHINDUCTOR_CACHE_DIR", "NUMBA_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "TORCH_EXTENSIONS_DIR"),
    *("TRITON_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "PYCUDA_CACHE_DIR", "WARP_CACHE_PATH"),
)
MOVED_IF_SET = ("TRITON_HOME", "JAX_COMPILATION_CACHE_DIR")
"""The second would switch a cache on."""
XLA_VARIABLES = ("XLA_FLAGS", "TF_XLA_FLAGS")
XLA_FOLDERS = (
    "xla_gpu_per_fusion_autotune_cache_dir",
    "xla_gpu_experimental_autotuner_cache_dir",
    "tf_xla_persistent_cache_directory",
)
XLA_FILES = ("xla_gpu_kernel_cache_file",)
"""A file of autotuning results that XLA is told to load is the user's input, and stays."""
XLA_FLAG = re.compile(rf"""--({"|".join(XLA_FOLDERS + XLA_FILES)})=("[^"]+"|'[^']+'|[^\s"']\S*)""")


def moved(variables: Mapping[str, str], folder: Path) -> dict[str, str]:
    """The variables that change."""

    def own(flag: re.Match[str]) -> str:
        path = folder / flag[1]
        if flag[1] in XLA_FOLDERS:
            with contextlib.suppress(OSError):  # older releases of XLA do not make it
                path.mkdir(parents=True, exist_ok=True)
        return f'--{flag[1]}="{path}"' if " " in str(path) else f"--{flag[1]}={path}"

    names = [*ALWAYS_MOVED, *(name for name in MOVED_IF_SET if variables.get(name))]
    changed = {name: str(folder / name.lower()) for name in names}
    return changed | {name: XLA_FLAG.sub(own, variables[name]) for name in XLA_VARIABLES if name in variables}
