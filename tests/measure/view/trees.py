import os
import stat

import pytest

EVERY_MEANS = pytest.mark.parametrize("means", ["overlay", "rootless", "landlock", "copy"])
GUARDED = pytest.mark.parametrize("means", ["overlay", "rootless", "landlock"])


def snapshot(*folders, modes=True):
    """Each path with its kind, mode, time and bytes."""
    found = {}
    for path in (path for folder in folders for path in (folder, *folder.rglob("*"))):
        facts = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        found[str(path)] = facts.st_mode if modes else stat.S_IFMT(facts.st_mode), facts.st_mtime_ns, content
    return found
