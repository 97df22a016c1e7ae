"""Axes between two environments: one group of packages moves at a time, then one package's releases."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import Version

from bisector.environments.recipes import Recipe, Recipes
from bisector.environments.requirements import name_of
from bisector.inquiry.stages.moves import IMAGE, INTERPRETER, contents, is_part_of_a_gpu_build, moves
from bisector.model.candidate import Candidate, Installed, Side, Swap
from bisector.model.question import PYTHON
from bisector.packages.lockfiles import pins_of
from bisector.versions.ordering import mixtures
from bisector.versions.ordering.catalogue import Catalogue, Release
from bisector.versions.ordering.partners import range_of, with_its_partners
from bisector.words import listed, short

Packages = Mapping[str, Installed]
NAMED_IN_A_LABEL = 2
"""Packages. More would not fit a row."""


def _refuses(requirer: Installed | None, name: str, offered: Installed | None) -> bool:
    """Whether `requirer` needs the package of that name, and will not have it as it is offered."""
    needs = [need for need in map(Requirement, requirer.requires if requirer else ()) if need.name == name]
    return any(offered is None or not need.specifier.contains(offered.version, prereleases=True) for need in needs)


def _drags(old: Packages, new: Packages, one: str, other: str) -> bool:
    """Whether `one` cannot move unless `other` has moved, or moves with it."""
    refused = _refuses(new.get(one), other, old.get(other)) or _refuses(old.get(other), one, new.get(one))
    return refused or _is_renamed(old, new, one, other) or _is_built_against(old.get(other), old.get(one), new.get(one))


def _is_built_against(requirer: Installed | None, old: Installed | None, new: Installed | None) -> bool:
    """A compiled package seldom runs on a later major version of a compiled one, as pandas 1 does not on NumPy 2."""
    if not (requirer and old and new and requirer.files.abi and new.files.abi):
        return False
    is_required = old.name in map(name_of, requirer.requires)
    return is_required and old.version.partition(".")[0] != new.version.partition(".")[0]


def _is_renamed(old: Packages, new: Packages, one: str, other: str) -> bool:
    """The same files under a new name cannot be installed beside the old ones."""
    gone = [old[name] for name in (one, other) if name not in new]
    came = [new[name] for name in (one, other) if name not in old]
    return bool(gone and came) and not set(gone[0].paths).isdisjoint(came[0].paths)


def groups(
    old: Packages, new: Packages, moved: Collection[str], last: str, tied: Collection[set[str]], singly: bool = False
) -> list[list[str]]:
    """The moved packages, grouped and ordered so that no requirement breaks on the way from old to new.

    `last` moves as late as it can, and each set in `tied` moves as one. `singly` breaks requirements, which often
    does no harm.
    """
    drags = _is_renamed if singly else _drags

    def follows(one: str, other: str) -> bool:
        return any({one, other} <= names for names in tied) or drags(old, new, one, other)

    dragged = {one: [other for other in moved if other != one and follows(one, other)] for one in moved}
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
    """The side's lock, less the package that its candidate installs by itself, and less what it borrows."""
    pins, borrowed = pins_of(side.environment.lock, side.environment.python), side.candidate.borrowed_names
    pins = {name: pin for name, pin in pins.items() if name not in borrowed}
    if side.candidate.source.names_package:
        pins.pop(side.candidate.distribution, None)
    return pins


def _mixed(before: Side, after: Side, taken: Collection[str]) -> Candidate:
    """`before`, with the packages in `taken` as `after` has them."""
    code = before.candidate.code
    takes_the_code = bool(code and code.name in taken)
    if code:
        own = before.environment.own_projects | after.environment.own_projects
        taken = set(taken) | own if takes_the_code else set(taken) - own
    pins = {name: pin for name, pin in other_pins(before).items() if name not in taken}
    pins |= {name: pin for name, pin in other_pins(after).items() if name in taken}
    candidate = after.candidate if before.candidate.package in taken else before.candidate
    if candidate.source.names_package:  # it installs its own wheel, which the other side may have had as a pin
        pins.pop(candidate.distribution, None)
    image = after.candidate.image if IMAGE in taken else before.candidate.image
    indexes = before.candidate.indexes.joined(after.candidate.indexes)
    candidate = replace(candidate, pins=tuple(sorted(pins.values())), exact=True, image=image, indexes=indexes)
    if not candidate.source.names_package:
        candidate = replace(candidate, python=(after if PYTHON in taken else before).python)
    return replace(candidate, code=after.candidate.code if takes_the_code else code)


