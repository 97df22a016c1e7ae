"""Commits of a project that has a lock. Each is measured with its own code, its own lock and its own Python."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bisector.environments.interpreter import OURS, minor_of
from bisector.environments.projects import path_of
from bisector.environments.requirements import is_one_release, name_of
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.model.candidate import Candidate, Environment
from bisector.model.code import UNNAMED, Code
from bisector.model.explaining import SHORT_HASH
from bisector.model.question import Question
from bisector.model.source import Source
from bisector.packages.wheels import allows
from bisector.versions.locks.location import python_named_in
from bisector.versions.locks.pins import LockedFiles
from bisector.versions.ordering.commits import Commit
from bisector.versions.ordering.pythons import Support, favourite, pure_support
from bisector.versions.package.choice import package_as_typed
from bisector.versions.package.own_project import Project, read_project
from bisector.versions.package.programs import distribution_with
from bisector.versions.package.users_packages import distribution_of
from bisector.versions.project.checkouts import NOWHERE, Checkout, Checkouts, top_of
from bisector.versions.project.code import name_among
from bisector.versions.project.declared import declared_in
from bisector.versions.project.locks import CheckedOutLock, folders_up_to, locks_in, project_folders
from bisector.versions.project.wanted import imported_by_the_workloads, requires_python
from bisector.versions.project.wheels import project_or_plain
from bisector.versions.sources.commit import CommitSupplier
from bisector.versions.sources.supplier import Axis, End


@dataclass(frozen=True)
class FromProject(Source):
    kind = "project"
    noun = "commit"
    names_package = False

    commit: str = ""
    subject: str = ""
    usual_python: str = ""
    """It gets this one if it names none, and its lock allows it."""


@dataclass(frozen=True)
class _AtACommit:
    checkout: Checkout
    folder: Path
    """The project's, in the checkout."""
    locked: LockedFiles | None
    date: str

    def named_python(self) -> str | None:
        return next(filter(None, map(python_named_in, folders_up_to(self.checkout.folder, self.folder))), None)

    def support(self) -> Support:
        wanted = requires_python(self.folder)
        found = self.locked.support() if self.locked else pure_support(self.date, wanted)
        runs = frozenset(python for python in found.runs if allows(wanted, python)) or found.runs or frozenset([OURS])
        return Support(runs, runs & found.natural)


