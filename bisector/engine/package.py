"""From the question to the package that it is about, and to what else each environment needs."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from bisector.environments.recipes import Recipes
from bisector.environments.requirements import name_of
from bisector.environments.target import Needs
from bisector.errors import InputError
from bisector.model.question import ENVIRONMENT, PYTHON, Question
from bisector.packages.index.listing import Index
from bisector.versions.package.choice import (
    EVERYWHERE,
    check_used,
    has_versions,
    likely_packages,
    needs_of,
    only_package,
    package_as_typed,
)
from bisector.versions.package.dependencies import Dependencies
from bisector.versions.package.own_code import OwnCode, own_code
from bisector.versions.package.users_packages import distribution_of
from bisector.versions.sources import Suppliers
from bisector.words import listed


def choose_package(question: Question, suppliers: Suppliers, recipes: Recipes, index: Index) -> str:
    package = _package(question, suppliers, recipes, index)
    if package != PYTHON:
        check_used(package, question.under_test)
    return package


def _package(question: Question, suppliers: Suppliers, recipes: Recipes, index: Index) -> str:
    ends = suppliers.ends
    if question.package:
        return PYTHON if question.is_about_python else package_as_typed(question.package)
    if ends and any(end.supplier.is_the_projects for end in ends):
        return ENVIRONMENT
    for end in reversed(ends):
        if named := suppliers.of_end(end).package_of(end):
            return named
    numbers, own = suppliers.numbers, own_code(question)
    names = likely_packages(own.seen_through(question.under_test), numbers, recipes, index, suppliers.base_env)
    if ends and not any(end.supplier.needs_package_name for end in ends):
        return names[0] if len(names) == 1 and not own.modules else ENVIRONMENT
    names = _with_the_project(names, own, numbers, index)
    if names and not own.modules and not suppliers.base_env:
        names = _of_dependencies(names, question, suppliers, index) or names
    return only_package(names, question.workloads[0])


def _of_dependencies(names: Sequence[str], question: Question, suppliers: Suppliers, index: Index) -> list[str]:
    """Where no imported package has the two versions. One of them may be mistyped, so a gate does not go by this."""
    numbers = suppliers.numbers
    if len(numbers) < 2 or any(has_versions(name, numbers, index) for name in names):
        return []
    found = Dependencies(names, suppliers).with_versions(numbers)
    if found and question.command == "gate":
        raise InputError(
            f"{' and '.join(map(str, numbers))} are not both releases of {listed(names)}. "
            f"If they are those of its dependency {found[0]}, give --package {found[0]}."
        )
    return found


def _with_the_project(names: Sequence[str], own: OwnCode, numbers: Sequence[Version], index: Index) -> list[str]:
    """In a library's checkout, the versions may be its own releases. In a service's, they are a dependency's."""
    # A checkout's own number may be a placeholder, so it counts only where a dependency could be meant instead.
    library = own.library_that_could_have(numbers if names else ())
    if library is None:
        return list(names)
    return [*(name for name in names if name != EVERYWHERE and has_versions(name, numbers, index)), library]


def find_needs(question: Question, package: str, suppliers: Suppliers, recipes: Recipes, index: Index) -> Needs:
    sources = [end.supplier.source for end in suppliers.ends]
    if not all(source.swappable for source in sources):
        return Needs()  # nothing can be installed
    ends_are_whole_environments = bool(sources) and not any(source.names_package for source in sources)
    own = own_code(question, under_test=recipes[package].names_of(package))
    workloads = own.seen_through(question.workloads, only_undeclared=True)
    infer = not ends_are_whole_environments
    requirements = [line for line in own.requirements if infer or line != own.run_from_its_folder]
    needs = needs_of(package, recipes[package], workloads, requirements, index, infer, suppliers.base_env)
    needs = _reaching(package, needs, suppliers, recipes)
    return replace(needs, imports=tuple(sorted({*needs.imports, *own.imports})), of_projects=tuple(own.declared))


def _reaching(package: str, needs: Needs, suppliers: Suppliers, recipes: Recipes) -> Needs:
    """For a package that the workload does not import itself."""
    importers = tuple(dict.fromkeys(name for _, name in needs.inferred if name != EVERYWHERE))
    is_imported = not recipes[package].names_of(package).isdisjoint(map(distribution_of, needs.imports))
    if is_imported or not importers or len(suppliers.numbers) < 2 or suppliers.base_env:
        return needs
    pins = Dependencies(importers, suppliers).pins_to_reach(package)
    inferred = tuple(pair for pair in needs.inferred if pair[1] not in map(name_of, pins))
    return replace(needs, requirements=(*needs.requirements, *pins), inferred=inferred, through=importers)
