"""Where a lock file is: on disk, or at a ref of the git repository that we are in."""

import contextlib
import io
import os
import posixpath
import re
import zipfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name

from bisector.cache import Cache, digest
from bisector.environments.interpreter import known_pythons
from bisector.errors import InputError
from bisector.packages.git.command import Git, GitFailed
from bisector.packages.git.local import repository_here
from bisector.packages.lockfiles import Lock, read_lock
from bisector.packages.lockfiles.requirements import COMMENT
from bisector.packages.places import local_path
from bisector.packages.pyproject import read_pyproject
from bisector.text import decode, read_text
from bisector.words import base_name

PYTHON_VERSION = re.compile(r"^\s*(?:cpython[-@]?|python)?(3\.\d+)(?![\d.]*t)", re.MULTILINE)
"""In .python-version, which may also name PyPy, a free-threaded build or one of pyenv's virtual environments."""


def _python_in(text: str) -> str | None:
    found = PYTHON_VERSION.search(text)
    return found[1] if found and found[1] in known_pythons() else None


def python_named_in(folder: Path) -> str | None:
    """`X.Y`, by its .python-version."""
    return _python_in(read_text(file)) if (file := folder / ".python-version").is_file() else None


def top_of_the_repository() -> str:
    """Empty outside one."""
    with contextlib.suppress(GitFailed):
        return os.fsdecode(Git().read("rev-parse", "--show-toplevel").strip())
    return ""


def _unpack(archive: bytes, name: str, folder: Path) -> None:
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder / name)


@dataclass(frozen=True)
class LockFile:
    path: str
    ref: str = ""

    @classmethod
    def at(cls, place: str) -> "LockFile":
        """`place` is a file, or `REF:PATH`."""
        ref, _, path = place.partition(":")
        return cls(place) if os.path.isfile(place) else cls(path, ref)

    @property
    def label(self) -> str:
        return f"{self.ref}:{self.path}" if self.ref else base_name(self.path)

    def commit(self) -> str:
        """That of its ref. Empty for a file on disk."""
        self._text(self.path)  # which says what to do if the ref or the file is not there
        with repository_here() as git:
            return git.text("rev-parse", "--verify", "--end-of-options", f"{self.ref}^{{commit}}") if self.ref else ""

    def _shown_by_git(self, path: str) -> bytes | None:
        path = posixpath.normpath(path)
        from_here, from_the_top = f"{self.ref}:./{path}", f"{self.ref}:{path}"
        for name in (from_here, from_the_top):
            with contextlib.suppress(GitFailed, KeyError), repository_here() as git:
                return git.files([name])[name]
        return None

    def folder_at_ref(self, place: str, beside: str, cache: Cache) -> Path | None:
        """A copy of a folder that an entry names, as it was at the lock's ref."""
        top = top_of_the_repository() if self.ref else ""
        for path in self._meanings(place, beside) if top else ():
            for inside in (os.path.relpath(path, top), posixpath.normpath(path)):
                with contextlib.suppress(GitFailed), repository_here() as here:
                    git = replace(here, folder=Path(top))
                    archive = git.read("archive", "--format=zip", "-0", f"{self.ref}:{inside}")
                    key = digest(git.read("rev-parse", f"{self.ref}:{inside}"))
                    folder, _ = cache.get("repositories", key, partial(_unpack, archive, base_name(inside)))
                    return folder / base_name(inside)
        return None

    def _text(self, path: str) -> str:
        if not self.ref:
            return read_text(Path(path))
        data = self._shown_by_git(path)
        if data is None:
            raise InputError(
                f"git has no file {path} at {self.ref} here. Check both; in CI, fetch that ref first "
                f"(`git fetch origin {self.ref}`)."
            )
        return decode(data)

    def read(self) -> Lock:
        return read_lock(self.path, self._text)

    def lists_packages(self) -> bool:
        return bool(COMMENT.sub("", self._text(self.path)).strip())

    def place_of_project(self, folder: Path) -> Path | None:
        """Where a folder that it has found lies in the work tree. None unless the lock brings its commit's code."""
        return None

    def _meanings(self, place: str, beside: str) -> list[str]:
        """pip takes a path from the current folder, and the other tools from the lock's."""
        if place.startswith("file:"):
            return [str(local_path(place))]
        place = os.path.expanduser(place.partition("#")[0])
        from_the_lock = posixpath.join(posixpath.dirname(self.path), place)
        return [from_the_lock, place] if beside == "." else [place, posixpath.join(beside, place)]

    def find(self, place: str, beside: str) -> list[Path]:
        """What an entry may name, as it is on disk now. The likelier comes first."""
        return [Path(os.path.abspath(path)) for path in self._meanings(place, beside) if os.path.exists(path)]

    def in_git(self, place: str, beside: str) -> bytes | None:
        """A file that an entry names, as it was at the lock's ref."""
        return next(filter(None, map(self._shown_by_git, self._meanings(place, beside))), None) if self.ref else None

    def default_groups(self, groups: set[str]) -> set[str]:
        """Those of its groups that the pyproject.toml beside it has its tool install unasked."""
        with contextlib.suppress(InputError, ValueError):
            table = read_pyproject(self._text(posixpath.join(posixpath.dirname(self.path), "pyproject.toml")))
            tools = table.get("tool", {})
            of_uv = tools.get("uv", {}).get("default-groups", [])
            of_poetry = [
                name for name, group in tools.get("poetry", {}).get("group", {}).items() if not group.get("optional")
            ]
            names = table.get("dependency-groups", {}) if of_uv == "all" else of_uv
            return groups & set(map(canonicalize_name, [*names, *of_poetry]))
        return set()

    def python_version(self) -> str | None:
        """`X.Y`, from the .python-version beside it or in the current folder."""
        for folder in (posixpath.dirname(self.path), ""):
            with contextlib.suppress(InputError):
                return _python_in(self._text(posixpath.join(folder, ".python-version")))
        return None
