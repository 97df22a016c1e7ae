"""Gets a candidate's own wheel: from an index, a file, an sdist or a commit."""

import contextlib
import threading
from collections.abc import Callable
from pathlib import Path

from bisector.errors import BisectorError, CannotMeasure, Unusable
from bisector.model.candidate import Candidate
from bisector.provision.activity import Cancelled
from bisector.provision.builder import Workshop
from bisector.provision.download import fetch, sha256_of
from bisector.provision.index import File
from bisector.provision.interpreter import Interpreter
from bisector.provision.source_builds import wheel_of_commit, wheel_of_sdist

WORTH_PREFETCHING = 10e6


def file_of(shop: Workshop, candidate: Candidate) -> File:
    index, name = shop.index, candidate.distribution
    files = index.files_at(candidate.channel, name) if candidate.channel else index.files(name)
    for file in files:
        if file.name == candidate.location and file.sha256 == candidate.sha256:
            return file
    raise CannotMeasure(f"{candidate.location} is no longer on the index as it was listed. Start a new run.")


class Supply:
    def __init__(self, shop: Workshop) -> None:
        self.shop = shop
        self._ahead: list[Candidate] = []
        self._needed: set[str] = set()
        self._tried: set[str] = set()
        self._thread: threading.Thread | None = None

    def _fetch(self, candidate: Candidate, wanted: Callable[[], bool] = lambda: True) -> tuple[Path, str]:
        shop = self.shop
        return fetch(file_of(shop, candidate), shop.index.http, shop.cache, shop.activity, wanted)

    def wheel(self, candidate: Candidate, python: Interpreter) -> tuple[Path, str]:
        """The path and the hash."""
        self._needed.add(candidate.id)
        if candidate.kind == "commit":
            path = wheel_of_commit(self.shop, candidate, python)
        elif candidate.kind == "wheel":
            path = Path(candidate.location)
            if not path.is_file() or sha256_of(path) != candidate.sha256:
                raise CannotMeasure(f"{path} has changed or gone since the run began. Start a new run.")
            return path, candidate.sha256
        else:
            path, checksum = self._fetch(candidate)
            if path.suffix == ".whl":
                return path, checksum
            path = wheel_of_sdist(self.shop, path, checksum, python)
        return path, sha256_of(path)

    def prefetch(self, candidates: list[Candidate]) -> None:
        self._ahead = [item for item in candidates if item.kind == "release" and item.size > WORTH_PREFETCHING]
        if self._ahead and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._work_ahead, daemon=True)
            self._thread.start()

    def _work_ahead(self) -> None:
        while candidate := next((item for item in self._ahead if item.id not in self._tried | self._needed), None):
            self._tried.add(candidate.id)
            # Whatever goes wrong here is met again, and reported, if the candidate is really needed.
            with contextlib.suppress(Cancelled, Unusable, BisectorError, OSError, ValueError):
                self._fetch(candidate, lambda: candidate in self._ahead or candidate.id in self._needed)
