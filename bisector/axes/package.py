"""Works out which package a workload is about, and what else it needs."""

import contextlib
import difflib
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import Version

from bisector.axes.users_packages import distribution_of, known_imports
from bisector.errors import InputError
from bisector.index.files import by_version
from bisector.index.listing import Index
from bisector.model.question import ENVIRONMENT, Workload
from bisector.provision.recipes import Recipe, Recipes
from bisector.provision.requirements import name_of
from bisector.provision.target import Needs
from bisector.text import read_text

VARIANTS = ("", "-headless", "-cpu", "-gpu", "-binary", "-simd", "-nightly")
"""`opencv-python` stands in for `opencv-python-headless`, and the other way round."""
EVERYWHERE = "numpy"
"""Nearly every workload imports it to make its input, so it is the package only when there is no other."""


def project_name(folder: Path) -> str | None:
    with contextlib.suppress(ValueError, KeyError, InputError):
        return canonicalize_name(tomllib.loads(read_text(folder / "pyproject.toml"))["project"]["name"])
    return None


def package_as_typed(name: str) -> str:
    """People also give the name that they import."""
    try:
        return known_imports().get(name.strip()) or canonicalize_name(name.strip(), validate=True)
    except InvalidName:
        raise InputError(f"--package {name} is not a package name. Give the name alone, as in pip.") from None


def likely_packages(
    workloads: Sequence[Workload], versions: Collection[Version], recipes: Recipes, index: Index
) -> list[str]:
    """Those that the workloads could be about. `versions` are the ends that were given by number."""
    declared = {name_of(line) for workload in workloads for line in workload.dependencies}
    imported = {distribution_of(module) for workload in workloads for module in workload.imports} - {""}
    names = sorted(declared if declared - {EVERYWHERE} else declared | imported)

    frameworks = [name for name in names if recipes[name].framework]
    for name in list(frameworks):  # one at a time, so that one of two that name each other stays
        if any(companion.name == name for other in frameworks for companion in recipes[other].companion):
            frameworks.remove(name)
    names = frameworks or names
    if len(names) > 1 and versions:
        names = [name for name in names if by_version(index.files(name)).keys() >= set(versions)] or names
    return [name for name in names if name != EVERYWHERE] or names


def only_package(names: Sequence[str], workload: Workload) -> str:
    if not names:
        raise InputError(
            f"{workload.name} imports no package that could be bisected. Import the one that got slow, "
            "or name it with --package."
        )
    if len(names) > 1:
        raise InputError(f"Which package should be bisected? Choose with --package: {', '.join(names)}.")
    return names[0]


def check_used(package: str, workload: Workload) -> None:
    if not workload.imports and not workload.indirect and package != ENVIRONMENT:
        raise InputError(f"{workload.name} never uses {package}: it imports only the standard library. Import it.")


def similar_import(package: str, workloads: Sequence[Workload]) -> str | None:
    names = {distribution_of(module) for workload in workloads for module in workload.imports} - {package}
    return next(iter(difflib.get_close_matches(package, sorted(names), n=1)), None)


def needs_of(
    package: str, recipe: Recipe, workloads: Sequence[Workload], requirements: Sequence[str], index: Index, infer: bool
) -> Needs:
    """`requirements` are from `--with`. With `infer`, each import that nothing named provides is installed too."""
    own_names = recipe.names_of(package)
    asked = _asked_for(recipe, workloads, requirements)
    others = [line for line in asked if name_of(line) not in own_names]
    extras = {extra for line in asked if name_of(line) in own_names for extra in Requirement(line).extras}
    for line in others:
        if not Requirement(line).url and not index.files(name_of(line)):
            raise InputError(f"{name_of(line)} is not in {index}. Check --with and the script's header.")

    imports = sorted({module for workload in workloads for module in workload.imports})
    named = own_names | set(map(name_of, others))
    inferred = []
    for module in imports if infer else ():
        name = distribution_of(module)
        # An import that the index has no project for is left to the package or its dependencies.
        if name and not any(_are_variants(name, other) for other in named) and index.files(name):
            inferred.append((module, name))
    return Needs(tuple(others), tuple(inferred), tuple(imports), tuple(sorted(extras)))


def _asked_for(recipe: Recipe, workloads: Sequence[Workload], requirements: Sequence[str]) -> list[str]:
    """The headers' requirements and those of `--with`, which win."""
    given = set(map(name_of, requirements))
    companions = {companion.name for companion in recipe.companion}
    declared = [line for workload in workloads for line in workload.dependencies if name_of(line) not in given]
    # A companion's pin in the header is for one release of the package, and would break all the others.
    declared = [name_of(line) if name_of(line) in companions else line for line in declared]
    return list(dict.fromkeys([*declared, *requirements]))


def _are_variants(one: str, other: str) -> bool:
    return any(one + suffix == other or other + suffix == one for suffix in VARIANTS)
