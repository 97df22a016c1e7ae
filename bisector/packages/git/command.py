"""The one place that starts git."""

import io
import math
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from bisector.activity import Activity
from bisector.errors import CannotMeasure
from bisector.privacy import hide_secrets

Plumbing = Literal[
    "archive", "cat-file", "diff-index", "diff-tree", "for-each-ref", "hash-object", "ls-files", "ls-tree",
    "merge-base", "mktree", "rev-list", "rev-parse", "symbolic-ref", "update-ref",
]  # fmt: skip
"""The commands whose output may be read. git keeps theirs fixed for programs, while settings such as
`log.showSignature` change what `log` and `show` print. The user's settings cannot be switched off instead: they hold
logins and safety rules."""

HASH_BY_LENGTH = {40: "sha1", 64: "sha256"}
QUIET = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
ONLY_WHAT_IS_ASKED = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", f"core.hooksPath={os.devnull}")
OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
"""A git hook has these set to the user's repository, and they outrank the folder that a command is run in."""
WITHOUT_LOGINS = ("-c", "credential.helper=", "-c", "core.askPass=")
LONGEST_LISTING = 20_000_000
"""Bytes. PyTorch has tens of thousands of tags."""
NEXT_STEPS = {
    r"(?:dubious ownership in repository at |unsafe repository \()'(/.*)'": (
        "If you trust its owner, run `git config --global --add safe.directory {}`."
    ),
    r"unknown repository extension": "This git is too old for that repository. Install a newer one.",
    r"from promisor remote": "The remote of this partial clone did not give what it lacks. Check `git fetch` there.",
}
"""By what git prints when it cannot use a repository, whatever it is asked."""


def _cause(output: str) -> str:
    lines = output.strip().splitlines()
    return hide_secrets(next((line for line in lines if line.startswith("fatal")), lines[-1]))


class GitFailed(CannotMeasure):
    """Its text is the one line of git's output that says why."""

    def __init__(self, output: str) -> None:
        super().__init__(_cause(output))
        self.output = output


class GitRefused(CannotMeasure):
    """It is no GitFailed, so that no caller takes it for a ref or a file that is not there."""


def _failure(status: int, output: str) -> GitFailed | GitRefused:
    for pattern, next_step in NEXT_STEPS.items():
        if found := re.search(pattern, output):
            advice = hide_secrets(next_step.format(*map(shlex.quote, found.groups())))
            return GitRefused(f"git says: {_cause(output).rstrip('.:')}. {advice}")
    return GitFailed(output.strip() or f"git exited with status {status}")


@dataclass(frozen=True)
class Listed:
    hash: str
    parents: tuple[str, ...]
    time: int
    """When it was committed, in seconds since 1970."""
    subject: str


@dataclass(frozen=True)
class Git:
    folder: Path | None = None
    """None for the repository that the user's own `git` would find from here."""
    is_bare: bool = False
    objects: Path | None = None
    """A folder that takes the place of the repository's own folder of objects."""

    @classmethod
    def new(cls, folder: Path, like: str, is_bare: bool) -> Self:
        """An empty repository for hashes `like` that one. Old versions of git know the variable and not the option."""
        made = cls(folder, is_bare)
        words = "init", "--template=", *(["--bare"] if is_bare else [])
        made._run(words, made._variables() | {"GIT_DEFAULT_HASH": HASH_BY_LENGTH[len(like)]})
        return made

    def _command(self, words: Sequence[str]) -> list[str]:
        if not shutil.which("git"):
            raise GitRefused("git is not installed. Install it and try again.")
        return ["git", *ONLY_WHAT_IS_ASKED, *(["--git-dir=."] if self.is_bare else []), *words]

    def _variables(self) -> dict[str, str]:
        unwanted = OF_ANOTHER_REPOSITORY if self.folder else ()
        variables = {name: value for name, value in os.environ.items() if name not in unwanted} | QUIET
        if self.folder:  # a repository that lies around the folder is not the one that is meant
            variables["GIT_CEILING_DIRECTORIES"] = str(self.folder.absolute().parent)
        if self.objects:
            variables["GIT_OBJECT_DIRECTORY"] = str(self.objects)
        return variables

    def _run(self, words: Sequence[str], variables: dict[str, str], given: bytes = b"") -> bytes:
        try:
            done = subprocess.run(
                self._command(words), input=given, capture_output=True, cwd=self.folder, env=variables
            )
        except OSError as error:
            raise GitFailed(f"git cannot be started in {self.folder or 'this folder'}: {error.strerror}") from None
        if done.returncode:
            raise _failure(done.returncode, done.stderr.decode(errors="replace"))
        return done.stdout

    def read(self, command: Plumbing, *words: str, given: bytes = b"") -> bytes:
        """The output of a quick command."""
        return self._run((command, *words), self._variables(), given)

    def text(self, command: Plumbing, *words: str) -> str:
        return self.read(command, *words).decode(errors="replace").removesuffix("\n")

    def path_of(self, name: str) -> Path:
        """Where the repository keeps one of its own files, such as `objects`."""
        path = os.fsdecode(self.read("rev-parse", "--git-path", name).removesuffix(b"\n"))
        return Path(self.folder or ".", path).resolve()

    def hash_of_nothing(self) -> str:
        """That of the tree with no files."""
        return self.text("hash-object", "-t", "tree", "--stdin")

    def commits(self, *revisions: str) -> list[Listed]:
        """As `git rev-list` chooses and orders them."""
        text = self.text("rev-list", "--encoding=UTF-8", "--format=%x00%H%x00%P%x00%ct%x00%s", *revisions)
        rows = (line.split("\0")[1:] for line in text.split("\n") if line.startswith("\0"))
        return [Listed(commit, tuple(parents.split()), int(time), subject) for commit, parents, time, subject in rows]

    def files(self, names: Collection[str]) -> dict[str, bytes]:
        """The contents of those that are files. A name is a hash, or `REF:PATH`."""
        wanted = os.fsencode("".join(f"{name}\n" for name in names))
        answers = io.BytesIO(self.read("cat-file", "--batch", "--follow-symlinks", given=wanted))
        found = {}
        for name in names:
            *about, size = answers.readline().split()
            if size.isdigit():  # otherwise it is "missing" or "ambiguous", and nothing follows
                content = answers.read(int(size) + 1)[:-1]
                if about[-1] == b"blob":
                    found[name] = content
        return found

    def transfer(self, activity: Activity, *words: str, seconds: float = math.inf, with_logins: bool = True) -> str:
        """The output of a command that can take long, and so has to be one that can be stopped."""
        variables = self._variables() | {"GIT_LFS_SKIP_SMUDGE": "1"}
        if not with_logins:
            words = (*WITHOUT_LOGINS, *words)
            variables |= {"GIT_ASKPASS": "", "SSH_ASKPASS": ""}
        command = self._command(words)
        try:
            status, output = activity.run(command, variables, self.folder, with_logins, seconds, LONGEST_LISTING)
        except TimeoutError:
            raise GitFailed(f"git had not finished after {max(seconds, 0):.0f} s") from None
        if status:
            raise _failure(status, output)
        return output
