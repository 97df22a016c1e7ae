"""Packages that can only move together, as fastapi and starlette do. The one that requires the others leads."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from bisector.environments.requirements import name_of
from bisector.model.candidate import Candidate, Side, Swap
from bisector.versions.ordering import mixtures
from bisector.versions.ordering.catalogue import Catalogue, Release


def range_of(name: str, before: Side, after: Side) -> tuple[Version, Version] | None:
    """None unless both sides have a release of it."""
    try:
        old, new = (Version(side.environment.versions()[name]) for side in (before, after))
    except (KeyError, InvalidVersion):
        return None
    return old, new


def with_its_partners(
    candidate: Candidate, release: Release, partners: Collection[str], before: Side, after: Side
) -> Candidate:
    """A release of the leader, with the partners that it would have got on its day. All else stays as it is."""
    if not partners:
        return candidate
    own_builds = {item.name for side in (before, after) for item in side.environment.installed if item.build}
    free = set(partners) - own_builds
    ranges = {name: found for name in sorted(free) if (found := range_of(name, before, after))}
    candidate = mixtures.without(candidate, free)
    return replace(
        candidate,
        pins=tuple(pin for pin in candidate.pins or () if name_of(pin) not in free),
        exact=False,
        by_day=True,
        constraints=tuple(f"{name}>={min(ends).public},<={max(ends).public}" for name, ends in ranges.items()),
        dependencies_of=release.date and max(release.date, before.candidate.dependencies_of),
    )


def partners_axis(
    before: Side, after: Side, leader: str, catalogue: Catalogue, pins_of: Callable[[Side], dict[str, str]]
) -> list[Candidate]:
    """Between two neighbouring releases of the leader: a partner's own, each beside the one that allows it."""
    name, ends = catalogue.package, range_of(catalogue.package, before, after)
    inner = [one for one in catalogue.releases if ends and min(ends) < one.version < max(ends) and one.is_final]
    inner = inner[::-1] if ends and ends[0] > ends[1] else inner

    def beside(side: Side, releases: list[Release]) -> Iterator[Candidate]:
        for release in releases:
            pins = pins_of(side) | {name: f"{name}=={release.label}"}
            yield replace(
                mixtures.without(side.candidate, [name]),
                id=f"{name} {release.label}",
                python=side.python,
                pins=tuple(sorted(pins.values())),
                exact=True,
                date=release.date,
                swap=Swap(name, release.label),
                problem=catalogue.problem(release, side.python),
            )

    with_the_old = [one for one in inner if _allows(before, leader, name, one.version)]
    with_the_new = [one for one in inner if _allows(after, leader, name, one.version) and one not in with_the_old]
    found = [*beside(before, with_the_old), *beside(after, with_the_new)]
    return [before.candidate, *found, after.candidate] if found else []


def _allows(side: Side, leader: str, partner: str, version: Version) -> bool:
    lines = (line for item in side.environment.installed if item.name == leader for line in item.requires)
    needs = [need for need in map(Requirement, lines) if need.name == partner]
    return bool(needs) and all(need.specifier.contains(version, prereleases=True) for need in needs)
