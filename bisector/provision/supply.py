"""Gets a candidate's own wheel: from an index, a file, an sdist or a commit."""

import threading
import time
from pathlib import Path

from bisector.errors import BisectorError, CannotMeasure, Unusable
from bisector.model.candidate import Candidate
from bisector.provision.activity import Cancelled
from bisector.provision.builder import Workshop
from bisector.provision.download import cached, fetch, sha256_of
from bisector.provision.index import File
from bisector.provision.interpreter import Interpreter
from bisector.provision.source_builds import wheel_of_commit, wheel_of_sdist

WORTH_PREFETCHING = 2e6


def file_of(shop: Workshop, candidate: Candidate) -> File:
    index, name = shop.index, candidate.distribution
    files = index.files_at(candidate.channel, name) if candidate.channel else index.files(name)
    for file in files:
        if file.name == candidate.location and file.sha256 == candidate.sha256:
            return file
    raise CannotMeasure(f"{candidate.location} is no longer on the index as it was listed. Start a new run.")


class Supply:
    """Wheels that are fetched ahead of time give way to those that are needed now."""

    def __init__(self, shop: Workshop) -> None:
        self.shop = shop
        self._ahead: list[Candidate] = []
        self._needed: set[str] = set()
        """The files that a build is waiting for."""
        self._link_busy_until = 0.0
        self._begun: set[str] = set()
        """The files that have been fetched ahead, are being, or failed."""

    def _fetch(self, candidate: Candidate) -> tuple[Path, str]:
        shop, name = self.shop, candidate.location

        def pace(fills_link: bool) -> None:
            shop.activity.check()
            if name in self._needed and fills_link:
                self._link_busy_until = time.monotonic() + 0.3
            while name not in self._needed and time.monotonic() < self._link_busy_until:
                time.sleep(0.05)
            if name not in self._needed and all(other.location != name for other in self._ahead):
                raise Cancelled

        return fetch(file_of(shop, candidate), shop.index.http, shop.cache, shop.activity, pace)

    def wheel(self, candidate: Candidate, python: Interpreter) -> tuple[Path, str]:
        """The path and the hash."""
        if candidate.kind == "commit":
            path = wheel_of_commit(self.shop, candidate, python)
        elif candidate.kind == "wheel":
            path = Path(candidate.location)
            if not path.is_file() or sha256_of(path) != candidate.sha256:
                raise CannotMeasure(f"{path} has changed or gone since the run began. Start a new run.")
            return path, candidate.sha256
        else:
            self._needed.add(candidate.location)
            try:
                path, checksum = self._fetch(candidate)
            finally:
                self._needed.discard(candidate.location)
            if path.suffix == ".whl":
                return path, checksum
            path = wheel_of_sdist(self.shop, path, checksum, python)
        return path, sha256_of(path)

    def prefetch(self, candidates: list[Candidate]) -> None:
        # An HTML index, such as PyTorch's, gives no sizes.
        self._ahead = [item for item in candidates if item.kind == "release" and not 0 < item.size < WORTH_PREFETCHING]
        for candidate in self._ahead:
            if candidate.location not in self._begun:
                self._begun.add(candidate.location)
                threading.Thread(target=self._work_ahead, args=(candidate,), daemon=True).start()

    def _work_ahead(self, candidate: Candidate) -> None:
        try:
            if not cached(self.shop.cache, file_of(self.shop, candidate)):
                self._fetch(candidate)
        except Cancelled:
            self._begun.discard(candidate.location)  # the search may come back to it
        except (Unusable, BisectorError, OSError, ValueError):
            pass  # it is met again, and reported, if the candidate is really needed
