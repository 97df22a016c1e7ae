"""Keeps a workload that writes into its environment from spoiling another."""

import hashlib
import os
import shutil
from pathlib import Path

from bisector.provision.cache import files_under

LARGE = 1 << 20


def unshare(venv: Path) -> None:
    """uv installs hard links into its cache. Give the venv its own copy of all but large native libraries:
    those are gigabytes, nobody edits them, and they are made read-only."""
    for file in list(files_under(venv)):
        stat = file.stat(follow_symlinks=False)
        if stat.st_nlink == 1:
            continue
        if stat.st_size > LARGE and (file.name.endswith((".so", ".a")) or ".so." in file.name):
            os.chmod(file.path, stat.st_mode & ~0o222)
        else:
            shutil.copy(file.path, venv / "draft")
            os.replace(venv / "draft", file.path)


def seal(venv: Path) -> str:
    """Changes when any file but bytecode is added, removed or written."""
    files = (file for top in ("lib", "bin") for file in files_under(venv / top) if "__pycache__" not in file.path)
    stats = ((file.path, file.stat(follow_symlinks=False)) for file in files)
    lines = sorted(f"{path} {stat.st_size} {stat.st_mtime_ns}" for path, stat in stats)
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()
