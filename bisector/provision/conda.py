"""`python -m bisector.provision.conda X.Y PREFIX CACHE`: install a Python from conda-forge.

A process of its own, because the solver holds hundreds of megabytes and cannot be interrupted.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def install_python(minor: str, prefix: Path, cache: Path) -> None:
    channel = os.environ.get("BISECTOR_CONDA_CHANNEL", "conda-forge")
    gateway = Gateway(cache_dir=cache / "conda/repodata")
    # The build string keeps out PyPy, and the free-threaded builds.
    build = "*_cpython" if int(minor[2:]) < 13 else f"*_cp{minor.replace('.', '')}"
    specs = [f"python {minor}.* {build}"]
    records = await solve([channel], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=cache / "conda/packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_python(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    os._exit(0)  # its threads can crash the interpreter's shutdown
