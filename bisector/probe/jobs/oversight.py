"""The supervisor's part: it has the job's processes look at their stacks, and notices when the leader has gone."""

import contextlib
import os
import time
from typing import Optional, Union

from .. import processes
from ..environment import guard
from ..protocol import Called, Ended, Reply, Scouted, Scouting, wire
from . import FOUND, folder

LOOK_EVERY = 0.05
"""Seconds, at most. The supervisor also wakes for each piece of output."""
LONG_STEP = 3.0
"""Seconds without a reply, after which the job may be over. A launcher gets as long to say that a worker has failed."""


class Oversight:
    def __init__(self, scouting: Optional[Scouting]) -> None:
        self._scouting = scouting
        self._leader = 0
        self.has_scouted = self.is_found = False
        self.begin()

    def note(self, reply: Reply) -> None:
        self._leader = reply.leader if isinstance(reply, Called) else self._leader
        self.is_found = bool(self._leader) or isinstance(reply, Scouted)

    def begin(self) -> None:
        """A command."""
        self._next_look = time.monotonic() + (self._scouting.after if self._scouting else LONG_STEP)
        self._is_gone = False

    def look_if_due(self) -> Union[Scouted, Ended, None]:
        if time.monotonic() < self._next_look:
            return None
        self._next_look = time.monotonic() + (LOOK_EVERY if self._scouting else LONG_STEP)
        if self._scouting:
            self.has_scouted = True
            for pid in processes.descendants(os.getpid()):
                _have_it_look(pid)
            with contextlib.suppress(FileNotFoundError), open(os.path.join(folder(), FOUND), "rb") as file:
                found: Scouted = wire.decode(file.read())
                return found
        elif self._leader:
            if self._is_gone:
                return Ended()
            self._is_gone = not processes.is_running(self._leader)
            _have_it_look(self._leader)
        return None


def _have_it_look(pid: int) -> None:
    """The signal would end a process that has no handler for it."""
    with contextlib.suppress(OSError):
        if processes.has_signal(pid, "SigCgt", guard.LOOK):
            os.kill(pid, guard.LOOK)
