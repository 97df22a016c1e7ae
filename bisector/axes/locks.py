"""Ends that are lock files."""

import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.version import InvalidVersion, Version

from bisector.axes.ends import End
from bisector.axes.pythons import Support, favourite, pure_support
from bisector.axes.releases import Releases
from bisector.errors import InputError
from bisector.lockfiles import Lock, read_lock
from bisector.model.candidate import Candidate
from bisector.provision.builder import Workshop
from bisector.provision.index import File, by_version
from bisector.provision.interpreter import OURS, known_pythons, minor_of
from bisector.provision.wheels import best_file
from bisector.text import decode, read_text


def open_lock(end: End) -> Lock:
    if Path(end.text).is_file():
        return read_lock(end.text, lambda path: read_text(Path(path)))
    ref, _, name = end.text.partition(":")

    def read(path: str) -> str:
        for form in (f"{ref}:./{path}", f"{ref}:{path}"):
            try:
                return decode(subprocess.run(["git", "show", form], capture_output=True, check=True).stdout)
            except (OSError, subprocess.CalledProcessError):
                continue
        raise InputError(
            f"git has no file {path} at {ref} here. Check both; in CI, fetch that ref first (`git fetch origin {ref}`)."
        )

    return read_lock(name, read)


class Locked:
    def __init__(self, shop: Workshop, end: End) -> None:
        self.shop, self.lock = shop, open_lock(end)
        self.label = Path(end.text).name if Path(end.text).is_file() else end.text
        with ThreadPoolExecutor(8) as pool:
            names = sorted({name for python in known_pythons() for name in self.lock.pins(python)})
            self._files = dict(zip(names, map(by_version, pool.map(shop.index.files, names)), strict=True))

    def _pinned(self, python: str) -> dict[str, list[File]]:
        """Each requirement with its release's files, less releases made only for other systems."""
        found = {}
        for name, pin in self.lock.pins(python).items():
            try:
                files = self._files[name].get(Version(pin.partition("==")[2]), [])
            except InvalidVersion:
                files = []
            if not files or not all(
                file.is_wheel and ("-win" in file.name or "-macosx" in file.name) for file in files
            ):
                found[pin] = files
        return found

    def _day(self, python: str) -> str:
        return max(
            (min(file.uploaded for file in files) for files in self._pinned(python).values() if files), default=""
        )

    def support(self) -> Support:
        """The Pythons for which the fewest pins lack a file."""
        lacking = {
            python: sum(
                not best_file(files, python, self.shop.glibc) for files in self._pinned(python).values() if files
            )
            for python in known_pythons()
        }
        runs = frozenset(python for python in lacking if lacking[python] == min(lacking.values()))
        return Support(runs, runs & pure_support(self._day(OURS)).natural)

    def candidate(self, package: str, python: str) -> Candidate:
        minor = minor_of(python)
        pinned = self._pinned(minor)
        wheels = filter(None, (best_file(files, minor) for files in pinned.values()))
        return Candidate(
            self.label,
            package,
            self.label,
            "pins",
            python,
            size=sum(file.size for file in wheels),
            dependencies_of=self._day(minor),
            pins=tuple(pinned),
            image=self.shop.image_for(package, None),
        )


def lock_ends(shop: Workshop, package: str, ends: Sequence[End]) -> tuple[list[Candidate], list[str]]:
    """Ends of which at least one is a lock file, on one Python if there is one; and the entries left out."""
    releases = Releases(shop, package)
    sides = [Locked(shop, end) if end.kind == "lock" else releases.ends([end])[0] for end in ends]
    supports = [side.support() if isinstance(side, Locked) else releases.support(side) for side in sides]
    common = supports[0].runs & supports[-1].runs
    found = []
    for side, own in zip(sides, supports, strict=True):
        python = shop.question.python or favourite(common or own.runs or frozenset([OURS]), supports)
        found.append(side.candidate(package, python) if isinstance(side, Locked) else releases.candidate(side, python))
    return found, sorted({entry for side in sides if isinstance(side, Locked) for entry in side.lock.left_out})
