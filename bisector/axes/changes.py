"""Axes between two environments: one group of packages moves at a time, then one package's releases."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from bisector.axes.catalogue import Catalogue, Release
from bisector.inquiry.moves import IMAGE, contents
from bisector.lockfiles import pins_of
from bisector.model.candidate import Candidate, Installed, Side, Swap
from bisector.provision.recipes import Recipe

Packages = Mapping[str, Installed]


def _refuses(requirer: Installed | None, name: str, offered: Installed | None) -> bool:
    """Whether `requirer` needs the package of that name, and will not have it as it is offered."""
    needs = [need for need in map(Requirement, requirer.requires if requirer else ()) if need.name == name]
    return any(offered is None or not need.specifier.contains(offered.version, prereleases=True) for need in needs)


def _drags(old: Packages, new: Packages, one: str, other: str) -> bool:
    """Whether `one` cannot move unless `other` has moved, or moves with it."""
    if _refuses(new.get(one), other, old.get(other)) or _refuses(old.get(other), one, new.get(one)):
        return True
    # The same files under a new name cannot be installed beside the old ones.
    gone = [old[name] for name in (one, other) if name not in new]
    came = [new[name] for name in (one, other) if name not in old]
    return bool(gone and came) and not set(gone[0].paths).isdisjoint(came[0].paths)


def groups(old: Packages, new: Packages, moved: Collection[str], last: str, tied: Collection[str]) -> list[list[str]]:
    """The moved packages, grouped and ordered so that no requirement breaks on the way from old to new.

    `last` moves as late as it can, and `tied` move with it.
    """
    inseparable = {last, *tied}
    dragged = {
        one: [
            other for other in moved if other != one and ({one, other} <= inseparable or _drags(old, new, one, other))
        ]
        for one in moved
    }
    needs = {}
    for name in moved:
        reached = [name]
        for one in reached:
            reached += [other for other in dragged[one] if other not in reached]
        needs[name] = frozenset(reached)
    # Packages that need each other have the same needs. A group needs more than any group that must come before it.
    order = sorted(set(needs.values()), key=lambda needed: (last in needed, len(needed), sorted(needed)))
    return [sorted(name for name in moved if needs[name] == needed) for needed in order]


def other_pins(side: Side) -> dict[str, str]:
    """The side's lock, less the package that its candidate installs by itself."""
    pins = pins_of(side.environment.lock, side.environment.python)
    if side.candidate.source.names_package:
        pins.pop(side.candidate.distribution, None)
    return pins


def _mixed(before: Side, after: Side, taken: Collection[str]) -> Candidate:
    """`before`, with the packages in `taken` as `after` has them."""
    pins = {name: pin for name, pin in other_pins(before).items() if name not in taken}
    pins |= {name: pin for name, pin in other_pins(after).items() if name in taken}
    candidate = after.candidate if before.candidate.package in taken else before.candidate
    if candidate.source.names_package:  # it installs its own wheel, which the other side may have had as a pin
        pins.pop(candidate.distribution, None)
    image = after.candidate.image if IMAGE in taken else before.candidate.image
    return replace(candidate, pins=tuple(sorted(pins.values())), exact=True, image=image)


def swap_axis(before: Side, after: Side, moved: Collection[str], recipe: Recipe) -> list[Candidate]:
    """Each candidate keeps the swaps of those before it. Empty when nothing can move apart."""
    package = before.candidate.package
    old, new = contents(before), contents(after)
    tied = [companion.name for companion in recipe.companion if companion.goes_by_number]
    order = groups(old, new, moved, package, tied)
    if len(order) < 2:
        return []
    # What the workload never loads comes along at once; the rest may need it to be installed.
    taken = {name for name in new if name not in moved and name != package}
    swapped: list[Candidate] = []
    for group in order[:-1]:
        taken |= set(group)
        name = package if package in group else group[0]
        swap = Swap(name, new[name].version if name in new else None)
        count = len(taken.intersection(moved))
        change = swap.text() if count == 1 else f"with {count} packages of {after.candidate.id}"
        label = f"{before.candidate.id} {change}"
        swapped.append(replace(_mixed(before, after, taken), id=label, swap=swap))
    return [before.candidate, *swapped, after.candidate]


def dependency_axis(before: Side, after: Side, catalogue: Catalogue) -> list[Candidate]:
    """One package's releases between two environments that are otherwise alike. Empty when there are none."""
    name = catalogue.package
    try:
        start, end = Version(before.environment.versions()[name]), Version(after.environment.versions()[name])
    except (KeyError, InvalidVersion):
        return []
    low, high = sorted((start, end))
    inner = [release for release in catalogue.releases if low < release.version < high]
    inner = [release for release in inner if not release.version.is_prerelease]
    if not inner:
        return []
    if start > end:
        inner.reverse()
    pins = other_pins(after)

    def with_release(release: Release) -> Candidate:
        return replace(
            after.candidate,
            id=f"{name} {release.label}",
            pins=tuple(sorted((pins | {name: f"{name}=={release.label}"}).values())),
            exact=True,
            swap=Swap(name, release.label),
            problem=catalogue.problem(release, after.candidate.python),
        )

    return [before.candidate, *map(with_release, inner), after.candidate]
