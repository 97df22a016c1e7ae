"""The user's own projects among a candidate's requirements. Each is built once, from its files as they are now."""

import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from bisector.environments.interpreter import Interpreter
from bisector.environments.source_builds import wheel_of_project
from bisector.errors import Unusable
from bisector.packages.places import local_path
from bisector.packages.uv import Uv


def path_of(requirement: str) -> Path | None:
    """Where a requirement is a folder or a file on this machine."""
    url = Requirement(requirement).url
    return local_path(url) if url and url.startswith("file:") else None


@dataclass(frozen=True)
class ProjectWheels:
    """One for a run. A project that is edited meanwhile stays as it was, so that all candidates get the same."""

    _built: dict[tuple[Path, Interpreter], Path] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def put_in(self, requirements: list[str], uv: Uv, python: Interpreter) -> dict[Path, Path]:
        """Replace each folder with its wheel: uv would reuse an earlier build. Returns each folder's wheel."""
        wheels = {}
        for position, line in enumerate(requirements):
            if (folder := path_of(line)) and self.is_folder(folder):
                wheel = wheels[folder] = self._wheel(folder, uv, python)
                extras = ",".join(sorted(Requirement(line).extras))
                requirements[position] = f"{parse_wheel_filename(wheel.name)[0]}[{extras}] @ {wheel.as_uri()}"
        return wheels

    def is_folder(self, path: Path) -> bool:
        return path.is_dir()

    def make(self, folder: Path, uv: Uv, python: Interpreter) -> Path:
        return wheel_of_project(uv, folder, python).path

    def _wheel(self, folder: Path, uv: Uv, python: Interpreter) -> Path:
        with self._lock:
            if (folder, python) not in self._built:
                try:
                    self._built[folder, python] = self.make(folder, uv, python)
                except Unusable as error:
                    raise Unusable(f"with the project in {folder}, {error}", error.output) from None
            return self._built[folder, python]


def with_project_folders(lock: str, wheels: Mapping[Path, Path]) -> str:
    """The lock as it holds outside our cache."""
    for folder, wheel in wheels.items():
        lock = re.sub(_address_of(wheel), f"@ {folder.as_uri()}", lock)
    return lock


def without_wheels(lock: str, wheels: Sequence[Path]) -> str:
    for wheel in wheels:
        lock = re.sub(rf"^\S+ {_address_of(wheel)}.*\n?(?:[ \t]+#.*\n?)*", "", lock, flags=re.MULTILINE)
    return lock


def _address_of(wheel: Path) -> str:
    """A pattern for it in a lock, with its hashes."""
    return rf"@ \S*/{re.escape(wheel.parent.name)}/\S+(\s*\\\s*--hash=\S+)*"
