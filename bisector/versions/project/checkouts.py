"""The project's files at a commit, and how they differ from the work tree. The user's repository is only read."""

import contextlib
import filecmp
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bisector.cache import digest, files_under
from bisector.errors import InputError, Unusable
from bisector.model.code import GONE, Code, LaidCode
from bisector.model.question import Question
from bisector.packages.git.repository import Repository
from bisector.packages.installed.files import hash_of
from bisector.packages.uv import Uv
from bisector.versions.project.roles import WorkloadFiles, is_about_the_environment

NOWHERE = "/repository"
"""Stands for the top of a repository that has no work tree on this machine."""
SUBMODULE = "160000"
"""git's mode for one."""
LFS_POINTER = b"version https://git-lfs"


def top_of(origin: str) -> str:
    return origin if os.path.exists(os.path.join(origin, ".git")) else NOWHERE


@dataclass(frozen=True)
class Checkout:
    """Locks and requirements name the project's folders by their places in the work tree, whatever the commit."""

    top: Path
    folder: Path
    """Where the commit's files really are."""

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.top)

    def real(self, path: Path) -> Path:
        return self.folder / path.relative_to(self.top) if self.holds(path) else path

    def in_the_work_tree(self, path: Path) -> Path:
        return self.top / path.relative_to(self.folder) if path.is_relative_to(self.folder) else path


@dataclass(frozen=True)
class Checkouts:
    question: Question
    uv: Uv

    def _repository(self, code: Code) -> Repository:
        origin = code.folder if code.folder != NOWHERE else self.question.repo or ""
        return Repository(origin, self.uv.cache, self.uv.activity)

    def of(self, code: Code) -> Checkout:
        """Raises Unusable."""
        if not code.commit:
            return Checkout(Path(code.folder), Path(code.folder))
        repository, name = self._repository(code), Path(code.folder).name or "project"

        def make(folder: Path) -> None:
            with self.uv.activity.doing(f"checking out {code.label}"):
                self._check_out(repository, code.commit, folder / name, is_local=code.folder != NOWHERE)

        # A checkout borrows its history from that folder, and a build may ask for the last tag.
        key = digest("checkout", code.commit, name, repository.git.path_of("objects"))
        folder, _ = self.uv.cache.get("repositories", key, make)
        return Checkout(Path(code.folder), folder.resolve() / name)

    def _check_out(self, repository: Repository, commit: str, folder: Path, is_local: bool) -> None:
        """In a work tree, submodules come from those that the user has, so no login is needed."""
        repository.check_out(commit, folder, with_submodules=not is_local)
        for path, its_commit in repository.submodules_at(commit).items() if is_local else ():
            if inner := self._submodule(Path(repository.origin, path)):
                if not inner.has_commit(its_commit):
                    raise Unusable(f"the submodule {path} lacks its commit {its_commit}; run `git fetch` in it")
                (folder / path).rmdir()
                self._check_out(inner, its_commit, folder / path, is_local)

    def _submodule(self, folder: Path) -> Repository | None:
        return Repository(str(folder), self.uv.cache, self.uv.activity) if (folder / ".git").exists() else None

    def laid(self, code: Code) -> LaidCode:
        if code.folder == NOWHERE:
            entries = self._repository(code).entries_at(code.commit).items()
            return LaidCode(digest([entry for entry in entries if not is_about_the_environment(entry[0])]))
        workload = WorkloadFiles(self.question, Path(code.folder))
        files = {path: mark for path, mark in self.differences(code).items() if not workload.holds(path)}
        files = self._less_what_is_shared(code, files)
        own = sorted(item for item in files.items() if not is_about_the_environment(item[0]))
        return LaidCode(digest(own), code.folder, str(self.of(code).folder), files)

    def _less_what_is_shared(self, code: Code, files: dict[str, str]) -> dict[str, str]:
        shared = {
            path: top for path in files for top in self.question.shared if Path(code.folder, path).is_relative_to(top)
        }
        for path in (path for path in shared if path.endswith(".py")):
            raise InputError(
                f"--share {shared[path]} holds {path}, so every commit would run today's. Share only the folder that "
                "the workload writes to."
            )
        return {path: mark for path, mark in files.items() if path not in shared}

    def differences(self, code: Code) -> dict[str, str]:
        """From the work tree, as in `LaidCode.files`. What git does not track stays, such as data and secrets."""
        if not code.commit or code.folder == NOWHERE:
            return {}
        top, folder = Path(code.folder), self.of(code).folder
        repository = self._repository(code)
        paths = [*self._may_differ(repository, code.commit, folder), *self._new_modules(repository, top, folder)]
        return {path: mark for path in paths if (mark := _mark(folder / path, top / path)) is not None}

    def _new_modules(self, repository: Repository, top: Path, folder: Path) -> Iterator[str]:
        """Against the work tree, a module among the project's is a part of the change before it is added to git."""
        of_the_workload = WorkloadFiles(self.question, top).folders
        for path in () if self.question.repo else repository.untracked("*.py"):
            around = (above for above in PurePosixPath(path).parents[:-1] if top / above not in of_the_workload)
            if any(any((folder / above).glob("*.py")) for above in around):
                yield path

    def _may_differ(self, repository: Repository, commit: str, folder: Path) -> Iterator[str]:
        for change in repository.changes_since(commit):
            inner = self._submodule(Path(repository.origin, change.path))
            if inner and change.mode_then == SUBMODULE:
                paths = self._may_differ(inner, change.hash_then, folder / change.path)
                yield from (f"{change.path}/{path}" for path in paths)
            elif SUBMODULE not in (change.mode_then, change.mode_now) or (
                inner and not (folder / change.path).exists()
            ):
                yield change.path
            elif inner:  # it was a plain folder then, whose files are listed one by one
                now = (os.path.relpath(file.path, repository.origin) for file in files_under(Path(inner.origin)))
                yield from (path for path in now if ".git" not in PurePosixPath(path).parts)


def _mark(then: Path, now: Path) -> str | None:
    """None where the file is to stay as it is."""
    if then.is_symlink():
        return None if now.is_symlink() and now.readlink() == then.readlink() else digest(then.readlink())
    if not then.is_file():
        return GONE if os.path.lexists(now) and not then.is_dir() else None
    with contextlib.suppress(OSError):
        if filecmp.cmp(then, now, shallow=False):
            return None
    with then.open("rb") as file:
        return None if file.read(len(LFS_POINTER)) == LFS_POINTER else digest(hash_of(str(then)))
