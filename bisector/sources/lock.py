"""A lock file: a whole environment, in which any package may be the cause."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bisector.axes.locks import LockedFiles, open_lock
from bisector.axes.pythons import favourite
from bisector.errors import InputError
from bisector.model.candidate import Candidate, Environment
from bisector.model.result import Notice
from bisector.model.source import Source
from bisector.provision.interpreter import OURS, minor_of
from bisector.provision.venvs import VenvBuilder
from bisector.sources.supplier import Axis, End, Supplier
from bisector.sources.wheel import WheelSupplier
from bisector.words import base_name, listed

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
        if os.path.isfile(path):
            return str(Path(path).absolute())
        return text if FILE_IN_GIT.fullmatch(text) else None

    @classmethod
    def addresses_in(cls, text: str) -> list[str]:
        return [requirement.url for requirement in open_lock(text).requirements if requirement.url]

    def ends(self, package: str, ends: Sequence[End]) -> Axis:
        """The other end may be a release or a wheel. Both get one Python, if there is one that suits both."""
        catalogue = self.catalogue(package)
        wheels = WheelSupplier(self.question, self.target, self.recipes, self.downloads, self.uv)
        locks = {end: self._open(end) for end in ends if end.supplier is LockSupplier}
        releases = {end: wheels.releases_of(catalogue, [end])[0] for end in ends if end not in locks}
        supports = [locks[end].support() if end in locks else catalogue.support(releases[end]) for end in ends]
        common = supports[0].runs & supports[-1].runs

        candidates = []
        for end, own in zip(ends, supports, strict=True):
            python = self.target.python or favourite(common or own.runs or frozenset([OURS]), supports)
            if end in locks:
                candidates.append(self._candidate(package, end, locks[end], python))
            else:
                candidates.append(wheels.candidate(catalogue, releases[end], python))
        notices = []
        if left_out := sorted({entry for locked in locks.values() for entry in locked.lock.left_out}):
            notices.append(Notice("not-installed", f"No index can supply {listed(left_out)}, which was left out."))
        return Axis(candidates, notices=notices)

    def _open(self, end: End) -> LockedFiles:
        return LockedFiles(open_lock(end.text), self.uv.index, self.uv.activity, self.target.glibc)

    def _candidate(self, package: str, end: End, locked: LockedFiles, python: str) -> Candidate:
        label = base_name(end.text) if os.path.isfile(end.text) else end.text
        minor = minor_of(python)
        return Candidate(
            id=label,
            package=package,
            version=label,
            source=FromLock(locked.size(minor)),
            python=python,
            dependencies_of=locked.day(minor),
            pins=tuple(locked.pinned(minor)),
            image=self.base_image(package),
        )

    def between(self, package: str, good: End, bad: End) -> Axis:
        """Nothing lies between them until their packages are swapped, which is the blame's work."""
        axis = self.ends(package, [good, bad])
        before, after = axis.candidates
        if before.pins == after.pins:
            raise InputError(f"{before.version} and {after.version} pin the same packages. Give two locks that differ.")
        return axis

    def download_size(self, candidates: Sequence[Candidate]) -> int:
        return max(candidate.source.size for candidate in candidates)  # two locks share most of their files

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        return venvs.build(candidate, wheel=None)