def _mixed_with_borrowed(before: Side, after: Side, taken: Collection[str], used: Collection[str]) -> Candidate:
    taken = mixtures.names_to_take(before, after, taken)
    return mixtures.with_borrowed(_mixed(before, after, taken), before, after, taken, used)


def pinned_back(slow: Side, old: Side, packages: Sequence[str]) -> Candidate:
    """`slow`, with these packages as `old` has them. As with pip, what they require and do not find comes along."""
    taken, then, now = list(packages), contents(old), contents(slow)
    for name in taken:
        taken += [other for other in then if other not in taken and _refuses(then.get(name), other, now.get(other))]
    either_borrows = slow.candidate.borrowed or old.candidate.borrowed
    mixed = _mixed_with_borrowed(slow, old, taken, taken) if either_borrows else _mixed(slow, old, taken)
    swap = Swap(packages[0], old.environment.versions()[packages[0]])
    return replace(mixed, id=f"{slow.candidate.id} {swap.text()}", swap=swap)


def _inseparable(recipe: Recipe, package: str, moved: Collection[str]) -> set[str]:
    by_number = (companion.name for companion in recipe.companion if companion.goes_by_number)
    return {package, *by_number, *filter(recipe.is_part, moved)}


def _label(before: Side, after: Side, taken: Sequence[str], moved: Sequence[str], swap: Swap) -> str:
    """What a row of the table calls the mixture. It starts from the release whose own code it has."""
    old, new, package = before.candidate, after.candidate, before.candidate.package
    left = [name for name in moved if name not in taken]
    are_releases = old.source.names_package and new.source.names_package
    if (old.swap or new.swap) and not are_releases:  # its label would hold two more of the kind
        return f"{short(old.version)} {swap.text()} and others"
    if len(taken) == 1:
        return f"{old.id} {swap.text()}"
    if are_releases and left == [package]:
        return f"{old.id} with the dependencies of {new.id}"
    if are_releases and package in taken:
        return f"{new.id} with {listed(left, NAMED_IN_A_LABEL)} of {old.id}"
    latest_first = sorted(taken, key=lambda name: name != swap.package)
    return f"{old.id} with {listed(latest_first, NAMED_IN_A_LABEL)} of {new.id}"


def swap_axis(before: Side, after: Side, moved: Collection[str], recipes: Recipes, attempt: int = 0) -> list[Candidate]:
    """Each candidate keeps the swaps of those before it. Empty when nothing can move apart.

    The first attempt keeps every requirement. The next two move packages singly, backwards and then forwards.
    """
    package = before.candidate.package
    old, new = contents(before), contents(after)
    tied = [_inseparable(recipes[package], package, moved)]
    tied += [_inseparable(recipe, recipe.name, moved) for recipe in recipes if any(map(recipe.is_part, moved))]
    used = moved = [PYTHON if name == INTERPRETER else name for name in moved]
    order = groups(old, new, moved, package, tied, singly=attempt > 0)
    # These come last. A new release is likelier to run on an old Python, and old code on a new release.
    code = before.candidate.code
    order.sort(key=lambda group: (group == [PYTHON], bool(code and group == [code.name])))
    if attempt == 1:
        order.reverse()
    # What the workload never loads comes along at once; the rest may need it to be installed.
    taken = {name for name in new if name not in moved and name != package} - {code.name if code else ""}
    unloaded = sorted(set(moves(before, after)) - set(moved))
    if unloaded and not (before.candidate.source.names_package and after.candidate.source.names_package):
        order.insert(0, unloaded)  # in a swap of its own, since any package of a lock may be the cause
        moved = [*moved, *unloaded]
    if len(order) < 2:
        return []
    swapped: list[Candidate] = []
    for group in order[:-1]:
        taken |= set(group)
        name = package if package in group else group[0]
        swap = Swap(name, new[name].version if name in new else None)
        if after.candidate.code and name == after.candidate.code.name:
            swap = Swap(name, f"as it is {'in ' * bool(after.candidate.code.commit)}{after.candidate.code.label}")
        label = _label(before, after, [name for name in moved if name in taken], moved, swap)
        if before.candidate.borrowed or after.candidate.borrowed:
            mixed = _mixed_with_borrowed(before, after, taken, used)
            if any(mixtures.is_made_of(mixed, side, other_pins(side)) for side in (before, after)):
                continue
        else:
            mixed = _mixed(before, after, taken)
        swapped.append(replace(mixed, id=label, swap=swap))
    return [before.candidate, *swapped, after.candidate] if swapped else []


