"""Commits of a git repository, each built into a wheel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from packaging.utils import canonicalize_name

from bisector.cache import digest
from bisector.environments.source_builds import cached_wheel, run_build_command
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import InputError
from bisector.model.candidate import Candidate, Environment
from bisector.model.explaining import SHORT_HASH
from bisector.model.question import Question
from bisector.model.result import Notice
from bisector.model.source import Source
from bisector.packages.git.repository import Repository
from bisector.versions.ordering.commits import Commit, RepositoryHistory
from bisector.versions.ordering.pythons import favourite, pure_support
from bisector.versions.sources.supplier import Axis, End, Supplier


@dataclass(frozen=True)
class FromCommit(Source):
    kind = "commit"
    noun = "commit"

    commit: str = ""
    subject: str = ""
    subdirectory: str = ""

    def install_words(self, pin: str, repository: str) -> list[str]:
        inside = f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return [f"git+{repository}@{self.commit}{inside}"]


class CommitSupplier(Supplier):
    source: ClassVar[type[Source]] = FromCommit
    needs_package_name = False

    @classmethod
    def is_chosen_by(cls, question: Question) -> bool:
        return bool(question.repo)

    def _repository(self) -> Repository:
        assert self.question.repo
        return Repository(self.question.repo, self.uv.cache, self.uv.activity)

    @cached_property
    def _history(self) -> RepositoryHistory:
        with self.uv.activity.doing("fetching the repository", announce=True):
            return RepositoryHistory(self._repository(), self.question.paths)

    def _notices(self) -> list[Notice]:
        if not self._history.failed_fetch:
            return []
        return [Notice("offline", f"{self._history.failed_fetch}. The tags and commits of an earlier fetch were used.")]

    def package_of(self, end: End) -> str | None:
        name = self._history.project(self._history.resolve(end.text), self.question.subdirectory).get("name")
        return canonicalize_name(name) if name else None

    def _candidates(self, package: str, commits: list[Commit], python: str, day: str) -> list[Candidate]:
        """All get the dependencies of one day, so that only the code moves."""
        return [
            Candidate(
                id=commit.hash[:SHORT_HASH],
                package=package,
                version=commit.hash,
                source=FromCommit(commit.hash, commit.subject, self.question.subdirectory),
                python=python,
                date=commit.date,
                dependencies_of=day,
                image=self.base_image(package),
            )
            for commit in commits
        ]

    def _listed(self, package: str, commits: list[Commit]) -> Axis:
        first, last = commits[0], commits[-1]
        return Axis(self._candidates(package, commits, self.target.python or self._python(first, last), last.date))

    def _python(self, first: Commit, last: Commit) -> str:
        projects = (self._history.project(commit.hash, self.question.subdirectory) for commit in (first, last))
        wanted = ",".join(project["requires-python"] for project in projects if project.get("requires-python"))
        support = pure_support(last.date, wanted)
        if not support.runs:
            raise InputError(f"No Python from 3.6 on satisfies both ends ({wanted}). Choose one with --python.")
        return favourite(support.runs, [support])

    def ends(self, package: str, ends: Sequence[End]) -> Axis:
        commits = [self._history.commit(self._history.resolve(end.text)) for end in ends]
        axis = self._listed(package, commits)
        return replace(axis, notices=[*self._notices(), *axis.notices])

    def between(self, package: str, good: End, bad: End) -> Axis:
        history, notices = self._history, self._notices()
        good_commit, bad_commit = history.resolve(good.text), history.resolve(bad.text)
        if good_commit == bad_commit:
            raise InputError(
                f"--good and --bad are the same commit, {bad_commit[:SHORT_HASH]}. Give two different ones."
            )
        base = history.merge_base(good_commit, bad_commit)
        is_reversed = base == bad_commit
        newest = good_commit if is_reversed else bad_commit
        if not history.touches_the_paths(base, newest):
            raise InputError(f"No commit in the range touches {', '.join(self.question.paths)}. Check --path.")
        if base not in (good_commit, bad_commit):
            message = (
                f"{good.text} is no ancestor of {bad.text}, so their merge base, {base[:SHORT_HASH]}, is measured "
                f"as the good end. If that is slow too, the speed-up is on the way from it to {good.text}."
            )
            notices.append(Notice("merge-base", message))
        axis = self._listed(package, history.line(base, newest))
        return Axis(axis.candidates, is_reversed, [*notices, *axis.notices])

    def earlier(self, package: str, bad: End) -> list[End]:
        return [End(bad.supplier, commit) for commit in self._history.before(self._history.resolve(bad.text))]

    def finer(self, before: Candidate, after: Candidate, nightlies: bool) -> Axis:
        branch = self._history.inside(before.source.commit, after.source.commit)
        return Axis(self._candidates(after.package, branch, after.python, after.dependencies_of))

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        command, subdirectory = self.question.build_command, self.question.subdirectory
        python = venvs.python_for(candidate)

        def make(scratch: Path, out: Path) -> None:
            self._repository().check_out(candidate.source.commit, scratch / "source")
            project = scratch / "source" / subdirectory
            if not project.is_dir():
                return  # which leaves no wheel, and so is reported
            if command:
                run_build_command(self.uv, command, project, out, python)
            else:
                self.uv.build_wheel(project, out, python.path)

        key = digest(candidate.source.commit, python, command, subdirectory)
        return venvs.build(candidate, cached_wheel(self.uv, key, candidate.id, make))
