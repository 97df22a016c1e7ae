"""The two sides differ as the user asked, and in nothing else."""

import re
from collections.abc import Iterator

from bisector.inquiry.stages.moves import moves
from bisector.model.candidate import Candidate, Side
from bisector.model.events import Built
from bisector.model.record import Record
from bisector.model.result import Notice

HASHED_PIN = re.compile(r"^(\S+==\S+)((?:\s*\\\s*--hash=\S+)+)", re.MULTILINE)


def are_same(record: Record) -> bool:
    ends = record.built_ends()
    return ends is not None and (ends[0].environment.key == ends[1].environment.key or not _differ(*ends))


def _differ(one: Side, other: Side) -> bool:
    """Two indexes can hold other files under one version."""
    old, new = (_hashes(side.environment.lock) for side in (one, other))
    return bool(moves(one, other)) or any(old[pin].isdisjoint(new[pin]) for pin in old.keys() & new.keys())


def _hashes(lock: str) -> dict[str, set[str]]:
    return {pin: set(hashes.split()) - {"\\"} for pin, hashes in HASHED_PIN.findall(lock)}


def refusal(record: Record) -> str:
    return _same_by_accident(record) or _pin_met_by_a_checkout(record) or _edited_project(record)


def _same_by_accident(record: Record) -> str:
    """A gate may well be given one lock twice, by a pull request that leaves it alone. That is only said."""
    ends = record.built_ends()
    if ends is None or _differ(*ends):
        return ""
    one, other = (side.candidate for side in ends)
    is_existing = bool(one.borrowed_names or other.borrowed_names)
    are_locks = one.pins is not None and other.pins is not None and not is_existing
    are_locks = are_locks and not (one.by_day or other.by_day)  # nothing new may have come out
    differ_in_words = are_locks and (one.pins, one.constraints) != (other.pins, other.constraints)
    if record.question.command == "gate" and not differ_in_words:
        return ""
    if one.source.commit or one.by_day or other.by_day:
        return "" if record.question.goes_back else _nothing_changed(one, other)
    if is_existing:
        return (
            f"{one.id} and {other.id} have the same Python and the same files, so there is nothing to compare. "
            "If one is slower, look at their variables and settings, or try `bisector diagnose` on it."
        )
    return (
        f"{one.id} and {other.id} come out as the same environment, so there is nothing to compare. "
        "Pin the versions that should differ, as `pip freeze` or `uv lock` does."
    )


def _nothing_changed(one: Candidate, other: Candidate) -> str:
    return (
        f"{one.id} and {other.id} have the same packages and the same code, apart from the workload, so there is "
        "nothing to compare. Give an earlier --good, or leave it out."
    )


def _moving_pins_met_by_the_base(record: Record) -> Iterator[tuple[Side, str]]:
    """The packages that differ between two locks, and that one side has in a build of the base's own."""
    ends = record.built_ends()
    if ends and record.question.base_env:
        for side in (side for side in ends if not side.candidate.source.names_package):
            yield from ((side, name) for name in moves(*ends) if name in side.environment.unpublished)


def _pin_met_by_a_checkout(record: Record) -> str:
    for side, name in _moving_pins_met_by_the_base(record):
        if name in side.environment.checkouts:
            return (
                f"{side.candidate.id} pins {name} {side.environment.versions()[name]}, and the base environment has a "
                "checkout under that number, which may be other code. Install the release, or leave out --base-env."
            )
    return ""


def _edited_project(record: Record) -> str:
    builds: dict[tuple[str, str], str] = {}
    for event in (event for _, event in record.history if isinstance(event, Built)):
        made, code = event.environment, record.candidates[event.candidate].code
        for folder, build in made.projects.items() if not (code and code.commit) else ():
            if builds.setdefault((folder, made.python), build) != build:
                return (
                    f"The project in {folder} has changed since the run began, so new blocks would time other work. "
                    "Start a new run."
                )
    return ""


def notices(record: Record) -> Iterator[Notice]:
    if are_same(record):
        one, other = record.ends()
        yield Notice("same-environment", f"{one.id} and {other.id} are the same environment. No upgrade was measured.")
    for side, name in _moving_pins_met_by_the_base(record):
        yield Notice(
            "base-build",
            f"{side.candidate.id} got {name} from the base environment, whose build came from no index. If it is not "
            "the release of that number, that is part of what was measured.",
        )
