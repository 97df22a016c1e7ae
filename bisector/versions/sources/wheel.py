"""A wheel of the user's own, or a project folder that is built into one. It takes its place among the releases."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from bisector.environments.existing.location import place_of_environment
from bisector.environments.interpreter import OURS, obtain
from bisector.environments.source_builds import wheel_of_project
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.model.candidate import Candidate, Environment
from bisector.model.source import Source
from bisector.packages.index.download import hashed
from bisector.packages.index.files import File
from bisector.packages.places import is_project
from bisector.versions.ordering.catalogue import Catalogue, Release
from bisector.versions.ordering.pythons import favourite
from bisector.versions.package.own_project import project_name
from bisector.versions.sources.release import ReleaseSupplier
from bisector.versions.sources.supplier import End
from bisector.words import base_name

USUAL_VENVS = (".venv", "venv", "env")


@dataclass(frozen=True)
class FromWheel(Source):
    kind = "wheel"

    distribution: str = ""
    path: str = ""
    local_build: str = ""
    size: int = 0

    def install_words(self, pin: str, repository: str) -> list[str]:
        return [base_name(self.path)]


class WheelSupplier(ReleaseSupplier):
    source = FromWheel
    forms = "a wheel, a folder"

    @classmethod
    def recognise(cls, text: str) -> str | None:
        path = Path(os.path.expanduser(text))
        if text and os.path.isdir(path) and not place_of_environment(text):
            if not is_project(path):
                inside = next((name for name in USUAL_VENVS if place_of_environment(str(path / name))), None)
                environment = f"its environment, {os.path.join(text, inside)}" if inside else "an environment's"
                raise InputError(
                    f"The folder {text} has no pyproject.toml or setup.py. "
                    f"Give the project's top folder, or {environment}."
                )
            return str(path.resolve())
        return str(path.absolute()) if path.suffix == ".whl" and os.path.isfile(path) else None

    def package_of(self, end: End) -> str | None:
        path = Path(end.text)
        return project_name(path) if path.is_dir() else _name_and_version(path)[0]

    def releases_of(self, catalogue: Catalogue, ends: Sequence[End]) -> list[Release]:
        """A project folder is built last, for a Python that suits the other end."""
        found: dict[End, Release] = {}
        for end in sorted(ends, key=lambda end: end.supplier is WheelSupplier and os.path.isdir(end.text)):
            if end.supplier is not WheelSupplier:
                [found[end]] = super().releases_of(catalogue, [end])
            elif os.path.isdir(end.text):
                found[end] = _as_release(catalogue, self._built(catalogue, Path(end.text), list(found.values())))
            else:
                found[end] = _as_release(catalogue, Path(end.text))
        return [found[end] for end in ends]

    def _built(self, catalogue: Catalogue, project: Path, others: Sequence[Release]) -> Path:
        supports = [support for support in map(catalogue.support, others) if support.runs]
        python = self.target.python or (favourite(supports[0].runs, supports) if supports else OURS)
        try:
            return wheel_of_project(self.uv, project, obtain(python, self.uv.cache, self.uv.activity)).path
        except Unusable as error:
            raise CannotMeasure(f"{project}: {error}") from None

    def source_of(self, release: Release, file: File | None) -> Source:
        if not release.path:
            return super().source_of(release, file)
        [wheel] = release.files
        return FromWheel(release.distribution, release.path, wheel.sha256, wheel.size)

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        assert isinstance(candidate.source, FromWheel)
        path = Path(candidate.source.path)
        wheel = hashed(path) if path.is_file() else None
        if wheel is None or wheel.sha256 != candidate.source.local_build:
            raise CannotMeasure(f"{path} has changed or gone since the run began. Start a new run.")
        return venvs.build(candidate, wheel)


def _name_and_version(path: Path) -> tuple[str, str]:
    try:
        name, version, _, _ = parse_wheel_filename(path.name)
    except InvalidWheelFilename:
        raise InputError(f"{path.name} is not a wheel's name. Keep the name that it was built with.") from None
    return name, str(version)


def _as_release(catalogue: Catalogue, path: Path) -> Release:
    name, version = _name_and_version(path)
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a wheel: it is no zip file. Build or download it again.")
    if name not in catalogue.recipe.names_of(catalogue.package):
        raise InputError(f"{path.name} holds {name}, not {catalogue.package}. Check --package.")
    file = File(path.name, version, path.as_uri(), hashed(path).sha256, path.stat().st_size)
    return Release(Version(version), (file,), name, path=str(path))
