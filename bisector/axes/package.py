"""Works out which package a workload is about, and what else it needs."""

import contextlib
import difflib
import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import InvalidName, canonicalize_name, parse_wheel_filename
from packaging.version import Version

from bisector.axes.ends import End
from bisector.data import data_folder
from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.provision.builder import Needs, Workshop
from bisector.provision.index import by_version
from bisector.provision.requirements import name_of
from bisector.provision.wheels import top_modules
from bisector.text import read_text

ENVIRONMENT = "environment"
"""Stands for the package when two lock files are compared, and the workload singles none out."""


@cache
def _known_names() -> dict[str, str]:
    return tomllib.loads(read_text(data_folder("envs") / "names/imports.toml"))


@cache
def users_packages() -> dict[str, Distribution]:
    """What `python` would import here: the active environment, else the one on the PATH, else ours."""
    prefixes = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"), ".venv"]
    sites = [str(site) for prefix in filter(None, prefixes) for site in Path(prefix).glob("lib/python*/site-packages")]
    if not sites and (python := shutil.which("python") or shutil.which("python3")):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            asking = [python, "-c", "import sys; print('\\n'.join(sys.path[1:]))"]
            sites = subprocess.run(asking, capture_output=True, text=True, timeout=30).stdout.splitlines()
    found = list(distributions(path=sites or sys.path))
    return {canonicalize_name(item.name): item for item in reversed(found) if item.name}


@cache
def distribution_of(module: str) -> str:
    """From our table; else as the user has it installed; else by the same name."""
    if module in _known_names():
        return _known_names()[module]
    plain = canonicalize_name(module)
    for name, item in {} if plain in users_packages() else users_packages().items():
        files = (line for line in (item.read_text("RECORD") or "").splitlines() if line.startswith(module))
        if module in top_modules(line.split(",")[0] for line in files) and not name.startswith("tf-nightly"):
            return name.removesuffix("-cpu").removesuffix("-gpu")
    return plain


def project_name(folder: Path) -> str | None:
    with contextlib.suppress(ValueError, KeyError, InputError):
        return canonicalize_name(tomllib.loads(read_text(folder / "pyproject.toml"))["project"]["name"])
    return None


def _own_name(end: End) -> str | None:
    with contextlib.suppress(ValueError):
        if end.kind == "wheel":
            return parse_wheel_filename(Path(end.text).name)[0]
    return project_name(Path(end.text)) if end.kind == "project" else None


def _as_typed(name: str) -> str:
    try:
        return _known_names().get(name.strip()) or canonicalize_name(name.strip(), validate=True)
    except InvalidName:
        raise InputError(f"--package {name} is not a package name. Give the name alone, as in pip.") from None


def _narrow(shop: Workshop, names: list[str], ends: Sequence[End]) -> list[str]:
    frameworks = [name for name in names if shop.recipes[name].framework]
    for name in list(frameworks):  # the first of two that name each other as companions stays
        if any(c.name == name for other in frameworks for c in shop.recipes[other].companion):
            frameworks.remove(name)
    names = frameworks or names
    versions = {Version(end.text) for end in ends if end.kind == "version"}
    if len(names) > 1 and versions:
        names = [name for name in names if versions <= by_version(shop.index.files(name)).keys()] or names
    return [name for name in names if name != "numpy"] or names


def choose_package(shop: Workshop, workloads: Sequence[Workload], ends: Sequence[End]) -> str:
    if shop.question.package:
        return _as_typed(shop.question.package)
    if own := next(filter(None, map(_own_name, ends)), None):
        return own
    declared = sorted({name_of(line) for workload in workloads for line in workload.dependencies})
    imported = sorted({distribution_of(module) for workload in workloads for module in workload.imports} - {""})
    locks = all(end.kind == "lock" for end in ends)
    names = _narrow(shop, declared if set(declared) - {"numpy"} else sorted({*declared, *imported}), ends)
    if len(names) == 1 or locks:
        return names[0] if len(names) == 1 else ENVIRONMENT
    if not names:
        raise InputError(
            f"{workloads[0].name} imports no package that could be bisected. Import the one that got slow, "
            "or name it with --package."
        )
    raise InputError(f"Which package should be bisected? Choose with --package: {', '.join(names)}.")


def check_used(package: str, workload: Workload) -> None:
    if not workload.imports and not workload.indirect and package != ENVIRONMENT:
        raise InputError(f"{workload.name} never uses {package}: it imports only the standard library. Import it.")


def similar_import(package: str, workloads: Sequence[Workload]) -> str | None:
    names = [distribution_of(module) for workload in workloads for module in workload.imports]
    return next(iter(difflib.get_close_matches(package, [name for name in names if name != package], 1)), None)


def needs_of(shop: Workshop, package: str, workloads: Sequence[Workload], infer: bool) -> Needs:
    """An import that no source has a project for is left to the package or its dependencies."""
    recipe = shop.recipes[package]
    own = {package, recipe.name, *recipe.aliases}
    given = {name_of(line) for line in shop.question.requirements}
    # A companion's pin in the header is for one release of the package, and would break all the others.
    companions = {companion.name for companion in recipe.companion}
    declared = [line for workload in workloads for line in workload.dependencies if name_of(line) not in given]
    declared = [name_of(line) if name_of(line) in companions else line for line in declared]
    asked = dict.fromkeys([*declared, *shop.question.requirements])
    lines = [line for line in asked if name_of(line) not in own]
    extras = sorted({extra for line in asked if name_of(line) in own for extra in Requirement(line).extras})
    imports = sorted({module for workload in workloads for module in workload.imports})
    named = own | set(map(name_of, lines))
    pairs = [(module, distribution_of(module)) for module in imports if infer]
    # `opencv-python` stands in for `opencv-python-headless`, and the other way round.
    pairs = [(m, name) for m, name in pairs if name and not any(_variants(name, other) for other in named)]
    inferred = tuple((module, name) for module, name in pairs if shop.index.files(name))
    return Needs(tuple(lines), inferred, tuple(imports), tuple(extras))


def _variants(one: str, other: str) -> bool:
    suffixes = ("", "-headless", "-cpu", "-gpu", "-binary", "-simd", "-nightly")
    return any(one + suffix == other or other + suffix == one for suffix in suffixes)
