"""Reads what a built environment holds, without running it."""

import contextlib
import csv
import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path, PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bisector.cache import digest
from bisector.model.candidate import Environment, Files, Installed
from bisector.packages.index.settings import local_path
from bisector.packages.installed.files import is_content
from bisector.packages.lockfiles import marker_holds
from bisector.packages.wheels import top_modules

MOST_IN_NAMESPACES = 20
"""They are passed to every process. A distribution has one or two."""
EXTENSION_MODULE = re.compile(r"\.cpython-(\w+)-[^/]*\.so$")


def recorded_files(distribution: Distribution) -> list[str]:
    return [line.split(",")[0] for line in (distribution.read_text("RECORD") or "").splitlines()]


def files_with(hashes: Mapping[str, str], kind: str = "") -> Files:
    """`hashes` has each file's, by its path."""
    abis = {found[1] for found in map(EXTENSION_MODULE.search, hashes) if found}
    return Files(digest(sorted(hashes.items())), kind, abis.pop() if len(abis) == 1 else "")


def _as_recorded(distribution: Distribution) -> Files:
    rows = (row for row in csv.reader((distribution.read_text("RECORD") or "").splitlines()) if len(row) > 1)
    return files_with({path: value for path, value, *_ in rows if is_content(path) and not path.startswith("../")})


def _in_namespaces(distribution: Distribution) -> tuple[str, ...]:
    files = recorded_files(distribution)
    packages = {path.removesuffix("/__init__.py") for path in files if path.endswith("/__init__.py")}
    outermost = (path for path in packages if packages.isdisjoint(map(str, PurePosixPath(path).parents)))
    names = (path.replace("/", ".") for path in outermost if "/" in path and not path.startswith("."))
    return tuple(sorted(names)[:MOST_IN_NAMESPACES])


def build_of_wheel(wheel: Path) -> str:
    """The same for two builds of the same files, whose archives differ in their times."""
    with zipfile.ZipFile(wheel) as archive:
        return digest(sorted((item.filename, item.CRC) for item in archive.infolist()))


def _build(distribution: Distribution) -> str:
    """Empty for a release from an index. The installer notes any other origin, as PEP 610 has it."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return str(origin["vcs_info"]["commit_id"])
    path = local_path(origin["url"]) if origin else None
    if path and zipfile.is_zipfile(path):
        return build_of_wheel(path)
    return digest(origin["url"]) if origin else ""


def _extra_in_use(requirement: Requirement, versions: Mapping[str, str]) -> bool:
    """No installer notes which extras it was asked for. A limit under one counts where the environment keeps it."""
    version = versions.get(canonicalize_name(requirement.name))
    if version is None or not requirement.specifier or "extra ==" not in str(requirement.marker):
        return False
    return requirement.specifier.contains(version, prereleases=True)


def _describe(distribution: Distribution, python: str, own_wheel: str | None, versions: Mapping[str, str]) -> Installed:
    requires = []
    for line in distribution.requires or []:
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(line)
            if marker_holds(requirement, python) or _extra_in_use(requirement, versions):
                requires.append(f"{canonicalize_name(requirement.name)}{requirement.specifier}")
    tops = {path.split("/")[0] for path in recorded_files(distribution)} - {"..", "__pycache__"}
    paths = tuple(sorted(top for top in tops if not top.endswith(".dist-info")))
    name = canonicalize_name(distribution.name)
    build = "" if name == own_wheel else _build(distribution)
    inner, files = _in_namespaces(distribution), _as_recorded(distribution)
    return Installed(name, distribution.version, tuple(requires), paths, build, inner, files)


def _links(distribution: Distribution) -> dict[str, str]:
    links = {}
    for url in distribution.metadata.get_all("Home-page", []):
        links["Homepage"] = url.strip()
    for line in distribution.metadata.get_all("Project-URL", []):
        name, _, url = line.partition(",")
        links[name.strip()] = url.strip()
    return links


def _has_programs(distribution: Distribution) -> bool:
    """Other than entry points, which import the package."""
    programs = {Path(path).name for path in recorded_files(distribution) if path.startswith("../") and "/bin/" in path}
    return bool(programs - set(distribution.entry_points.names))


def _distributions(venv: Path) -> list[Distribution]:
    found = distributions(path=[str(site) for site in venv.glob("lib/python*/site-packages")])
    return [item for item in found if item.metadata and item.metadata.get_all("Name")]  # a base may hold leftovers


def _distribution(environment: Environment, name: str) -> Distribution | None:
    found = _distributions(Path(environment.mounts[0])) if environment.mounts else []
    return next((item for item in found if canonicalize_name(item.name) == name), None)


def files_of(environment: Environment, name: str) -> list[str]:
    """What that distribution has under site-packages. Nothing, in a ready-made image."""
    found = _distribution(environment, name)
    return [path for path in recorded_files(found) if is_content(path) and not path.startswith("../")] if found else []


def links_of(environment: Environment, name: str) -> dict[str, str]:
    return _links(found) if (found := _distribution(environment, name)) else {}


def shares_files(venv: Path, package: str) -> bool:
    """Whether another distribution has some of its files, as a fork or a second build under another name has."""
    files = {canonicalize_name(item.name): recorded_files(item) for item in _distributions(venv)}
    own = set(files.pop(canonicalize_name(package), ()))
    return any(not own.isdisjoint(others) for others in files.values())


@dataclass(frozen=True)
class Contents:
    installed: tuple[Installed, ...]
    modules: tuple[str, ...]
    """This and the rest are of the package under test."""
    links: dict[str, str]
    has_programs: bool


def contents(venv: Path, python: str, package: str, own_wheel: str | None) -> Contents:
    """`own_wheel` is the distribution that the candidate itself installed."""
    found = _distributions(venv)
    versions = {str(canonicalize_name(item.name)): item.version for item in found}
    described = (_describe(item, python, own_wheel, versions) for item in found)
    installed = tuple(sorted(described, key=lambda item: item.name))
    for item in found:
        if canonicalize_name(item.name) == (own_wheel or package):
            return Contents(installed, top_modules(recorded_files(item)), _links(item), _has_programs(item))
    return Contents(installed, (), {}, False)
