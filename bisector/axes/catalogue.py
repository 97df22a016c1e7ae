"""A package's releases and nightlies, and the Pythons that each can run on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.version import Version

from bisector.axes.pythons import Support, support
from bisector.index.files import File, by_version
from bisector.index.listing import Index
from bisector.provision.interpreter import minor_of
from bisector.provision.recipes import Era, Recipe
from bisector.provision.requirements import companion_files
from bisector.provision.target import Target
from bisector.provision.wheels import allows, best_file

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

    @property
    def label(self) -> str:
        """The version as its files spell it."""
        return self.files[0].version

    @property
    def day(self) -> str:
        return self.date.partition("T")[0]

    @property
    def is_final(self) -> bool:
        return not self.version.is_prerelease and not all(file.yanked for file in self.files)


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
        return sorted(found, key=lambda release: release.version)

    @cached_property
    def nightlies(self) -> list[Release]:
        """By date. The framework's own index is asked only when the user's places have none."""
        era = self.era()
        name = era.nightly_distribution or self.package
        found = [release for release in _releases(self.index.files(name), name) if release.version.is_devrelease]
        if not found and era.nightly_index:
            files = self.index.optional(era.nightly_index, name, irreplaceable=True)
            found = [release for release in _releases(files, name, era.nightly_index) if release.version.is_devrelease]
        return sorted(found, key=lambda release: (release.day, release.version))

    def lighter(self, releases: list[Release]) -> list[Release]:
        """The builds from the recipe's index, if it has all of them: two kinds of build are never mixed."""
        place = self.era().index
        if not place or self.index.options.index_url or any(release.path for release in releases):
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
        if self.file_for(release, python):
            return ""
        others = sorted(self.support(release).runs, key=Version)
        hint = f"it has them for {', '.join(others)}" if others else "nor for any other Python from 3.6 on"
        return f"no wheel for Python {minor_of(python)} on this platform ({hint})"
