"""The cache: folders that are made once, marked complete last, and never pruned while a run uses them."""

import contextlib
import fcntl
import hashlib
import json
import os
import stat
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from bisector.activity import POLL
from bisector.errors import CannotMeasure

KINDS = ("environments", "wheels", "pythons", "cuda", "repositories")
SHARED = ("uv", "conda", "notes")
"""Folders that are pruned whole, and only when no run is active."""
MARK = ".bisector"
"""Ends the name of every folder that we make here. The cache may share a folder with the user's own things."""
COMPLETE = ".complete"
LOCK_POLL = 0.02
"""Seconds between tries at a lock. Most are held for less than this."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def files_under(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from files_under(entry.path)
            else:
                yield entry


def remove_tree(folder: Path | str) -> None:
    """One of our own, in which a workload may have closed folders to us. It follows no link."""
    with contextlib.suppress(OSError):
        if not os.path.islink(folder):
            os.chmod(folder, stat.S_IRWXU)
            for entry in list(os.scandir(folder)):
                with contextlib.suppress(OSError):
                    remove_tree(entry.path) if entry.is_dir(follow_symlinks=False) else os.unlink(entry.path)
            os.rmdir(folder)


@contextlib.contextmanager
def temporary_folder(parent: Path | str | None = None) -> Iterator[Path]:
    """Before Python 3.11.8, `TemporaryDirectory` can change the mode of a file that a link in it points to."""
    folder = Path(tempfile.mkdtemp(prefix="bisector-", dir=parent)).resolve()
    try:
        yield folder
    finally:
        remove_tree(folder)


@dataclass(frozen=True)
class Entry:
    kind: str
    path: Path
    size: int
    used: float
    """When it was last used. Zero for a folder that was never completed, or was found spoilt."""
    in_use: bool


class Cache:
    def __init__(self, *, check: Callable[[], None] = lambda: None) -> None:
        """`check` is called while waiting for another run's lock, and may raise to give up."""
        self.root = Path(os.environ.get("BISECTOR_CACHE_DIR") or user_cache_path("bisector")).expanduser().resolve()
        self._check = check
        self._handed_out: list[Path] = []
        try:
            for folder in (*(self.root / kind for kind in KINDS), *map(self.own, (*SHARED, "locks", "claims"))):
                folder.mkdir(parents=True, exist_ok=True)
            with self.lock("claims"):
                self._claims_path = self.own("claims") / uuid.uuid4().hex
                self._claims = self._claims_path.open("x", buffering=1)
                fcntl.flock(self._claims, fcntl.LOCK_EX)  # the kernel lets go when we end, however we end
                self._claimed_by_others()  # clears up after runs that were killed
        except OSError as error:
            raise CannotMeasure(
                f"Cannot write the cache at {self.root}: {error.strerror}. Set BISECTOR_CACHE_DIR to another folder."
            ) from None

    def own(self, name: str) -> Path:
        """One of the folders that are ours as a whole."""
        return self.root / f"{name}{MARK}"

    def _scratch_of(self, claims: Path) -> Path:
        return self.own("notes") / f"scratch-{claims.name}"

    def close(self) -> None:
        remove_tree(self._scratch_of(self._claims_path))
        self._claims_path.unlink(missing_ok=True)
        self._claims.close()

    def verify(self) -> None:
        """Pruning leaves our folders alone, but `rm -r` does not."""
        marks = [self._claims_path, *(folder / COMPLETE for folder in self._handed_out)]
        if not all(map(os.path.exists, marks)):
            raise CannotMeasure(
                f"The cache at {self.root} was deleted, in whole or in part, during the run. Go on with "
                "`bisector resume`, which builds what is missing. `bisector cache prune` is safe at any time."
            )

    @contextlib.contextmanager
    def lock(self, name: str) -> Iterator[None]:
        lock = FileLock(self.own("locks") / name)
        while not lock.is_locked:
            with contextlib.suppress(Timeout):
                lock.acquire(timeout=POLL, poll_interval=LOCK_POLL)
            if not lock.is_locked:
                self._check()
        try:
            yield
        finally:
            lock.release()

    def claim(self, folder: Path) -> bool:
        """Keep a folder from being pruned while we run. Returns whether it is there, and complete."""
        with self.lock("claims"):
            self._claims.write(f"{folder}\n")
            with contextlib.suppress(FileNotFoundError):
                os.utime(folder / COMPLETE)
                return True
        return False

    def find(self, kind: str, key: str, sound: Callable[[Path], bool] = lambda _: True) -> Path | None:
        for folder in filter(self.claim, sorted((self.root / kind).glob(f"{key}-*{MARK}"))):
            if sound(folder):
                return folder
            with contextlib.suppress(FileNotFoundError):
                os.utime(folder / COMPLETE, (0, 0))  # it was not used, so the next pruning takes it
        return None

    def get(
        self, kind: str, key: str, make: Callable[[Path], object], sound: Callable[[Path], bool] = lambda _: True
    ) -> tuple[Path, bool]:
        """The folder, and whether it was there already.

        Each try gets a folder of its own: a tool that outlived a killed run may still be writing to the last.
        """
        with self.lock(f"{kind}-{key}"):
            if folder := self.find(kind, key, sound):
                self._handed_out.append(folder)
                return folder, True
            folder = self.root / kind / f"{key}-{uuid.uuid4().hex[:6]}{MARK}"
            self.claim(folder)
            folder.mkdir()
            try:
                make(folder)
                (folder / COMPLETE).touch()
            except BaseException:
                remove_tree(folder)
                raise
            self._handed_out.append(folder)
            return folder, False

    def scratch(self) -> contextlib.AbstractContextManager[Path]:
        """A temporary folder on the cache's file system. If we are killed, the next command removes it."""
        parent = self._scratch_of(self._claims_path)
        parent.mkdir(exist_ok=True)
        return temporary_folder(parent)

    def recall(self, key: str) -> Any:
        with contextlib.suppress(OSError, ValueError):
            return json.loads((self.own("notes") / f"{key}.json").read_text())
        return None

    def remember(self, key: str, value: object) -> None:
        draft = self.own("notes") / uuid.uuid4().hex
        draft.write_text(json.dumps(value))
        draft.replace(draft.with_name(f"{key}.json"))

    def _claimed_by_others(self) -> set[str] | None:
        """None when no other run is active."""
        claimed: set[str] | None = None
        for path in set(self.own("claims").iterdir()) - {self._claims_path}:
            with contextlib.suppress(FileNotFoundError), path.open("r+") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_tree(self._scratch_of(path))
                    path.unlink()
                except BlockingIOError:
                    claimed = {*(claimed or ()), *file.read().splitlines()}
        return claimed

    def _in_use(self, kind: str, path: Path, claimed: set[str] | None) -> bool:
        return claimed is not None and (kind in SHARED or str(path) in claimed)

    def entries(self) -> list[Entry]:
        """The least recently used first."""
        with self.lock("claims"):
            claimed = self._claimed_by_others()
        folders = [(kind, path) for kind in KINDS for path in (self.root / kind).glob(f"*{MARK}")]
        found = []
        for kind, path in [*folders, *((kind, self.own(kind)) for kind in SHARED)]:
            with contextlib.suppress(FileNotFoundError):
                stats = [file.stat(follow_symlinks=False) for file in files_under(path)]
                if kind in SHARED:
                    used = max((facts.st_mtime for facts in stats), default=time.time())
                else:
                    used = (path / COMPLETE).stat().st_mtime if (path / COMPLETE).exists() else 0.0
                size = sum(facts.st_size // facts.st_nlink for facts in stats)  # a linked file is shared out
                found.append(Entry(kind, path, size, used, self._in_use(kind, path, claimed)))
        return sorted(found, key=lambda entry: entry.used)

    def prune(self, older_than: float | None, max_size: int | None) -> list[Entry]:
        """Remove what is half-built or spoilt, what is too old, and then the oldest until the rest fits."""
        entries = self.entries()
        total = sum(entry.size for entry in entries)
        removed = []
        for entry in entries:
            useless = not entry.used
            too_old = older_than is not None and time.time() - entry.used >= older_than
            too_much = max_size is not None and total > max_size
            if not entry.size or not (useless or too_old or too_much):
                continue
            with self.lock("claims"):
                if self._in_use(entry.kind, entry.path, self._claimed_by_others()):
                    continue
                (entry.path / COMPLETE).unlink(missing_ok=True)
                remove_tree(entry.path)
            total -= entry.size
            removed.append(entry)
        return removed
