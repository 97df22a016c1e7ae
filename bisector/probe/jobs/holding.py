"""Whether a job can be held while the other side takes its turn. Its clocks run on meanwhile."""

import ast
import os
import re
import sys
from typing import Any, List

from .. import processes
from . import syntax

ONLY_WATCHES = ("TMonitor",)
"""The classes of threads that do nothing for the job. This one is tqdm's."""
ONLY_CLEANS_UP = re.compile(r"resource_tracker|semaphore_tracker")
A_CLOCK = re.compile(r"(time|monotonic|perf_counter)(_ns)?|(utc)?now|.*elapsed.*")


def has_threads() -> bool:
    """Written in Python. A loader's would fill its queue for nothing, with what it had only been waiting for."""
    threading = sys.modules.get("threading")
    threads = threading.enumerate() if threading else []
    return sum(type(thread).__name__ not in ONLY_WATCHES for thread in threads) > 1


def has_other_workers(supervisor: int) -> bool:
    """Its children, and the other Pythons of the job. The launchers above it only watch."""
    parent_of, ours = processes.parents(), [os.getpid()]
    while ours[-1] in parent_of:
        ours.append(parent_of[ours[-1]])
    python = os.path.realpath("/proc/self/exe")
    others = set(processes.descendants(supervisor)) - set(ours)
    pythons = {pid for pid in others if os.path.realpath("/proc/{}/exe".format(pid)) == python}
    workers = filter(processes.is_running, pythons.union(processes.descendants(os.getpid())))
    return any(not ONLY_CLEANS_UP.search(processes.text_of("/proc/{}/cmdline".format(pid))) for pid in workers)


def goes_by_a_clock(frames: List[Any]) -> bool:
    """Whether a file of the user's decides by one, as for a checkpoint every ten minutes. That would come too often."""
    for file in filter(syntax.is_the_users, {frame.f_code.co_filename for frame in frames}):
        for compared in (node for node in ast.walk(syntax.tree_of(file)) if isinstance(node, ast.Compare)):
            names = (getattr(part, "attr", None) or getattr(part, "id", "") for part in ast.walk(compared))
            if any(map(A_CLOCK.fullmatch, names)):
                return True
    return False
