"""An environment that the user has: a venv, a conda environment or an interpreter. Its own files are measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from packaging.requirements import Requirement
from packaging.version import Version

from bisector.environments.existing.base_lock import INSTALLERS
from bisector.environments.existing.environment import ExistingEnvironment, read_existing
from bisector.environments.existing.location import place_of_environment
from bisector.environments.interpreter import minor_of
from bisector.environments.requirements import name_of
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import InputError
from bisector.model.candidate import Candidate, Environment
from bisector.model.result import Notice
from bisector.model.source import Source
from bisector.versions.sources.day import DaySupplier
from bisector.versions.sources.lock import LockSupplier
from bisector.versions.sources.release import ReleaseSupplier
from bisector.versions.sources.supplier import Axis, End, Supplier
from bisector.words import listed

MOST_FILES_NAMED = 3


@dataclass(frozen=True)
class FromEnvironment(Source):
    kind = "environment"
    names_package = False
    is_a_version = False


class EnvironmentSupplier(Supplier):
    source = FromEnvironment
    forms = "an environment's folder or python"
    needs_package_name = False

    @classmethod
    def recognise(cls, text: str) -> str | None:
        return place_of_environment(text)

    def environment_of(self, end: End) -> ExistingEnvironment | None:
        return read_existing(end.text)

    def ends(self, package: str, ends: Sequence[End]) -> Axis:
        """The other end may be a lock, a release or a wheel. It gets the environment's interpreter if that suits it."""
        if self.question.backend != "venv":
            raise InputError("An existing environment runs on this machine. Leave out the options for containers.")
        existing = {end: read_existing(end.text) for end in ends if end.supplier is EnvironmentSupplier}
        labels = dict(zip(existing, _labels([end.text for end in existing]), strict=True))
        found = {end: self._candidate(package, existing[end], labels[end]) for end in existing}
        notices = [notice for end in existing for notice in self._notices(existing[end], found[end])]
        first, last = next(iter(existing.values())), next(reversed(existing.values()))
        notices += _about_libraries(first, last)

        others = [end for end in ends if end not in existing]
        if others and others[0].supplier is DaySupplier:
            [found[others[0]]], notices = self._of_a_day(package, others, first, notices)
        elif others:
            locks = LockSupplier(self.question, self.target, self.recipes, self.downloads, self.uv)
            axis = locks.ends(package, others, preferred=first.python.minor)
            [other] = axis.candidates
            if other.python == first.python.minor and not self.target.base_env:
                other = replace(other, borrowed=(first.borrow((), with_interpreter=True),))
            found[others[0]] = other
            notices += axis.notices
        elif self.question.python and {minor_of(self.question.python)} != {end.python for end in found.values()}:
            raise InputError("An existing environment has its own Python. Leave out --python.")
        return Axis([found[end] for end in ends], notices=notices)

    def _of_a_day(
        self, package: str, days: Sequence[End], existing: ExistingEnvironment, notices: list[Notice]
    ) -> tuple[Sequence[Candidate], list[Notice]]:
        """What the environment has from an index is resolved afresh, on its own interpreter. The rest is borrowed."""
        supplier = DaySupplier(self.question, self.target, self.recipes, self.downloads, self.uv)
        held = {name: item for name, item in existing.distributions.items() if name not in INSTALLERS}
        pins = [f"{name}=={item.version}" for name, item in held.items() if item.is_from_an_index]
        axis = supplier.beside(package, days, existing.python.minor, None, None, pins)
        own = existing.borrow({name for name, item in held.items() if not item.is_from_an_index}, with_interpreter=True)
        return [replace(one, borrowed=(own,)) for one in axis.candidates], [*notices, *axis.notices]

    def _asked_for(self) -> list[str]:
        headers = (line for workload in self.question.workloads for line in workload.dependencies)
        return list({name_of(line): line for line in (*headers, *self.question.requirements)}.values())

    def _candidate(self, package: str, existing: ExistingEnvironment, label: str) -> Candidate:
        held = existing.distributions
        needed = {package, *(module for workload in self.question.workloads for module in workload.imports)}
        needed |= {need.name for item in held.values() for need in item.requirements if not need.marker}
        lacking = tuple(line for line in self._asked_for() if name_of(line) not in held)
        return Candidate(
            id=label,
            package=package,
            version=label,
            source=FromEnvironment(),
            python=existing.python.minor,
            pins=lacking,
            exact=not lacking,
            borrowed=(existing.borrow(set(existing.parts) - (INSTALLERS - needed), with_interpreter=True),),
        )

    def _notices(self, existing: ExistingEnvironment, candidate: Candidate) -> Iterator[Notice]:
        label = candidate.id
        if edited := [path for name in sorted(candidate.borrowed_names) for path in existing.parts[name].edited]:
            files = listed(edited, MOST_FILES_NAMED)
            yield Notice(
                "edited-files", f"{label} is measured with files that are not as they were installed: {files}."
            )
        for need in map(Requirement, self._asked_for()):
            item = existing.distributions.get(name_of(need.name))
            if item and (need.url or not need.specifier.contains(item.version, prereleases=True)):
                yield Notice(
                    "kept-its-own", f"{label} keeps its own {item.name} {item.version}, though another is asked for."
                )

    def between(self, package: str, good: End, bad: End) -> Axis:
        """Up to a release, the releases on the way. In any other case the blame finds what lies between the ends."""
        axis = self.ends(package, [good, bad])
        before, after = axis.candidates
        part = read_existing(good.text).parts.get(after.distribution) if after.source.names_package else None
        if part is None:
            return axis
        catalogue = self.catalogue(after.package)
        start, end = Version(part.version), Version(after.version)
        low, high = sorted((start, end))
        releases = [item for item in catalogue.releases if low <= item.version <= high and item.version != end]
        releases = [item for item in releases if item.is_final and (item.version != start or part.content.kind)]
        supplier = ReleaseSupplier(self.question, self.target, self.recipes, self.downloads, self.uv)
        inner = [
            replace(supplier.candidate(catalogue, item, after.python), borrowed=after.borrowed) for item in releases
        ]
        return replace(axis, candidates=[before, *(inner if start < end else inner[::-1]), after])

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        # The user's project, which other candidates get unasked, is here only as the environment has it.
        return replace(venvs, needs=replace(venvs.needs, requirements=())).build(candidate, wheel=None)


def _labels(places: Sequence[str]) -> list[str]:
    """The last part of each path, or as many as it takes to tell two apart."""
    paths = [PurePath(place).parts for place in places]
    length = 1
    while len({parts[-length:] for parts in paths}) < len(set(paths)):
        length += 1
    return [str(PurePath(*parts[-length:])) for parts in paths]


def _about_libraries(one: ExistingEnvironment, other: ExistingEnvironment) -> Iterator[Notice]:
    old, new = one.libraries, other.libraries
    if differing := [f"{name} {old[name]} → {new[name]}" for name in old if new.get(name, old[name]) != old[name]]:
        yield Notice(
            "conda-libraries",
            f"conda's native libraries differ: {listed(differing)}. Each is swapped with the packages that load it.",
        )
