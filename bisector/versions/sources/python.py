"""`--package python`: the interpreter is the range, and the packages are held as still as their wheels allow."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from packaging.requirements import Requirement

from bisector.environments.existing.location import place_of_environment
from bisector.environments.gpu.frameworks import versions_in
from bisector.environments.interpreter import known_pythons, obtain, released
from bisector.environments.requirements import name_of
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.model.candidate import Candidate, Environment
from bisector.model.question import PYTHON, IndexOptions, Question
from bisector.model.source import Source
from bisector.versions.locks.location import LockFile
from bisector.versions.locks.pins import LockedFiles
from bisector.versions.package.own_code import own_code
from bisector.versions.package.users_packages import users_packages
from bisector.versions.project.wanted import (
    Wanted,
    imported_by_the_workloads,
    lock_of,
    project_here,
    resolved,
    unpinned,
    wanted,
)
from bisector.versions.sources.supplier import Axis, End, Supplier

NUMBER = re.compile(r"(?:python|v)?\s*(\d+\.\d+)(\.\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class FromPython(Source):
    kind = "python"
    names_package = False


class PythonSupplier(Supplier):
    source = FromPython
    needs_package_name = False

    @classmethod
    def is_chosen_by(cls, question: Question) -> bool:
        """Two interpreters that are given by their paths are existing environments."""
        is_named = question.is_about_python and not (question.repo or question.image)
        return is_named and not any("/" in text and place_of_environment(text) for text in question.ends)

    def _minor(self, end: End) -> str:
        known, number = known_pythons(), NUMBER.fullmatch(end.text.strip())
        if end.text.lower() == "latest":
            return known[-1]
        if not number or number[1] not in known:
            raise InputError(f"{end.text} is no Python that can be measured. Choose from {known[0]} to {known[-1]}.")
        return number[1]

    def earlier(self, package: str, bad: End) -> list[End]:
        known = known_pythons()
        return [End(PythonSupplier, minor) for minor in reversed(known[: known.index(self._minor(bad))])]

    def ends(self, package: str, ends: Sequence[End]) -> Axis:
        minors = list(map(self._minor, ends))
        found = self._candidates(sorted(set(minors), key=released))
        return Axis([found[minor] for minor in minors])

    def between(self, package: str, good: End, bad: End) -> Axis:
        known = known_pythons()
        start, end = (known.index(self._minor(one)) for one in (good, bad))
        if start == end:
            raise InputError(
                f"{good.text} and {bad.text} are both Python {known[start]}. To compare two patch releases, give "
                "the path of each one's `python`."
            )
        return Axis(list(self._candidates(known[min(start, end) : max(start, end) + 1]).values()), start > end)

    def _candidates(self, minors: Sequence[str]) -> dict[str, Candidate]:
        """The oldest Python chooses first, since a release has wheels for later Pythons than its own day's."""
        if self.question.python or self.question.base_env:
            raise InputError("With --package python, the versions are the Pythons. Leave out --python and --base-env.")
        needed, held, indexes = self._requirements(minors[-1])
        pins_for = partial(resolved, needed, self.question, self.uv.with_places(indexes))
        found, last = {}, ""
        for minor in minors:
            candidate = Candidate(minor, PYTHON, minor, FromPython(), minor, pins=(), indexes=indexes)
            try:
                pins = pins_for(minor, held=held)
                has_moved = any(held.get(name, version) != version for name, version in _versions(pins).items())
                if has_moved and last:  # then to releases that run on both, so that a swap can tell the changes apart
                    with contextlib.suppress(Unusable):
                        pins = pins_for(minor, held=_versions(pins_for(last, held=_versions(pins))))
                held, last = held | _versions(pins), minor
                candidate = replace(candidate, pins=tuple(pins))
            except Unusable as error:
                candidate = replace(candidate, problem=str(error))
            found[minor] = replace(candidate, image=self.base_image(PYTHON))
        return found

    def _requirements(self, python: str) -> tuple[Wanted, dict[str, str], IndexOptions]:
        """With the versions that the user has, by the project's lock or else as they are installed."""
        question, folder = self.question, project_here(self.question)
        lock = lock_of(folder)
        locked = LockedFiles(LockFile(str(lock)), question, self.target, self.uv) if lock else None
        pins = list(locked.pinned(python)) if locked else []
        indexes = locked.indexes if locked else IndexOptions()
        index = self.uv.index.with_places(indexes)
        if own_code(question).modules or any(item.indirect or item.siblings for item in question.workloads):
            needed = wanted(question, folder, locked, pins, index)
            needed = replace(needed, requirements=tuple(map(unpinned, needed.requirements)))
        else:
            at_addresses = {name_of(pin): pin for pin in pins if Requirement(pin).url}
            names = imported_by_the_workloads(question, index, at_hand=at_addresses)
            needed = Wanted(tuple(at_addresses.get(name, name) for name in names))
        return needed, _versions(pins) or {name: item.version for name, item in users_packages().items()}, indexes

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        """One Python can be a third quicker than another of the same number, by how it was compiled."""
        try:
            python = obtain(candidate.python, self.uv.cache, self.uv.activity, portable=True)
        except CannotMeasure as error:
            environment, cached = venvs.build(candidate, wheel=None)
            note = f"runs on this machine's own Python, which may be compiled otherwise than the others. {error}"
            return replace(environment, notes=(*environment.notes, note)), cached
        return venvs.build(candidate if candidate.image else replace(candidate, python=python.path), wheel=None)


def _versions(pins: Sequence[str]) -> dict[str, str]:
    return versions_in("\n".join(pins))
