"""A repository on this machine, read where it is. Nothing is written into it.

A partial clone fetches what it lacks whenever that is read. So git is given a folder of objects of ours, which falls
back on the repository's own. It then fetches with that repository's addresses and logins, and stores the files with us.
"""

import contextlib
import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bisector.activity import Activity
from bisector.cache import Cache, digest, temporary_folder
from bisector.packages.git.command import Git


def fall_back(objects: Path, on: Path) -> None:
    """Has git look in one folder of objects for whatever the other lacks."""
    for name in ("info", "pack"):
        (objects / name).mkdir(exist_ok=True)
    (objects / "info/alternates").write_bytes(os.fsencode(on) + b"\n")


@contextlib.contextmanager
def repository_here() -> Iterator[Git]:
    """The one that the user's own `git` would find. Raises GitFailed outside any."""
    with temporary_folder() as objects:
        fall_back(objects, on=Git().path_of("objects"))
        yield Git(objects=objects)


def _is_bare_and_ours(folder: Path) -> bool:
    """A bare one has to be named to git under `safe.bareRepository=explicit`. git does not ask who owns one that is
    named, so another user's is left for git to find, and to judge by `safe.directory`."""
    return (
        os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects") and folder.stat().st_uid == os.geteuid()
    )


@dataclass(frozen=True)
class LocalRepository:
    git: Git
    is_partial: bool

    @classmethod
    def at(cls, folder: Path, cache: Cache) -> Self:
        git = Git(folder, is_bare=_is_bare_and_ours(folder))
        theirs = git.path_of("objects")
        key = digest("objects", theirs, git.hash_of_nothing())
        ours, _ = cache.get("repositories", key, lambda made: fall_back(made, on=theirs))
        return cls(replace(git, objects=ours), any(theirs.glob("pack/*.promisor")))

    def fetch_tree(self, tree: str, activity: Activity, seconds: float = math.inf) -> None:
        """Reading would ask for the missing files one by one. To count their lines, git asks for all at once."""
        if self.is_partial:
            words = "diff-tree", "-r", "--shortstat", self.git.hash_of_nothing(), tree, "--"
            self.git.transfer(activity, *words, seconds=seconds)

    def fetch_files(self, blobs: Collection[str], activity: Activity, seconds: float) -> None:
        if self.is_partial:
            listing = "".join(f"100644 blob {blob}\t{blob}\n" for blob in set(blobs)).encode()
            self.fetch_tree(self.git.read("mktree", "--missing", given=listing).decode().strip(), activity, seconds)
