"""Reads what a built environment holds, without running it."""

import contextlib
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.markers import UndefinedComparison
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bisector.model.candidate import Installed
from bisector.provision.wheels import top_modules


def marker_holds(requirement: Requirement, python: str) -> bool:
    full = python if python.count(".") > 1 else f"{python}.99"
    values = {"python_version": full.rpartition(".")[0], "python_full_version": full, "extra": ""}
    with contextlib.suppress(UndefinedComparison, KeyError):
        return requirement.marker is None or requirement.marker.evaluate(values)
    return True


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


def contents(venv: Path, python: str, package: str) -> tuple[tuple[Installed, ...], tuple[str, ...], dict[str, str]]:
    """Every distribution; and the package's modules and project addresses."""
    found = list(distributions(path=[str(site) for site in venv.glob("lib/python*/site-packages")]))
    installed = tuple(sorted((_describe(item, python) for item in found), key=lambda item: item.name))
    for item in found:
        if canonicalize_name(item.name) == package:
            links = [f"Homepage, {url}" for url in item.metadata.get_all("Home-page", [])]
            pairs = (link.partition(",") for link in links + item.metadata.get_all("Project-URL", []))
            return installed, top_modules(_files(item)), {name.strip(): url.strip() for name, _, url in pairs}
    return installed, (), {}
