"""Our own clone of the user's repository."""

import os
import shutil
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.packages.uv import raise_if_disk_is_full
from bisector.privacy import hide_secrets

os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # or importing it fails where git is missing
import git

__all__ = ["FetchFailed", "Repository", "git", "why_git_failed"]
QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"}
EVERY_REF = [*(f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags", "remotes")), "+HEAD:refs/origin-head"]


class FetchFailed(CannotMeasure):
    """The repository did not answer, so the clone is as an earlier run left it."""


class _GitFailed(Exception):
    """Its text is the line of git's output that says why."""


def why_git_failed(status: int, output: str) -> str:
    """The one line of its output that says so."""
    lines = output.strip().splitlines() or [f"git exited with status {status}"]
    return hide_secrets(next((line for line in lines if line.startswith("fatal")), lines[-1]))


class Repository:
    def __init__(self, origin: str, cache: Cache, activity: Activity) -> None:
        if not shutil.which("git"):
            raise CannotMeasure("git is not installed. Install it and try again.")
        self.origin = origin
        self.is_local = os.path.exists(origin)
        self._cache, self._activity = cache, activity
        self._key = digest(hide_secrets(origin))
        self._folder, _ = cache.get("repositories", self._key, lambda path: git.Repo.init(path, bare=True))
        self.clone = git.Repo(self._folder)

    def _transfer(self, folder: Path, *words: str) -> None:
        """A git command that can take long, and so has to be one that can be stopped."""
        status, output = self._activity.run(["git", *words], os.environ | QUIET, folder, may_prompt=True)
        if status:
            raise_if_disk_is_full(output)
            raise _GitFailed(why_git_failed(status, output))

    def _fetch(self, *words: str) -> None:
        with self._cache.lock(f"fetch-{self._key}"):
            self._transfer(self._folder, "--git-dir=.", "fetch", "--no-write-fetch-head", *words)

    def fetch(self) -> None:
        """By address, so that no credential is stored. Every kind of ref is copied under its own name."""
        try:
            self._fetch("--prune", "--update-shallow", "--", self.origin, *EVERY_REF)
        except _GitFailed as error:
            is_address = "://" in self.origin or "@" in self.origin
            if self.is_local or not is_address:
                raise InputError(f"{self.origin} is not a git repository with commits. Check --repo.") from None
            if self.clone.refs:
                raise FetchFailed(f"Could not fetch {self.origin}: {error}") from None
            raise CannotMeasure(f"Could not clone {self.origin}: {error}") from None
        self.clone.git.symbolic_ref("HEAD", "refs/origin-head")

    def fetch_commit(self, commit: str) -> bool:
        """One that no branch or tag holds. Returns whether the repository gave it."""
        try:
            self._fetch("--", self.origin, f"{commit}:refs/kept/{commit}")
        except _GitFailed:
            return False
        return True

    def has_commit(self, commit: str) -> bool:
        status, _, _ = self.clone.git.cat_file("-e", commit, with_extended_output=True, with_exceptions=False)
        return bool(status == 0)

    def make_sure_of(self, commit: str) -> None:
        """A run may be resumed with a cache that lacks the commits which it listed."""
        if not self.has_commit(commit):
            self.fetch()
        if not self.has_commit(commit) and not self.fetch_commit(commit):
            raise CannotMeasure(f"{self.origin} no longer has the commit {commit}. Start a new run.")

    def check_out(self, commit: str, folder: Path) -> None:
        """A full work tree with tags and submodules, which version tools and builds look for."""
        self.make_sure_of(commit)
        try:
            self._transfer(folder.parent, "clone", "--shared", "--no-checkout", str(self._folder), str(folder))
            self._transfer(folder, "checkout", "--detach", commit)
            if (folder / ".gitmodules").exists():
                self._transfer(folder, "remote", "set-url", "origin", self.origin)  # relative addresses start here
                settings = ["-c", "protocol.file.allow=always"] if self.is_local else []
                self._transfer(folder, *settings, "submodule", "update", "--init", "--recursive")
        except _GitFailed as error:
            if "unable to access" in str(error):
                raise CannotMeasure(f"Could not fetch a submodule: {error}") from None
            raise Unusable(f"it cannot be checked out: {error}") from None
