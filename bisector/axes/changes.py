"""Axes between two environments: one group of packages moves at a time, then one package's releases."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from bisector.axes.releases import Releases
from bisector.lockfiles import pins_of
from bisector.model.candidate import Candidate, Installed
from bisector.provision.builder import Workshop
from bisector.report.difference import IMAGE, Side, named


def _refuses(item: Installed | None, name: str, other: Installed | None) -> bool:
    wanted = [need for need in map(Requirement, item.requires if item else ()) if need.name == name]
    return any(other is None or not need.specifier.contains(other.version, prereleases=True) for need in wanted)


def groups(
    old: Mapping[str, Installed], new: Mapping[str, Installed], moved: Collection[str], last: str, tied: Collection[str]
) -> list[list[str]]:
    """The moved packages, grouped and ordered so that no requirement breaks on the way from old to new.

    `last` moves as late as it can, and `tied` move with it.
    """

    def drags(one: str, other: str) -> bool:
        pair = {one, other}
        if pair <= {last, *tied}:
            return True
        if _refuses(new.get(one), other, old.get(other)) or _refuses(old.get(other), one, new.get(one)):
            return True
        gone = [old[name] for name in pair if name not in new]
        came = [new[name] for name in pair if name not in old]
        return bool(gone and came and {*gone[0].paths} & {*came[0].paths})  # the same files under a new name

    direct = {one: [other for other in moved if other != one and drags(one, other)] for one in moved}
    closure = {}
    for name in moved:
        queue = [name]
        for item in queue:
            queue += [other for other in direct[item] if other not in queue]
        closure[name] = frozenset(queue)
    ordered = sorted(set(closure.values()), key=lambda needs: (last in needs, len(needs), sorted(needs)))
    return [sorted(name for name in moved if closure[name] == needs) for needs in ordered]


def other_pins(side: Side) -> dict[str, str]:
    """The side's lock, less the package that its candidate installs by itself."""
    pins = pins_of(side.environment.lock, side.environment.python)
    if side.candidate.kind != "pins":
        pins.pop(side.distribution, None)
    return pins


def _mixed(before: Side, after: Side, done: Collection[str], label: str) -> Candidate:
    """`before`, with the packages in `done` taken from `after`."""
    old, new = other_pins(before), other_pins(after)
    source = after if before.candidate.package in done else before
    if source.candidate.kind != "pins":
        done = {*done, source.distribution} if source is after else done
        (old if source is after else new).pop(source.distribution, None)
    pins = {name: pin for name, pin in old.items() if name not in done} | {n: new[n] for n in done if n in new}
    image = (after if IMAGE in done else before).candidate.image
    return replace(source.candidate, id=label, pins=tuple(sorted(pins.values())), exact=True, image=image)


def swap_axis(shop: Workshop, before: Side, after: Side, moved: Collection[str]) -> tuple[list[Candidate], int | None]:
    """The axis, and the position at which the package itself moves. Empty when nothing can move apart."""
    package = before.candidate.package
    old, new = named(before), named(after)
    tied = [companion.name for companion in shop.recipes[package].companion if companion.match != "metadata"]
    order = groups(old, new, moved, package, tied)
    if len(order) < 2:
        return [], None
    # What the workload never loads comes along at once; the rest may need it to be installed.
    done = {name for name in new if name not in moved and name != package}
    axis = [before.candidate]
    for group in order[:-1]:
        done |= set(group)
        lead = package if package in group else group[0]
        change = f"{lead} {new[lead].version}" if lead in new else f"no {lead}"
        earlier = sum(map(len, order[: len(axis) - 1]))
        label = f"{before.candidate.id} + {change}" + f" and {earlier} more" * bool(earlier)
        axis.append(_mixed(before, after, done, label))
    own = next((position for position, group in enumerate(order, 1) if package in group), None)
    return [*axis, after.candidate], own


def dependency_axis(shop: Workshop, before: Side, after: Side, name: str) -> list[Candidate]:
    """One package's releases between two environments that are otherwise alike. Empty when there are none."""
    try:
        low, high = (Version(side.environment.versions()[name]) for side in (before, after))
    except (KeyError, InvalidVersion):
        return []
    catalogue, python = Releases(shop, name), after.candidate.python
    inner: Sequence[Candidate] = [
        catalogue.candidate(release, python)
        for release in catalogue.releases
        if min(low, high) < release.version < max(low, high) and not release.version.is_prerelease
    ][:: 1 if low < high else -1]
    pins = other_pins(after)

    def with_release(release: Candidate) -> Candidate:
        lines = tuple(sorted((pins | {name: f"{name}=={release.version}"}).values()))
        label = f"{name} {release.version}"
        return replace(after.candidate, id=label, pins=lines, exact=True, problem=release.problem)

    return [before.candidate, *map(with_release, inner), after.candidate] if inner else []