class ProjectSupplier(CommitSupplier):
    source = FromProject
    is_the_projects = True

    @classmethod
    def is_chosen_by(cls, question: Question) -> bool:
        return False

    def takes(self, ends: Sequence[End]) -> bool:
        """A library with no lock is built into a wheel at each commit instead. So is one that `--package` names."""
        if not all(end.supplier is CommitSupplier for end in ends):
            return False
        commits = [self._history.resolve(end.text) for end in ends]
        package = self.question.package and package_as_typed(self.question.package)
        names = {super(ProjectSupplier, self).package_of(end) for end in ends} - {None}
        if self.question.lock:
            return self._has_the_named_lock(commits)
        is_a_framework = any(self.recipes[name].framework for name in names if name)
        if is_a_framework or (package and (package in names or not names) and self._builds_a_wheel(commits[-1])):
            return False
        return any(map(self._has_a_lock, commits)) or not self._builds_a_wheel(commits[-1])

    @cached_property
    def _top(self) -> Path:
        return Path(top_of(self.question.repo or ""))

    def _texts(self, commit: str, paths: Sequence[Path]) -> dict[Path, bytes]:
        names = {f"{commit}:{path.relative_to(self._top)}": path for path in paths}
        return {names[name]: text for name, text in self._history.files(names).items()}

    def _locks_at(self, commit: str) -> dict[Path, bytes]:
        return self._texts(commit, list(locks_in(project_folders(self.question, self._top), bool, self.question.lock)))

    def _has_the_named_lock(self, commits: Sequence[str]) -> bool:
        if not any(path.match(self.question.lock) for commit in commits for path in self._locks_at(commit)):
            raise InputError(f"Neither end has {self.question.lock}. Give --lock its path from the project's folder.")
        return True

    def _has_a_lock(self, commit: str) -> bool:
        """A library's requirements.txt is only a list of names and ranges."""
        return any(path.suffix != ".txt" or b"==" in text for path, text in self._locks_at(commit).items())

    def _builds_a_wheel(self, commit: str) -> bool:
        folder = self._top / self.question.subdirectory.strip("/")
        texts = self._texts(commit, [folder / "setup.py", folder / "pyproject.toml"])
        has_a_backend = folder / "setup.py" in texts or b"build-system" in texts.get(folder / "pyproject.toml", b"")
        return has_a_backend or bool(self.question.build_command)

    def package_of(self, end: End) -> str | None:
        return None

    # Listing. A commit's lock is read only when it is measured, since a range has thousands.

    def _listed(self, package: str, commits: list[Commit]) -> Axis:
        if self.question.only_locks and str(self._top) == NOWHERE:
            raise InputError("--only-locks runs the code of a work tree. Clone the repository, and give that folder.")
        try:
            first, last = (self._open(commit.hash, commit.date) for commit in (commits[0], commits[-1]))
        except Unusable as error:
            raise CannotMeasure(f"An end of the range cannot be measured, since {error}.") from None
        supports = [first.support(), last.support()]
        common = supports[0].runs & supports[1].runs
        named = next((python for python in (last.named_python(), first.named_python()) if python in common), None)
        usual = named or favourite(common or supports[1].runs, supports)
        pins = [pin for end in (first, last) if end.locked for pin in end.locked.pinned(usual)]
        like = Candidate("", package, "", FromProject(usual_python=usual), image=self.base_image(package))
        like = replace(like, code=Code(name_among(pins, last.folder), str(self._top)))
        for locked in filter(None, (first.locked, last.locked)):
            like = replace(
                like, indexes=locked.indexes if locked is first.locked else like.indexes.joined(locked.indexes)
            )
        listed = [self._like(like, commit) for commit in commits]
        listed[0], listed[-1] = self._with_its_lock(listed[0], first), self._with_its_lock(listed[-1], last)
        return Axis(listed, notices=last.locked.notices if last.locked else ())

    def _like(self, other: Candidate, commit: Commit) -> Candidate:
        assert other.code and isinstance(other.source, FromProject)
        return Candidate(
            id=commit.hash[:SHORT_HASH],
            package=other.package,
            version=commit.hash,
            source=FromProject(commit.hash, commit.subject, other.source.usual_python),
            date=commit.date,
            image=other.image,
            indexes=other.indexes,
            code=replace(other.code, commit="" if self.question.only_locks else commit.hash),
        )

    def finer(self, before: Candidate, after: Candidate, nightlies: bool) -> Axis:
        known = {before.version: before, after.version: after}
        branch = self._history.inside(before.source.commit, after.source.commit)
        return Axis([known.get(commit.hash) or self._like(after, commit) for commit in branch])

    # One commit

    def _open(self, commit: str, date: str) -> _AtACommit:
        checkout = Checkouts(self.question, self.uv).of(Code(UNNAMED, str(self._top), commit))
        folders = project_folders(self.question, self._top)
        for path in locks_in(folders, lambda path: checkout.real(path).is_file(), self.question.lock):
            folder = (
                folders[0] if self.question.subdirectory else next(filter(path.is_relative_to, sorted(folders)[::-1]))
            )
            name = f"{commit[:SHORT_HASH]}:{path.relative_to(self._top)}"
            file = CheckedOutLock(str(path), commit, checkout=checkout, here=folder, name=name)
            if file.lists_packages():
                return _AtACommit(
                    checkout, checkout.real(folder), LockedFiles(file, self.question, self.target, self.uv), date
                )
        folder = next((one for one in folders if read_project(checkout.real(one))), folders[0])
        return _AtACommit(checkout, checkout.real(folder), None, date)

    def _with_its_lock(self, candidate: Candidate, found: _AtACommit) -> Candidate:
        assert isinstance(candidate.source, FromProject)
        support, usual, locked = found.support(), candidate.source.usual_python, found.locked
        python = self.target.python or found.named_python()
        python = python or (usual if usual in support.runs else favourite(support.runs, [support]))
        minor = minor_of(python)
        pins = list(locked.pinned(minor) if locked else declared_in(found.folder, minor).always)
        if not locked and (private := declared_in(found.folder, minor).from_no_index):
            raise InputError(f"{candidate.id} has no lock that says where {min(private)} comes from")
        pins += self._further(found, pins)
        is_open = not (locked and locked.lock.is_complete and all(map(is_one_release, pins)))
        day = locked.day(minor) if locked else ""
        return replace(
            candidate,
            python=python,
            pins=tuple(pins),
            dependencies_of=max(day, candidate.date) if is_open else day,
            by_day=is_open,
            constraints=tuple(locked.lock.other_constraints(minor)) if locked else (),
            indexes=locked.indexes if locked else candidate.indexes,
        )

    def _further(self, found: _AtACommit, pins: Sequence[str]) -> list[str]:
        """The project itself, where its lock does not list it. And what a workload from elsewhere imports beside it."""
        project, workloads, named = project_or_plain(found.folder), self.question.workloads, set(map(name_of, pins))
        place = found.checkout.in_the_work_tree(found.folder)
        imports = {module for workload in workloads for module in workload.imports}
        further = []
        if place not in map(path_of, pins) and self._has_to_be_installed(project, place, named):
            further.append(replace(project, folder=place).requirement())
        is_inside = all(found.checkout.holds(Path(workload.cwd).resolve()) for workload in workloads)
        if not (is_inside and found.locked):
            imported = imported_by_the_workloads(self.question, self.uv.index, but=project.provides(imports))
            further += [name for name in imported if name not in {*named, project.name}]
        return further

    def _has_to_be_installed(self, project: Project, place: Path, pinned: Collection[str]) -> bool:
        """An application that is run from its folder need not be: the view shows the commit's files there."""
        for workload in self.question.workloads:
            is_in_place = Path(workload.cwd).resolve() == place
            folders = {
                project.source_of(module) for module in workload.imports if distribution_of(module) not in pinned
            }
            if folders - {None, project.folder if is_in_place else None}:
                return True
            programs = set(map(distribution_with, workload.programs)).difference(pinned, [""])
            may_hide_it = workload.indirect and (not is_in_place or (project.folder / "src").is_dir())
            if project.has_backend and (None in folders or programs or may_hide_it):
                return True
        return bool(self.question.build_command)

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        if not candidate.python:
            try:
                own = self._with_its_lock(candidate, self._open(candidate.source.commit, candidate.date))
            except InputError as error:  # such as the marks of a conflict, which the next commit took out
                raise Unusable(f"its lock cannot be used: {error}") from None
            candidate = replace(own, pins=candidate.pins) if candidate.exact else own
        return venvs.build(candidate, wheel=None)
