"""A lock file as one end: what it pins, and the Pythons that have files for that."""

import contextlib
import os
import subprocess
import threading
from functools import partial
from pathlib import Path

from packaging.version import InvalidVersion, Version

from bisector.activity import Activity
from bisector.axes.pythons import Support, pure_support
from bisector.errors import InputError
from bisector.index.files import File, by_version
from bisector.index.listing import Index
from bisector.lockfiles import Lock, read_lock
from bisector.provision.interpreter import OURS, known_pythons
from bisector.provision.wheels import best_file
from bisector.text import decode, read_text

LISTINGS_AT_ONCE = 8
"""A lock has hundreds of packages, and each listing is mostly waiting."""


def open_lock(place: str) -> Lock:
    """`place` is a file, or `REF:PATH` in the git repository that we are in."""
    if os.path.isfile(place):
        return read_lock(place, lambda path: read_text(Path(path)))
    ref, _, name = place.partition(":")

    def read(path: str) -> str:
        for form in (f"{ref}:./{path}", f"{ref}:{path}"):  # from here, and from the repository's top
            with contextlib.suppress(OSError, subprocess.CalledProcessError):
                return decode(subprocess.run(["git", "show", form], capture_output=True, check=True).stdout)
        raise InputError(
            f"git has no file {path} at {ref} here. Check both; in CI, fetch that ref first (`git fetch origin {ref}`)."
        )

    return read_lock(name, read)


def _is_for_other_systems(files: list[File]) -> bool:
    return bool(files) and all(file.is_wheel and ("-win" in file.name or "-macosx" in file.name) for file in files)


class LockedFiles:
    """A lock, with the index's files for each release that it pins."""

    def __init__(self, lock: Lock, index: Index, activity: Activity, glibc: int | None) -> None:
        self.lock, self._glibc = lock, glibc
        names = {name for python in known_pythons() for name in lock.pins(python)}
        slots = threading.Semaphore(LISTINGS_AT_ONCE)
        listings = {name: activity.start(partial(index.files, name), slots) for name in sorted(names)}
        self._files = {name: by_version(listing.result()) for name, listing in listings.items()}

    def pinned(self, python: str) -> dict[str, list[File]]:
        """Each requirement with its release's files, less releases made only for other systems."""
        found = {}
        for name, pin in self.lock.pins(python).items():
            try:
                files = self._files[name].get(Version(pin.partition("==")[2]), [])
            except InvalidVersion:  # an address, or a range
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
        """The Pythons for which the fewest pins lack a file."""
        lacking = {
            python: sum(best_file(files, python, self._glibc) is None for files in self._releases(python))
            for python in known_pythons()
        }
        runs = frozenset(python for python in lacking if lacking[python] == min(lacking.values()))
        return Support(runs, runs & pure_support(self.day(OURS)).natural)
