"""A lock file: a whole environment, in which any package may be the cause."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bisector.environments.existing.location import place_of_environment
from bisector.environments.interpreter import OURS, minor_of
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.model.candidate import Candidate, Environment
from bisector.model.code import UNNAMED, Code
from bisector.model.result import Notice
from bisector.model.source import Source
from bisector.versions.locks.location import LockFile, top_of_the_repository
from bisector.versions.locks.pins import LockedFiles
from bisector.versions.ordering.pythons import favourite
from bisector.versions.project.checkouts import Checkouts
from bisector.versions.project.code import name_among
from bisector.versions.project.locks import CheckedOutLock
from bisector.versions.project.roles import is_about_the_environment
from bisector.versions.project.wanted import project_here
from bisector.versions.sources.day import DaySupplier
from bisector.versions.sources.supplier import Axis, End, Supplier
from bisector.versions.sources.wheel import WheelSupplier
from bisector.words import listed

FILE_IN_GIT = re.compile(r"[^:\s-][^:]*:[^/].*")
"""`REF:PATH`"""


@dataclass(frozen=True)
class FromLock(Source):
    kind = "lock"
    names_package = False
    is_a_version = False

    size: int = 0


class LockSupplier(Supplier):
    source = FromLock
    is_a_lock = True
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
        """The other end may be a release, a wheel or a day. Both get one Python: `preferred`, if that suits both."""
        if days := [end for end in ends if end.supplier is DaySupplier]:
            return self._with_a_day(package, ends, days)
        catalogue = self.catalogue(package)
        wheels = WheelSupplier(self.question, self.target, self.recipes, self.downloads, self.uv)
        codes = self._codes([end for end in ends if end.supplier is LockSupplier])
        locks = {end: self._open(end, code) for end, code in codes.items()}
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
                candidates.append(replace(self._candidate(package, locks[end], python), code=codes[end]))
            else:
                candidates.append(wheels.candidate(catalogue, releases[end], python))
        candidates = self._with_the_projects_name(candidates)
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

    def _with_a_day(self, package: str, ends: Sequence[End], days: Sequence[End]) -> Axis:
        [lock] = [end for end in ends if end not in days]
        axis, file = self.ends(package, [lock]), LockFile.at(lock.text)
        [held] = axis.candidates
        beside = Path(file.path).absolute().parent
        folder = beside if (beside / "pyproject.toml").is_file() else project_here(self.question) or beside
        supplier = DaySupplier(self.question, self.target, self.recipes, self.downloads, self.uv)
        day = supplier.beside(package, days, held.python, folder, self._open(lock, held.code), held.pins or ())
        candidates = [held if end == lock else day.candidates[0] for end in ends]
        return Axis(candidates, notices=[*axis.notices, *day.notices])

    def _codes(self, ends: Sequence[End]) -> dict[End, Code | None]:
        """The user's code that each `REF:PATH` brings. None where all have it as it is now."""
        files = {end: LockFile.at(end.text) for end in ends}
        top = top_of_the_repository() if any(file.ref for file in files.values()) else ""
        if self.question.only_locks or not top:
            return dict.fromkeys(ends)
        codes = {end: Code(UNNAMED, top, file.commit()) for end, file in files.items()}
        checkouts = Checkouts(self.question, self.uv)
        try:
            paths = [path for code in codes.values() for path in checkouts.differences(code)]
        except Unusable as error:
            raise CannotMeasure(f"The code of a ref cannot be had, since {error}. Or give --only-locks.") from None
        return dict.fromkeys(ends) if all(map(is_about_the_environment, paths)) else {**codes}

    def _with_the_projects_name(self, candidates: list[Candidate]) -> list[Candidate]:
        pins = [pin for candidate in candidates for pin in candidate.pins or ()]
        name = name_among(pins, project_here(self.question) or Path.cwd())
        return [replace(one, code=replace(one.code, name=name)) if one.code else one for one in candidates]

    def _open(self, end: End, code: Code | None) -> LockedFiles:
        file = LockFile.at(end.text)
        if code and code.commit:
            checkout = Checkouts(self.question, self.uv).of(code)
            places = (Path(os.path.normpath(start / file.path)) for start in (Path.cwd(), checkout.top))
            if path := next((path for path in places if checkout.holds(path) and checkout.real(path).is_file()), None):
                file = CheckedOutLock(str(path), file.ref, checkout=checkout, here=Path.cwd(), name=file.label)
        return LockedFiles(file, self.question, self.target, self.uv)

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
