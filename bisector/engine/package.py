"""From the question to the package that it is about, and to what else each environment needs."""

from bisector.axes.package import check_used, likely_packages, needs_of, only_package, package_as_typed
from bisector.index.listing import Index
from bisector.model.question import ENVIRONMENT, Question
from bisector.provision.recipes import Recipes
from bisector.provision.target import Needs
from bisector.sources import Suppliers


def choose_package(question: Question, suppliers: Suppliers, recipes: Recipes, index: Index) -> str:
    package = _package(question, suppliers, recipes, index)
    for workload in question.workloads:
        check_used(package, workload)
    return package


def _package(question: Question, suppliers: Suppliers, recipes: Recipes, index: Index) -> str:
    if question.package:
        return package_as_typed(question.package)
    ends = suppliers.ends
    for end in reversed(ends):
        if named := suppliers.of_end(end).package_of(end):
            return named
    numbers = [number for end in ends if (number := suppliers.of_end(end).number_of(end))]
    names = likely_packages(question.workloads, numbers, recipes, index)
    if len(names) != 1 and ends and not any(end.supplier.needs_package_name for end in ends):
        return ENVIRONMENT
    return only_package(names, question.workloads[0])


def find_needs(question: Question, package: str, suppliers: Suppliers, recipes: Recipes, index: Index) -> Needs:
    sources = [end.supplier.source for end in suppliers.ends]
    if not all(source.swappable for source in sources):
        return Needs()  # nothing can be installed
    ends_are_whole_environments = bool(sources) and not any(source.names_package for source in sources)
    infer = not ends_are_whole_environments
    return needs_of(package, recipes[package], question.workloads, question.requirements, index, infer)
