"""Releases and nightlies from a package index."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from packaging.version import Version

from bisector.environments.source_builds import wheel_of_sdist
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import CannotMeasure, InputError
from bisector.model.candidate import Candidate, Environment, GpuBuild
from bisector.model.result import Notice
from bisector.model.source import Source
from bisector.packages.index.files import File
from bisector.versions.ordering import ranges
from bisector.versions.ordering.catalogue import Catalogue, Release
from bisector.versions.ordering.gpu_builds import in_build
from bisector.versions.ordering.release_names import find_release, installed_version, names_a_nightly, read_release_name
from bisector.versions.package.choice import similar_import
from bisector.versions.sources.supplier import Axis, End, Supplier


@dataclass(frozen=True)
class FromIndex(Source):
    kind = "release"
    published = True

    distribution: str = ""
    channel: str = ""
    file: str = ""
    """Its name. Its address is looked up when it is needed, since that may hold a signature that expires."""
    sha256: str = ""
    size: int = 0
    yanked: bool = False
    in_base: bool = False
    local_build: str = ""

    def install_words(self, pin: str, repository: str) -> list[str]:
        return [pin, "--extra-index-url", self.channel] if self.channel else [pin]


class ReleaseSupplier(Supplier):
    source: ClassVar[type[Source]] = FromIndex
    forms = "a release such as 1.5.0, latest, nightly, installed, a date such as 2024-06-30"

    @classmethod
    def recognise(cls, text: str) -> str | None:
        name = read_release_name(text)
        return None if name is None else str(name)

    def number_of(self, end: End) -> Version | None:
        name = read_release_name(end.text)
        return name if isinstance(name, Version) else None

    def releases_of(self, catalogue: Catalogue, ends: Sequence[End]) -> list[Release]:
        return [self._release_named(catalogue, end.text) for end in ends]

    def _release_named(self, catalogue: Catalogue, text: str) -> Release:
        name = read_release_name(text)
        assert name is not None
        if not catalogue.releases and not (names_a_nightly(name) and catalogue.nightlies):
            similar = similar_import(catalogue.package, self.question.workloads)
            hint = f"Did you mean --package {similar}?" if similar else "Check --package and the index options."
            raise InputError(f"{catalogue.package} has no releases in {catalogue.index}. {hint}")
        return find_release(catalogue, name)

    def source_of(self, release: Release, file: File | None) -> Source:
        if file is None:
            return FromIndex(release.distribution, release.channel)
        if release.in_base:
            build = "the base's" if release.is_own_build else ""
            return FromIndex(release.distribution, file=file.name, in_base=True, local_build=build)
        return FromIndex(release.distribution, release.channel, file.name, file.sha256, file.size, file.yanked)

    def candidate(self, catalogue: Catalogue, release: Release, python: str) -> Candidate:
        file, build = catalogue.file_for(release, python), release.gpu_build
        return Candidate(
            id=release.label,
            package=catalogue.package,
            version=release.label,
            source=self.source_of(release, file),
            python=python,
            date=release.date,
            dependencies_of=(file.uploaded or release.date) if file else "",
            image=self.base_image(catalogue.package, str(release.version), build),
            problem=catalogue.problem(release, python),
            gpu_build=GpuBuild(build.name, build.title) if build else None,
            lacks_gpu_build=bool(release.gpu_problem),
        )

    def _candidates(self, catalogue: Catalogue, releases: list[Release], bridges: bool) -> list[Candidate]:
        placed = ranges.with_pythons(catalogue, releases, bridges)
        return _told_apart([self.candidate(catalogue, release, python) for release, python in placed])

    def ends(self, package: str, ends: Sequence[End]) -> Axis:
        catalogue = self.catalogue(package)
        if not ends:
            ends = [End(ReleaseSupplier, "installed" if installed_version(catalogue) else "latest")]
        return Axis(self._candidates(catalogue, self.releases_of(catalogue, ends), bridges=False))

    def between(self, package: str, good: End, bad: End) -> Axis:
        catalogue = self.catalogue(package)
        good_release, bad_release = self.releases_of(catalogue, [good, bad])
        releases, is_reversed = ranges.releases_between(catalogue, good_release, bad_release, self.question.pre)
        return Axis(self._candidates(catalogue, releases, bridges=True), is_reversed)

    def earlier(self, package: str, bad: End) -> list[End]:
        catalogue = self.catalogue(package)
        [last] = self.releases_of(catalogue, [bad])
        before = [one for one in catalogue.releases if one.is_final and Version(one.version.public) <= last.version]
        numbers = (one.version.public for one in reversed(before) if catalogue.support(one).runs)
        return [
            End(ReleaseSupplier, number)
            for number in dict.fromkeys(numbers)
            if number != last.version.public or last.is_own_build
        ]

    def finer(self, before: Candidate, after: Candidate, nightlies: bool) -> Axis:
        if not nightlies:
            return Axis()
        catalogue = self.catalogue(after.package)
        inner = ranges.nightlies_between(catalogue, before.version, after.version)
        if catalogue.gpu_builds:
            inner = [_built_like(after, catalogue, nightly) for nightly in inner]
            at_the_ends = {end.gpu_build.name if end.gpu_build else None for end in (before, after)}
            inner = [nightly for nightly in inner if nightly.gpu_build and nightly.gpu_build.name in at_the_ends]
        if inner:
            return Axis([before, *(self.candidate(catalogue, nightly, after.python) for nightly in inner), after])
        if before.is_nightly and after.is_nightly:
            return Axis()
        kind = f" for {after.gpu_build.title}" if after.gpu_build else ""
        return Axis(
            notices=[Notice("no-nightlies", f"No nightlies{kind} are left between {before.id} and {after.id}.")]
        )

    def latest(self, last: Candidate, python: str) -> list[Candidate]:
        catalogue = self.catalogue(last.package)
        if ranges.is_newest(catalogue, last.version):
            return [last]
        found = []
        for release, its_python in ranges.newest_beyond(catalogue, last.version, python):
            newer = self.candidate(catalogue, _built_like(last, catalogue, release), its_python)
            if newer.gpu_build and newer.gpu_build != last.gpu_build:
                newer = replace(newer, id=f"{newer.id} ({newer.gpu_build.title})")
            found.append(newer)
        return found

    def file_to_download(self, candidate: Candidate) -> File | None:
        source = candidate.source
        is_downloaded = isinstance(source, FromIndex) and not source.in_base
        return self._file(candidate) if is_downloaded and not candidate.problem else None

    def _file(self, candidate: Candidate) -> File:
        source, index = candidate.source, self.uv.index
        assert isinstance(source, FromIndex)
        files = (
            index.files_at(source.channel, source.distribution) if source.channel else index.files(source.distribution)
        )
        for file in files:
            if (file.name, file.sha256) == (source.file, source.sha256):
                return file
        raise CannotMeasure(f"{source.file} is no longer on the index as it was listed. Start a new run.")

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        if candidate.source.in_base:
            return venvs.build(candidate, wheel=None)
        file = self._file(candidate)
        downloaded = self.downloads.get(file)
        if not file.is_wheel:
            downloaded = wheel_of_sdist(self.uv, downloaded, venvs.python_for(candidate))
        return venvs.build(candidate, downloaded)


def _built_like(other: Candidate, catalogue: Catalogue, release: Release) -> Release:
    if catalogue.gpu_builds:
        name = other.gpu_build.name if other.gpu_build else ""
        return in_build(catalogue, release, name, labelled=bool(other.source.channel) or "+" in other.version)
    return catalogue.lighter([release])[0] if other.source.channel else release


def _told_apart(candidates: list[Candidate]) -> list[Candidate]:
    """One version can stand twice: on two Pythons, in two GPU builds, or as a release and as the user's own build."""
    in_all = Counter(candidate.id for candidate in candidates)
    on_python = Counter((candidate.id, candidate.python) for candidate in candidates)

    of_build = Counter((candidate.id, candidate.gpu_build) for candidate in candidates)

    def label(candidate: Candidate) -> str:
        if candidate.gpu_build and in_all[candidate.id] > of_build[candidate.id, candidate.gpu_build]:
            return f"{candidate.id} ({candidate.gpu_build.title})"
        if in_all[candidate.id] > on_python[candidate.id, candidate.python]:
            return f"{candidate.id} (Python {candidate.python})"
        if in_all[candidate.id] > 1 and candidate.source.local_build:
            return f"{candidate.id} (local)"
        return candidate.id

    return [replace(candidate, id=label(candidate)) for candidate in candidates]
