"""A package's releases and nightlies, and the one that an end names."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from packaging.version import Version

from bisector.axes.ends import End
from bisector.axes.package import similar_import, users_packages
from bisector.axes.pythons import support
from bisector.errors import InputError
from bisector.provision.builder import Workshop
from bisector.provision.index import File, by_version
from bisector.provision.recipes import Era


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
        return self.files[0].version if self.files else str(self.version)

    @property
    def is_final(self) -> bool:
        return not self.version.is_prerelease and not all(file.yanked for file in self.files)


def _releases(files: Sequence[File], distribution: str, channel: str = "") -> list[Release]:
    found = []
    for version, group in by_version(files).items():
        day = re.fullmatch(r"(20\d\d)([01]\d)([0-3]\d)\d*", str(version.dev))
        named = f"{day[1]}-{day[2]}-{day[3]}T23:59:59Z" if day else ""
        first = min((file.uploaded for file in group if file.uploaded), default=named)
        found.append(Release(version, tuple(group), distribution, channel, first))
    return found


class Catalogue:
    def __init__(self, shop: Workshop, package: str) -> None:
        self.shop, self.package, self.recipe = shop, package, shop.recipes[package]

    def era(self, version: Version | None = None) -> Era:
        return self.recipe.era_for(str(version) if version else None, self.shop.device)

    @cached_property
    def releases(self) -> list[Release]:
        """In version order, each from the distribution of its era."""
        names = {era.distribution for era in self.recipe.era if era.device in ("", self.shop.device)}
        found = [
            release
            for name in {self.package, *filter(None, names)}
            for release in _releases(self.shop.index.files(name), name)
            if not self.recipe.era or (self.era(release.version).distribution or self.package) == name
        ]
        return sorted(found, key=lambda release: release.version)

    @cached_property
    def nightlies(self) -> list[Release]:
        """By date. Those on the user's own sources come before the framework's index."""
        era = self.era()
        name = era.nightly_distribution or self.package
        found = [release for release in _releases(self.shop.index.files(name), name) if release.version.is_devrelease]
        if not found and era.nightly_index:
            files = self.shop.index.optional(era.nightly_index, name)
            found = [item for item in _releases(files, name, era.nightly_index) if item.version.is_devrelease]
        return sorted(found, key=lambda release: (release.date[:10], release.version))

    def lighter(self, releases: list[Release]) -> list[Release]:
        """The builds from the recipe's index, if it has all of them: two kinds of build are never mixed."""
        place, sources = self.era().index, self.shop.index.sources
        if not place or sources.index_url or any(release.path for release in releases):
            return releases
        there = {Version(r.version.public): r for r in _releases(self.shop.index.optional(place, self.package), "")}
        if not all(release.channel or release.version in there for release in releases):
            return releases
        return [
            item if item.channel else Release(item.version, there[item.version].files, self.package, place, item.date)
            for item in releases
        ]

    def find(self, end: End) -> Release:
        if end.kind == "nightly":
            return self._newest(self._nightlies_or_why_not())
        if end.kind == "installed":
            return self._version(self._installed())
        if end.kind == "version":
            return self._version(Version(end.text))
        releases = [release for release in self._releases_or_why_not() if release.is_final] or self.releases
        return self._newest(releases) if end.kind == "latest" else self._of_day(date.fromisoformat(end.text), releases)

    def _newest(self, releases: list[Release]) -> Release:
        """With a file for this platform: on some nights only the other systems' builds succeed."""
        usable = (item for item in reversed(releases) if support(item.files, item.date, self.shop.glibc).runs)
        return next(usable, releases[-1])

    def _releases_or_why_not(self) -> list[Release]:
        if not self.releases:
            near = similar_import(self.package, [check.workload for check in self.shop.question.checks])
            hint = f"Did you mean --package {near}?" if near else "Check --package and the index options."
            raise InputError(f"{self.package} has no releases in {self.shop.index}. {hint}")
        return self.releases

    def _nightlies_or_why_not(self) -> list[Release]:
        if not self.nightlies:
            own = f", and {self.era().nightly_index} gave none" if self.era().nightly_index else ""
            raise InputError(
                f"{self.package} has no nightlies in {self.shop.index}{own}. Name their index with --extra-index-url."
            )
        return self.nightlies

    def installed(self) -> Version | None:
        names = (self.package, *self.recipe.aliases)
        return next((Version(users_packages()[name].version) for name in names if name in users_packages()), None)

    def _installed(self) -> Version:
        if version := self.installed():
            return version
        raise InputError(f"{self.package} is not installed here. Activate its environment, or give a version.")

    def _of_day(self, day: date, releases: list[Release]) -> Release:
        """That week's nightly where there is one; else the highest release that was out."""
        out = [item for item in self.nightlies if "" < item.date[:10] <= day.isoformat()]
        if out and (day - date.fromisoformat(out[-1].date[:10])).days < 7:
            return self._newest(out)
        if out := [item for item in releases if "" < item.date[:10] <= day.isoformat()]:
            return self._newest(out)
        if first := min(filter(None, (release.date for release in releases)), default=None):
            raise InputError(f"{self.package} had no release by {day}; its first came on {first[:10]}.")
        raise InputError(f"{self.shop.index} gives no dates for {self.package}. Give a version instead.")

    def _version(self, version: Version) -> Release:
        pool = [*self.releases, *self.nightlies] if version.is_devrelease else self._releases_or_why_not()
        matches = [item for item in pool if item.version == version]
        matches = matches or [item for item in pool if Version(item.version.public) == Version(version.public)]
        if matches:
            return matches[0]
        ordered = sorted({item.version for item in pool or self._releases_or_why_not()})
        at = bisect.bisect(ordered, version)
        nearest = " and ".join(map(str, ordered[max(at - 1, 0) : at + 1]))
        if not version.is_devrelease:
            raise InputError(f"{self.package} has no release {version}. The nearest: {nearest}.")
        kept = f" The nightlies that are left start at {self.nightlies[0].label}." if self.nightlies else ""
        raise InputError(
            f"The nightly {version} of {self.package} is gone from the index, or never existed. "
            f"The nearest versions that exist: {nearest}.{kept}"
        )
