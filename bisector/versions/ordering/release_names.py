"""The ways to name a release: a version, a day, `latest`, `nightly` or `installed`."""

import bisect
import contextlib
import re
from dataclasses import replace
from datetime import date, timedelta

from packaging.version import InvalidVersion, Version

from bisector.errors import InputError
from bisector.versions.ordering.catalogue import Catalogue, Release
from bisector.versions.ordering.pythons import support
from bisector.versions.package.users_packages import users_packages

WORDS = ("latest", "nightly", "installed")
DAY = re.compile(r"(20\d\d)[-/](\d\d?)[-/](\d\d?)")
DAY_AS_A_NUMBER = re.compile(r"20\d{6}")
"""Some packages number their releases so. It is a day only where the index has no such release."""
NIGHTLY_STANDS_FOR = timedelta(days=7)
"""A day means its nightly if one came out this shortly before. Nightly builds break for days at a time."""

ReleaseName = Version | date | str
"""The text is one of WORDS."""


def read_release_name(text: str) -> ReleaseName | None:
    if text.lower() in WORDS:
        return text.lower()
    if day := DAY.fullmatch(text):
        try:
            return date(*map(int, day.groups()))
        except ValueError as error:
            raise InputError(f"{text} is not a date: {error}. Write it as year-month-day.") from None
    with contextlib.suppress(InvalidVersion):
        return Version(text.removeprefix("=="))
    return None


def names_a_nightly(name: ReleaseName) -> bool:
    return name == "nightly" or (isinstance(name, Version) and name.is_devrelease)


def installed_version(catalogue: Catalogue) -> Version | None:
    if catalogue.target.base_env:
        return Version(catalogue.in_base.version) if catalogue.in_base else None
    names = (catalogue.package, *catalogue.recipe.aliases)
    return next((Version(users_packages()[name].version) for name in names if name in users_packages()), None)


def find_release(catalogue: Catalogue, name: ReleaseName) -> Release:
    """The catalogue must have releases, or nightlies if the name is of one."""
    if isinstance(name, Version) and DAY_AS_A_NUMBER.fullmatch(str(name)) and not _is_released(catalogue, name):
        with contextlib.suppress(ValueError):
            name = date.fromisoformat(str(name))
    if isinstance(name, Version):
        return _of_version(catalogue, name)
    if name == "installed":
        if own := catalogue.release_in_base:
            return own
        if version := installed_version(catalogue):
            return _of_version(catalogue, version)
        raise InputError(f"{catalogue.package} is not installed here. Activate its environment, or give a version.")
    if name == "nightly":
        return _newest_nightly(catalogue)
    finals = [release for release in catalogue.releases if release.is_final] or catalogue.releases
    return _of_day(catalogue, name, finals) if isinstance(name, date) else _newest(catalogue, finals)


def _is_released(catalogue: Catalogue, version: Version) -> bool:
    return any(Version(release.version.public) == version for release in catalogue.releases)


def _newest(catalogue: Catalogue, releases: list[Release]) -> Release:
    """With a file for this platform: on some nights only the other systems' builds succeed."""
    usable = (item for item in reversed(releases) if support(item.files, item.date, catalogue.target.glibc).runs)
    return next(usable, releases[-1])


def _newest_nightly(catalogue: Catalogue) -> Release:
    if catalogue.nightlies:
        return _newest(catalogue, catalogue.nightlies)
    own_index = catalogue.era().nightly_index
    nor_there = f", and {own_index} gave none" if own_index else ""
    raise InputError(
        f"{catalogue.package} has no nightlies in {catalogue.index}{nor_there}. "
        "Name their index with --extra-index-url."
    )


def _of_day(catalogue: Catalogue, day: date, releases: list[Release]) -> Release:
    """That week's nightly where there is one; else the highest release that was out."""

    def out_by_then(among: list[Release]) -> list[Release]:
        return [release for release in among if release.day and release.day <= day.isoformat()]

    nightlies = out_by_then(catalogue.nightlies)
    if nightlies and day - date.fromisoformat(nightlies[-1].day) < NIGHTLY_STANDS_FOR:
        return _newest(catalogue, nightlies)
    if out := out_by_then(releases):
        return _newest(catalogue, out)
    if first := min((release.day for release in releases if release.day), default=None):
        raise InputError(f"{catalogue.package} had no release by {day}; its first came on {first}.")
    raise InputError(f"{catalogue.index} gives no dates for {catalogue.package}. Give a version instead.")


def _of_version(catalogue: Catalogue, version: Version) -> Release:
    known = [*catalogue.releases, *catalogue.nightlies] if version.is_devrelease else catalogue.releases
    exact = [release for release in known if release.version == version]
    other_builds = [release for release in known if Version(release.version.public) == Version(version.public)]
    if matches := exact or other_builds:
        return replace(matches[0], label_asked=version.local or "") if catalogue.gpu_builds else matches[0]

    ordered = sorted({release.version for release in known})
    position = bisect.bisect(ordered, version)
    nearest = " and ".join(map(str, ordered[max(position - 1, 0) : position + 1]))
    if not version.is_devrelease:
        raise InputError(
            f"{catalogue.package} has no release {version}. The nearest: {nearest}. If the versions are those of "
            "another package, such as a dependency, name it with --package."
        )
    kept = f" The nightlies that are left start at {catalogue.nightlies[0].label}." if catalogue.nightlies else ""
    raise InputError(
        f"The nightly {version} of {catalogue.package} is gone from the index, or never existed. "
        f"The nearest versions that exist: {nearest}.{kept}"
    )
