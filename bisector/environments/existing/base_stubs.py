"""Offers a base environment's packages to the resolver, as wheels that hold only their metadata."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bisector.cache import Cache, digest
from bisector.environments.existing.environment import ExistingEnvironment
from bisector.packages.installed.distribution import Distribution
from bisector.packages.lockfiles import marker_holds
from bisector.packages.wheels import best_tag

ABOVE_ANY_BUILD = 99999
"""A build number. With it and the best tag, uv reads a stub in place of the index's wheel of the same version."""


def stub_name(base: ExistingEnvironment, item: Distribution) -> str:
    return f"{item.name.replace('-', '_')}-{item.version}-{ABOVE_ANY_BUILD}-{best_tag(base.python.minor)}.whl"


def stubs_of(base: ExistingEnvironment, cache: Cache) -> Path:
    """Their folder."""

    def make(folder: Path) -> None:
        for item in base.distributions.values():
            info = f"{item.name.replace('-', '_')}-{item.version}.dist-info"
            with zipfile.ZipFile(folder / stub_name(base, item), "w") as stub:
                stub.writestr(f"{info}/METADATA", "\n".join(_metadata(base, item)))
                stub.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
                stub.writestr(f"{info}/RECORD", "")

    return cache.get("wheels", digest("stubs", base.stamp), make)[0]


def _metadata(base: ExistingEnvironment, item: Distribution) -> Iterator[str]:
    yield from ("Metadata-Version: 2.1", f"Name: {item.name}", f"Version: {item.version}")
    yield from (f"Provides-Extra: {extra}" for extra in item.extras)
    yield from (f"Requires-Dist: {need}" for need in item.requirements if not _is_done_without(base, need))


def _is_done_without(base: ExistingEnvironment, need: Requirement) -> bool:
    """The base works as it is. A requirement that it breaks already is no reason to install anything."""
    held = base.distributions.get(canonicalize_name(need.name))
    is_met = held is not None and need.specifier.contains(held.version, prereleases=True)
    return bool(need.url) or (not is_met and marker_holds(need, base.python.version))
