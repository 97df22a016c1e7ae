"""Builds candidates side by side, and downloads and builds the next ones ahead of time."""

import contextlib
import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import partial

from bisector.activity import POLL, Activity
from bisector.engine.haste import Haste
from bisector.environments.gpu.frameworks import versions_in
from bisector.environments.sizes import Weight, already_fetched, weigh
from bisector.environments.venv.building import VenvBuilder
from bisector.environments.venv.holding import worth_holding
from bisector.environments.venv.import_check import Imports
from bisector.errors import BisectorError, Unusable
from bisector.measure.session import Subject
from bisector.model.candidate import Candidate, Side
from bisector.model.events import Added, Built
from bisector.packages.index.files import File
from bisector.packages.index.prefetch import Downloads
from bisector.probe.protocol import TryImports
from bisector.spare_time import Spare
from bisector.versions.ordering.changes import other_pins
from bisector.versions.sources import Suppliers

LEAST_AT_ONCE = 2
"""Even on one core, since much of a build is waiting for the network."""
MOST_AT_ONCE = 4
"""More only queue for the disk."""


@dataclass(frozen=True)
class _Made:
    built: Built
    untried: Imports | None
    """Those that were put off."""


@dataclass(frozen=True)
class _Job:
    future: Future[_Made]
    spare: Spare | None = None
    """For a build that began before it was wanted."""


