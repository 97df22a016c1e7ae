"""A day, or `latest`, with no single package: all that the project requires, as it resolved then."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from packaging.requirements import Requirement

from bisector.environments.interpreter import OURS, known_pythons, minor_of
from bisector.environments.requirements import name_of
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import InputError, Unusable
from bisector.model.candidate import Candidate, Environment
from bisector.model.question import IndexOptions
from bisector.model.result import Notice
from bisector.model.source import Source
from bisector.packages.index.files import File, moment
from bisector.packages.wheels import allows, best_file
from bisector.versions.locks.location import LockFile, python_named_in
from bisector.versions.locks.pins import LockedFiles
from bisector.versions.ordering.pythons import favourite, pure_support
from bisector.versions.ordering.release_names import read_release_name
from bisector.versions.package.choice import likely_packages
from bisector.versions.package.own_code import own_code
from bisector.versions.project.wanted import (
    Wanted,
    as_they_could_be,
    lock_of,
    project_here,
    requires_python,
    resolved,
    wanted,
)
from bisector.versions.sources.release import ReleaseSupplier
from bisector.versions.sources.supplier import Axis, End, Supplier
from bisector.words import listed

STRIDE = timedelta(days=30)
FURTHEST = 64
"""Strides back in time, without `--good`. Today's code seldom runs on the packages of five years ago."""
MOST_NAMED = 4


@dataclass(frozen=True)
class FromDay(Source):
    kind = "day"
    names_package = False
    is_a_version = False


def names_a_day(end: End) -> bool:
    name = read_release_name(end.text) if end.supplier in (ReleaseSupplier, DaySupplier) else None
    return name == "latest" or isinstance(name, date)


def _day_of(end: End) -> date | None:
    name = read_release_name(end.text)
    return name if isinstance(name, date) else None


def _end_of(day: date) -> str:
    return f"{day}T23:59:59Z"


