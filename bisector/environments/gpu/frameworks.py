"""The frameworks in a lock, however they came into it, each with the GPU build that the lock holds."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from bisector.environments.gpu.builds import GpuBuilds
from bisector.environments.recipes import Build, Recipe, Recipes
from bisector.environments.requirements import with_places_of
from bisector.environments.target import Target
from bisector.packages.index.listing import Index
from bisector.packages.uv import Places

PIN = re.compile(r"^([\w.-]+)(?:\[[^]]*])?===?([\w.+!-]+)(?=\s|$)", re.MULTILINE)


def versions_in(lock: str) -> dict[str, str]:
    """Less what it takes from an address."""
    return {canonicalize_name(name): version for name, version in PIN.findall(lock)}


@dataclass(frozen=True)
class Framework:
    builds: GpuBuilds
    version: Version

    @property
    def recipe(self) -> Recipe:
        return self.builds.recipe

    @property
    def distribution(self) -> str:
        return self.builds.package

    def build_among(self, versions: Mapping[str, str]) -> Build | None:
        """The one that it is, beside those packages. None for a CPU build, and for one that the recipe lacks."""
        if self.builds.is_for_the_cpu(self.version):
            return None
        if self.recipe.has_an_index_for_each_build:
            return self.builds.default_of(self.version)
        known = self.builds.builds(self.version)
        if any(build.plugins for build in known):
            return next((build for build in known if build.plugins and build.plugins[0] in versions), None)
        if len(known) > 1:  # the label of a companion tells, as in jaxlib 0.4.20+cuda12.cudnn89
            labels = [versions.get(companion.name, "").partition("+")[2] for companion in self.recipe.companion]
            return next((build for build in known if any(label.startswith(build.name) for label in labels)), None)
        on_gpu = self.recipe.era_for(str(self.version), "gpu").distribution
        return known[0] if known and on_gpu in ("", self.distribution) else None


def frameworks_in(versions: Mapping[str, str], recipes: Recipes, index: Index, target: Target) -> Iterator[Framework]:
    for recipe in recipes.with_gpu_builds():
        name = next((name for name in (*recipe.aliases, recipe.name) if name in versions), None)
        try:
            version = Version(versions[name]) if name else None
        except InvalidVersion:
            continue
        if name and version:
            yield Framework(GpuBuilds(recipe, name, index, target), version)


def with_places_of_builds(places: Places, pins: str, recipes: Recipes, index: Index, target: Target) -> Places:
    """Pins such as torch==2.6.0+cu126 do not say where their wheels are. Only places that answer are added."""
    versions = versions_in(pins)
    for framework in frameworks_in(versions, recipes, index, target) if target.device == "gpu" else ():
        if build := framework.build_among(versions):
            offer = framework.builds.offer(build, framework.version) if framework.version.local else None
            era = framework.recipe.era_for(str(framework.version), "gpu", build)
            places = with_places_of(places, index, framework.recipe, era, offer.channel if offer else "")
    return places
