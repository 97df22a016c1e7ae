"""Reads what a built environment holds, without running it."""

import contextlib
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bisector.lockfiles import marker_holds
from bisector.model.candidate import Installed
from bisector.provision.wheels import top_modules


def _files(distribution: Distribution) -> list[str]:
    return [line.split(",")[0] for line in (distribution.read_text("RECORD") or "").splitlines()]


def _describe(distribution: Distribution, python: str) -> Installed:
    requires = []
    for line in distribution.requires or []:
        with contextlib.suppress(InvalidRequirement):
            if marker_holds(requirement := Requirement(line), python):
                requires.append(f"{canonicalize_name(requirement.name)}{requirement.specifier}")
    tops = {path.split("/")[0] for path in _files(distribution)} - {"..", "__pycache__"}
    paths = tuple(sorted(top for top in tops if not top.endswith(".dist-info")))
    return Installed(canonicalize_name(distribution.name), distribution.version, tuple(requires), paths)


def _links(distribution: Distribution) -> dict[str, str]:
    links = {}
    for url in distribution.metadata.get_all("Home-page", []):
        links["Homepage"] = url.strip()
    for line in distribution.metadata.get_all("Project-URL", []):
        name, _, url = line.partition(",")
        links[name.strip()] = url.strip()
    return links


def contents(venv: Path, python: str, package: str) -> tuple[tuple[Installed, ...], tuple[str, ...], dict[str, str]]:
    """Every distribution; and the package's modules and project addresses."""
    found = list(distributions(path=[str(site) for site in venv.glob("lib/python*/site-packages")]))
    installed = tuple(sorted((_describe(item, python) for item in found), key=lambda item: item.name))
    for item in found:
        if canonicalize_name(item.name) == package:
            return installed, top_modules(_files(item)), _links(item)
    return installed, (), {}
