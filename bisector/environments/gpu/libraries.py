"""Where an environment's CUDA is: in NVIDIA's wheels, in a base environment, or in packages from conda-forge."""

import os
import re
from dataclasses import replace
from pathlib import Path

from bisector.cache import digest
from bisector.environments.gpu import cuda
from bisector.environments.gpu.frameworks import frameworks_in
from bisector.environments.interpreter import from_conda_forge
from bisector.environments.recipes import Build, Recipes
from bisector.environments.target import Target
from bisector.errors import CannotMeasure
from bisector.model.candidate import Environment
from bisector.packages.uv import Uv

OF_CUDA = re.compile(r"lib(cu(?!rl|ps|rses)|nv|npp|nccl).*\.so.*")
"""A conda prefix has libstdc++ and the like too, which must not stand in for the system's in a workload's children."""
ONLY_CUDA = "only-cuda"
"""The folder of links to those."""


def with_cuda(environment: Environment, uv: Uv, recipes: Recipes, target: Target) -> Environment:
    """NVIDIA's wheels go on the loader's path for every framework.

    TensorFlow 2.16.1 and 2.21.0 do not find some of theirs otherwise, and a CUDA of the system's that is on the user's
    LD_LIBRARY_PATH would be loaded in place of the one that was installed.
    """
    venv, versions = Path(environment.executable).parents[1], environment.versions()
    frameworks = frameworks_in(versions, recipes, uv.index, target)
    builds = {item.distribution: build for item in frameworks if (build := item.build_among(versions))}
    of_base = _of_the_base(uv, target)
    lacking = [build for build in builds.values() if build.conda and not cuda.why_not(build, target)]
    lacking = [build for build in lacking if not all(cuda.is_in(of_base, name) for name in build.libraries)]
    of_conda = [folder for build in lacking for folder in _of_conda_forge(build, uv, target)]
    of_wheels = sorted(map(str, venv.glob("lib/python*/site-packages/nvidia/*/lib")))
    compiler = next(venv.glob("lib/python*/site-packages/nvidia/cuda_nvcc"), None)
    needs_telling = compiler and any(build.conda for build in builds.values())  # later releases look in the wheel
    return replace(
        environment,
        gpu_builds={name: build.title for name, build in builds.items()},
        libraries=(*of_conda, *of_wheels, *of_base),
        programs=(str(compiler / "bin"),) if compiler else (),
        xla_cuda=str(compiler) if needs_telling else "",
        mounts=(*environment.mounts, *map(os.path.dirname, of_conda)),
    )


def _link_cuda(prefix: Path, folder: Path) -> None:
    (folder / ONLY_CUDA).mkdir()
    for library in (prefix / "lib").glob("*"):
        if OF_CUDA.fullmatch(library.name):
            (folder / ONLY_CUDA / library.name).symlink_to(library)


def _of_the_base(uv: Uv, target: Target) -> list[str]:
    base = target.base_env
    if not (base and base.owns_its_prefix):
        return []
    if not (names := sorted(path.name for path in (base.prefix / "lib").glob("*") if OF_CUDA.fullmatch(path.name))):
        return []
    folder, _ = uv.cache.get("cuda", digest(base.prefix, names), lambda folder: _link_cuda(base.prefix, folder))
    return [str(folder / ONLY_CUDA)]


def _of_conda_forge(build: Build, uv: Uv, target: Target) -> list[str]:
    """Empty where conda-forge is out of reach, and the machine has that CUDA itself."""

    def make(folder: Path) -> None:
        with uv.activity.doing(f"downloading {build.title} and cuDNN", announce=True):
            cause = from_conda_forge(build.conda, folder, uv.cache, uv.activity)
        if cause:
            raise CannotMeasure(
                f"conda-forge did not supply {build.title} ({cause}). Try again, put that CUDA's libraries on "
                "LD_LIBRARY_PATH, or use --device cpu if the metric needs no GPU."
            )
        _link_cuda(folder, folder)

    try:
        return [str(uv.cache.get("cuda", digest(build.conda), make)[0] / ONLY_CUDA)]
    except CannotMeasure:
        if cuda.missing_libraries(build, target):
            raise
        return []
