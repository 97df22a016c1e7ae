"""Gives a candidate the user's code of its commit: installed where the project is, and in the work tree's place."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bisector.cache import digest
from bisector.environments.projects import path_of
from bisector.environments.requirements import name_of
from bisector.environments.venv.building import VenvBuilder
from bisector.model.candidate import Candidate, Environment
from bisector.model.code import GONE, UNNAMED, Code
from bisector.model.question import Question
from bisector.model.result import Notice
from bisector.versions.package.own_project import read_project
from bisector.versions.project.checkouts import Checkout, Checkouts
from bisector.versions.project.roles import WorkloadFiles, is_about_the_environment
from bisector.versions.project.wheels import WheelsOfACommit
from bisector.words import listed

MOST_FILES_NAMED = 3
Build = Callable[[Candidate, VenvBuilder], tuple[Environment, bool]]


def name_among(pins: Sequence[str], folder: Path) -> str:
    """The project's own, unless a package from an index has that."""
    project = read_project(folder)
    from_an_index = {name_of(pin) for pin in pins if not path_of(pin)}
    return project.name if project and project.name not in from_an_index else UNNAMED


def wheels_of(checkout: Checkout, question: Question) -> WheelsOfACommit:
    imports = {module for workload in question.workloads for module in workload.imports}
    project = checkout.top / question.subdirectory.strip("/")
    commands = {project: question.build_command} if question.build_command else {}
    return WheelsOfACommit(checkout=checkout, imports=imports, commands=commands)


def built_with_its_code(
    candidate: Candidate, code: Code, venvs: VenvBuilder, checkouts: Checkouts, build: Build
) -> tuple[Environment, bool]:
    wheels = wheels_of(checkouts.of(code), checkouts.question)
    environment, cached = build(candidate, replace(venvs, project_wheels=wheels))
    laid = checkouts.laid(code)
    key = digest(environment.key, laid.digest)
    return replace(environment, key=key, shared_key=environment.venv_key, code=laid), cached


def about_the_workload(ends: Sequence[Candidate], checkouts: Checkouts) -> Iterator[Notice]:
    """Whoever changed the workload between the ends may be looking for what that did."""
    one, other = ends[0].code, ends[-1].code
    if not (one and other and os.path.isdir(one.folder)):
        return
    old, new = checkouts.differences(one), checkouts.differences(other)
    workload = WorkloadFiles(checkouts.question, Path(one.folder))
    changed = {path for path, _ in old.items() ^ new.items() if GONE not in (old.get(path), new.get(path))}
    if own := sorted(path for path in changed if workload.holds(path) and not is_about_the_environment(path)):
        yield Notice(
            "same-workload",
            f"{listed(own, MOST_FILES_NAMED)} changed between {ends[0].id} and {ends[-1].id}. That counts as the "
            "workload, so both sides ran it as it is now, and the change was not measured.",
        )
