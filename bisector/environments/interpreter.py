"""Finds a Python on this machine, or takes one from conda-forge."""

import glob
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import count, takewhile
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import Cache
from bisector.environments.inventory import ALONE, Inventory, ask
from bisector.errors import CannotMeasure, InputError

OLDEST_MINOR = 6
"""The probe needs Python 3.6."""
EARLY = {"3.6": date(2016, 12, 23), "3.7": date(2018, 6, 27)}
OURS = f"3.{sys.version_info.minor}"


def released(python: str) -> date:
    """From 3.8, in 2019, there is one each October."""
    years_since_3_8 = int(python.split(".")[1]) - 8
    return EARLY.get(python) or date(2019 + years_since_3_8, 10, 15)


def known_pythons() -> list[str]:
    """Oldest first."""
    pythons = (f"3.{minor}" for minor in count(OLDEST_MINOR))
    return list(takewhile(lambda python: released(python) <= date.today() or python == OURS, pythons))


@dataclass(frozen=True)
class Interpreter:
    path: str
    version: str

    @property
    def minor(self) -> str:
        return self.version.rpartition(".")[0]

    @property
    def prefix(self) -> str:
        return str(Path(self.path).parent.parent)


def interpreter_of(inventory: Inventory | None) -> Interpreter | None:
    """None unless it is a Python 3 that the probe can run on."""
    if inventory and inventory.is_complete and inventory.version.startswith("3."):
        return Interpreter(os.path.realpath(inventory.executable), inventory.version)
    return None


@cache
def inspect(path: str) -> Interpreter | None:
    return interpreter_of(ask(path, ALONE))


def minor_of(python: str) -> str:
    """`X.Y` for `--python X.Y`, `X.Y.Z` or a path."""
    if found := re.fullmatch(r"(?:python)?(\d\.\d+)(\.\d+)?", python):
        minor = found[1]
    elif interpreter := inspect(python):
        minor = interpreter.minor
    else:
        raise InputError(f"--python {python} is neither a version such as 3.11 nor a Python 3 that runs.")
    if minor not in known_pythons():
        raise InputError(f"Python {minor} cannot be used. Choose from 3.6 to {known_pythons()[-1]}.")
    return minor


@cache
def installed_paths(python: str) -> tuple[str, ...]:
    """Where this machine may keep that Python: ours, on the PATH, pyenv's and uv's."""
    if os.environ.get("BISECTOR_DOWNLOAD_PYTHON"):
        return ()
    pyenv = os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv")
    uv = os.path.expanduser("~/.local/share/uv/python")
    folders = [entry for entry in os.get_exec_path() if "shims" not in entry]
    # Unlike Path.glob, glob.glob passes over a folder that we may not read.
    folders += glob.glob(f"{glob.escape(pyenv)}/versions/{python}.*/bin")
    folders += glob.glob(f"{glob.escape(uv)}/cpython-{python}.*/bin")
    paths = [os.path.join(folder, f"python{python}") for folder in folders]
    if python == OURS:
        paths.insert(0, os.path.realpath(sys.executable))
    return tuple(path for path in paths if os.access(path, os.X_OK))


def from_conda_forge(specs: Sequence[str], prefix: Path, store: Cache, activity: Activity) -> str:
    """Why they could not be installed. Empty when they were."""
    command = [sys.executable, "-m", "bisector.environments.conda", str(prefix), str(store.own("conda")), *specs]
    status, output = activity.run(command, os.environ)
    return (output.strip().splitlines() or [f"exit status {status}"])[-1] if status else ""


def obtain(python: str, store: Cache, activity: Activity, portable: bool = False) -> Interpreter:
    """`portable` asks for one that brings its own libraries, and so runs inside any image with glibc."""
    if os.sep in python and (interpreter := inspect(python)):
        return interpreter
    minor = minor_of(python)
    for path in () if portable else installed_paths(minor):
        if (interpreter := inspect(path)) and interpreter.minor == minor:
            return interpreter

    def make(folder: Path) -> None:
        with activity.doing(f"downloading Python {minor}", announce=True):
            # The build string keeps out PyPy, and the free-threaded builds.
            build = "*_cpython" if int(minor[2:]) < 13 else f"*_cp{minor.replace('.', '')}"
            cause = from_conda_forge([f"python {minor}.* {build}"], folder, store, activity)
        if cause or not inspect(str(folder / "bin/python")):
            raise CannotMeasure(
                f"Python {minor} is not on this machine, and conda-forge did not supply it "
                f"({cause or 'it does not run here'}). Install it, or give --python PATH."
            )

    folder, _ = store.get("pythons", minor, make)
    if not (interpreter := inspect(str(folder / "bin/python"))):
        raise CannotMeasure(f"The Python in {folder} no longer runs. Delete that folder.")
    return interpreter
