"""The releases in a range, and the Python that each gets."""

from packaging.version import Version

from bisector.environments.interpreter import minor_of
from bisector.errors import CannotMeasure, InputError
from bisector.versions.ordering.catalogue import Catalogue, Release
from bisector.versions.ordering.gpu_builds import with_builds
from bisector.versions.ordering.pythons import assign, favourite

MOST_CANDIDATES = 20_000
"""More than any package has releases. A longer range is a mistake, and would take minutes only to list."""
LATEST_ATTEMPTS = 3
"""When the newest release cannot be built, the ones before it stand in. Further back they are not "the latest"."""

WithPython = tuple[Release, str]


def check_count(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise InputError(f"The range has {count:,} candidates, and the limit is {MOST_CANDIDATES:,}. Narrow it.")


def _order(release: Release) -> tuple[Version, bool]:
    """A build of the user's own comes after the release whose number it still bears."""
    return release.version, release.is_own_build


def releases_between(catalogue: Catalogue, good: Release, bad: Release, pre: bool) -> tuple[list[Release], bool]:
    """With both ends, the oldest first; and whether the good end is the newer one."""
    if good == bad and good.label_asked == bad.label_asked:
        raise InputError(f"--good and --bad are both {catalogue.package} {good.label}. Give two different versions.")
    if all(end.version.is_devrelease and not (end.is_own_build or end.in_base) for end in (good, bad)):
        low, high = sorted((catalogue.nightlies.index(good), catalogue.nightlies.index(bad)))
        is_reversed = catalogue.nightlies[low] != good
        older, newer = (bad, good) if is_reversed else (good, bad)
        return [older, *catalogue.nightlies[low + 1 : high], newer], is_reversed

    is_reversed = _order(good) > _order(bad)
    older, newer = (bad, good) if is_reversed else (good, bad)
    if _order(older) == _order(newer):  # two builds of one version, which need no index
        return [older, newer], is_reversed
    with_prereleases = pre or any(end.version.pre for end in (good, bad))
    inner = [
        release
        for release in catalogue.releases
        if _order(older) < _order(release) < _order(newer)
        and release.is_published
        and not release.version.is_devrelease
        and (with_prereleases or not release.version.is_prerelease)
    ]
    return [older, *(inner if catalogue.gpu_builds else _built_alike(inner, older)), newer], is_reversed


def _built_alike(releases: list[Release], first: Release) -> list[Release]:
    """Each release once: with the label of `first` where it has that, and else plain."""
    label = first.version.local
    labelled = {release.version.public for release in (first, *releases) if label and release.version.local == label}
    return [item for item in releases if item.version.local == (label if item.version.public in labelled else None)]


def nightlies_between(catalogue: Catalogue, before: str, after: str) -> list[Release]:
    low, high = Version(Version(before).public), Version(Version(after).public)
    return [nightly for nightly in catalogue.nightlies if low < Version(nightly.version.public) < high]


def with_pythons(catalogue: Catalogue, releases: list[Release], bridges: bool) -> list[WithPython]:
    """With `bridges`, a release where the Python has to change stands twice, once with each."""
    check_count(len(releases))
    releases = with_builds(catalogue, releases, bridges) if catalogue.gpu_builds else catalogue.lighter(releases)
    if chosen := catalogue.target.python:
        return [(release, chosen) for release in releases]
    supports = [catalogue.support(release) for release in releases]
    for end in (0, -1):
        if not supports[end].runs:
            raise CannotMeasure(
                f"{catalogue.package} {releases[end].label} has no wheel for this platform and a Python "
                "from 3.6 on that the workload allows. Choose another version."
            )
    assigned = assign(supports)
    if not bridges:
        assigned = list(dict(assigned).items())
    return [(releases[position], python) for position, python in assigned]


def newest_beyond(catalogue: Catalogue, version: str, python: str) -> list[WithPython]:
    """The newest few releases after that version, the newest first, on that Python where they run on it."""
    finals = [release for release in catalogue.releases if release.is_final]
    found = []
    for release in reversed(finals[-LATEST_ATTEMPTS:]):
        if release.version > Version(version) and (support := catalogue.support(release)).runs:
            found.append((release, python if minor_of(python) in support.runs else favourite(support.runs, [support])))
    return found


def is_newest(catalogue: Catalogue, version: str) -> bool:
    finals = [release.version for release in catalogue.releases if release.is_final]
    return finals[-1:] == [Version(version)]
