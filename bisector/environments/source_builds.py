"""Builds a wheel from an sdist, a project folder or a checkout. The user's own folders are never written to."""

import os
import shlex
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from uv import find_uv_bin

from bisector.cache import digest
from bisector.environments.interpreter import Interpreter
from bisector.errors import Unusable
from bisector.packages.index.download import LocalFile, hashed
from bisector.packages.uv import Uv, UvFailed, raise_if_not_its_fault

LEFT_BEHIND = {"__pycache__", "bisect-runs", "node_modules", ".tox", ".nox", ".mypy_cache", ".pytest_cache"}
MARKS_OF_OTHER_FOLDERS = ("pyvenv.cfg", "journal.jsonl")
"""A venv or a run folder inside a project is no part of it."""
LARGE_DATA = 16 << 20
"""Bytes. A project may hold gigabytes of data, so such a file is neither read nor copied unless it is packed."""


def cached_wheel(uv: Uv, key: str, label: str, build: Callable[[Path, Path], object]) -> LocalFile:
    """`build` gets a scratch folder, and the folder to put the wheel in."""

    def make(folder: Path) -> None:
        with uv.activity.doing(f"building a wheel of {label}", announce=True), uv.cache.scratch() as scratch:
            build(scratch, folder)
        if not any(folder.glob("*.whl")):
            raise Unusable("the build made no wheel")

    folder, _ = uv.cache.get("wheels", key, make)
    return hashed(min(folder.glob("*.whl")))


def wheel_of_sdist(uv: Uv, sdist: LocalFile, python: Interpreter) -> LocalFile:
    key = digest(sdist.sha256, python)
    return cached_wheel(uv, key, sdist.path.name, lambda _, out: uv.build_wheel(sdist.path, out, python.path))


def _unwanted(project: Path, cache: Path, folder: str, names: list[str]) -> set[str]:
    """Earlier build output would be packed in place of the current source."""
    paths = [Path(folder, name) for name in names]
    return {
        path.name
        for path in paths
        if path.name in LEFT_BEHIND
        or path in (project / "build", project / "dist", cache)
        or any(os.path.isfile(path / mark) for mark in MARKS_OF_OTHER_FOLDERS)
    }


def _fingerprint(file: Path) -> str:
    facts = file.stat()
    is_read = facts.st_size < LARGE_DATA and os.access(file, os.R_OK)
    return hashed(file).sha256 if is_read else f"{facts.st_size} {facts.st_mtime_ns}"


def _copy(source: str, target: str) -> None:
    """A socket, a pipe or a file that we may not read is left behind."""
    if os.path.isfile(source) and os.access(source, os.R_OK):
        is_data = os.path.getsize(source) >= LARGE_DATA and not source.endswith((".so", ".a", ".o"))
        (os.symlink if is_data else shutil.copy2)(source, target)


def wheel_of_project(uv: Uv, project: Path, python: Interpreter, command: str = "") -> LocalFile:
    unwanted = partial(_unwanted, project, uv.cache.root)
    files = []
    for folder, folders, names in os.walk(project):
        folders[:] = sorted(set(folders) - unwanted(folder, folders) - {".git"})
        paths = (Path(folder, name) for name in sorted(names))
        files += [(str(path), _fingerprint(path)) for path in paths if path.is_file()]

    def build(scratch: Path, out: Path) -> None:
        copy = shutil.copytree(project, scratch / project.name, symlinks=True, ignore=unwanted, copy_function=_copy)
        if command:
            run_build_command(uv, command, copy, out, python)
        else:
            uv.build_wheel(copy, out, python.path)

    return cached_wheel(uv, digest(files, python, command), project.name, build)


def run_build_command(uv: Uv, command: str, project: Path, out: Path, python: Interpreter) -> None:
    """In a throw-away venv, so that `python`, `pip` and `uv` in the command mean the candidate's Python."""
    with uv.cache.scratch() as venv:
        uv.make_venv("no environment to build in", venv, python.path)
        (venv / "bin/uv").symlink_to(find_uv_bin())
        try:
            uv.install("no build tools", venv, ["pip", "setuptools", "wheel", "build"])
        except UvFailed:  # a private index may not have them
            uv.activity.run([str(venv / "bin/python"), "-m", "ensurepip", "--default-pip"], uv.variables())
        variables = uv.variables() | {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
        variables |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}:{variables.get('PATH', os.defpath)}"}
        wheels_before = set(project.rglob("*.whl"))
        line = command.replace("{out}", shlex.quote(str(out)))
        status, output = uv.activity.run(["sh", "-c", line], variables, project)
    if status:
        raise_if_not_its_fault(output)
        raise UvFailed("the build command failed", output, status)
    if left_in_project := set(project.rglob("*.whl")) - wheels_before:
        shutil.move(max(left_in_project, key=os.path.getmtime), out)
