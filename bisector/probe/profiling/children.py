"""Profiles of the Pythons that a workload starts or forks. Of our files, they load only this and `call_graph`.

A pool's worker may outlive a round of the profile, or be killed in it. So a child hands in what it has whenever a
signal asks for that, and not only as it ends.
"""

import atexit
import contextlib
import marshal
import os
import select
import signal
import sys
import time

from .call_graph import Profilers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType  # noqa: F401

    from ..protocol import GraphRow  # noqa: F401

IN_A_ROUND, LISTENS, HANDED_IN = "in-a-round", ".listens", ".profile"
"""A file in the folder that the processes share, and the endings of those that each child makes there."""
ASKING = signal.SIGURG
"""A process that has become another program ignores it."""
READ_BY_EVERY_PYTHON = 2
"""A version of `marshal`'s format."""
TIME_TO_ANSWER = 1.0
"""Seconds. A child answers only between two steps of Python, so one that stays in native code is left out."""

own = None  # type: Children | None
"""This process's, once it has been made."""


def in_a_child(folder):  # type: (str) -> None
    Children(folder).be_one()


class Children:
    """Each process has one, for the children that it forks or kills."""

    def __init__(self, folder):  # type: (str) -> None
        global own
        own, self._folder, self.profilers = self, folder, Profilers()
        self._kill, os.kill = os.kill, self._ask_and_kill
        if hasattr(os, "register_at_fork"):  # from Python 3.7
            os.register_at_fork(after_in_child=self.be_one)

    def _path(self, *parts):  # type: (object) -> str
        return os.path.join(self._folder, "".join(map(str, parts)))

    def _named(self, ending):  # type: (str) -> list[str]
        return [name[: -len(ending)] for name in os.listdir(self._folder) if name.endswith(ending)]

    def be_one(self):  # type: () -> None
        """In a process that has just begun."""
        leave = os._exit

        def hand_in_and_leave(status):  # type: (int) -> None
            self._hand_in()
            leave(status)

        os._exit = hand_in_and_leave  # type: ignore[assignment]
        atexit.register(self._hand_in)
        signal.signal(ASKING, self._answer)
        self.profilers.disable()
        self.profilers.clear()
        self._listen()

    def _listen(self):  # type: () -> None
        is_in_a_round = os.path.exists(self._path(IN_A_ROUND))
        with contextlib.suppress(OSError):
            open(self._path(os.getpid(), LISTENS), "w").close()
        if is_in_a_round:
            self.profilers.enable()

    def _hand_in(self, waits_in=None):  # type: (FrameType | None) -> None
        self.profilers.disable()
        graph = self.profilers.graph()
        if waits_in:  # a loop over the lines of a pipe has its waiting as its own time
            place = waits_in.f_code.co_filename, waits_in.f_code.co_firstlineno, waits_in.f_code.co_name
            graph = [(row[0], row[1], 0.0, row[3], row[4]) if row[0] == place else row for row in graph]
        path = self._path(os.getpid(), "-", time.perf_counter())
        with contextlib.suppress(OSError):
            with open(path, "wb") as file:
                marshal.dump((bool(waits_in) or _is_a_worker(), graph), file, READ_BY_EVERY_PYTHON)
            os.rename(path, path + HANDED_IN)
        self.profilers.clear()

    def _answer(self, _, frame):  # type: (int, FrameType | None) -> None
        self._hand_in(frame)
        self._listen()

    def _ask(self, pids):  # type: (list[str]) -> None
        """A child has answered when it listens again."""
        for pid in pids:
            with contextlib.suppress(OSError):
                os.remove(self._path(pid, LISTENS))
                self._kill(int(pid), ASKING)
        end = time.monotonic() + TIME_TO_ANSWER
        for pid in pids:
            while _is_running(pid) and not os.path.exists(self._path(pid, LISTENS)) and time.monotonic() < end:
                select.poll().poll(1)  # unlike `sleep`, a profile takes this for a wait

    def _ask_and_kill(self, pid, number):  # type: (int, int) -> None
        if number in (signal.SIGTERM, signal.SIGKILL) and os.path.exists(self._path(pid, LISTENS)):
            self._ask([str(pid)])
        self._kill(pid, number)

    def keep_to(self, pids):  # type: (list[int]) -> None
        """For the leader of a job. Its launcher and the other workers are no part of its profile."""
        for pid in set(self._named(LISTENS)) - set(map(str, pids)):
            os.remove(self._path(pid, LISTENS))

    def begin_a_round(self):  # type: () -> None
        open(self._path(IN_A_ROUND), "w").close()
        self._collect()

    def end_the_round(self):  # type: () -> list[tuple[bool, list[GraphRow]]]
        """Each profile, and whether its process waits for work, as a pool's worker or a server does."""
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._path(IN_A_ROUND))
        return self._collect()

    def _collect(self):  # type: () -> list[tuple[bool, list[GraphRow]]]
        self._ask(self._named(LISTENS))
        found = []
        for name in self._named(HANDED_IN):
            with open(self._path(name, HANDED_IN), "rb") as file:
                found.append(marshal.load(file))
            os.remove(file.name)
        return found


def _is_a_worker():  # type: () -> bool
    processes = sys.modules.get("multiprocessing.process")
    return bool(processes and processes.current_process().name != "MainProcess")


def _is_running(pid):  # type: (str) -> bool
    with contextlib.suppress(OSError), open("/proc/{}/stat".format(pid), "rb") as file:
        return not file.read().rpartition(b") ")[2].startswith(b"Z")
    return False
