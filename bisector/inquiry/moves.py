"""Which packages differ between two built candidates, and which of those could be the cause of a step."""

from dataclasses import replace
from typing import NamedTuple

from bisector.model.candidate import Installed, Side
from bisector.model.record import CheckRecord

PYTHON = "python"
IMAGE = "base image"
"""These two can be to blame as a package can, so they stand among the packages."""


class Move(NamedTuple):
    """A package's version on each side. None where it is not installed."""

    before: str | None
    after: str | None


Moves = dict[str, Move]


def contents(side: Side) -> dict[str, Installed]:
    """All that could be to blame, by name. The package goes by its own name and the candidate's version."""
    candidate = side.candidate
    found = {item.name: item for item in side.environment.installed}
    if candidate.source.names_package:
        own = found.pop(candidate.distribution, Installed(candidate.package, ""))
        found[candidate.package] = replace(own, version=candidate.version)
    if candidate.image:
        found[IMAGE] = Installed(IMAGE, candidate.image)
    found[PYTHON] = Installed(PYTHON, side.environment.python)
    return found


def moves(before: Side, after: Side) -> Moves:
    old = {name: item.version for name, item in contents(before).items()}
    new = {name: item.version for name, item in contents(after).items()}
    found = {name: Move(old.get(name), new.get(name)) for name in sorted(old | new) if old.get(name) != new.get(name)}
    if before.candidate.source.local_build != after.candidate.source.local_build and PYTHON not in found:
        # Another build of the package is a move, even under the same number.
        found[before.candidate.package] = Move(before.candidate.version, after.candidate.version)
    return found


def suspect_moves(measured: CheckRecord, before: Side, after: Side) -> Moves:
    """The moves, less those of packages that no process on either side loaded a file from."""
    found = moves(before, after)
    outcomes_before = measured.completed(before.candidate.id)
    outcomes_after = measured.completed(after.candidate.id)
    if measured.check.workload.indirect or not outcomes_before or not outcomes_after:
        return found  # what was loaded is not fully known
    loaded = {path for outcome in (*outcomes_before, *outcomes_after) for path in outcome.loaded}
    both = contents(before), contents(after)

    def may_be_used(name: str) -> bool:
        paths = {path for installed in both if name in installed for path in installed[name].paths}
        return name == before.candidate.package or not paths or not paths.isdisjoint(loaded)

    return {name: move for name, move in found.items() if may_be_used(name)}


def main_suspect(moved: Moves, package: str) -> str:
    """The one to name among packages that moved together."""
    for name in (package, PYTHON):
        if name in moved:
            return name
    upgraded = [name for name, move in moved.items() if None not in move]
    return min(upgraded or moved)
