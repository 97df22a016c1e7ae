"""Whether a path that the user typed is an environment, and which Python is its own."""

import os
import re
import shutil
from pathlib import Path

from bisector.environments.interpreter import inspect, minor_of
from bisector.errors import InputError
from bisector.packages.places import is_project

MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
PYTHON_PROGRAM = re.compile(r"(python|pypy)(\d(\.\d+)?[a-z]?)?")


def is_marked(folder: Path) -> bool:
    """A venv or a conda environment is. A system's Python shares /usr with everything else."""
    return any(os.path.exists(folder / mark) for mark in MARKS_OF_AN_ENVIRONMENT)


def python_at(path: Path) -> Path:
    choices = [path / "bin/python", path / "bin/python3"] if os.path.isdir(path) else [path]
    return next(filter(os.path.exists, choices), choices[0])


def python_of(path: str) -> str:
    """The interpreter of `--base-env PATH`, which is an environment's folder or its Python."""
    given = Path(path).expanduser().absolute()
    python = str(python_at(given))
    if not inspect(python):
        problem = "has no Python that runs" if given.exists() else "does not exist"
        raise InputError(f"--base-env {path} {problem}. Give the folder of a venv or conda environment, or its python.")
    minor_of(python)  # refuses one that is too old
    return python


def place_of_environment(text: str) -> str | None:
    """The absolute path of an environment's folder or of an interpreter. None for anything else.

    A folder that is also a project is taken as the project, so there the path of its Python stands for it.
    """
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if text and os.path.isdir(path):
        return str(path) if not is_project(path) and (is_marked(path) or os.path.exists(python_at(path))) else None
    if "/" not in text and PYTHON_PROGRAM.fullmatch(text) and not os.path.lexists(path):
        path = Path(shutil.which(text) or path).absolute()
    if not (PYTHON_PROGRAM.fullmatch(path.name) and os.path.lexists(path)):
        return None
    top = path.parent.parent
    stands_for_its_folder = is_marked(top) and not is_project(top) and python_at(top).resolve() == path.resolve()
    return str(top if stands_for_its_folder and path.parent.name == "bin" else path)


def spelling_as_environment(text: str) -> str | None:
    """For a version that was read as a release or a project, though a folder of that name is an environment."""
    folder = Path(text).absolute()
    return os.path.join(".", os.path.relpath(python_at(folder))) if text and is_marked(folder) else None
