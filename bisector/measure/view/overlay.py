"""Which mounts make a view of overlays, in which every path is its usual self and writes go to the layer.

| How a path appears | |
| --- | --- |
| overlay | The real folder under the layer's. If its file system allows no overlay, it is read-only. |
| in memory | The same, with the writes kept in memory as the real ones are |
| frame | The layer's own folder, with each entry mounted or copied into it |
| real, read-only, hidden | As they say |

Only root may lay an overlay on a folder that has a mount under it. For anyone else, such a folder is a frame.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from bisector.measure.view.enter import Mount
from bisector.measure.view.layer import FOLDER, Entry, Plan, is_under, outermost, put

KERNELS = ("/proc", "/sys", "/dev")
"""A GPU's driver needs the real ones."""
SHARED_MEMORY = "/dev/shm"
MAY_MOUNT = 1 << 21
"""CAP_SYS_ADMIN."""
ALL_USERS = 2**32 - 1
"""How many ids the first user namespace has. Only there may an overlay rename the folders under it."""
LARGEST_IN_A_FRAME = 1 << 24
"""Bytes. A larger file there is read-only, until a process has asked to write to it."""


def is_privileged() -> bool:
    rights = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())
    with contextlib.suppress(OSError):
        is_outermost = str(ALL_USERS) in Path("/proc/self/uid_map").read_text()
        return bool(rights and int(rights[1], 16) & MAY_MOUNT and is_outermost)
    return False


def joining(pid: int) -> list[str]:
    """The words before a command that is to run in that process's overlay. None are needed if it has no overlay."""

    def has_its_own(namespace: str) -> bool:
        return os.readlink(f"/proc/{pid}/ns/{namespace}") != os.readlink(f"/proc/self/ns/{namespace}")

    with contextlib.suppress(OSError):
        is_in_a_container = has_its_own("pid")
        if has_its_own("mnt") and not is_in_a_container and (nsenter := shutil.which("nsenter")):
            as_this_user = ["--user", "--preserve-credentials"] if has_its_own("user") else []
            return [nsenter, f"--target={pid}", "--mount", *as_this_user]
    return []


def mount_points() -> set[str]:
    lines = os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).split("\n")
    return {re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), line.split(" ")[4]) for line in lines if line}


def listing(folder: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError):
        return list(os.scandir(folder))
    return []


def _meeting_places(cwd: str) -> Iterator[str]:
    """Sockets and named pipes. Through an overlay they would be others, with nobody at the far end."""
    with contextlib.suppress(OSError):
        lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).split("\n")[1:]
        bound = {Path(cwd, fields[7]) for fields in (line.split(None, 7) for line in lines) if len(fields) == 8}
        # A server in another container is not on that list.
        nearby = [*Path("/run").glob("*"), *Path("/run").glob("*/*"), *Path("/tmp").glob(".s.*")]
        for path in {*bound, *nearby}:
            with contextlib.suppress(OSError):
                if path.is_socket():
                    yield os.path.realpath(path)
    for entry in listing(cwd):
        if not (entry.is_file() or entry.is_dir()) and Path(entry).is_fifo():
            yield os.path.realpath(entry)


class Overlays:
    """`wanted` are the places where writes are expected. The layer gets the folders down to them in advance, since an
    ordinary user's overlay cannot copy a folder that belongs to someone else."""

    def __init__(self, plan: Plan, wanted: Collection[str]) -> None:
        self.plan, self.privileged = plan, is_privileged()
        self._wanted = wanted
        self._points = {point for point in mount_points() if not any(is_under(point, top) for top in KERNELS)}
        self._mounts: list[Mount] = []

    def mounts(self, cwd: str, real: Sequence[str], hidden: str, offline: bool) -> list[Mount]:
        """Outermost first. It adds to the plan what they need in the layer."""
        self._lay("/")
        kernels = [("real", top) for top in KERNELS] + [("in memory", os.path.realpath(SHARED_MEMORY))]
        sockets = [] if offline else list(_meeting_places(cwd))
        return [*self._mounts, *kernels, *(("real", path) for path in outermost([*real, *sockets])), ("hidden", hidden)]

    def covering(self, path: str) -> str:
        """The mount that holds it."""
        return max((top for _, top in self._mounts if is_under(path, top)), key=len)

    def _lay(self, path: str) -> None:
        inner = outermost([point for point in self._points if point != path and is_under(point, path)])
        is_writable = os.access(path, os.W_OK)
        may_be_written = is_writable or any(is_under(place, path) for place in self._wanted)
        is_near_a_top = path in self._points or os.path.dirname(path) == "/"
        if not os.path.isdir(path):
            self._lay_file(path, is_writable)
        elif not (may_be_written or is_near_a_top) or os.statvfs(path).f_flag & os.ST_RDONLY:
            self._add("read-only", path)
        elif self.privileged or not inner:
            self._add("overlay", path)
        elif os.access(path, os.R_OK):
            return self._frame(path)
        else:
            self._add("read-only", path)
        for point in inner:
            with contextlib.suppress(OSError):
                self._lay(point)
        return None

    def _add(self, how: str, path: str) -> None:
        put(self.plan, path, FOLDER)
        self._mounts.append((how, path))

    def _frame(self, path: str) -> None:
        self._add("frame", path)
        for entry in listing(path):
            with contextlib.suppress(OSError):
                if entry.is_symlink():
                    self.plan[entry.path] = Entry("link", os.readlink(entry))
                elif entry.path in KERNELS:
                    self.plan[entry.path] = FOLDER
                else:
                    self._lay(entry.path)

    def _lay_file(self, path: str, is_writable: bool) -> None:
        """One in a frame, or one that is mounted by itself, as a container's /etc/hosts is."""
        if os.path.isfile(path) and is_writable and os.path.getsize(path) < LARGEST_IN_A_FRAME:
            put(self.plan, path, Entry("copy", path))
        elif path not in self.plan and os.path.exists(path):
            put(self.plan, path, Entry("empty"))
            self._mounts.append(("read-only", path))
