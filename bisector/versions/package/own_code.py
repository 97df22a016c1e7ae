"""Which of a question's imports are the user's own code, and how that gets into each environment."""

import contextlib
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from bisector.environments.projects import path_of
from bisector.model.question import Question, Workload
from bisector.packages.wheels import top_modules
from bisector.versions.package.own_project import (
    Project,
    local_dependencies,
    project_around,
    project_named,
    read_project,
)
from bisector.versions.package.users_packages import distribution_of


@dataclass
class OwnCode:
    requirements: list[str] = field(default_factory=list)
    """Those of `--with`, and the project that the workload lives in."""
    modules: set[str] = field(default_factory=set)
    """The workloads' imports that it provides."""
    imports: set[str] = field(default_factory=set)
    """What those import in turn."""
    undeclared: set[str] = field(default_factory=set)
    """Those of `imports` that no project's own list of dependencies will bring."""
    declared: list[str] = field(default_factory=list)
    """The names in those lists."""
    around: Project | None = None
    """The project that was found, and not named."""
    current: set[Path] = field(default_factory=set)
    """The folders that the workloads run in."""

    def seen_through(self, workloads: Sequence[Workload], only_undeclared: bool = False) -> list[Workload]:
        """The workloads as if they imported for themselves what their own code imports."""
        further = self.undeclared if only_undeclared else self.imports
        return [replace(item, imports=tuple(sorted(set(item.imports) - self.modules | further))) for item in workloads]

    def library_that_could_have(self, versions: Collection[Version]) -> str | None:
        """The found project's name, if it is imported by that name and has come as far as those versions."""
        project = self.around
        if project is None or project.name not in map(distribution_of, self.modules):
            return None
        with contextlib.suppress(InvalidVersion):
            if any(version > Version(project.version) for version in versions):
                return None
        return project.name

    @property
    def run_from_its_folder(self) -> str:
        """The found project's requirement, if it is an application that needs no installing: it says nothing of how it
        is built, and its modules lie in the current folder."""
        project = self.around
        if project is None or project.has_backend or project.folder not in self.current:
            return ""
        return (
            project.requirement() if {project.source_of(one) for one in self.modules} <= {project.folder, None} else ""
        )

    def take(self, project: Project, wanted: Collection[str], is_installed: bool) -> None:
        others = local_dependencies(project) if is_installed else []
        self.requirements += [other.requirement() for other in others]
        for each in (project, *others):
            modules = each.provides({*wanted, *self.imports})
            imports = each.imports_of(modules)
            self.modules.update(modules)
            self.imports |= imports
            if is_installed and each.dependencies:
                self.declared += set(each.dependencies) - {other.name for other in others}
            else:
                self.undeclared |= imports


def extras_of(requirement: Requirement) -> str:
    return f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""


def own_code(question: Question, under_test: Collection[str] = ()) -> OwnCode:
    """A checkout of the package `under_test` is none of it."""
    own, workloads = OwnCode(current={Path(item.cwd) for item in question.workloads}), question.workloads
    wanted = {module for item in workloads for module in item.imports if distribution_of(module) not in under_test}
    for line in question.requirements:
        requirement, path = Requirement(line), path_of(line)
        is_bare_name = not (requirement.url or requirement.specifier or requirement.name in under_test)
        project = project_named(requirement.name, workloads) if is_bare_name else path and read_project(path)
        if project:
            own.take(project, wanted, is_installed=True)
            if is_bare_name and not project.has_backend and not project.provides(wanted):
                continue  # it only chooses a lock's extras
            line = project.requirement(extras_of(requirement))
        elif path and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as wheel:
                own.modules |= wanted.intersection(top_modules(wheel.namelist()))
        own.requirements.append(line)
    for workload in workloads:
        project = project_around(workload, wanted.intersection(workload.imports) - own.modules)
        if project and project.name not in under_test:
            is_installed = project.has_backend or not (project.is_plain or "sys.path" in workload.source)
            own.take(project, wanted, is_installed)
            own.around = project
            if is_installed:
                own.requirements.append(project.requirement())
    own.imports -= own.modules
    own.undeclared -= own.modules
    return own
