"""The one place that starts git."""

import io
import math
import os
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bisector.activity import Activity
from bisector.errors import CannotMeasure
from bisector.privacy import hide_secrets

QUIET = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
"""A git hook has these set to the user's repository, and they outrank the folder that a command is run in."""
WITHOUT_LOGINS = ("-c", "credential.helper=", "-c", "core.askPass=")
LONGEST_LISTING = 20_000_000
"""Bytes. PyTorch has tens of thousands of tags."""


class GitFailed(CannotMeasure):
    """Its text is the one line of git's output that says why."""

    def __init__(self, output: str) -> None:
        lines = output.strip().splitlines()
        super().__init__(hide_secrets(next((line for line in lines if line.startswith("fatal")), lines[-1])))
        self.output = output


def _failure(status: int, output: str) -> GitFailed:
    return GitFailed(output.strip() or f"git exited with status {status}")


@dataclass(frozen=True)
class Git:
    folder: Path | None = None
    """None for the repository that the user's own `git` would find from here."""
    is_bare: bool = False

    @classmethod
    def new_bare(cls, folder: Path) -> Self:
        made = cls(folder, is_bare=True)
        made.read("init", "--bare")
        return made

    def _command(self, words: Sequence[str]) -> list[str]:
        if not shutil.which("git"):
            raise GitFailed("git is not installed")
        return ["git", *(["--git-dir=."] if self.is_bare else []), *words]

    def _variables(self) -> dict[str, str]:
        unwanted = OF_ANOTHER_REPOSITORY if self.folder else ()
        return {name: value for name, value in os.environ.items() if name not in unwanted} | QUIET

    def read(self, *words: str, given: bytes = b"") -> bytes:
        """The output of a quick command that needs no network."""
        command = self._command(words)
        done = subprocess.run(command, input=given, capture_output=True, cwd=self.folder, env=self._variables())
        if done.returncode:
            raise _failure(done.returncode, done.stderr.decode(errors="replace"))
        return done.stdout

    def text(self, *words: str) -> str:
        return self.read(*words).decode(errors="replace").removesuffix("\n")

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
