"""Threads and children that still work when a call has returned, or a script has ended.

The kernel tells. One that computes, or sleeps for a set time, has work of its own. One that waits on a lock, a pipe or
a socket only serves others.
"""

import os
import sys
import time
from typing import Dict, Set

from .. import processes
from ..processes import text_of
from ..protocol import Tail

LOOK_EVERY = 0.001
QUIET_LOOKS = 3
"""In a row. A thread that waits for the interpreter's lock seems idle for a moment."""
SLEEPS = {"x86_64": ("23", "270", "219"), "aarch64": ("72", "128")}.get(os.uname().machine, ())
"""These calls only sleep if their first argument is no file count and no address: `select`, by which Python slept
before 3.11, and the call that goes on with a sleep after the process has been stopped."""


def _state(task: str) -> str:
    return text_of(task + "/stat").rpartition(")")[2].strip()[:1]


def _is_busy(task: str) -> bool:
    if _state(task) in ("R", "D") or "nanosleep" in text_of(task + "/wchan"):
        return True
    call = text_of(task + "/syscall").split()
    return len(call) > 1 and call[0] in SLEEPS and call[1] in ("0x0", "0x1")


class Leftovers:
    def __init__(self, with_threads: bool) -> None:
        """A script's daemon threads end with it, so only a function's count."""
        self._with_threads = with_threads
        self._services: Set[str] = set()
        """They never come to rest, as a heartbeat does not."""
        self._from_the_set_up: Set[str] = set()

    def _tasks(self) -> Dict[str, str]:
        """Each one's folder in /proc, and what to call it. Native threads are left out: BLAS's spin after each call."""
        found = {}
        threading = sys.modules.get("threading") if self._with_threads else None
        for thread in threading.enumerate() if threading else ():
            if getattr(thread, "native_id", None) not in (None, os.getpid()):
                found["/proc/self/task/{}".format(thread.native_id)] = "the thread {}".format(thread.name)
        for pid in set(processes.descendants(os.getppid())) - {os.getpid()}:
            name = "the child process {}".format(text_of("/proc/{}/comm".format(pid)).strip())
            found.update(dict.fromkeys(processes.tasks_of(pid), name))
        return found

    def _busy(self) -> Dict[str, str]:
        return {task: name for task, name in self._tasks().items() if task not in self._services and _is_busy(task)}

    def after_the_set_up(self) -> None:
        self._from_the_set_up = set(self._tasks())
        self._services.update(self._busy())

    def wait(self, limit: float, is_first_call: bool = False) -> Tail:
        """Until all have come to rest, for at most that many seconds."""
        servers = processes.servers(os.getppid()) if is_first_call or not self._with_threads else {}
        for server in set(servers) - {os.getpid()}:
            self._services.update(processes.tasks_of(server))
        began = last_seen = time.monotonic()
        quiet, name = 0, ""
        while quiet < QUIET_LOOKS and self._tasks():
            busy = self._busy()
            if busy and time.monotonic() - began > limit:
                for task in set(busy) - self._from_the_set_up if is_first_call else ():
                    if _state(task) != "R":
                        self._services.add(task)
                        del busy[task]
                return Tail(limit, min(busy.values()), has_ended=False) if busy else Tail()
            quiet = 0 if busy else quiet + 1
            if busy:
                last_seen, name = time.monotonic(), min(busy.values())
            time.sleep(LOOK_EVERY)
        return Tail(last_seen - began, name)
