"""`python -m bisector.environments.conda PREFIX CACHE SPEC...`: install packages from conda-forge.

A process of its own, because the solver holds hundreds of megabytes and cannot be interrupted.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def install_packages(prefix: Path, cache: Path, specs: list[str]) -> None:
    channel = os.environ.get("BISECTOR_CONDA_CHANNEL", "conda-forge")
    gateway = Gateway(cache_dir=cache / "repodata")
    records = await solve([channel], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_packages(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    os._exit(0)  # its threads can crash the interpreter's shutdown