class DaySupplier(Supplier):
    source = FromDay
    is_the_projects = True
    needs_package_name = False

    def takes(self, ends: Sequence[End]) -> bool:
        """Against a lock, always. Otherwise a script that is about one package keeps to that one's releases."""
        question, others = self.question, [end for end in ends if not names_a_day(end)]
        if question.package or len(others) == len(ends) or any(end.supplier.source.is_a_version for end in others):
            return False
        if any(end.supplier.is_a_lock for end in others):
            return True
        own = own_code(question)
        has_modules = any(name.endswith(".py") for item in question.under_test for name, _ in item.siblings)
        if (own.modules or has_modules) and project_here(question):
            return True
        workloads = own.seen_through(question.under_test)
        return len(likely_packages(workloads, (), self.recipes, self.uv.index, self.target.base_env)) > 1

    def own_end(self, end: End) -> End:
        return End(DaySupplier, end.text) if names_a_day(end) else end

    def earlier(self, package: str, bad: End) -> list[End]:
        last = _day_of(bad) or date.today()
        return [End(DaySupplier, (last - STRIDE * number).isoformat()) for number in range(1, FURTHEST + 1)]

    def ends(self, package: str, ends: Sequence[End]) -> Axis:
        """Both are days. The project's own lock then says which indexes it uses, and which groups."""
        folder = project_here(self.question)
        lock = lock_of(folder)
        locked = LockedFiles(LockFile(str(lock)), self.question, self.target, self.uv) if lock else None

        def on(python: str, days: Sequence[End]) -> Axis:
            held = list(locked.pinned(minor_of(python))) if locked else []
            return self.beside(package, days, python, folder, locked, held)

        if self.target.python:
            return on(self.target.python, ends)
        first = min(ends, key=lambda end: _day_of(end) or date.today())
        own, of_the_day = self._pythons(folder, _day_of(first) or date.today())
        lacking = self._without_a_wheel(on(of_the_day, [first]).candidates[0], own) if own != of_the_day else []
        if not lacking:
            return on(own, ends)
        message = (
            f"The project asks for Python {own}, for which {first.text} has no wheel of {listed(lacking, MOST_NAMED)}. "
            f"So both sides have Python {of_the_day}, and only releases that allow it. --python chooses another."
        )
        axis = on(of_the_day, ends)
        return replace(axis, notices=[Notice("not-the-projects-python", message), *axis.notices])

    def _pythons(self, folder: Path | None, day: date) -> tuple[str, str]:
        """The project's own, and one that packages had wheels for on that day. They are the same where they can be."""
        headers = ",".join(filter(None, self.target.requires_python))
        support, named = pure_support(day.isoformat(), headers), python_named_in(folder) if folder else None
        possible = [python for python in known_pythons() if allows(headers, python)]
        allowed = [python for python in possible if allows(requires_python(folder), python)]
        of_the_day = favourite(support.runs.intersection(allowed) or support.runs or frozenset([OURS]), [support])
        if named and allows(headers, named):
            return named, named if named in support.runs else of_the_day
        return allowed[0] if allowed and of_the_day not in allowed else of_the_day, of_the_day

    def _without_a_wheel(self, candidate: Candidate, python: str) -> list[str]:
        """Its pins that do not install on that Python. One with no wheel for any Python is built from source anyway."""
        pinned = self._files_of_the_pins(candidate)
        return [pin for pin, files in pinned.items() if not best_file(files, python, self.target.glibc)]

    def _files_of_the_pins(self, candidate: Candidate) -> dict[str, list[File]]:
        index, found = self.uv.index.with_places(candidate.indexes), {}
        for pin in (pin for pin in map(Requirement, candidate.pins or ()) if pin.specifier):
            files = [file for file in index.files(pin.name) if pin.specifier.contains(file.version, prereleases=True)]
            found[f"{pin.name}{pin.specifier}"] = files
        return found

    def _after_its_day(self, candidate: Candidate, day: date) -> list[Notice]:
        """A step between the day and such a release is on neither side."""
        pinned = self._files_of_the_pins(candidate)
        later = [pin for pin, files in pinned.items() if min((f.uploaded for f in files), default="") > _end_of(day)]
        later = [pin for pin in later if name_of(pin) not in map(name_of, self.question.requirements)]
        message = (
            f"{day} has {listed(later, MOST_NAMED)}, which came out later, so a slowdown up to there is not seen. "
            f"That is done for a package with no wheel for Python {candidate.python} yet. --python chooses another."
        )
        return [Notice("after-its-day", message)] if later else []

    def beside(
        self,
        package: str,
        ends: Sequence[End],
        python: str,
        folder: Path | None,
        locked: LockedFiles | None,
        held: Sequence[str],
    ) -> Axis:
        """The days, where `held` are the pins of the other end."""
        indexes = locked.indexes if locked else IndexOptions()
        needed = wanted(self.question, folder, locked, held, self.uv.index.with_places(indexes))
        if not needed.requirements and not own_code(self.question).requirements:
            raise InputError("There are no requirements to resolve. Run it in the project's folder, or give --package.")
        candidates, notices = [], list[Notice]()
        for end in ends:
            day = _day_of(end)
            since = moment(datetime.combine(day, time(), UTC) if day else datetime.now(UTC))
            then = self._of_the_day(needed, day, indexes, notices) if day else needed
            candidate = Candidate(end.text, package, end.text, FromDay(), python, since, since, pins=(), by_day=True)
            try:
                cutoff = _end_of(day) if day else ""
                pins = resolved(then, self.question, self.uv.with_places(indexes), minor_of(python), cutoff)
            except Unusable as error:
                candidate, pins = replace(candidate, problem=f"on Python {minor_of(python)}, {error}"), []
            candidates.append(replace(candidate, pins=tuple(pins), indexes=indexes, image=self.base_image(package)))
            notices += self._after_its_day(candidates[-1], day) if day else []
        return Axis(candidates, notices=notices)

    def _of_the_day(self, needed: Wanted, day: date, indexes: IndexOptions, notices: list[Notice]) -> Wanted:
        index = self.uv.index.with_places(indexes)
        names = [name_of(line) for line in needed.requirements if not Requirement(line).url]
        undated = [name for name in names if not any(file.uploaded for file in index.files(name))]
        if undated and undated == names:
            raise InputError(
                f"{index} gives no dates, so it cannot tell what there was on {day}. Give a lock file instead."
            )
        if undated:
            message = f"The index gives no upload times for {listed(undated, MOST_NAMED)}, so {day} has today's."
            notices.append(Notice("no-upload-times", message))
        lines = (*needed.requirements, *needed.constraints, *needed.overrides)
        then = dict(as_they_could_be(lines, _end_of(day), index))
        if too_new := [line for line in then if then[line] != line]:
            message = (
                f"Nothing met {listed(too_new, MOST_NAMED)} on {day}, so that side has what there was, if anything."
            )
            notices.append(Notice("too-new", message))
        return Wanted(
            tuple(filter(None, map(then.get, needed.requirements))),
            tuple(line for line in needed.constraints if line not in too_new),
            tuple(line for line in needed.overrides if line not in too_new),
        )

    def between(self, package: str, good: End, bad: End) -> Axis:
        """As between two locks, the blame finds what lies between them."""
        return self.ends(package, [good, bad])

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        return venvs.build(candidate, wheel=None)
