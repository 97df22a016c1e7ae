"""Keeps environments apart from each other, and from other copies of their package."""

import ctypes
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bisector.cache import files_under
from bisector.packages.installed.files import site_of
from bisector.probe.protocol.files import text_of

LARGE = 1 << 20
"""Bytes. Copying the smaller libraries costs next to nothing."""
WRITABLE = 0o222
SEAL = "seal"
SECOND = 10**9
"""Nanoseconds."""
GUARD = text_of("guard.py")


def add_guard(venv: Path) -> None:
    site = site_of(venv)
    (site / "_bisector_guard.py").write_text(GUARD, encoding="utf-8")
    (site / "_bisector_guard.pth").write_text(text_of("guard.pth"))


def _left_shared(file: os.DirEntry[str], venv: Path) -> bool:
    """Large native libraries, C headers and a package's own tests: most of the bytes and files, and never edited."""
    if not {"include", "tests"}.isdisjoint(file.path.removeprefix(str(venv)).split(os.sep)):
        return True
    return (file.name.endswith((".so", ".a")) or ".so." in file.name) and file.stat().st_size > LARGE


def unshare(venv: Path, check: Callable[[], None]) -> None:
    """uv installs hard links into its cache. Give the venv its own copy of each file, or make that read-only."""
    for file in list(files_under(venv)):
        check()
        stat = file.stat(follow_symlinks=False)
        if stat.st_nlink == 1:
            continue
        if _left_shared(file, venv):
            if stat.st_mode & WRITABLE:
                os.chmod(file.path, stat.st_mode & ~WRITABLE)
            continue
        # Not a copy and a rename: ext4 starts writing to the disk at once when a rename replaces a file.
        with open(file.path, "rb", buffering=0) as shared:
            os.unlink(file.path)
            with open(os.open(file.path, os.O_WRONLY | os.O_CREAT, stat.st_mode), "wb") as own:
                shutil.copyfileobj(shared, own)


def write_out(venv: Path) -> None:
    """The end of a view waits until all is on the disk. Begun now, that goes on beside the first import."""
    folder = os.open(venv, os.O_RDONLY)
    try:
        ctypes.CDLL(None).syncfs(folder)
    finally:
        os.close(folder)


def _sealed_files(venv: Path) -> Iterator[os.DirEntry[str]]:
    return (file for top in ("lib", "bin") for file in files_under(venv / top) if "__pycache__" not in file.path)


def _state(file: os.DirEntry[str]) -> str:
    """Only what an archive keeps. GitLab's cache has a file's time in whole seconds, and a link's not at all."""
    if file.is_symlink():
        return f"{file.path} -> {os.readlink(file)}"
    stat = os.stat(file)
    return f"{file.path} {stat.st_size} {stat.st_mtime_ns // SECOND}"


def _checksum(files: Iterable[os.DirEntry[str]]) -> str:
    return hashlib.sha256("\n".join(sorted(map(_state, files))).encode(errors="replace")).hexdigest()


def seal(venv: Path) -> None:
    """Notes how a finished venv is. Its newest files are dated a second back, so that any write changes their time.

    A shared file keeps its time, which the seals of other venvs hold. It is read-only.
    """
    files = list(_sealed_files(venv))
    (venv / SEAL).touch()
    now = (venv / SEAL).stat().st_mtime_ns // SECOND  # by the file system's clock, which may be a server's
    for file in files:
        stat = file.stat(follow_symlinks=False)
        if not file.is_symlink() and stat.st_nlink == 1 and stat.st_mtime_ns // SECOND >= now:
            os.utime(file, (now - 1, now - 1))
    (venv / SEAL).write_text(_checksum(files))


def is_as_sealed(venv: Path) -> bool:
    """False once any file but bytecode has been added, removed or written."""
    return (venv / SEAL).read_text() == _checksum(_sealed_files(venv))
