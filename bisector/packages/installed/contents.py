"""Reads what a built environment holds, without running it."""

import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bisector.cache import digest
from bisector.model.candidate import Environment, Files, Installed
from bisector.packages.installed.distribution import Distribution, distributions_in
from bisector.packages.installed.files import hash_of, is_content, site_of
from bisector.packages.lockfiles import marker_holds
from bisector.packages.places import local_path
from bisector.packages.wheels import top_modules

MOST_IN_NAMESPACES = 20
"""They are passed to every process. A distribution has one or two."""
EXTENSION_MODULE = re.compile(r"\.cpython-(\w+)-[^/]*\.so$")


def files_with(hashes: Mapping[str, str], kind: str = "") -> Files:
    """`hashes` has each file's, by its path."""
    abis = {found[1] for found in map(EXTENSION_MODULE.search, hashes) if found}
    return Files(digest(sorted(hashes.items())), kind, abis.pop() if len(abis) == 1 else "")


def _own_files(distribution: Distribution) -> dict[str, str]:
    """Those under site-packages, each with the hash that its installer noted."""
    record = distribution.record
    return {path: record[path].sha256 for path in record if is_content(path) and not path.startswith("../")}


def _in_namespaces(distribution: Distribution) -> tuple[str, ...]:
    packages = {path.removesuffix("/__init__.py") for path in distribution.record if path.endswith("/__init__.py")}
    outermost = (path for path in packages if packages.isdisjoint(map(str, PurePosixPath(path).parents)))
    names = (path.replace("/", ".") for path in outermost if "/" in path and not path.startswith("."))
    return tuple(sorted(names)[:MOST_IN_NAMESPACES])


def build_of_wheel(wheel: Path) -> str:
    """The same for two builds of the same files, whose archives differ in their times."""
    with zipfile.ZipFile(wheel) as archive:
        return digest(sorted((item.filename, item.CRC) for item in archive.infolist()))


def _build(distribution: Distribution) -> str:
    """Empty for a release from an index."""
    origin = distribution.origin
    if origin is None:
        return ""
    if origin.commit:
        return origin.commit
    path = local_path(origin.url)
    return build_of_wheel(path) if path and zipfile.is_zipfile(path) else digest(origin.url)


def _extra_in_use(requirement: Requirement, versions: Mapping[str, str]) -> bool:
    """No installer notes which extras it was asked for. A limit under one counts where the environment keeps it."""
    version = versions.get(canonicalize_name(requirement.name))
    if version is None or not requirement.specifier or "extra ==" not in str(requirement.marker):
        return False
    return requirement.specifier.contains(version, prereleases=True)


def _describe(distribution: Distribution, python: str, own_wheel: str | None, versions: Mapping[str, str]) -> Installed:
    holding = (
        need for need in distribution.requirements if marker_holds(need, python) or _extra_in_use(need, versions)
    )
    tops = {path.split("/")[0] for path in distribution.record} - {"..", "__pycache__"}
    return Installed(
        distribution.name,
        distribution.version,
        requires=tuple(f"{canonicalize_name(need.name)}{need.specifier}" for need in holding),
        paths=tuple(sorted(top for top in tops if not top.endswith(".dist-info"))),
        build="" if distribution.name == own_wheel else _build(distribution),
        in_namespaces=_in_namespaces(distribution),
        files=files_with(_own_files(distribution)),
    )


def _has_programs(distribution: Distribution) -> bool:
    """Other than entry points, which import the package."""
    programs = {Path(path).name for path in distribution.record if path.startswith("../") and "/bin/" in path}
    return bool(programs - set(distribution.entry_points.names))


def _distributions(venv: Path) -> list[Distribution]:
    return [item for site in venv.glob("lib/python*/site-packages") for item in distributions_in(site)]


def _distribution(environment: Environment, name: str) -> Distribution | None:
    found = _distributions(Path(environment.mounts[0])) if environment.mounts else []
    return next((item for item in found if item.name == name), None)


def files_of(environment: Environment, name: str) -> list[str]:
    """What that distribution has under site-packages. Nothing, in a ready-made image."""
    found = _distribution(environment, name)
    return list(_own_files(found)) if found else []


def links_of(environment: Environment, name: str) -> dict[str, str]:
    return found.links if (found := _distribution(environment, name)) else {}


def is_written_over(venv: Path, package: str) -> bool:
    """Whether another distribution has replaced some of its files, as a fork or a build under another name may."""
    files = {item.name: item.record for item in _distributions(venv)}
    own = files.pop(canonicalize_name(package), {})
    shared = (path for others in files.values() for path in own.keys() & others.keys())
    return any(hash_of(str(site_of(venv) / path)) != own[path].sha256 for path in shared)


@dataclass(frozen=True)
class Contents:
    installed: tuple[Installed, ...]
    modules: tuple[str, ...]
    """This and the rest are of the package under test."""
    links: dict[str, str]
    has_programs: bool


def read_contents(venv: Path, python: str, package: str, own_wheel: str | None) -> Contents:
    """`own_wheel` is the distribution that the candidate itself installed."""
    found = _distributions(venv)
    versions = {item.name: item.version for item in found}
    described = (_describe(item, python, own_wheel, versions) for item in found)
    installed = tuple(sorted(described, key=lambda item: item.name))
    for item in found:
        if item.name == (own_wheel or package):
            return Contents(installed, top_modules(item.record), item.links, _has_programs(item))
    return Contents(installed, (), {}, False)
