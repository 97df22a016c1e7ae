"""Axes of a package's releases and nightlies."""

import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from bisector.axes.catalogue import Catalogue, Release
from bisector.axes.ends import End
from bisector.axes.pythons import Support, assign, favourite, support
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.model.candidate import Candidate
from bisector.provision.download import sha256_of
from bisector.provision.index import File
from bisector.provision.interpreter import OURS, minor_of, obtain
from bisector.provision.requirements import companion_files
from bisector.provision.source_builds import wheel_of_project
from bisector.provision.wheels import allows, best_file

MOST_CANDIDATES = 20_000


def check_count(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise InputError(f"The range has {count:,} candidates, and the limit is {MOST_CANDIDATES:,}. Narrow it.")


class Releases(Catalogue):
    def companions(self, release: Release) -> list[list[File]]:
        """The files of each companion that it cannot run without; an empty list where the index has none."""
        era, needed = (
            self.era(release.version),
            [c for c in self.recipe.companion if c.always and c.match != "metadata"],
        )
        return [companion_files(self.shop, companion, release.label, era, release.channel) for companion in needed]

    def support(self, release: Release) -> Support:
        shop, found = self.shop, support(release.files, release.date, self.shop.glibc)
        for files in filter(None, self.companions(release)):
            found &= support(files, release.date, shop.glibc)
        wanted = [check.workload.requires_python for check in shop.question.checks]
        runs = frozenset(python for python in found.runs if all(allows(text, python) for text in wanted))
        return Support(runs, found.natural & runs)

    def candidate(self, release: Release, python: str) -> Candidate:
        minor = minor_of(python)
        file = best_file(release.files, minor, self.shop.glibc)
        known = Candidate(
            release.label,
            self.package,
            release.label,
            python=python,
            distribution=release.distribution,
            channel=release.channel,
            date=release.date,
            image=self.shop.image_for(self.package, str(release.version)),
        )
        if file is None:
            others = sorted(self.support(release).runs, key=Version)
            hint = f"it has them for {', '.join(others)}" if others else "nor for any other Python from 3.6 on"
            return replace(known, problem=f"no wheel for Python {minor} on this platform ({hint})")
        return replace(
            known,
            kind="wheel" if release.path else "release",
            location=release.path or file.name,
            sha256=file.sha256,
            size=file.size,
            dependencies_of=file.uploaded or release.date,
            yanked=file.yanked,
        )

    def _wheel(self, path: Path) -> Release:
        try:
            name, version = parse_wheel_filename(path.name)[:2]
        except InvalidWheelFilename:
            raise InputError(f"{path.name} is not a wheel's name. Keep the name that it was built with.") from None
        if not zipfile.is_zipfile(path):
            raise InputError(f"{path} is not a wheel: it is no zip file. Build or download it again.")
        if name not in (self.package, self.recipe.name, *self.recipe.aliases):
            raise InputError(f"{path.name} holds {name}, not {self.package}. Check --package.")
        file = File(path.name, str(version), path.as_uri(), sha256_of(path), path.stat().st_size)
        return Release(version, (file,), name, path=str(path))

    def ends(self, ends: Sequence[End]) -> list[Release]:
        """A project folder is built last, for a Python that suits the other end."""
        found = {
            e: self._wheel(Path(e.text)) if e.kind == "wheel" else self.find(e) for e in ends if e.kind != "project"
        }
        for end in (end for end in ends if end not in found):
            supports = [item for item in map(self.support, found.values()) if item.runs]
            chosen = self.shop.question.python or (favourite(supports[0].runs, supports) if supports else OURS)
            python = obtain(chosen, self.shop.cache, self.shop.activity)
            try:
                found[end] = self._wheel(wheel_of_project(self.shop, Path(end.text), python))
            except Unusable as error:
                raise CannotMeasure(f"{end.text}: {error}") from None
        return [found[end] for end in ends]

    def place(self, releases: list[Release], bridge: bool = True) -> list[Candidate]:
        """Give each release its Python."""
        check_count(len(releases))
        releases, chosen = self.lighter(releases), self.shop.question.python
        if chosen:
            assigned = [(position, chosen) for position in range(len(releases))]
        else:
            supports = [self.support(release) for release in releases]
            for position in (0, -1):
                if not supports[position].runs:
                    raise CannotMeasure(
                        f"{self.package} {releases[position].label} has no wheel for this platform and a Python "
                        "from 3.6 on that the workload allows. Choose another version."
                    )
            assigned = assign(supports) if bridge else list(dict(assign(supports)).items())
        candidates = [self.candidate(releases[position], python) for position, python in assigned]
        return _told_apart(candidates)

    def between(self, ends: Sequence[End]) -> tuple[list[Candidate], bool]:
        """The axis, oldest first, and whether the good end is the newer one."""
        good, bad = self.ends(ends)
        if good == bad:
            raise InputError(f"--good and --bad are both {self.package} {good.label}. Give two different versions.")
        if good.version.is_devrelease and bad.version.is_devrelease and not (good.path or bad.path):
            low, high = sorted((self.nightlies.index(good), self.nightlies.index(bad)))
            return self.place(self.nightlies[low : high + 1]), self.nightlies[low] == bad
        # A build of the user's own comes after the release whose number it still bears.
        reverse = (good.version, bool(good.path)) > (bad.version, bool(bad.path))
        older, newer = (bad, good) if reverse else (good, bad)
        pre = self.shop.question.pre or any(end.version.pre for end in (good, bad))
        listed = self.releases if not (older.path and newer.path and older.version == newer.version) else []
        inner = [
            release
            for release in listed
            if (older.version, bool(older.path)) < (release.version, False) < (newer.version, bool(newer.path))
            and not release.version.is_devrelease
            and (pre or not release.version.is_prerelease)
            and release.version.local in (None, older.version.local)
        ]
        return self.place([older, *inner, newer]), reverse

    def nightlies_between(self, before: Candidate, after: Candidate) -> list[Candidate]:
        low, high = (Version(Version(end.version).public) for end in (before, after))
        inner = [item for item in self.nightlies if low < Version(item.version.public) < high]
        return [before, *(self.candidate(item, after.python) for item in inner), after] if inner else []

    def newest(self, beyond: Candidate, python: str) -> list[Candidate]:
        """The releases after `beyond`, the newest first, on that Python where they run on it."""
        found = []
        for release in [item for item in self.releases if item.is_final][::-1][:3]:
            if release.version > Version(beyond.version) and (known := self.support(release)).runs:
                chosen = python if minor_of(python) in known.runs else favourite(known.runs, [known])
                found.append(self.candidate(self.lighter([release])[0] if beyond.channel else release, chosen))
        return found


def _told_apart(candidates: list[Candidate]) -> list[Candidate]:
    counts = Counter(candidate.id for candidate in candidates)
    pythons = Counter((candidate.id, candidate.python) for candidate in candidates)

    def label(item: Candidate) -> str:
        if counts[item.id] > pythons[item.id, item.python]:
            return f"{item.id} (Python {item.python})"
        return f"{item.id} (local)" if counts[item.id] > 1 and item.kind == "wheel" else item.id

    return [replace(candidate, id=label(candidate)) for candidate in candidates]
