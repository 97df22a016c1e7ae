"""The folder that takes one process's writes. It has each path of the machine under its own `tree`.

It is first filled by a plan. Whatever differs from that afterwards is exactly what the process wrote.
"""

import contextlib
import fcntl
import itertools
import os
import pickle
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from bisector.cache import remove_tree

COPIED_BY_CP = 1 << 22
"""Bytes. `cp` shares the blocks of a file where the disk can, and keeps its holes. It is slow to start."""


class Entry(NamedTuple):
    kind: Literal["folder", "copy", "link", "link within", "empty", "gone"]
    source: str = ""
    """The file to copy, or the link's target."""


Plan = dict[str, Entry]
"""By real paths. Each one's parent is a folder of the plan."""
FOLDER = Entry("folder")
Stamp = tuple[int, ...]


def is_under(path: str, folder: str) -> bool:
    """Or is that folder."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def outermost(folders: Iterable[str]) -> list[str]:
    found: list[str] = []
    for path in sorted(set(folders)):  # a folder comes before all that is in it
        if not any(is_under(path, other) for other in found):
            found.append(path)
    return found


def parents(path: str) -> list[str]:
    """From the root down."""
    return [str(parent) for parent in reversed(PurePosixPath(path).parents)]


def put(plan: Plan, path: str, entry: Entry) -> None:
    """With the folders above it, unless one of those is planned as something else."""
    if all(plan.setdefault(parent, FOLDER) == FOLDER for parent in parents(path)):
        plan[path] = entry


def _stamp(facts: os.stat_result) -> Stamp:
    return facts.st_ino, facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


class Layer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.tree = folder, str(folder / "tree")
        self._laid: dict[str, tuple[Entry, Stamp]] = {}
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            self._laid = pickle.loads((folder / "laid").read_bytes())

    def _walk(self, path: str = "/") -> Iterator[tuple[str, os.stat_result]]:
        """A folder comes before what it holds, and may be replaced in between."""
        with contextlib.suppress(OSError):
            facts = os.lstat(self.tree + path)
            yield path, facts
            if stat.S_ISDIR(facts.st_mode):
                for name in os.listdir(self.tree + path):
                    yield from self._walk(os.path.join(path, name))

    def is_whole(self) -> bool:
        return (self.folder / "laid").exists()

    def written(self) -> dict[str, os.stat_result]:
        """The files that the process made or changed."""
        files = ((path, facts) for path, facts in self._walk() if stat.S_ISREG(facts.st_mode))
        return {path: facts for path, facts in files if path not in self._laid or self._laid[path][1] != _stamp(facts)}

    def put_right(self, plan: Mapping[str, Entry]) -> None:
        """Makes it what the plan says. What an earlier process left as it was is not made again."""
        earlier, self._laid = self._laid, {}
        (self.folder / "laid").unlink(missing_ok=True)
        kept = set()
        for path, facts in self._walk():
            if path in earlier and earlier[path] == (plan.get(path), _stamp(facts)):
                self._laid[path] = earlier[path]
            elif path in earlier and plan.get(path) == FOLDER and stat.S_ISDIR(facts.st_mode):
                kept |= self._renew(path, earlier)
            elif stat.S_ISDIR(facts.st_mode):
                remove_tree(self.tree + path)
            else:
                os.unlink(self.tree + path)
        missing = sorted(plan.keys() - self._laid.keys())
        for path in missing:
            assert plan[os.path.dirname(path)] == FOLDER, "nothing may be written through a link"
            with contextlib.suppress(FileNotFoundError, PermissionError):  # it has gone, or cannot be read by hand
                self._make(path, plan[path])
        for path in {*missing, *kept, *map(os.path.dirname, missing)}:
            with contextlib.suppress(FileNotFoundError):
                self._laid[path] = plan[path], _stamp(os.lstat(self.tree + path))
        (self.folder / "laid").write_bytes(pickle.dumps(self._laid))

    def _renew(self, path: str, earlier: dict[str, tuple[Entry, Stamp]]) -> set[str]:
        """A folder may carry an overlay's marks, which hide the real one. So its unchanged files move to a new one."""
        old, folder = str(self.folder / "old"), (self.tree + path).rstrip("/")
        remove_tree(old)
        os.chmod(folder, stat.S_IRWXU)
        os.rename(folder, old)
        self._make(path, FOLDER)
        for entry in list(os.scandir(old)):
            inner, facts = os.path.join(path, entry.name), entry.stat(follow_symlinks=False)
            is_unchanged = inner in earlier and earlier[inner][1] == _stamp(facts)
            if is_unchanged or (inner in earlier and stat.S_ISDIR(facts.st_mode)):
                if not is_unchanged:
                    os.chmod(entry.path, stat.S_IRWXU)
                os.rename(entry.path, self.tree + inner)
                if is_unchanged:  # but for the time of the move
                    earlier[inner] = earlier[inner][0], _stamp(os.lstat(self.tree + inner))
        remove_tree(old)
        return {os.path.dirname(path)}

    def _make(self, path: str, entry: Entry) -> None:
        own = self.tree + path
        match entry.kind:
            case "folder":
                os.makedirs(own, exist_ok=True)
                with contextlib.suppress(OSError):
                    os.chmod(own, os.stat(path).st_mode | stat.S_IRWXU)
            case "copy":
                _copy(entry.source, own)
            case "link":
                os.symlink(entry.source, own)
            case "link within":
                os.symlink(self.tree + entry.source, own)
            case "gone":  # an overlay's mark for a file that has been removed
                os.mknod(own, stat.S_IFCHR, 0)
            case "empty":
                Path(own).touch()
        if os.geteuid() == 0:  # git and ssh look at who owns a thing
            with contextlib.suppress(OSError):
                real = os.lstat(path)
                os.lchown(own, real.st_uid, real.st_gid)


def _copy(source: str, target: str) -> None:
    if os.path.getsize(source) < COPIED_BY_CP:
        shutil.copy2(source, target)
        return
    command = ["cp", "--reflink=auto", "--preserve=mode,timestamps", "--", source, target]
    if subprocess.run(command, stderr=subprocess.DEVNULL).returncode:
        shutil.copy2(source, target)  # which raises the cause, such as a full disk
    with open(target, "rb") as file:
        os.fsync(file)  # or the workload's own fsync would wait for our writes


@contextlib.contextmanager
def free_layer(folder: Path) -> Iterator[Layer]:
    """The first in the folder that no process is using, here or on another node."""
    for number in itertools.count():
        (folder / str(number)).mkdir(parents=True, exist_ok=True)
        with (folder / str(number) / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield Layer(folder / str(number))
            return
