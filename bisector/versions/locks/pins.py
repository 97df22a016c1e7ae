"""A lock file as one end: what it pins, and the Pythons that have files for that."""

import os
import threading
from functools import partial

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from bisector.environments.existing.location import place_of_environment
from bisector.environments.interpreter import OURS, known_pythons
from bisector.environments.projects import path_of
from bisector.environments.target import Target
from bisector.model.question import Question
from bisector.packages.index.files import File, by_version
from bisector.packages.uv import Uv
from bisector.packages.wheels import allows, best_file
from bisector.versions.locks.entries import choose_groups, find_indexes, name_entries, take_own_project
from bisector.versions.locks.location import LockFile
from bisector.versions.ordering.pythons import Support, pure_support
from bisector.versions.package.own_code import OwnCode, own_code
from bisector.versions.package.own_project import project_named
from bisector.versions.package.programs import distribution_with
from bisector.versions.package.users_packages import distribution_of

LISTINGS_AT_ONCE = 8
"""A lock has hundreds of packages, and each listing is mostly waiting."""


def _wanted(question: Question, own: OwnCode) -> tuple[set[str], set[str]]:
    """The packages that the workloads need of a lock, and the extras of the user's project that `--with` names."""
    workloads = own.seen_through(question.workloads, only_undeclared=True)
    packages = {distribution_of(module) for workload in workloads for module in workload.imports}
    packages |= {distribution_with(program) for workload in workloads for program in workload.programs} - {""}
    extras: set[str] = set()
    for line in question.requirements:
        requirement = Requirement(line)
        if path_of(line) or project_named(requirement.name, workloads):
            extras.update(map(canonicalize_name, requirement.extras))
        else:
            packages.add(canonicalize_name(requirement.name))
    return packages, extras


def _is_for_other_systems(files: list[File]) -> bool:
    return bool(files) and all(file.is_wheel and ("-win" in file.name or "-macosx" in file.name) for file in files)


class LockedFiles:
    """A lock, with the index's files for each release that it pins."""

    def __init__(self, file: LockFile, question: Question, target: Target, uv: Uv) -> None:
        self.file, self._target = file, target
        self.lock = lock = file.read()
        self.indexes, self.notices = find_indexes(lock, file, uv.index, uv.cache)
        uv = uv.with_places(self.indexes)
        index, activity = uv.index, uv.activity
        self.left_out = list(name_entries(lock, file, question.workloads, uv))
        own = own_code(question)
        if own.around and own.around.has_backend and own.around.name != question.package:
            ends = (end for end in question.ends if not place_of_environment(end))
            files = [LockFile.at(end) for end in ends if os.path.isfile(end) or ":" in end]
            take_own_project(lock, own.around, lambda: (other.read() for other in files))
        lock.chosen |= file.default_groups(lock.groups)
        self.notices += choose_groups(lock, file.label, *_wanted(question, own))
        names = {name for python in known_pythons() for name, pin in lock.pins(python).items() if " @ " not in pin}
        slots = threading.Semaphore(LISTINGS_AT_ONCE)
        listings = {name: activity.start(partial(index.files, name), slots) for name in sorted(names)}
        self._files = {name: by_version(listing.result()) for name, listing in listings.items()}

    def pinned(self, python: str) -> dict[str, list[File]]:
        """Each requirement with its release's files, less releases made only for other systems."""
        found = {}
        for name, pin in self.lock.pins(python).items():
            try:
                files = self._files[name].get(Version(pin.partition("==")[2]), [])
            except (KeyError, InvalidVersion):  # an address, or a range
                files = []
            if not _is_for_other_systems(files):
                found[pin] = files
        return found

    def _releases(self, python: str) -> list[list[File]]:
        return [files for files in self.pinned(python).values() if files]

    def day(self, python: str) -> str:
        """When the newest of its releases came out."""
        return max((min(file.uploaded for file in files) for files in self._releases(python)), default="")

    def size(self, python: str) -> int:
        wheels = (best_file(files, python) for files in self._releases(python))
        return sum(wheel.size for wheel in wheels if wheel)

    def support(self) -> Support:
        """Of the Pythons that it and the workloads allow, those for which the fewest pins lack a file."""
        ranges = (self.lock.requires_python, *self._target.requires_python)
        allowed = [python for python in known_pythons() if all(allows(wanted, python) for wanted in ranges)]
        lacking = {
            python: sum(best_file(files, python, self._target.glibc) is None for files in self._releases(python))
            for python in allowed or known_pythons()
        }
        runs = frozenset(python for python in lacking if lacking[python] == min(lacking.values()))
        return Support(runs, runs & pure_support(self.day(OURS)).natural)
