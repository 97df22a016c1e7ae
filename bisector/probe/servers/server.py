"""Starts a server, and waits until it answers."""

import contextlib
import os
import re
import socket
import subprocess
import time
from typing import TYPE_CHECKING, Optional, Set, Union

from .. import processes
from ..failures import Worded
from ..protocol import Called, Ended, Span
from ..runners import shell

if TYPE_CHECKING:
    from ..worker import Worker

LOOK_EVERY = 0.02
REQUEST = b"GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n"
"""Any answer will do, a 404 too, unless it says that the server is not ready."""
NOT_READY = re.compile(rb"HTTP/1\.[01] 50[23]")
LOOPBACKS = ("127.0.0.1", "::1")
QUIET, IDLE_SHARE = 3.0, 0.02
"""Seconds, and a share of a core. A server that does nothing for so long has started all that it will."""
LONGEST_SILENCE, LONGEST_ELSEWHERE = 2, 3
"""In such spells. One that says nothing may speak no HTTP; one that listens elsewhere may be waiting for a database."""


class Server:
    def __init__(self, worker: "Worker") -> None:
        self._worker, self._port, self._supervisor = worker, worker.program.serves_on, worker.supervisor
        self._computed, self._quiet_spells, self._last_look = 0.0, 0, 0.0

    def ended(self) -> Optional[Ended]:
        """A shell may leave it running in the background."""
        status = self._shell.poll()
        others = set(processes.descendants(self._supervisor)) - {os.getpid()}
        is_over = status is not None and (status != 0 or not any(map(processes.is_running, others)))
        return Ended(status or 0) if is_over else None

    def _ports(self) -> Set[int]:
        return set(processes.listening(self._supervisor))

    def _count_quiet_spells(self) -> None:
        if time.monotonic() > self._last_look + QUIET:
            before, self._computed = self._computed, processes.cpu_seconds(os.getpid())
            self._quiet_spells = self._quiet_spells + 1 if self._computed - before < IDLE_SHARE * QUIET else 0
            self._last_look = time.monotonic()

    def start(self) -> Union[Called, Ended]:
        """Only a listener among our own processes counts, so no other program is ever measured in its place."""
        began = self._last_look = time.monotonic()
        self._shell = subprocess.Popen(shell.command_of(self._worker.program))
        while True:
            ended, ports = self.ended(), self._ports()
            if ended:
                return ended
            if self._port in ports and self._answers():
                span = self._worker.set_up = Span(time.monotonic() - began)
                return Called(span, ports=sorted(self._ports() - {self._port}), memory=self._worker.memory())
            self._count_quiet_spells()
            if ports and self._port not in ports and self._quiet_spells >= LONGEST_ELSEWHERE:
                raise Worded("it listens on port {}, and not on its own. Give it {{port}} or $PORT".format(min(ports)))
            time.sleep(LOOK_EVERY)

    def _answers(self) -> bool:
        for address in LOOPBACKS:
            with contextlib.suppress(OSError), socket.create_connection((address, self._port), QUIET) as connection:
                connection.sendall(REQUEST)
                return self._is_ready(connection)
        if self._quiet_spells >= LONGEST_ELSEWHERE:
            raise Worded("it does not listen on 127.0.0.1. Give it that address, or 0.0.0.0")
        return False

    def _is_ready(self, connection: socket.socket) -> bool:
        """A master may hold the port while its workers still load."""
        self._quiet_spells = 0
        while self._quiet_spells < LONGEST_SILENCE and not self.ended():
            try:
                return not NOT_READY.match(connection.recv(len(REQUEST)))
            except socket.timeout:
                self._count_quiet_spells()
            except ConnectionResetError:  # as a server of another protocol may answer
                break
        return not self.ended()

    def check(self) -> Optional[Ended]:
        """After its clients."""
        return self.ended() or (None if self._port in self._ports() else Ended())