def dependency_axis(before: Side, after: Side, catalogue: Catalogue, partners: Collection[str] = ()) -> list[Candidate]:
    """One package's releases between two environments that are otherwise alike, or differ in its `partners` too.

    Empty when there are none.
    """
    name = catalogue.package
    if not (versions := range_of(name, before, after)):
        return []
    start, end = versions
    low, high = sorted((start, end))
    inner = [release for release in catalogue.releases if low < release.version < high]
    ends = before.candidate, after.candidate
    is_other_build = [
        name in side.candidate.borrowed_names and bool(contents(side)[name].files.kind) for side in (before, after)
    ]
    if any(name in candidate.borrowed_names for candidate in ends):
        published = {Version(release.version.public) for release in catalogue.releases}
        numbers = [version for version, side in ((start, before), (end, after)) if not contents(side)[name].build]
        if not published.issuperset(Version(version.public) for version in numbers):
            return []  # the index has a stranger's package of that name, or none
        # The index's wheel of an end's own number tells the release from the build.
        again = {
            Version(version.public) for version, is_other in zip((start, end), is_other_build, strict=True) if is_other
        }
        inner = [release for release in catalogue.releases if low < release.version < high or release.version in again]
    brings_its_cuda = name in after.environment.gpu_builds
    if brings_its_cuda:  # each release once, since its build is chosen with its lock
        inner = list({release.version.public: release for release in inner}.values())
        inner = [release for release in inner if release.version.public not in (low.public, high.public)]
    inner = [release for release in inner if release.is_published and not release.version.is_prerelease]
    if not inner or (all(is_other_build) and len(inner) < 2):
        return []
    if start > end:
        inner.reverse()
    pins, beside = other_pins(after), mixtures.without(replace(after.candidate, python=after.python), [name])
    if beside.source.names_package and name == beside.package:  # the pin takes the place of its own wheel
        beside = replace(beside, source=before.candidate.source, version=before.candidate.version)

    def with_release(release: Release) -> Candidate:
        if brings_its_cuda:
            return _with_framework(as_one_pin(release), release, after, catalogue.recipe)
        return with_its_partners(as_one_pin(release), release, partners, before, after)

    def as_one_pin(release: Release) -> Candidate:
        return replace(
            beside,
            id=f"{name} {release.label}",
            pins=tuple(sorted((pins | {name: f"{name}=={release.label}"}).values())),
            exact=True,
            indexes=before.candidate.indexes.joined(after.candidate.indexes),
            date=release.date,
            swap=Swap(name, release.label),
            problem=catalogue.problem(release, after.python),
        )

    if all(is_other_build):  # a step between such a build and a wheel would not be one between the two ends
        return list(map(with_release, inner))
    return [before.candidate, *map(with_release, inner), after.candidate]


def _with_framework(candidate: Candidate, release: Release, beside: Side, recipe: Recipe) -> Candidate:
    """A framework's release does not run with the CUDA of another, so that is resolved anew, as of its day.

    So are companions that are built for one release of it, as torchvision is.
    """
    name = release.distribution
    companions = [item for item in beside.environment.installed if recipe.goes_with(item.name)]
    followers = {item.name for item in companions if name in map(name_of, item.requires)}
    pins = {name_of(pin): pin for pin in candidate.pins or () if not is_part_of_a_gpu_build(name_of(pin))}
    pins |= {follower: follower for follower in followers} | {name: f"{name}=={release.version.public}"}
    candidate = mixtures.without(candidate, [*followers, *filter(is_part_of_a_gpu_build, candidate.borrowed_names)])
    return replace(candidate, pins=tuple(sorted(pins.values())), exact=False, dependencies_of=release.date)
