"""Works out which package a workload is about, and what else it needs."""

import difflib
from collections.abc import Collection, Sequence

from packaging.requirements import Requirement
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import Version

from bisector.environments.existing.environment import ExistingEnvironment
from bisector.environments.recipes import Recipe, Recipes
from bisector.environments.requirements import name_of
from bisector.environments.target import Needs
from bisector.errors import InputError
from bisector.model.question import ENVIRONMENT, Question, Workload
from bisector.packages.index.files import by_version
from bisector.packages.index.listing import Index
from bisector.versions.package.programs import distribution_with
from bisector.versions.package.users_packages import distribution_of, known_imports

VARIANTS = ("", "-headless", "-cpu", "-gpu", "-binary", "-simd", "-nightly")
"""`opencv-python` stands in for `opencv-python-headless`, and the other way round."""
EVERYWHERE = "numpy"
"""Nearly every workload imports it to make its input, so it is the package only when there is no other."""
RUNNERS = {"asv-runner", "coverage", "ipython", "pyperf", "pytest", "pytest-benchmark"}
"""These run or show the work of others, so they too are the package only when there is no other."""


def package_as_typed(name: str) -> str:
    """People also give the name that they import."""
    try:
        return known_imports().get(name.strip()) or canonicalize_name(name.strip(), validate=True)
    except InvalidName:
        raise InputError(f"--package {name} is not a package name. Give the name alone, as in pip.") from None


def _provider(module: str, base: ExistingEnvironment | None) -> str:
    return (base.provider_of(module) if base else "") or distribution_of(module)


def likely_packages(
    workloads: Sequence[Workload],
    versions: Collection[Version],
    recipes: Recipes,
    index: Index,
    base: ExistingEnvironment | None,
) -> list[str]:
    """Those that the workloads could be about. `versions` are the ends that were given by number."""
    declared = {name_of(line) for workload in workloads for line in workload.dependencies}
    imported = {_provider(module, base) for workload in workloads for module in workload.imports} - {""}
    imported |= {distribution_with(program) for workload in workloads for program in workload.programs} - {""}
    names = sorted(declared if declared - {EVERYWHERE, *RUNNERS} else declared | imported)
    if len(names) > 1 and versions:
        # NumPy has had nearly every number, so it does not stand in for a package that lacks one.
        having = [name for name in names if has_versions(name, _less_the_bases(versions, name, base), index)]
        has_framework = any(recipes[name].framework for name in names)
        names = names if not having or (having == [EVERYWHERE] and has_framework) else having
    if projects := {workload.suite.project for workload in workloads if workload.suite}.intersection(names):
        return sorted(projects)

    frameworks = [name for name in names if recipes[name].framework]
    for name in list(frameworks):  # one at a time, so that one of two that name each other stays
        if any(companion.name == name for other in frameworks for companion in recipes[other].companion):
            frameworks.remove(name)
    names = frameworks or names
    names = [name for name in names if name not in RUNNERS] or names
    return [name for name in names if name != EVERYWHERE] or names


def _less_the_bases(versions: Collection[Version], package: str, base: ExistingEnvironment | None) -> list[Version]:
    held = base.distributions.get(package) if base else None
    return [version for version in versions if not held or version.public != Version(held.version).public]


def has_versions(package: str, versions: Collection[Version], index: Index) -> bool:
    """Nightlies are not asked for, since they may be kept elsewhere."""
    releases = {Version(version.public) for version in versions if not version.is_devrelease}
    return not releases or {Version(version.public) for version in by_version(index.files(package))} >= releases


def only_package(names: Sequence[str], workload: Workload) -> str:
    if not names and workload.shell:
        raise InputError(f"It is not plain which package {workload.name} runs. Name it with --package.")
    if not names:
        raise InputError(
            f"{workload.name} imports no package that could be bisected. Import the one that got slow, "
            "or name it with --package."
        )
    if len(names) > 1:
        raise InputError(f"Which package should be bisected? Choose with --package: {', '.join(names)}.")
    return names[0]


def check_used(package: str, workloads: Sequence[Workload]) -> None:
    """Of the lines that one file times, some may come before its import of the package."""
    for workload in workloads:
        alike = [other for other in workloads if other.part and other.path == workload.path] or [workload]
        if not any(other.imports or other.indirect for other in alike) and package != ENVIRONMENT:
            raise InputError(f"{workload.name} never uses {package}: it imports only the standard library. Import it.")


def similar_import(package: str, workloads: Sequence[Workload]) -> str | None:
    names = {distribution_of(module) for workload in workloads for module in workload.imports} - {package}
    return next(iter(difflib.get_close_matches(package, sorted(names), n=1)), None)


def needs_of(
    package: str,
    recipe: Recipe,
    workloads: Sequence[Workload],
    requirements: Sequence[str],
    index: Index,
    infer: bool,
    base: ExistingEnvironment | None,
) -> Needs:
    """`requirements` are from `--with`. With `infer`, each import that nothing named provides is installed too."""
    own_names = recipe.names_of(package) if infer else set()  # a lock may lack it
    asked = _asked_for(recipe, workloads, requirements)
    others = [line for line in asked if name_of(line) not in own_names]
    extras = {extra for line in asked if name_of(line) in own_names for extra in Requirement(line).extras}

    def is_at_hand(name: str) -> bool:
        return bool(base and name in base.distributions) or bool(index.files(name))

    for line in others:
        if not Requirement(line).url and not is_at_hand(name_of(line)):
            raise InputError(f"{name_of(line)} is not in {index}. Check --with and the script's header.")

    imports = sorted({module for workload in workloads for module in workload.imports})
    named = own_names | set(map(name_of, others))
    inferred = []
    for module in imports if infer else ():
        name = _provider(module, base)
        # An import that the index has no project for is left to the package or its dependencies.
        if name and not any(_are_variants(name, other) for other in named) and is_at_hand(name):
            inferred.append((module, name))
    for program in sorted({program for workload in workloads for program in workload.programs}) if infer else ():
        name = distribution_with(program)
        # A program that is named after the package, as `dbt` is after dbt-core, comes with it.
        is_the_packages = name.partition("-")[0] == package.partition("-")[0]
        if name and not is_the_packages and name not in {*named, *dict(inferred).values()} and is_at_hand(name):
            inferred.append((name.replace("-", "_"), name))
    supplied = tuple(name for _, name in inferred if base and name in base.distributions)
    return Needs(tuple(others), tuple(inferred), tuple(imports), tuple(sorted(extras)), in_base=supplied)


def extras_asked(question: Question, package: str) -> tuple[str, ...]:
    """By `--with`, or in a workload's header."""
    lines = [*question.requirements, *(line for workload in question.workloads for line in workload.dependencies)]
    return tuple(sorted({extra for line in lines if name_of(line) == package for extra in Requirement(line).extras}))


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
