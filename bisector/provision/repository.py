"""Our own clone of the user's repository."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.privacy import hide_secrets
from bisector.provision.builder import Workshop
from bisector.provision.cache import digest
from bisector.provision.uv import FULL

os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
import git

__all__ = ["Repository", "git", "git_installed"]
QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}


def complaint(error: git.CommandError) -> str:
    lines = str(error.stderr).replace("stderr: '", "").strip(" \n'").splitlines()
    return hide_secrets(next((line for line in lines if line.startswith("fatal")), "".join(lines[-1:])))


@contextlib.contextmanager
def git_installed() -> Iterator[None]:
    try:
        yield
    except git.GitCommandNotFound:
        raise CannotMeasure("git is not installed. Install it and try again.") from None


class Repository:
    def __init__(self, shop: Workshop) -> None:
        assert shop.question.repo
        self.cache, self.origin = shop.cache, shop.question.repo
        self.is_local = Path(self.origin).exists()
        self._key = digest(hide_secrets(self.origin))
        with git_installed():
            folder, _ = self.cache.get("repositories", self._key, lambda path: git.Repo.init(path, bare=True))
        self.clone = git.Repo(folder)

    def fetch(self) -> None:
        """By address, so that no credential is stored. Every kind of ref is copied under its own name."""
        refs = [f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags", "remotes")]
        with self.cache.lock(f"fetch-{self._key}"):
            try:
                options = ["--prune", "--update-shallow", "--no-write-fetch-head", "--", self.origin]
                self.clone.git.fetch(*options, *refs, "+HEAD:refs/origin-head", env=QUIET)
            except git.GitCommandError as error:
                if self.is_local or not ("://" in self.origin or "@" in self.origin):
                    raise InputError(f"{self.origin} is not a git repository with commits. Check --repo.") from None
                if not self.clone.refs:
                    raise CannotMeasure(f"Could not clone {self.origin}: {complaint(error)}") from None
            self.clone.git.symbolic_ref("HEAD", "refs/origin-head")

    def check_out(self, commit: str, folder: Path) -> None:
        """A full work tree with tags and submodules, which version tools and builds look for."""
        try:
            copy = git.Repo.clone_from(self.clone.git_dir, folder, shared=True, no_checkout=True)
            copy.git.checkout("--detach", commit)
            if (folder / ".gitmodules").exists():
                copy.git.remote("set-url", "origin", self.origin)  # relative submodule addresses start here
                allowed = ["protocol.file.allow=always"] if self.is_local else []
                copy.git(c=allowed).submodule("update", "--init", "--recursive", env=QUIET)
        except git.GitCommandError as error:
            if FULL.search(str(error)):
                raise OSError(28, "No space left on device") from None
            if "unable to access" in str(error):
                raise CannotMeasure(f"Could not fetch a submodule: {complaint(error)}") from None
            raise Unusable(f"it cannot be checked out: {complaint(error)}") from None
