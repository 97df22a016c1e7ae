"""Notes the ports of a process, and counts the good and the bad answers to HTTP requests on this machine."""

import errno
import re
import socket
from typing import Any, Callable, Set

from .ledger import RUNS, Ledger, Port

STATUS = re.compile(rb"HTTP/1\.[01] (\d)\d\d")
STATUS_LENGTH = 12
INTERNET = (socket.AF_INET, socket.AF_INET6)
NEARBY = ("127.", "::1", "::ffff:127.", "0.0.0.0")


class Sockets:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._noted: Set[Port] = set()
        self._has_had_a_good_answer = False

    def begin(self) -> None:
        self._after("bind", lambda *_: None)
        self._after("listen", lambda server, *_: self._note(server.getsockname()[1], "listens"))
        for name in ("connect", "connect_ex"):
            self._after(name, lambda _, __, address: self._note(address[1], "called"))
        for name in ("send", "sendall"):
            self._after(name, lambda connection, _, data, *__: self._count(connection, data))
        self._after("recv", lambda connection, data, *_: self._count(connection, data))
        self._after("recv_into", lambda connection, size, data, *_: self._count(connection, data if size else b""))

    def _after(self, name: str, look: Callable[..., None]) -> None:
        """`look` gets the socket, what the method returned, and its arguments."""
        method = getattr(socket.socket, name)

        def watched(connection: Any, *arguments: Any, **keywords: Any) -> Any:
            try:
                result = method(connection, *arguments, **keywords)
            except OSError as error:
                if error.errno == errno.EADDRINUSE and connection.family in INTERNET:
                    self._note(arguments[0][1], "taken")
                elif error.errno == errno.EINPROGRESS and connection.family in INTERNET:  # as under asyncio
                    look(connection, None, *arguments)
                raise
            if connection.family in INTERNET and not keywords:
                look(connection, result, *arguments)
            return result

        setattr(socket.socket, name, watched)

    def _note(self, number: int, what: str) -> None:
        if Port(number, what) not in self._noted:
            self._noted.add(Port(number, what))
            self._ledger.note(Port(number, what))

    def _count(self, connection: Any, data: Any) -> None:
        try:
            status = STATUS.match(memoryview(data).cast("B")[:STATUS_LENGTH].tobytes())
            if not (status and connection.getpeername()[0].startswith(NEARBY)):
                return
        except (TypeError, OSError):
            return
        is_good = status.group(1) < b"4"
        self._has_had_a_good_answer |= is_good
        # A server that is still starting may refuse any number of polls.
        name = "good" if is_good else "bad" if self._has_had_a_good_answer else "bad at first"
        self._ledger.counts[self._ledger.row("answers", name) + RUNS] += 1
