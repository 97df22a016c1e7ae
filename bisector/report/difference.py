"""What differs between two built candidates."""

from dataclasses import dataclass, replace

from bisector.model.candidate import Candidate, Environment, Installed
from bisector.model.events import Record

PYTHON, IMAGE = "python", "base image"
Moves = dict[str, tuple[str | None, str | None]]


@dataclass(frozen=True)
class Side:
    candidate: Candidate
    environment: Environment

    @property
    def distribution(self) -> str:
        return self.candidate.distribution or self.candidate.package


def side(record: Record, name: str) -> Side:
    return Side(record.candidates[name], record.built[name].environment)


def named(side: Side) -> dict[str, Installed]:
    """All that could be to blame, by name. The package goes by its own name and the candidate's version."""
    found = {item.name: item for item in side.environment.installed}
    if side.candidate.kind != "pins":
        own = found.pop(side.distribution, Installed(side.candidate.package, ""))
        found[side.candidate.package] = replace(own, version=side.candidate.version)
    if side.candidate.image:
        found[IMAGE] = Installed(IMAGE, side.candidate.image)
    return found | {PYTHON: Installed(PYTHON, side.environment.python)}


def moves(before: Side, after: Side) -> Moves:
    old, new = ({name: item.version for name, item in named(one).items()} for one in (before, after))
    found = {name: (old.get(name), new.get(name)) for name in sorted({*old, *new}) if old.get(name) != new.get(name)}
    one, other = before.candidate, after.candidate
    if "wheel" in (one.kind, other.kind) and one.sha256 != other.sha256 and PYTHON not in found:
        found[one.package] = (one.version, other.version)  # another build under the same number
    return found


def suspect_moves(record: Record, check: int, before: Side, after: Side) -> Moves:
    """The moves, less those of packages that no process on either side loaded a file from."""
    outcomes = [
        outcome
        for block in record.blocks
        for outcome in block.outcomes
        if block.check == check and outcome.candidate in (before.candidate.id, after.candidate.id)
    ]
    found = moves(before, after)
    seen = {outcome.candidate for outcome in outcomes if outcome.status == "ok"}
    if record.question.checks[check].workload.indirect or len(seen) < 2:
        return found
    loaded = {path for outcome in outcomes for path in outcome.loaded}
    old, new = named(before), named(after)

    def used(name: str) -> bool:
        paths = {path for known in (old, new) if name in known for path in known[name].paths}
        return name == before.candidate.package or not paths or bool(paths & loaded)

    return {name: change for name, change in found.items() if used(name)}


def lead(found: Moves, package: str) -> str:
    """The one to name among packages that moved together."""
    return min(found, key=lambda name: (name != package, name != PYTHON, None in found[name], name))
