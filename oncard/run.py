"""Runs the GPU tests with no network, over an environment that has the GPU libraries and stays as it is.

Arguments after the part go to pytest, as in `-k jax`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from oncard.needs import PACK, ROOT

SETTINGS = "BISECTOR_GPU_TESTS"
"""The variable by which the options reach tests/oncard/conftest.py."""
PARTS = ("timing", "jobs", "programs", "diagnose")
"""Each is a file in tests/oncard/. The most telling comes first."""
PYTEST = ("-m", "gpu", "-v", "--capture=no", "--tb=short", "--no-header", "-p", "no:cacheprovider")


def python_in(base: Path) -> Path:
    """Links are not followed, since a venv's Python is one."""
    python = base.absolute() / "bin/python" if base.is_dir() else base.absolute()
    if not python.is_file():
        sys.exit(f"There is no {python}. Give --base-env the folder of an environment, or its Python.")
    return python


def unpack(pack: Path, python: Path, scratch: Path) -> Path:
    """With the pack's own uv, so that the base needs no pip. Returns the folder of packages."""
    wheels, uv, packages = sorted(pack.glob("*.whl")), scratch / "uv", scratch / "packages"
    uv_wheel = next((wheel for wheel in wheels if wheel.name.startswith("uv-")), None)
    if uv_wheel is None:
        sys.exit(f"{pack} holds no pack. Run ./dev pack-gpu on a machine with a network, and bring that folder.")
    with zipfile.ZipFile(uv_wheel) as archive:
        [program] = [name for name in archive.namelist() if name.endswith("/scripts/uv")]
        uv.write_bytes(archive.read(program))
    uv.chmod(0o755)
    alone = "--no-config", "--no-cache", "--offline", "--no-index", "--no-deps"
    command: list[str | Path] = [uv, "pip", "install", "--quiet", *alone, "--python", python, "--target", packages]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    if subprocess.run([*command, *wheels], env=variables).returncode:
        sys.exit(f"The pack does not install for {python}. If it is for another Python, pack with --python X.Y.")
    return packages


def variables_for(packages: Path, scratch: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return kept | {
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(packages)]),
        "PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), str(packages / "bin")]),
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),  # or Python would write it into the base
        "PYTHONNOUSERSITE": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # the base's plugins are not ours, and some import a framework
        "BISECTOR_CACHE_DIR": str(scratch / "cache"),
    }


def require_packages(python: Path, variables: dict[str, str]) -> None:
    answer = subprocess.run([python, "-m", "oncard.needs"], env=variables, capture_output=True, text=True)
    if answer.returncode or answer.stdout:
        sys.exit(f"The tests cannot start with {python} and this pack:\n{answer.stdout}{answer.stderr}".strip())


def options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev test-gpu", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("part", choices=PARTS)
    add("--out", type=Path, default=ROOT / "gpu-results", metavar="DIR", help="for the figures (gpu-results)")
    add("--base-env", type=Path, default=Path(sys.executable), metavar="PATH", help="default: that of python3")
    add("--pack", type=Path, default=PACK, metavar="DIR", help="what ./dev pack-gpu made (gpu-pack)")
    add("--minutes", type=float, default=8, help="measuring stops after this long (8)")
    add("--rehearse", action="store_true", help="use the CPU, with large steps and wide tolerances")
    return parser


def main() -> int:
    started = time.time()
    given, for_pytest = options().parse_known_args()
    python = python_in(given.base_env)
    with tempfile.TemporaryDirectory(prefix="gpu-tests-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        variables = variables_for(unpack(given.pack, python, scratch), scratch)
        require_packages(python, variables)
        settings = {"out": str(given.out.absolute()), "started": started, "minutes": given.minutes}
        variables[SETTINGS] = json.dumps(settings | {"on_card": not given.rehearse})
        files = (f"tests/oncard/test_{name}.py" for name in (given.part, "base"))
        command = [str(python), "-m", "pytest", *files, *PYTEST, f"--basetemp={scratch / 'tests'}"]
        return subprocess.run([*command, *for_pytest], cwd=ROOT, env=variables).returncode


if __name__ == "__main__":
    sys.exit(main())
