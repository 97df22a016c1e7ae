"""The project's wheels, made from a commit's files and not from the work tree's."""

import os
import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bisector.cache import digest, files_under
from bisector.environments.interpreter import Interpreter
from bisector.environments.projects import ProjectWheels
from bisector.environments.source_builds import cached_wheel, wheel_of_project
from bisector.errors import Unusable
from bisector.model.code import PACKED
from bisector.packages.installed.files import hash_of
from bisector.packages.places import SOURCE_FOLDERS
from bisector.packages.uv import Uv
from bisector.versions.package.own_project import Project, read_project, table_of
from bisector.versions.project.checkouts import Checkout
from bisector.versions.project.declared import declared_in

WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
PLAIN_NAME = "own-code"
"""For modules that belong to no project."""
NEEDS_A_BUILD = re.compile(r"(setup|build)\.py|.*\.(c|cc|cpp|cu|f|f90|pyx|rs)")
"""The name of a file with which only the project's own back end gives the right code."""
FOR_TOOLS = ("setup.py", "conftest.py", "noxfile.py")


def project_or_plain(folder: Path) -> Project:
    return read_project(folder) or Project(folder, PLAIN_NAME, has_backend=False, is_plain=True)


@dataclass(frozen=True, kw_only=True)
class WheelsOfACommit(ProjectWheels):
    checkout: Checkout
    imports: Collection[str]
    """The workloads'."""
    commands: dict[Path, str]
    """`--build-command`, for the folder that it builds."""

    def is_folder(self, path: Path) -> bool:
        return path.is_dir() or self.checkout.real(path).is_dir()

    def make(self, folder: Path, uv: Uv, python: Interpreter) -> Path:
        real = self.checkout.real(folder)
        project = project_or_plain(real)
        if command := self.commands.get(folder):
            return wheel_of_project(uv, real, python, command).path
        table = table_of(real)
        says_how = project.has_backend or "scripts" in table.get("project", {}) or "setuptools" in table.get("tool", {})
        if says_how or not self.checkout.holds(folder):
            try:
                return super().make(real, uv, python)
            except Unusable:  # many an application's template named a back end that nobody has ever run
                if _needs_a_build(real) or not (project.provides(self.imports) or self.checkout.holds(folder)):
                    raise
        return _packed(project, self.imports, uv, python)


def _needs_a_build(project: Path) -> bool:
    for _, folders, files in os.walk(project):
        folders[:] = [] if "pyvenv.cfg" in files else [name for name in folders if not name.startswith(".")]
        if any(map(NEEDS_A_BUILD.fullmatch, files)):
            return True
    return False


def _packed(project: Project, imports: Collection[str], uv: Uv, python: Interpreter) -> Path:
    """An application that says nothing of how it is built gets a wheel of its modules as they lie."""
    files: dict[str, Path] = {}
    for source in (project.folder / name for name in SOURCE_FOLDERS):
        for entry in sorted(source.glob("*")):
            if entry.suffix == ".py" and entry.name not in FOR_TOOLS:
                files.setdefault(entry.name, entry)
            elif entry.name not in SOURCE_FOLDERS and (entry.name in imports or (entry / "__init__.py").is_file()):
                inside = (Path(file.path) for file in files_under(entry) if "__pycache__" not in file.path)
                files |= {str(path.relative_to(source)): path for path in inside if path.is_file()}
    stem = f"{project.name.replace('-', '_')}-{PACKED}"
    about = {"METADATA": f"Metadata-Version: 2.1\nName: {project.name}\nVersion: {PACKED}\n", "WHEEL": WHEEL}
    about["METADATA"] += "".join(
        f"Requires-Dist: {line}\n" for line in declared_in(project.folder, python.minor).always
    )
    about["RECORD"] = "".join(f'"{name}",,\n' for name in files)

    def pack(_: Path, out: Path) -> None:
        with zipfile.ZipFile(out / f"{stem}-py3-none-any.whl", "w", strict_timestamps=False) as wheel:
            for name, path in files.items():
                wheel.write(path, name)
            for name, text in about.items():
                wheel.writestr(f"{stem}.dist-info/{name}", text)

    key = digest(about, sorted((name, hash_of(str(path))) for name, path in files.items()))
    return cached_wheel(uv, key, project.name, pack).path
