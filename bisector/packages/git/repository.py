"""The repository of `--repo`. A folder is read where it is, and of an address we keep a clone."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.packages.git.command import HASH_BY_LENGTH, Git, GitFailed
from bisector.packages.git.local import LocalRepository, fall_back
from bisector.packages.uv import raise_if_disk_is_full
from bisector.privacy import hide_secrets

KINDS_OF_REF = ("refs/heads", "refs/tags", "refs/remotes")
EVERY_REF = [*(f"+{kind}/*:{kind}/*" for kind in KINDS_OF_REF), "+HEAD:refs/origin-head"]


class FetchFailed(CannotMeasure):
    """The repository did not answer, so the clone is as an earlier run left it."""


class Change(NamedTuple):
    """A path that may differ between a commit and the work tree."""

    path: str
    mode_then: str
    mode_now: str
    hash_then: str


class Repository:
    def __init__(self, origin: str, cache: Cache, activity: Activity) -> None:
        self.origin = origin
        self._cache, self._activity = cache, activity
        self._key = digest("clone", hide_secrets(origin))
        try:
            self._local = LocalRepository.at(Path(origin), cache) if os.path.isdir(origin) else None
            if self._local:
                self.git = self._local.git
            else:
                self.git = Git(cache.get("repositories", self._key, self._start_clone)[0], is_bare=True)
        except GitFailed as error:
            raise self._unreadable(error) from None

    def _start_clone(self, folder: Path) -> None:
        """A clone cannot change its kind of hash, so the repository is asked for that first."""
        lines = Git(folder).transfer(self._activity, "ls-remote", "--", self.origin, "HEAD").splitlines()
        heads = [line.removesuffix("\tHEAD") for line in lines if line.endswith("\tHEAD")]
        if not heads or len(heads[0]) not in HASH_BY_LENGTH:
            raise GitFailed("it has no commit at HEAD")
        Git.new(folder, like=heads[0], is_bare=True)

    def _unreadable(self, error: GitFailed) -> InputError | CannotMeasure:
        is_address = not os.path.exists(self.origin) and ("://" in self.origin or "@" in self.origin)
        if is_address:
            return CannotMeasure(f"Could not clone {self.origin}: {error}")
        return InputError(f"git cannot read {self.origin} ({error}). Give --repo a repository's top folder or address.")

    def _fetch(self, *words: str) -> None:
        try:
            with self._cache.lock(f"fetch-{self._key}"):
                self.git.transfer(self._activity, "fetch", *words)
        except GitFailed as error:
            raise_if_disk_is_full(error.output)
            raise

    def fetch(self) -> None:
        """By address, so that no credential is stored. Every kind of ref is copied under its own name."""
        if self._local:
            return
        try:
            self._fetch("--prune", "--update-shallow", "--", self.origin, *EVERY_REF)
        except GitFailed as error:
            if self.git.read("for-each-ref", "--count=1"):
                raise FetchFailed(f"Could not fetch {self.origin}: {error}") from None
            raise self._unreadable(error) from None
        self.git.read("symbolic-ref", "HEAD", "refs/origin-head")

    def fetch_commit(self, commit: str) -> bool:
        """One that no branch or tag holds. Returns whether the repository gave it."""
        if self._local:
            return False
        try:
            self._fetch("--", self.origin, f"{commit}:refs/kept/{commit}")
        except GitFailed:
            return False
        return True

    def has_commit(self, commit: str) -> bool:
        try:
            self.git.read("cat-file", "-e", commit)
        except GitFailed:
            return False
        return True

    def make_sure_of(self, commit: str) -> None:
        """A run may be resumed with a cache that lacks the commits which it listed."""
        if not self.has_commit(commit):
            self.fetch()
        if not self.has_commit(commit) and not self.fetch_commit(commit):
            raise CannotMeasure(f"{self.origin} no longer has the commit {commit}. Start a new run.")

    def _share_with(self, folder: Path, commit: str) -> Git:
        """A new repository with this one's objects and refs. `git clone` fails on a shallow, partial one."""
        folder.mkdir()
        new = Git.new(folder, like=commit, is_bare=False)
        fall_back(new.path_of("objects"), on=self.git.path_of("objects"))
        if (shallow := self.git.path_of("shallow")).exists():
            shutil.copyfile(shallow, new.path_of("shallow"))
        refs = self.git.read("for-each-ref", "--format=create %(refname) %(objectname)", *KINDS_OF_REF)
        new.read("update-ref", "--stdin", given=refs)
        return new

    def entries_at(self, commit: str) -> dict[str, str]:
        """Each file's and submodule's mode, kind and hash, by its path."""
        entries = os.fsdecode(self.git.read("ls-tree", "-r", "-z", commit)).split("\0")[:-1]
        return {path: about for about, _, path in (entry.partition("\t") for entry in entries)}

    def submodules_at(self, commit: str) -> dict[str, str]:
        """The commit of each."""
        return {path: about.split()[2] for path, about in self.entries_at(commit).items() if " commit " in about}

    def changes_since(self, commit: str) -> list[Change]:
        """git's index is not refreshed, since that would write to it. So a file that was only touched is listed too."""
        options = "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty"
        fields = os.fsdecode(self.git.read("diff-index", *options, commit, "--")).split("\0")
        return [Change(path, *about[1:].split()[:3]) for about, path in zip(fields[::2], fields[1::2], strict=False)]

    def untracked(self, pattern: str) -> list[str]:
        """Less those that are ignored."""
        listed = self.git.read("ls-files", "-z", "--others", "--exclude-standard", "--", pattern)
        return os.fsdecode(listed).split("\0")[:-1]

    def check_out(self, commit: str, folder: Path, with_submodules: bool = True) -> None:
        """A full work tree with tags and submodules, which version tools and builds look for."""
        self.make_sure_of(commit)
        try:
            if self._local:
                self._local.fetch_tree(commit, self._activity)
            checkout = self._share_with(folder, commit)
            checkout.transfer(self._activity, "checkout", "--no-recurse-submodules", "--detach", commit)
            if with_submodules and (folder / ".gitmodules").exists():
                # A submodule's relative address starts at the origin.
                checkout.transfer(self._activity, "remote", "add", "origin", self.origin)
                configuration = ["-c", "protocol.file.allow=always"] if os.path.exists(self.origin) else []
                checkout.transfer(self._activity, *configuration, "submodule", "update", "--init", "--recursive")
        except GitFailed as error:
            raise_if_disk_is_full(error.output)
            if "unable to access" in str(error):
                raise CannotMeasure(f"Could not fetch a submodule: {error}") from None
            raise Unusable(f"it cannot be checked out: {error}") from None