class Builds:
    def __init__(self, suppliers: Suppliers, venvs: VenvBuilder, downloads: Downloads, activity: Activity) -> None:
        self._suppliers, self._venvs, self._downloads, self._activity = suppliers, venvs, downloads, activity
        self._cores = min(max(len(os.sched_getaffinity(0)), LEAST_AT_ONCE), MOST_AT_ONCE)
        self._slots = threading.Semaphore(self._cores)
        self._jobs: dict[str, _Job] = {}
        self._imported: set[str] = set()
        self._untried: dict[str, Imports] = {}
        self._held: set[str] = set()
        self._imports_need_mending = False
        """One that was put off has failed with the dependencies of its own day, as its neighbours then may."""
        self.additions: tuple[Added, ...] = ()
        self.ready: dict[str, Subject] = {}
        """The environments that this process has built or checked. One on record may have been pruned since."""

    def prepare(
        self,
        candidates: Sequence[Candidate],
        earlier: Mapping[str, Built],
        while_waiting: Callable[[], None] = lambda: None,
        haste: Haste | None = None,
    ) -> Iterator[tuple[str, Built | Unusable]]:
        """Each build as it ends, until all of these are ready or have failed. `while_waiting` may raise to stop."""
        left = {candidate.id: candidate for candidate in candidates}
        with self._activity.spare_time.given():
            while left := {name: one for name, one in left.items() if not self._is_ready(name, haste)}:
                for name in (name for name in left if name not in self._jobs):
                    build = partial(self._build, left[name], earlier.get(name), haste or Haste())
                    self._jobs[name] = _Job(self._activity.start(build, self._slots))
                while_waiting()
                wait([self._jobs[name].future for name in left], POLL, FIRST_COMPLETED)
                for name in [name for name in left if self._jobs[name].future.done()]:
                    result = self._result(name)
                    if isinstance(result, Unusable):
                        del left[name]
                    if result:
                        yield name, result

    def also_install(self, additions: tuple[Added, ...], but_not_in: Collection[str]) -> None:
        """All other candidates are built again when they are next wanted."""
        self.additions = additions
        self.drop_builds_ahead()
        self._jobs.clear()
        self.ready = {name: subject for name, subject in self.ready.items() if name in but_not_in}
        self._untried.clear()

    def _is_ready(self, name: str, haste: Haste | None) -> bool:
        is_tried = name not in self._untried or (haste is not None and haste.puts_off_imports)
        return name in self.ready and is_tried and (haste is not None or name not in self._held)

    def _result(self, name: str) -> Built | Unusable | None:
        """None for a build ahead that has met an error: standing still may have been the cause."""
        job = self._jobs.pop(name)
        if job.spare and job.future.exception():
            return None
        before, was_untried = self.ready.pop(name, None), self._untried.pop(name, None)
        try:
            made = job.future.result()
        except Unusable as error:
            return error
        self.ready[name] = Subject(name, made.built.environment)
        self._imports_need_mending |= bool(was_untried) and name not in self._held and before != self.ready[name]
        self._held = self._held | {name} if made.built.held else self._held - {name}
        if made.untried:
            self._untried[name] = made.untried
        return made.built

    def build_ahead(
        self, upcoming: Sequence[Candidate], earlier: Mapping[str, Built], held: Mapping[str, str], cores_in_use: int
    ) -> None:
        """As many as there are idle cores, in spare time."""
        at_work = cores_in_use + sum(not job.future.done() for job in self._jobs.values())
        new = [one for one in upcoming if one.id not in self.ready and one.id not in self._jobs]
        for candidate in filter(self._may_be_built_ahead, new[: max(self._cores - at_work, 0)]):
            build, spare = partial(self._build_ahead, candidate, earlier.get(candidate.id), held), Spare()
            self._jobs[candidate.id] = _Job(self._activity.start(build, spare=spare), spare)

    def _may_be_built_ahead(self, candidate: Candidate) -> bool:
        """Only a wheel from an index: a build of source may take minutes, or ask for a passphrase."""
        files = self._files([candidate]) if self._can_put_off(candidate) else []
        return any(file.is_wheel for file in files)

    def _build_ahead(self, candidate: Candidate, earlier: Built | None, held: Mapping[str, str]) -> _Made:
        for file in self._files([candidate]):
            self._downloads.let_it_arrive(file)
        return self._build(candidate, earlier, Haste(True, held))

    def drop_builds_ahead(self, but: Collection[str] = ()) -> None:
        for name, job in list(self._jobs.items()):
            if job.spare and name not in but:
                self._activity.spare_time.drop(job.spare)
                if not job.future.done():
                    del self._jobs[name]

    def to_hold(self, axis: Sequence[Candidate], suspects: int) -> dict[str, str]:
        first, last = (self.ready.get(end.id) for end in (axis[0], axis[-1]))
        if not (first and last and axis[0].source.published):
            return {}
        return worth_holding(first.environment, last.environment, axis[0].distribution, suspects)

    def untried(self, name: str) -> TryImports | None:
        check, imports = self._venvs.check_import, self._untried.get(name)
        return check.command(imports) if check and imports else None

    def has_imported(self, name: str) -> None:
        if (imports := self._untried.pop(name, None)) and self._venvs.check_import:
            self._venvs.check_import.passed(imports)

    def _can_put_off(self, candidate: Candidate) -> bool:
        """A measured process in a container cannot write the environment's bytecode."""
        return not (candidate.image or self._imports_need_mending)

    def _build(self, candidate: Candidate, earlier: Built | None, haste: Haste) -> _Made:
        began, put_off = self._activity.spare_time.clock(), list[Imports]()
        puts_off = haste.puts_off_imports and self._can_put_off(candidate)
        held = haste.held if candidate.pins is None and earlier is None else {}
        added = tuple(one.distribution for one in self.additions if one.is_for(candidate.id))
        needs = replace(self._venvs.needs, added=added)
        venvs = replace(self._venvs, needs=needs, put_off=put_off if puts_off else None, held=held)
        environment, cached = self._suppliers.build(candidate, venvs)
        if earlier and earlier.environment.installed != environment.installed and candidate.source.swappable:
            # The index has moved on since this run began. New blocks must measure what the old ones did.
            pins = other_pins(Side(candidate, earlier.environment))
            as_it_was = replace(candidate, pins=tuple(pins.values()), exact=True)
            environment, cached = self._suppliers.build(as_it_was, venvs)
        untried = next(
            (imports for imports in put_off if imports.environment.executable == environment.executable), None
        )
        kept = tuple(name for name, version in held.items() if environment.versions().get(name) == version)
        seconds = self._activity.spare_time.clock() - began
        return _Made(Built(candidate.id, environment, cached, round(seconds, 2), kept), untried)

    def write_bytecode(self, candidate: Candidate, subject: Subject) -> None:
        """For an environment that was made from that candidate's. Raises Unusable."""
        check, imports = self._venvs.check_import, self._venvs.imports_of(candidate, subject.environment)
        if check and imports.modules and subject.environment.key not in self._imported:
            check(candidate.id, imports)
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
