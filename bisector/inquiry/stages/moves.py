"""Which packages differ between two built candidates, and which of those could be the cause of a step."""

import re
from dataclasses import replace
from typing import NamedTuple

from packaging.requirements import Requirement

from bisector.model.candidate import EDITED, Candidate, Files, Installed, Side
from bisector.model.question import PYTHON
from bisector.model.record import CheckRecord

IMAGE = "base image"
GPU_BUILD = "CUDA build"
"""These and PYTHON can be to blame as a package can, so they stand among the packages."""
INTERPRETER = "the Python interpreter"
"""PYTHON, while it is one suspect among others that can be swapped apart. Only whole environments allow that."""
CUDA_LIBRARY = re.compile(r"nvidia-(?!ml-py).*|(pytorch-)?triton")
"""What a framework's GPU build pins, and often runs with in another version too."""
PART_OF_A_FRAMEWORK = re.compile(r"cuda-.*|jaxlib|jax-cuda.*")
"""What else comes and goes with it."""
WITH_PYMALLOC_TAG = ("3.6.", "3.7.")
"""The ABI of these Pythons ends in `m`."""
SHOWN_OF_A_BUILD = 10
"""Characters of a hash, as git shortens one."""


class Move(NamedTuple):
    """A package's version on each side. None where it is not installed."""

    before: str | None
    after: str | None


Moves = dict[str, Move]


def contents(side: Side) -> dict[str, Installed]:
    """All that could be to blame, by name. The package goes by its own name and the candidate's version."""
    candidate = side.candidate
    found = {item.name: item for item in (*side.environment.installed, *side.environment.loose)}
    if candidate.source.names_package:
        own = found.pop(candidate.distribution, Installed(candidate.package, ""))
        found[candidate.package] = replace(own, version=candidate.version, build="")
    if candidate.code:  # the projects that are built from it move with it
        found = {name: item for name, item in found.items() if name not in side.environment.own_projects}
        found[candidate.code.name] = Installed(candidate.code.name, candidate.code.version)
    if candidate.image:
        found[IMAGE] = Installed(IMAGE, candidate.image)
    python = side.environment.python
    usual = Files(abi="".join(python.split(".")[:2]) + ("m" if python.startswith(WITH_PYMALLOC_TAG) else ""))
    found[PYTHON] = Installed(PYTHON, python, files=side.environment.interpreter or usual)
    return found


def _with_build(item: Installed) -> str:
    return f"{item.version} ({item.build[:SHOWN_OF_A_BUILD]})" if item.build else item.version


def _have_other_files(one: Files, other: Files) -> bool:
    if one.abi and other.abi and one.abi != other.abi:  # one release has a wheel for each Python
        return bool(one.kind or other.kind)
    return one.digest != other.digest


def _with_kind(item: Installed, other: Installed) -> str:
    mark = item.files.kind if item.files.kind != other.files.kind else f"{item.files.kind} {item.files.short}".strip()
    return f"{item.version} ({mark})" if mark else item.version


def has_other_code(before: Side, after: Side) -> bool:
    """Of the user's own."""
    one, other = before.environment.code, after.environment.code
    return bool(one and other and one.digest != other.digest)


def moves(before: Side, after: Side) -> Moves:
    was, now = contents(before), contents(after)
    old = {name: item.version for name, item in was.items()}
    new = {name: item.version for name, item in now.items()}
    found = {name: Move(old.get(name), new.get(name)) for name in sorted(old | new) if old.get(name) != new.get(name)}
    if before.candidate.code and not has_other_code(before, after):
        found.pop(before.candidate.code.name, None)
        del old[before.candidate.code.name]
    borrowed = before.candidate.borrowed_names | after.candidate.borrowed_names
    for name in sorted(set(old) & set(new) - set(found)):
        one, other = was[name], now[name]
        if name in borrowed or (borrowed and name == PYTHON):
            if _have_other_files(one.files, other.files):
                found[name] = Move(_with_kind(one, other), _with_kind(other, one))
        elif one.build != other.build and PYTHON not in found:  # a project is built anew for another Python
            found[name] = Move(_with_build(one), _with_build(other))
    are_other_builds = before.candidate.source.local_build != after.candidate.source.local_build
    if are_other_builds and PYTHON not in found and before.candidate.package not in borrowed:
        # Another build of the package is a move, even under the same number.
        found[before.candidate.package] = Move(before.candidate.version, after.candidate.version)
    return found


def is_told_by_version(one: Side, other: Side, name: str) -> bool:
    """Whether installing the version that `one` has of that package gives its files, in place of those of `other`."""
    item, others = contents(one).get(name), contents(other).get(name)
    if item is None or name not in one.candidate.borrowed_names | other.candidate.borrowed_names:
        return True
    return EDITED not in item.files.kind and not (others and others.version == item.version)


def suspect_moves(measured: CheckRecord, before: Side, after: Side) -> Moves:
    """A package can act without being imported, as data or as a program. It is suspected when no other is left."""
    one, other = before.candidate, after.candidate
    if one.gpu_build and other.gpu_build and one.gpu_build != other.gpu_build and _is_one_release(one, other):
        return {GPU_BUILD: Move(one.gpu_build.title, other.gpu_build.title)}
    every = moves(before, after)
    found = loaded_moves(measured, before, after) or every
    are_whole = not (one.source.names_package or other.source.names_package)
    if (one.borrowed_names or other.borrowed_names or are_whole) and len(every) > 1:
        return {INTERPRETER if name == PYTHON else name: move for name, move in found.items()}
    return found


def _is_one_release(one: Candidate, other: Candidate) -> bool:
    same_number = one.version.partition("+")[0] == other.version.partition("+")[0]
    return same_number and (one.python, one.source.local_build) == (other.python, other.source.local_build)


def is_part_of_a_gpu_build(name: str) -> bool:
    return bool(CUDA_LIBRARY.fullmatch(name) or PART_OF_A_FRAMEWORK.fullmatch(name))


def leading_framework(moved: Moves, before: Side, after: Side) -> str | None:
    """The framework among the moves, if all the others are parts of its GPU build. It answers for those."""
    others = [name for name in moved if not is_part_of_a_gpu_build(name)]
    on_the_gpu = {*before.environment.gpu_builds, *after.environment.gpu_builds}
    return others[0] if len(others) == 1 and others[0] in on_the_gpu else None


def leading_partner(moved: Moves, before: Side, after: Side) -> str | None:
    """The one among the moves that requires all the others, itself or through them, as fastapi does starlette."""
    both = contents(before), contents(after)

    def brought_along(name: str) -> set[str]:
        reached = [name]
        for one in reached:
            lines = (line for installed in both if one in installed for line in installed[one].requires)
            reached += {Requirement(line).name for line in lines}.intersection(moved).difference(reached)
        return set(reached)

    leaders = [name for name, move in moved.items() if move.before and move.after and brought_along(name) == set(moved)]
    return leaders[0] if len(leaders) == 1 and len(moved) > 1 else None


def loaded_moves(measured: CheckRecord, before: Side, after: Side) -> Moves:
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
