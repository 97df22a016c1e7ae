"""As little of a package's repository as it takes to search between two of its tags.

It is reached through git alone. Only the commits of the range are fetched, and of their files only those that are read.
"""

import io
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import BinaryIO

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.errors import CannotMeasure
from bisector.packages.git.repository import QUIET, git, why_git_failed
from bisector.privacy import hide_secrets

SECONDS_TO_ANSWER = 6.0
"""For a repository that the user did not name. One that they did may ask for a passphrase, and gets the whole time."""
FIRST_DEPTH, DEEPER = 64, 4
"""Commits that are fetched behind each tag, and by how much that grows until the range is whole."""
FILES_AT_ONCE = 1000
"""In one request, which has to fit a command line."""
LONGEST_LISTING = 20_000_000
"""Bytes. PyTorch has tens of thousands of tags."""
AS_IF_EMPTY = ("-c", "fetch.negotiationAlgorithm=noop")
"""Told of our commits, the repository would take it that we have their files too."""
WITHOUT_UPKEEP = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")
WITHOUT_LOGINS = ("-c", "credential.helper=", "-c", "core.askPass=")


class Unreachable(CannotMeasure):
    pass


class SourceClone:
    def __init__(self, address: str, is_the_users: bool, cache: Cache, activity: Activity, seconds: float) -> None:
        """An address that `is_the_users` gets their logins. All transfers together may take `seconds`."""
        if not shutil.which("git"):
            raise Unreachable("git is not installed")
        self._address, self._is_the_users = address, is_the_users
        self._cache, self._activity, self._give_up = cache, activity, time.monotonic() + seconds
        self._is_local = os.path.isdir(address)
        self._folder = Path(address) if self._is_local else cache.root

    def _transfer(self, *words: str, seconds: float | None = None) -> str:
        settings = ["-c", f"remote.origin.url={self._address}", *(() if self._is_the_users else WITHOUT_LOGINS)]
        variables = os.environ | QUIET | ({} if self._is_the_users else {"GIT_ASKPASS": "", "SSH_ASKPASS": ""})
        seconds = seconds or self._give_up - time.monotonic()
        try:
            status, output = self._activity.run(
                ["git", *settings, *words], variables, self._folder, self._is_the_users, seconds, LONGEST_LISTING
            )
        except TimeoutError:
            raise Unreachable(f"git had not finished after {max(seconds, 0):.0f} s") from None
        if status:
            raise Unreachable(why_git_failed(status, output))
        return output

    def tags(self) -> dict[str, str]:
        """Each with its commit."""
        seconds = None if self._is_the_users else SECONDS_TO_ANSWER
        found = {}
        for line in self._transfer("ls-remote", "--tags", "--", self._address, seconds=seconds).splitlines():
            commit, is_a_tag, name = line.partition("\trefs/tags/")
            if is_a_tag:
                found[name.removesuffix("^{}")] = commit  # an annotated tag's commit is listed after the tag itself
        return found

    def open(self, good: str, bad: str, refs: Sequence[str]) -> None:
        """`refs` are what to ask the repository for, to get those two commits. A folder is read where it is."""
        if self._is_local:
            return

        def fetch_the_range(folder: Path) -> None:
            self._folder, depth = folder, FIRST_DEPTH
            git.Repo.init(folder, bare=True)
            specs = [f"+{ref}:refs/kept/{number}" for number, ref in enumerate(refs)]
            self._fetch(f"--depth={depth}", "origin", *specs)
            while self._cut_off() & set(self.read("rev-list", f"{good}..{bad}").decode().split()):
                depth *= DEEPER
                self._fetch(f"--depth={depth}", "origin", *specs)

        self._folder, _ = self._cache.get(
            "repositories", digest(hide_secrets(self._address), good, bad), fetch_the_range
        )

    def _fetch(self, *words: str, settings: Sequence[str] = ()) -> None:
        options = "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none"
        self._transfer("--git-dir=.", *WITHOUT_UPKEEP, *settings, "fetch", *options, *words)

    def _cut_off(self) -> set[str]:
        """The commits whose parents have not been fetched."""
        path = self._folder / "shallow"
        return set(path.read_text().split()) if path.exists() else set()

    def read(self, *words: str, given: BinaryIO | None = None) -> bytes:
        """A git command that needs no network."""
        try:
            command = ["git", *(() if self._is_local else ("--git-dir=.",)), *words]
            output = git.Git(self._folder).execute(
                command, istream=given, stdout_as_string=False, strip_newline_in_stdout=False, env=QUIET
            )
        except git.GitCommandError as error:
            raise Unreachable(f"git {words[0]} failed: {hide_secrets(error.stderr.strip())}") from None
        assert isinstance(output, bytes)
        return output

    def files(self, blobs: Collection[str]) -> dict[str, bytes]:
        """The contents of each, by its hash."""
        if not self._is_local:
            held = self.read("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
            missing = sorted(set(blobs) - set(held.decode().split()))
            for start in range(0, len(missing), FILES_AT_ONCE):
                with self._cache.lock(f"fetch-{self._folder.name}"):
                    self._fetch("origin", *missing[start : start + FILES_AT_ONCE], settings=AS_IF_EMPTY)
        with tempfile.TemporaryFile() as wanted:
            wanted.write("".join(f"{blob}\n" for blob in blobs).encode())
            wanted.seek(0)
            answers = io.BytesIO(self.read("cat-file", "--batch", given=wanted))
        found = {}
        for heading in answers:
            blob, _, *size = heading.decode().split()
            if not size:
                raise Unreachable(f"the repository lacks the file {blob}")
            found[blob] = answers.read(int(size[0]) + 1)[:-1]
        return found
