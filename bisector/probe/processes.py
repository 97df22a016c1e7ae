"""What the kernel knows of the workload's processes: which there are, their memory, and whether they run."""

import contextlib
import os
import resource
import signal
import sys
import time
from typing import Dict, List, Set

KIBIBYTE = 1024
"""The unit of the sizes in /proc, and of `ru_maxrss`."""
TIME_TO_FALL_IDLE = 0.005
"""Seconds that a pool's worker gets, after it has handed over its result, to go back to waiting."""
LOOK_EVERY = 0.01
LISTEN = "0A"
"""A socket's state in /proc/net/tcp."""
SET_CHILD_SUBREAPER, SET_PTRACER, ANY_PTRACER = 36, 0x59616D61, -1
"""From prctl(2)."""


def _prctl(option: int, value: int) -> None:
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(option, ctypes.c_long(value), 0, 0, 0)


def adopt_orphans() -> None:
    """Daemons that the workload leaves become this process's children, so they can be found."""
    _prctl(SET_CHILD_SUBREAPER, 1)


def let_a_sampler_attach() -> None:
    """Ubuntu's Yama lets only an ancestor attach, and py-spy is none. Other users' processes still may not."""
    _prctl(SET_PTRACER, ANY_PTRACER)


def text_of(path: str) -> str:
    """Empty once the process has gone."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 1 << 16).decode("utf-8", "replace")
        finally:
            os.close(descriptor)
    return ""


def _status_fields(pid: int) -> List[str]:
    """From the third field of its `stat` on, since the name before that may hold spaces."""
    return text_of("/proc/{}/stat".format(pid)).rpartition(")")[2].split()


def parents() -> Dict[int, int]:
    found = ((int(name), _status_fields(int(name))) for name in os.listdir("/proc") if name.isdigit())
    return {pid: int(fields[1]) for pid, fields in found if fields}


def descendants(root: int) -> List[int]:
    parent_of, found = parents(), [root]
    for pid in found:
        found += [child for child, parent in parent_of.items() if parent == pid]
    return found[1:]


def is_running(pid: int) -> bool:
    return _status_fields(pid)[:1] not in ([], ["Z"])


def has_signal(pid: int, mask: str, number: int) -> bool:
    """`mask` is SigIgn for those that it ignores, or SigCgt for those that it handles."""
    digits = text_of("/proc/{}/status".format(pid)).partition(mask + ":")[2].split()[:1] or ["0"]
    return bool(int(digits[0], 16) >> (number - 1) & 1)


def groups_under(root: int) -> Set[int]:
    return {int(group) for pid in descendants(root) for group in _status_fields(pid)[2:3]}


def interruptible(groups: Set[int], root: int) -> List[int]:
    """Those of its descendants in these groups that do not ignore Ctrl-C, as a shell's background jobs do."""
    members = (pid for pid in descendants(root) if groups.intersection(map(int, _status_fields(pid)[2:3])))
    return [pid for pid in members if not has_signal(pid, "SigIgn", signal.SIGINT)]


def _sizes(pid: int, file: str) -> Dict[str, int]:
    lines = (line.split() for line in text_of("/proc/{}/{}".format(pid, file)).splitlines() if line.endswith(" kB"))
    return {words[0].rstrip(":"): int(words[1]) * KIBIBYTE for words in lines}


def memory_with_children(supervisor: int, worker: int) -> int:
    """The worker's peak, and each living child's peak less the pages that it shares."""
    total = _sizes(worker, "status").get("VmHWM", 0)
    for child in set(descendants(supervisor)) - {worker}:
        peak, pages = _sizes(child, "status").get("VmHWM", 0), _sizes(child, "smaps_rollup")
        if pages:
            total += max(peak - pages.get("Shared_Clean", 0) - pages.get("Shared_Dirty", 0), 0)
    return total


def cpu_seconds(root: int) -> float:
    """Of all its descendants, and of the children that those have waited for."""
    ticks = sum(int(field) for pid in descendants(root) for field in _status_fields(pid)[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def _run_times(schedstats: List[str]) -> List[str]:
    return [text_of(path).partition(" ")[0] for path in schedstats]


def works_between_calls(seconds: float) -> bool:
    """In the worker: whether a Python thread or a child wakes within that time, while no call is made.

    Native threads are left out, since those of BLAS and OpenMP spin for a while after every call.
    """
    threading = sys.modules.get("threading")
    threads = [thread for thread in threading.enumerate() if thread is not threading.main_thread()] if threading else []
    if sys.version_info < (3, 8):  # a thread does not know its id there
        tasks = os.listdir("/proc/self/task") if threads else []
    else:
        tasks = [str(thread.native_id) for thread in threads]
    paths = ["/proc/self/task/{}/schedstat".format(task) for task in tasks if task != str(os.getpid())]
    paths += ["/proc/{}/schedstat".format(pid) for pid in descendants(os.getppid()) if pid != os.getpid()]
    if not paths:
        return False
    time.sleep(TIME_TO_FALL_IDLE)
    before, end = _run_times(paths), time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(LOOK_EVERY)
        if _run_times(paths) != before:
            return True
    return False


def tasks_of(pid: int) -> List[str]:
    """The folder of each of its threads."""
    folder = "/proc/{}/task/".format(pid)
    with contextlib.suppress(OSError):
        return [folder + task for task in os.listdir(folder)]
    return []


def open_files(pid: int) -> List[str]:
    folder, found = "/proc/{}/fd/".format(pid), []
    with contextlib.suppress(OSError):
        for descriptor in os.listdir(folder):
            with contextlib.suppress(OSError):
                found.append(os.readlink(folder + descriptor))
    return found


def servers(root: int) -> Dict[int, Set[int]]:
    """Its descendants that wait for connections, each with its TCP ports."""
    ports = {}
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with contextlib.suppress(OSError), open(table) as lines:
            for _, address, _, state, _, _, _, _, _, inode, *_ in map(str.split, lines):
                if state == LISTEN:
                    ports["socket:[{}]".format(inode)] = int(address.rpartition(":")[2], 16)
    found: Dict[int, Set[int]] = {}
    for pid in descendants(root) if ports else ():
        for name in ports.keys() & open_files(pid):
            found.setdefault(pid, set()).add(ports[name])
    return found


def listening(root: int) -> List[int]:
    return sorted({port for ports in servers(root).values() for port in ports})


def own_peak() -> int:
    """The most bytes that this process has held in memory."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * KIBIBYTE
