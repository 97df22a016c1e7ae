"""Builds candidates side by side, and downloads the next ones ahead of time."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial

from bisector.activity import POLL, Activity
from bisector.environments.gpu.frameworks import versions_in
from bisector.environments.sizes import Weight, already_fetched, weigh
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import BisectorError, Unusable
from bisector.measure.session import Subject
from bisector.model.candidate import Candidate, Side
from bisector.model.events import Built
from bisector.packages.index.files import File
from bisector.packages.index.prefetch import Downloads
from bisector.versions.ordering.changes import other_pins
from bisector.versions.sources import Suppliers

LEAST_AT_ONCE = 2
"""Even on one core, since much of a build is waiting for the network."""
MOST_AT_ONCE = 4
"""More only queue for the disk."""


class Builds:
    def __init__(self, suppliers: Suppliers, venvs: VenvBuilder, downloads: Downloads, activity: Activity) -> None:
        self._suppliers, self._venvs, self._downloads, self._activity = suppliers, venvs, downloads, activity
        cores = len(os.sched_getaffinity(0))
        self._slots = threading.Semaphore(min(max(cores, LEAST_AT_ONCE), MOST_AT_ONCE))
        self._running: dict[str, Future[Built]] = {}
        self._imported: set[str] = set()
        self.ready: dict[str, Subject] = {}
        """The environments that this process has built or checked. One on record may have been pruned since."""

    def start(self, candidates: Sequence[Candidate], earlier: Mapping[str, Built]) -> None:
        for candidate in candidates:
            if candidate.id not in self.ready and candidate.id not in self._running:
                build = partial(self._build, candidate, earlier.get(candidate.id))
                self._running[candidate.id] = self._activity.start(build, self._slots)

    def results(self, while_waiting: Callable[[], None]) -> Iterator[tuple[str, Built | Unusable]]:
        """Each build as it ends, until none is running. `while_waiting` may raise to stop waiting."""
        while self._running:
            while_waiting()
            ended, _ = wait(self._running.values(), POLL, FIRST_COMPLETED)
            for name in [name for name, build in self._running.items() if build in ended]:
                try:
                    built = self._running.pop(name).result()
                except Unusable as error:
                    yield name, error
                else:
                    self.ready[name] = Subject(name, built.environment)
                    yield name, built

    def _build(self, candidate: Candidate, earlier: Built | None) -> Built:
        began = time.monotonic()
        supplier = self._suppliers.of_candidate(candidate)
        environment, cached = supplier.build(candidate, self._venvs)
        if earlier and earlier.environment.installed != environment.installed and candidate.source.swappable:
            # The index has moved on since this run began. New blocks must measure what the old ones did.
            pins = other_pins(Side(candidate, earlier.environment))
            environment, cached = supplier.build(replace(candidate, pins=tuple(pins.values()), exact=True), self._venvs)
        return Built(candidate.id, environment, cached, round(time.monotonic() - began, 2))

    def write_bytecode(self, candidate: Candidate, subject: Subject) -> None:
        """For an environment that was made from that candidate's. Raises Unusable."""
        if subject.environment.key not in self._imported:
            self._venvs.try_import(candidate, subject.environment)
            self._imported.add(subject.environment.key)

    def weigh_dependencies(self, candidates: Sequence[Candidate]) -> list[list[Weight]]:
        """For each, what it needs that no environment in the cache has."""
        weighing = [self._activity.start(partial(weigh, candidate, self._venvs)) for candidate in candidates]
        fetched = already_fetched(self._venvs.uv.cache)
        found = [[weight for weight in each.result() if weight.pin not in fetched] for each in weighing]
        # A recipe's rough figure cannot be looked up in the cache, but the candidate's own wheel can.
        return [
            [weight for weight in weights if weight.pin or self._lacks_own_file(candidate)]
            for candidate, weights in zip(candidates, found, strict=True)
        ]

    def versions_at(self, candidates: Sequence[Candidate]) -> dict[Candidate, dict[str, str]]:
        """What each resolves to, as far as that can be told before anything is built."""
        weighing = {item: self._activity.start(partial(weigh, item, self._venvs)) for item in candidates}
        pins = {item: [*(item.pins or ()), *(weight.pin for weight in weighing[item].result())] for item in weighing}
        return {item: versions_in("\n".join(lines)) for item, lines in pins.items()}

    def _lacks_own_file(self, candidate: Candidate) -> bool:
        return not all(map(self._downloads.is_at_hand, self._files([candidate]))) or not candidate.source.names_package

    def weigh_own_files(self, candidates: Sequence[Candidate]) -> list[Weight]:
        missing = (file for file in self._files(candidates) if not self._downloads.is_at_hand(file))
        return [Weight(file.size) for file in missing]

    def look_ahead(self, needed_now: Sequence[Candidate], upcoming: Sequence[Candidate]) -> None:
        self._downloads.look_ahead(self._files(needed_now), self._files(upcoming))

    def _files(self, candidates: Sequence[Candidate]) -> list[File]:
        files = []
        for candidate in (candidate for candidate in candidates if candidate.id not in self.ready):
            with contextlib.suppress(BisectorError):  # it is met again, and reported, if the candidate is built
                files.append(self._suppliers.of_candidate(candidate).file_to_download(candidate))
        return [file for file in files if file]
