"""Our own clone of the user's repository."""

import os
import shutil
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.packages.git.command import Git, GitFailed
from bisector.packages.uv import raise_if_disk_is_full
from bisector.privacy import hide_secrets

EVERY_REF = [*(f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags", "remotes")), "+HEAD:refs/origin-head"]


class FetchFailed(CannotMeasure):
    """The repository did not answer, so the clone is as an earlier run left it."""


class Repository:
    def __init__(self, origin: str, cache: Cache, activity: Activity) -> None:
        if not shutil.which("git"):
            raise CannotMeasure("git is not installed. Install it and try again.")
        self.origin = origin
        self.is_local = os.path.exists(origin)
        self._cache, self._activity = cache, activity
        self._key = digest(hide_secrets(origin))
        self._folder, _ = cache.get("repositories", self._key, Git.new_bare)
        self.clone = Git(self._folder, is_bare=True)

    def _transfer(self, git: Git, *words: str) -> None:
        try:
            git.transfer(self._activity, *words)
        except GitFailed as error:
            raise_if_disk_is_full(error.output)
            raise

    def _fetch(self, *words: str) -> None:
        with self._cache.lock(f"fetch-{self._key}"):
            self._transfer(self.clone, "fetch", "--no-write-fetch-head", *words)

    def fetch(self) -> None:
        """By address, so that no credential is stored. Every kind of ref is copied under its own name."""
        try:
            self._fetch("--prune", "--update-shallow", "--", self.origin, *EVERY_REF)
        except GitFailed as error:
            is_address = "://" in self.origin or "@" in self.origin
            if self.is_local or not is_address:
                raise InputError(f"{self.origin} is not a git repository with commits. Check --repo.") from None
            if self.clone.read("for-each-ref", "--count=1"):
                raise FetchFailed(f"Could not fetch {self.origin}: {error}") from None
            raise CannotMeasure(f"Could not clone {self.origin}: {error}") from None
        self.clone.read("symbolic-ref", "HEAD", "refs/origin-head")

    def fetch_commit(self, commit: str) -> bool:
        """One that no branch or tag holds. Returns whether the repository gave it."""
        try:
            self._fetch("--", self.origin, f"{commit}:refs/kept/{commit}")
        except GitFailed:
            return False
        return True

    def has_commit(self, commit: str) -> bool:
        try:
            self.clone.read("cat-file", "-e", commit)
        except GitFailed:
            return False
        return True

    def make_sure_of(self, commit: str) -> None:
        """A run may be resumed with a cache that lacks the commits which it listed."""
        if not self.has_commit(commit):
            self.fetch()
        if not self.has_commit(commit) and not self.fetch_commit(commit):
            raise CannotMeasure(f"{self.origin} no longer has the commit {commit}. Start a new run.")

    def check_out(self, commit: str, folder: Path) -> None:
        """A full work tree with tags and submodules, which version tools and builds look for."""
        self.make_sure_of(commit)
        checkout = Git(folder)
        try:
            self._transfer(Git(folder.parent), "clone", "--shared", "--no-checkout", str(self._folder), str(folder))
            self._transfer(checkout, "checkout", "--detach", commit)
            if (folder / ".gitmodules").exists():
                self._transfer(checkout, "remote", "set-url", "origin", self.origin)  # relative addresses start here
                configuration = ["-c", "protocol.file.allow=always"] if self.is_local else []
                self._transfer(checkout, *configuration, "submodule", "update", "--init", "--recursive")
        except GitFailed as error:
            if "unable to access" in str(error):
                raise CannotMeasure(f"Could not fetch a submodule: {error}") from None
            raise Unusable(f"it cannot be checked out: {error}") from None
