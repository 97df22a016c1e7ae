"""Builds a wheel from an sdist, a project folder or a commit. The user's own folders are never written to."""

import os
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from bisector.errors import Unusable
from bisector.model.candidate import Candidate
from bisector.provision.builder import Workshop
from bisector.provision.cache import digest
from bisector.provision.download import sha256_of
from bisector.provision.interpreter import Interpreter
from bisector.provision.uv import UvFailed, raise_if_not_its_fault

LEFT_BEHIND = {"__pycache__", "bisect-runs", "node_modules", ".tox", ".nox", ".mypy_cache", ".pytest_cache"}


def _cached(shop: Workshop, key: str, label: str, build: Callable[[Path, Path], object]) -> Path:
    def make(folder: Path) -> None:
        with shop.activity.doing(f"building a wheel of {label}", announce=True), shop.cache.scratch() as scratch:
            build(scratch, folder)
        if not list(folder.glob("*.whl")):
            raise Unusable("the build made no wheel")

    return min(shop.cache.get("wheels", key, make)[0].glob("*.whl"))


def _build(shop: Workshop, source: Path, out: Path, python: Interpreter) -> None:
    shop.uv("it does not build", "build", "--wheel", source, "--python", python.path, "--out-dir", out)


def wheel_of_sdist(shop: Workshop, sdist: Path, checksum: str, python: Interpreter) -> Path:
    return _cached(shop, digest(checksum, python), sdist.name, lambda _, out: _build(shop, sdist, out, python))


def _unwanted(project: Path, cache: Path, folder: str, names: list[str]) -> set[str]:
    """Earlier build output would be packed in place of the current source."""
    paths = [Path(folder, name) for name in names]
    return {
        path.name
        for path in paths
        if path.name in LEFT_BEHIND
        or path in (project / "build", project / "dist", cache)
        or any((path / mark).is_file() for mark in ("pyvenv.cfg", "journal.jsonl"))
    }


def wheel_of_project(shop: Workshop, project: Path, python: Interpreter) -> Path:
    files = []
    for folder, folders, names in os.walk(project):
        folders[:] = sorted(set(folders) - _unwanted(project, shop.cache.root, folder, folders) - {".git"})
        files += [(str(path), sha256_of(path)) for name in sorted(names) if (path := Path(folder, name)).is_file()]

    def build(scratch: Path, out: Path) -> None:
        copy = scratch / project.name
        shutil.copytree(project, copy, symlinks=True, ignore=lambda *at: _unwanted(project, shop.cache.root, *at))
        _build(shop, copy, out, python)

    return _cached(shop, digest(files, python), project.name, build)


def wheel_of_commit(shop: Workshop, candidate: Candidate, python: Interpreter) -> Path:
    from bisector.provision.repository import Repository

    question = shop.question

    def build(scratch: Path, out: Path) -> None:
        Repository(shop).check_out(candidate.version, scratch / "source")
        project = scratch / "source" / question.subdirectory
        if question.build_command:
            _run_build_command(shop, question.build_command, project, out, python)
        elif project.is_dir():
            _build(shop, project, out, python)

    key = digest(candidate.version, python, question.build_command, question.subdirectory)
    return _cached(shop, key, candidate.id, build)


def _run_build_command(shop: Workshop, command: str, project: Path, out: Path, python: Interpreter) -> None:
    """In a throw-away venv, so that `python`, `pip` and `uv` in the command mean the candidate's Python."""
    from uv import find_uv_bin

    with shop.cache.scratch() as venv:
        shop.uv("no environment to build in", "venv", venv, "--python", python.path)
        (venv / "bin/uv").symlink_to(find_uv_bin())
        try:
            shop.uv("no build tools", "pip", "install", "--python", venv, "pip", "setuptools", "wheel", "build")
        except UvFailed:
            shop.activity.run([str(venv / "bin/python"), "-m", "ensurepip", "--default-pip"], shop.uv.variables())
        variables = shop.uv.variables() | {k: v for k, v in os.environ.items() if k.startswith("PIP_")}
        variables |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}:{variables.get('PATH', os.defpath)}"}
        before = set(project.rglob("*.whl"))
        status, output = shop.activity.run(
            ["sh", "-c", command.replace("{out}", shlex.quote(str(out)))], variables, project
        )
    if status:
        raise_if_not_its_fault(output)
        raise UvFailed("the build command failed", output)
    for wheel in sorted(set(project.rglob("*.whl")) - before, key=os.path.getmtime)[-1:]:
        shutil.move(wheel, out)
