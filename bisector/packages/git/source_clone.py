"""As little of a package's repository as it takes to search between two of its tags.

It is reached through git alone. Only the commits of the range are fetched, and of their files only those that are read.
"""

import contextlib
import os
import time
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.errors import CannotMeasure
from bisector.packages.git.command import Git, GitFailed, GitRefused, Listed, Plumbing
from bisector.packages.git.local import LocalRepository
from bisector.privacy import hide_secrets

SECONDS_TO_ANSWER = 6.0
"""For a repository that the user did not name. One that they did may ask for a passphrase, and gets the whole time."""
FIRST_DEPTH, DEEPER = 64, 4
"""Commits that are fetched behind each tag, and by how much that grows until the range is whole."""
FILES_AT_ONCE = 1000
"""In one request, which has to fit a command line."""
AS_A_REMOTE_LISTS = "%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)%09%(refname)"
"""A tag's commit, a tab, and its name."""
AS_IF_EMPTY = ("-c", "fetch.negotiationAlgorithm=noop")
"""Told of our commits, the repository would take it that we have their files too."""


class Unreachable(CannotMeasure):
    pass


@contextlib.contextmanager
def _as_unreachable(heading: str = "") -> Iterator[None]:
    try:
        yield
    except (GitFailed, GitRefused) as error:
        raise Unreachable(f"{heading}{error}".removesuffix(".")) from None


class SourceClone:
    def __init__(self, address: str, is_the_users: bool, cache: Cache, activity: Activity, seconds: float) -> None:
        """An address that `is_the_users` gets their logins. All transfers together may take `seconds`."""
        self._address, self._is_the_users = address, is_the_users
        self._cache, self._activity, self._give_up = cache, activity, time.monotonic() + seconds
        with _as_unreachable():
            self._local = LocalRepository.at(Path(address), cache) if os.path.isdir(address) else None
        self._git = self._local.git if self._local else Git(cache.own("notes"))

    def _transfer(self, *words: str, seconds: float | None = None) -> str:
        seconds = seconds or self._give_up - time.monotonic()
        with _as_unreachable():
            return self._git.transfer(self._activity, *words, seconds=seconds, with_logins=self._is_the_users)

    @cached_property
    def tags(self) -> dict[str, str]:
        """Each with its commit."""
        if self._local:
            listing = self.read("for-each-ref", f"--format={AS_A_REMOTE_LISTS}", "refs/tags").decode(errors="replace")
        else:
            seconds = None if self._is_the_users else SECONDS_TO_ANSWER
            listing = self._transfer("ls-remote", "--tags", "--", self._address, seconds=seconds)
        found = {}
        for line in listing.splitlines():
            commit, is_a_tag, name = line.partition("\trefs/tags/")
            if is_a_tag:
                found[name.removesuffix("^{}")] = commit  # an annotated tag's commit is listed after the tag itself
        return found

    def open(self, good: str, bad: str) -> None:
        """Get the commits between those two. A folder is read where it is."""
        if not self._local:
            key = digest(hide_secrets(self._address), good, bad)
            folder, _ = self._cache.get("repositories", key, lambda folder: self._fetch_range(folder, good, bad))
            self._git = Git(folder, is_bare=True)

    def _fetch_range(self, folder: Path, good: str, bad: str) -> None:
        refs = {commit: f"refs/tags/{name}" for name, commit in self.tags.items()}  # not every server gives out a hash
        specs = [f"+{refs.get(commit, commit)}:refs/kept/{number}" for number, commit in enumerate((good, bad))]
        with _as_unreachable():
            self._git = Git.new(folder, like=good, is_bare=True)
        depth = FIRST_DEPTH
        self._fetch(f"--depth={depth}", "origin", *specs)
        while _cut_off(folder) & set(self.read("rev-list", f"{good}..{bad}").decode().split()):
            depth *= DEEPER
            self._fetch(f"--depth={depth}", "origin", *specs)

    def _fetch(self, *words: str, configuration: Sequence[str] = ()) -> None:
        options = "--quiet", "--no-tags", "--recurse-submodules=no", "--filter=blob:none"
        origin = "-c", f"remote.origin.url={self._address}", "-c", "remote.origin.promisor=true"
        self._transfer(*origin, *configuration, "fetch", *options, *words)

    def read(self, command: Plumbing, *words: str, given: bytes = b"") -> bytes:
        with _as_unreachable(f"git {command} failed: "):
            return self._git.read(command, *words, given=given)

    def commits(self, *revisions: str) -> list[Listed]:
        with _as_unreachable("git rev-list failed: "):
            return self._git.commits(*revisions)

    def files(self, blobs: Collection[str]) -> dict[str, bytes]:
        """The contents of each, by its hash."""
        if self._local:
            with _as_unreachable():
                self._local.fetch_files(blobs, self._activity, self._give_up - time.monotonic())
        else:
            held = self.read("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
            missing = sorted(set(blobs) - set(held.decode().split()))
            for start in range(0, len(missing), FILES_AT_ONCE):
                with self._cache.lock(f"fetch-{digest(self._git.folder)}"):
                    self._fetch("origin", *missing[start : start + FILES_AT_ONCE], configuration=AS_IF_EMPTY)
        with _as_unreachable("git cat-file failed: "):
            found = self._git.files(blobs)
        if lacking := set(blobs) - set(found):
            raise Unreachable(f"the repository lacks the file {min(lacking)}")
        return found


def _cut_off(clone: Path) -> set[str]:
    """The commits whose parents have not been fetched."""
    path = clone / "shallow"
    return set(path.read_text().split()) if path.exists() else set()
