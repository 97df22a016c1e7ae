"""A package's releases and nightlies, and the Pythons that each can run on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from packaging.version import Version

from bisector.environments.existing.base_stubs import stub_name
from bisector.environments.gpu.builds import GpuBuilds
from bisector.environments.gpu.cuda import why_not
from bisector.environments.interpreter import minor_of
from bisector.environments.recipes import Build, Era, Recipe
from bisector.environments.requirements import companion_files
from bisector.environments.target import Target
from bisector.packages.index.files import File, by_version
from bisector.packages.index.listing import Index
from bisector.packages.installed.distribution import Distribution
from bisector.packages.wheels import allows, best_file
from bisector.versions.ordering.pythons import Support, support

DAY_IN_DEV_NUMBER = re.compile(r"(20\d\d)([01]\d)([0-3]\d)\d*")
"""Nightlies are numbered by their day, which is all the date there is on an index without upload times."""


@dataclass(frozen=True)
class Release:
    version: Version
    files: tuple[File, ...]
    distribution: str
    channel: str = ""
    date: str = ""
    path: str = ""
    """For a wheel of the user's own."""
    in_base: bool = False
    is_published: bool = True
    """False for a base environment's build from elsewhere, such as conda's. It is measured only when it is named."""
    label_asked: str = field(default="", compare=False)
    """The user named this GPU build, as in 2.6.0+cu126."""
    gpu_build: Build | None = None
    gpu_problem: str = ""
    """Why no GPU build of it can be measured here."""

    @property
    def label(self) -> str:
        """The version as its files spell it."""
        return self.files[0].version

    @property
    def day(self) -> str:
        return self.date.partition("T")[0]

    @property
    def is_own_build(self) -> bool:
        """It may be other code than the release whose number it bears."""
        return bool(self.path) or not self.is_published

    @property
    def is_final(self) -> bool:
        return self.is_published and not self.version.is_prerelease and not all(file.yanked for file in self.files)


def _releases(files: Sequence[File], distribution: str, channel: str = "") -> list[Release]:
    found = []
    for version, group in by_version(files).items():
        day = DAY_IN_DEV_NUMBER.fullmatch(str(version.dev))
        by_number = f"{day[1]}-{day[2]}-{day[3]}T23:59:59Z" if day else ""
        first_upload = min((file.uploaded for file in group if file.uploaded), default=by_number)
        found.append(Release(version, tuple(group), distribution, channel, first_upload))
    return found


@dataclass(frozen=True)
class Catalogue:
    package: str
    recipe: Recipe
    index: Index
    target: Target
    extras: tuple[str, ...] = ()
    """Those of the package that the user has asked for."""

    @cached_property
    def gpu_builds(self) -> GpuBuilds | None:
        """None on the CPU, and for a package whose recipe knows of none."""
        if self.target.device != "gpu" or not self.recipe.build:
            return None
        return GpuBuilds(self.recipe, self.package, self.index, self.target, self.extras)

    def era(self, version: Version | None = None) -> Era:
        return self.recipe.era_for(str(version) if version else None, self.target.device)

    @cached_property
    def releases(self) -> list[Release]:
        """In version order, each from the distribution of its era."""
        eras = (era for era in self.recipe.era if era.device in ("", self.target.device))
        distributions = {self.package, *(era.distribution for era in eras if era.distribution)}
        found = [release for name in distributions for release in _releases(self.index.files(name), name)]
        if len(distributions) > 1:
            found = [
                item for item in found if item.distribution == (self.era(item.version).distribution or self.package)
            ]
        return sorted(self._with_the_bases(found), key=lambda release: release.version)

    @property
    def in_base(self) -> Distribution | None:
        base = self.target.base_env
        names = (self.package, *self.recipe.aliases) if self.package == self.recipe.name else (self.package,)
        return next((base.distributions[name] for name in names if base and name in base.distributions), None)

    @property
    def release_in_base(self) -> Release | None:
        """The base environment's own build of the package, which needs no index."""
        base, held = self.target.base_env, self.in_base
        if base is None or held is None:
            return None
        version = Version(held.version)
        listed = (
            release for release in _releases(self.index.files(held.name), held.name) if release.version == version
        )
        day = next((release.date for release in listed), "")
        file = File(stub_name(base, held), held.version, "", uploaded=day)
        return Release(version, (file,), held.name, date=day, in_base=True, is_published=held.is_from_an_index)

    def _with_the_bases(self, releases: list[Release]) -> list[Release]:
        """Another binary of a number that the index has too is only measured as `installed`."""
        own = self.release_in_base
        if own is None:
            return releases
        listed = next((release for release in releases if release.version == own.version), None)
        if listed and not (own.is_published and listed.distribution == own.distribution):
            return releases
        return [*(release for release in releases if release is not listed), own]

    @cached_property
    def nightlies(self) -> list[Release]:
        """By date. The framework's own index is asked only when the user's places have none."""
        era = self.era()
        name = era.nightly_distribution or self.package
        found = [release for release in _releases(self.index.files(name), name) if release.version.is_devrelease]
        for place in self._nightly_indexes() if not found else ():
            files = self.index.optional(place, name, irreplaceable=True)
            found += [release for release in _releases(files, name, place) if release.version.is_devrelease]
        if self.gpu_builds:  # each night once, since its build is chosen later
            found = list({release.version.public: release for release in reversed(found)}.values())
        return sorted(found, key=lambda release: (release.day, release.version))

    def _nightly_indexes(self) -> list[str]:
        builds = self.recipe.builds_of(None) if self.gpu_builds else []
        eras = [self.recipe.era_for(None, "gpu", build) for build in builds if not why_not(build, self.target)]
        return list(dict.fromkeys(era.nightly_index for era in eras or [self.era()] if era.nightly_index))

    def lighter(self, releases: list[Release]) -> list[Release]:
        """The builds from the recipe's index, if it has all of them: two kinds of build are never mixed."""
        place = self.era().index
        if not place or self.index.options.index_url or any(release.path or release.in_base for release in releases):
            return releases
        offered = _releases(self.index.optional(place, self.package), self.package, place)
        there = {Version(release.version.public): release for release in offered}
        if not all(release.channel or release.version in there for release in releases):
            return releases
        return [
            release if release.channel else replace(there[release.version], version=release.version, date=release.date)
            for release in releases
        ]

    def companions(self, release: Release) -> list[list[File]]:
        """The files of each companion that it cannot run without; an empty list where the index has none."""
        if release.in_base:
            return []
        era = self.era(release.version)
        needed = (companion for companion in self.recipe.companion if companion.always and companion.goes_by_number)
        return [companion_files(self.index, companion, release.label, era, release.channel) for companion in needed]

    def support(self, release: Release) -> Support:
        """The Pythons that suit the release, its companions and the workloads."""
        found = support(release.files, release.date, self.target.glibc)
        for files in filter(None, self.companions(release)):
            found &= support(files, release.date, self.target.glibc)
        headers = self.target.requires_python
        runs = frozenset(python for python in found.runs if all(allows(wanted, python) for wanted in headers))
        return Support(runs, found.natural & runs)

    def file_for(self, release: Release, python: str) -> File | None:
        return best_file(release.files, minor_of(python), self.target.glibc)

    def problem(self, release: Release, python: str) -> str:
        """Why the release cannot be installed on that Python. Empty when it can."""
        if release.gpu_problem or self.file_for(release, python):
            return release.gpu_problem
        others = sorted(self.support(release).runs, key=Version)
        hint = f"it has them for {', '.join(others)}" if others else "nor for any other Python from 3.6 on"
        return f"no wheel for Python {minor_of(python)} on this platform ({hint})"
