"""Mixtures of two environments, of which one or both borrow from environments that the user has."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from bisector.inquiry.stages.moves import contents, moves
from bisector.model.candidate import BorrowedPackages, Candidate, Side
from bisector.model.question import PYTHON


def _from(side: Side, names: Collection[str], with_interpreter: bool) -> Iterator[BorrowedPackages]:
    for each in side.candidate.borrowed:
        packages = tuple(name for name in each.packages if name in names)
        yield replace(each, packages=packages, with_interpreter=with_interpreter and each.with_interpreter)


def _joined(borrowed: Collection[BorrowedPackages]) -> tuple[BorrowedPackages, ...]:
    """One for each environment, in an order that makes two like mixtures equal."""
    found = []
    for place, fingerprint in sorted({(each.place, each.fingerprint) for each in borrowed}):
        own = [each for each in borrowed if each.place == place]
        packages = tuple(sorted({name for each in own for name in each.packages}))
        found.append(BorrowedPackages(place, fingerprint, packages, any(each.with_interpreter for each in own)))
    return tuple(each for each in found if each.packages or each.with_interpreter)


def without(candidate: Candidate, names: Collection[str]) -> Candidate:
    """It no longer borrows those packages."""
    borrowed = [replace(each, packages=tuple(set(each.packages) - set(names))) for each in candidate.borrowed]
    return replace(candidate, borrowed=_joined(borrowed))


def names_to_take(before: Side, after: Side, taken: Collection[str]) -> set[str]:
    """What does not move stays with its interpreter, which its extension modules were built for."""
    unmoved = set(contents(after)) - set(moves(before, after))
    return set(taken) | unmoved if PYTHON in taken and PYTHON not in unmoved else set(taken) - unmoved


def with_borrowed(
    mixed: Candidate, before: Side, after: Side, taken: Collection[str], used: Collection[str]
) -> Candidate:
    """`mixed` has the pins of `before`, with those in `taken` as `after` has them. This does so for what they borrow.

    A package that was built for the other Python comes from the index in the same version, if it is among the `used`.
    """
    host = after if PYTHON in taken else before
    kept = {name: item for name, item in contents(before).items() if name not in taken}
    new = {name: item for name, item in contents(after).items() if name in taken}
    borrowed = [*_from(before, kept, host is before), *_from(after, new, host is after)]
    mixed = replace(mixed, python=host.python, borrowed=_joined(borrowed))
    if mixed.source.names_package:
        mixed = without(mixed, [mixed.distribution])

    abi = contents(host)[PYTHON].files.abi
    in_use = [item for name, item in (kept | new).items() if name in mixed.borrowed_names and name in used]
    misfits = [item for item in in_use if item.files.abi not in ("", abi)]
    unpublished = {item.name for side in (before, after) for item in side.environment.loose}
    if own := [item.name for item in misfits if item.build or item.name in unpublished]:
        return replace(mixed, problem=f"{own[0]} is built for another Python, and comes from no index")
    pins = [*(mixed.pins or ()), *(f"{item.name}=={item.version}" for item in misfits)]
    return replace(without(mixed, [item.name for item in misfits]), pins=tuple(sorted(pins)))


def is_made_of(mixed: Candidate, side: Side, its_pins: Mapping[str, str]) -> bool:
    """Whether a mixture has come out as that side, as when a package cannot stay behind with its interpreter."""
    theirs = side.candidate.source, side.candidate.python, side.candidate.borrowed, set(its_pins.values())
    return (mixed.source, mixed.python, mixed.borrowed, set(mixed.pins or ())) == theirs
