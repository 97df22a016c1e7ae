"""A lock file: a whole environment, in which any package may be the cause."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bisector.environments.existing.location import place_of_environment
from bisector.environments.interpreter import OURS, minor_of
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import InputError
from bisector.model.candidate import Candidate, Environment
from bisector.model.result import Notice
from bisector.model.source import Source
from bisector.versions.locks.location import LockFile
from bisector.versions.locks.pins import LockedFiles
from bisector.versions.ordering.pythons import favourite
from bisector.versions.sources.supplier import Axis, End, Supplier
from bisector.versions.sources.wheel import WheelSupplier
from bisector.words import listed

FILE_IN_GIT = re.compile(r"[^:\s-][^:]*:[^/].*")
"""`REF:PATH`"""


@dataclass(frozen=True)
class FromLock(Source):
    kind = "lock"
    names_package = False

    size: int = 0


class LockSupplier(Supplier):
    source = FromLock
    forms = "a lock file"
    needs_package_name = False

    @classmethod
    def recognise(cls, text: str) -> str | None:
        path = os.path.expanduser(text)
        if place_of_environment(text):
            return None
        if os.path.isfile(path):
            return str(Path(path).absolute())
        return text if FILE_IN_GIT.fullmatch(text) else None

    @classmethod
    def addresses_in(cls, text: str) -> list[str]:
        lock = LockFile.at(text).read()
        urls = [requirement.url for requirement in lock.requirements if requirement.url]
        return [*urls, *(entry.place for entry in lock.unnamed), *lock.indexes.addresses]

    def ends(self, package: str, ends: Sequence[End], preferred: str = "") -> Axis:
        """The other end may be a release or a wheel. Both get one Python that suits both: `preferred`, if it does."""
        catalogue = self.catalogue(package)
        wheels = WheelSupplier(self.question, self.target, self.recipes, self.downloads, self.uv)
        locks = {end: self._open(end) for end in ends if end.supplier is LockSupplier}
        releases = {end: wheels.releases_of(catalogue, [end])[0] for end in ends if end not in locks}
        supports = [locks[end].support() if end in locks else catalogue.support(releases[end]) for end in ends]
        common = supports[0].runs & supports[-1].runs
        named = {end: locked.file.python_version() for end, locked in locks.items()}
        either = next(filter(None, named.values()), preferred if preferred in common else None)

        candidates = []
        for end, own in zip(ends, supports, strict=True):
            wanted = named.get(end) or (either if end in locks or either in own.runs else None)
            python = self.target.python or wanted or favourite(common or own.runs or frozenset([OURS]), supports)
            if end in locks:
                candidates.append(self._candidate(package, locks[end], python))
            else:
                candidates.append(wheels.candidate(catalogue, releases[end], python))
        notices = [notice for locked in locks.values() for notice in locked.notices]
        if left_out := sorted({entry for locked in locks.values() for entry in locked.left_out}):
            self._refuse_if_that_is_the_change(list(locks.values()), candidates)
            notices.append(
                Notice("not-installed", f"The folder of {listed(left_out)} is not here, so it was left out.")
            )
        return Axis(candidates, notices=notices)

    def _refuse_if_that_is_the_change(self, locks: Sequence[LockedFiles], candidates: Sequence[Candidate]) -> None:
        places = [{entry.place for entry in locked.lock.unnamed} for locked in locks]
        if places[0] != places[-1] and candidates[0].pins == candidates[-1].pins:
            raise InputError(
                f"The two locks differ only in {listed(sorted(places[0] ^ places[-1]))}, which is not here. "
                "Pin a version in its place."
            )

    def _open(self, end: End) -> LockedFiles:
        return LockedFiles(LockFile.at(end.text), self.question, self.target, self.uv)

    def _candidate(self, package: str, locked: LockedFiles, python: str) -> Candidate:
        minor = minor_of(python)
        return Candidate(
            id=locked.file.label,
            package=package,
            version=locked.file.label,
            source=FromLock(locked.size(minor)),
            python=python,
            dependencies_of=locked.day(minor),
            pins=tuple(locked.pinned(minor)),
            image=self.base_image(package),
            constraints=tuple(locked.lock.other_constraints(minor)),
            indexes=locked.indexes,
        )

    def between(self, package: str, good: End, bad: End) -> Axis:
        """Nothing lies between them until their packages are swapped, which is the blame's work."""
        axis = self.ends(package, [good, bad])
        before, after = axis.candidates
        if replace(before, id=after.id, version=after.version) == after:
            raise InputError(f"{before.version} and {after.version} pin the same packages. Give two locks that differ.")
        return axis

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        return venvs.build(candidate, wheel=None)
