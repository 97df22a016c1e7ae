"""The user's own code, which a workload imports as it does any package. No index is asked for its names."""

import ast
import contextlib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement
from packaging.utils import canonicalize_name

from bisector.environments.requirements import name_of
from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.packages.places import SOURCE_FOLDERS
from bisector.packages.pyproject import read_pyproject
from bisector.text import read_text
from bisector.versions.package.users_packages import distribution_of, users_packages
from bisector.workload.python.imports import files_of_package, find_imports

FOLDERS_ABOVE = 4
"""Of a workload, in which its project is looked for."""
NAME_IN_SETUP = re.compile(r"""(?:^|[(,])\s*name\s*=\s*["']?([\w.-]+)""", re.MULTILINE)


@dataclass(frozen=True)
class Project:
    folder: Path
    name: str
    version: str = ""
    """Empty where only a build would tell."""
    dependencies: tuple[str, ...] = ()
    """Their names."""
    has_backend: bool = True
    """It says how it is built. Many an application does not, and is only ever run from its folder."""
    is_plain: bool = False
    """It is only a folder with modules, and cannot be built."""

    def requirement(self, extras: str = "") -> str:
        return f"{self.name}{extras} @ {self.folder.as_uri()}"

    def source_of(self, module: str) -> Path | None:
        """The folder that holds that module."""
        if distribution_of(module) in self.dependencies:
            return None
        for folder in (self.folder / name for name in SOURCE_FOLDERS):
            is_namespace = folder != self.folder and any((folder / module).glob("**/*.py"))
            if is_namespace or (folder / f"{module}.py").is_file() or (folder / module / "__init__.py").is_file():
                return folder
        return None

    def provides(self, modules: Collection[str]) -> list[str]:
        return [module for module in modules if self.source_of(module)]

    def imports_of(self, modules: Collection[str]) -> set[str]:
        """The third-party modules that these modules of its own import."""
        found: set[str] = set()
        for module in modules:
            if folder := self.source_of(module):
                files = files_of_package(folder / module)
                found |= find_imports(ast.parse(f"import {module}"), folder / "_", also=files).external
        return found - set(self.provides(found))


def _names(requirements: Sequence[str]) -> Iterator[str]:
    for line in requirements:
        with contextlib.suppress(InvalidRequirement):
            yield name_of(line)


def read_project(folder: Path) -> Project | None:
    """None for a folder that is no project."""
    table = table_of(folder)
    has_setup = (folder / "setup.py").is_file()
    has_backend = has_setup or "build-system" in table
    poetry = table.get("tool", {}).get("poetry", {})
    facts = table.get("project") or poetry
    if "name" in facts:
        needs = tuple(name for name in _names(list(facts.get("dependencies", []))) if name != "python")
        has_backend = has_backend and poetry.get("package-mode", True)
        return Project(folder, canonicalize_name(facts["name"]), str(facts.get("version", "")), needs, has_backend)
    if not has_backend:
        return None
    texts = (read_text(folder / name) for name in ("setup.cfg", "setup.py") if (folder / name).is_file())
    named = NAME_IN_SETUP.search("\n".join(texts))
    # The wheel's own name takes the place of this one, once it is built.
    return Project(folder, canonicalize_name(named[1] if named else re.sub(r"\W+", "-", folder.name).strip("-_")))


def table_of(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(ValueError, InputError):
        return read_pyproject(read_text(folder / "pyproject.toml"))
    return {}


def local_dependencies(project: Project) -> list[Project]:
    """The user's other projects that it requires, by `[tool.uv.sources]`. Its wheel knows only their names."""
    folders = [project.folder, *project.folder.parents[:FOLDERS_ABOVE]]
    tables = [(folder, table_of(folder).get("tool", {}).get("uv", {})) for folder in folders]
    places = []
    for folder, uv in tables:
        if folder == project.folder or "workspace" in uv:
            sources = (source for source in uv.get("sources", {}).values() if isinstance(source, dict))
            places += [folder / source["path"] for source in sources if "path" in source]
            places += [
                place for pattern in uv.get("workspace", {}).get("members", []) for place in folder.glob(pattern)
            ]
    others = {other.name: other for place in places if (other := read_project(place.resolve()))}
    found = [project]
    for requirer in found:
        found += [others[name] for name in requirer.dependencies if name in others and others[name] not in found]
    return found[1:]


def _folders_around(workload: Workload) -> list[Path]:
    return [Path(workload.cwd), *Path(workload.path).parents[:FOLDERS_ABOVE]]


def project_named(name: str, workloads: Sequence[Workload]) -> Project | None:
    """The one of that name that the user is working in."""
    found = (read_project(folder) for workload in workloads for folder in _folders_around(workload))
    return next((project for project in found if project and project.name == canonicalize_name(name)), None)


def project_around(workload: Workload, modules: Collection[str]) -> Project | None:
    """The nearest that has any of these modules. A plain folder counts too, if it is on the workload's path."""
    for folder in _folders_around(workload):
        project = read_project(folder)
        if project and project.provides(modules):
            return project
        plain = Project(folder, "", has_backend=False)
        own = plain.provides(modules)
        if "sys.path" not in workload.source:  # then only the current folder is on the path, after what is installed
            own = [name for name in own if distribution_of(name) not in users_packages()]
            own = [name for name in own if folder == Path(workload.cwd) and plain.source_of(name) == folder]
        if own:
            return Project(folder, distribution_of(own[0]), has_backend=False, is_plain=True)
    return None


def project_name(folder: Path) -> str | None:
    """Only where its pyproject.toml says so."""
    name = table_of(folder).get("project", {}).get("name")
    return canonicalize_name(name) if name else None
