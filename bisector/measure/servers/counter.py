"""Stands between a client and its server while nothing is timed, and counts the answers that pass.

So failed requests are seen whatever the client prints, and whatever the server is written in.
"""

import asyncio
import contextlib
import re
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

HTTP_REQUEST = re.compile(rb"[A-Z]{3,7} \S+ HTTP/1")
STATUS = re.compile(rb"(?:HTTP/1\.[01] 1\d\d.*?\r\n\r\n)?HTTP/1\.[01] (\d{3})", re.DOTALL)
"""After a `100 Continue`, if that came with it."""
NO_ANSWER, NOT_HTTP = 599, 0
"""Stand among the statuses."""
READ_SIZE, BACKLOG = 1 << 16, 4096
PAUSE, LONG_POLL = 0.1, 2.0
"""Seconds of silence that end a connection's turn: between requests, and while it waits for an answer."""


@dataclass
class Traffic:
    statuses: Counter[int] = field(default_factory=Counter)
    """In the order in which each first came."""

    @property
    def requests(self) -> int:
        return self.statuses.total()

    def with_a_status_from(self, lowest: int) -> int:
        return sum(count for status, count in self.statuses.items() if status >= lowest)


@dataclass
class _Turn:
    """A connection keeps it while it is busy. Were it passed on with each request, a server with a thread for each
    connection would have all the others wait in `recv`."""

    lock: asyncio.Lock | None
    """None where connections take no turns."""
    _lapse: asyncio.TimerHandle | None = None
    """While it has the turn."""

    async def take(self) -> None:
        if self.lock and not self._lapse:
            await self.lock.acquire()
            self._lapse = asyncio.get_running_loop().call_later(PAUSE, self.end)

    def keep_for(self, seconds: float) -> None:
        if self._lapse:
            self._lapse.cancel()
            self._lapse = asyncio.get_running_loop().call_later(seconds, self.end)

    def end(self) -> None:
        if self.lock and self._lapse:
            self._lapse.cancel()
            self._lapse = None
            self.lock.release()


@dataclass
class _Connection:
    traffic: Traffic
    turn: _Turn
    request: bytes = b""
    """The start of one that has no answer yet."""
    is_http: bool = False

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, are_answers: bool) -> None:
        with contextlib.suppress(OSError):
            while data := await source.read(READ_SIZE):
                if not are_answers:
                    await self.turn.take()
                (self._note_an_answer if are_answers else self._note_a_request)(data)
                self.turn.keep_for(LONG_POLL if self.request else PAUSE)
                sink.write(data)
                await sink.drain()
        if are_answers and self.request and self.is_http:
            self.traffic.statuses[NO_ANSWER] += 1
        elif not are_answers and self.request:
            self.request = b""  # a client that runs for a set time hangs up on its last requests
            if self.turn.lock and self.is_http:
                return  # told of that, a server would do their work all at once, and send no answer to count
        with contextlib.suppress(OSError):
            sink.write_eof()

    def _note_a_request(self, data: bytes) -> None:
        is_http = bool(HTTP_REQUEST.match(data))
        self.is_http |= is_http
        if is_http or not self.is_http:
            self.request = data

    def _note_an_answer(self, data: bytes) -> None:
        if not self.is_http and self.request:
            self.traffic.statuses[NOT_HTTP] += 1
            self.request = b""
        elif self.is_http and (found := STATUS.match(data)) and int(found[1]) != 100:
            self.traffic.statuses[int(found[1])] += 1
            self.request = b""


@contextlib.contextmanager
def counting(server_port: int, in_turns: bool = False) -> Iterator[tuple[int, Traffic]]:
    """The port for the client, and what has passed. `in_turns`, the server gets one connection's requests at a time."""
    traffic, relays, lock = Traffic(), [], asyncio.Lock() if in_turns else None

    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        relays.append(asyncio.current_task())  # the loop alone would let one that waits be collected
        with contextlib.closing(to_client), contextlib.suppress(asyncio.CancelledError):
            await (turn := _Turn(lock)).take()
            for address in ("127.0.0.1", "::1"):
                with contextlib.suppress(OSError):
                    from_server, to_server = await asyncio.open_connection(address, server_port)
                    break
            else:
                traffic.statuses[NO_ANSWER] += 1
                return
            with contextlib.closing(to_server):
                one = _Connection(traffic, turn)
                await asyncio.gather(one.carry(from_client, to_server, False), one.carry(from_server, to_client, True))
            turn.end()

    async def serve(listener: socket.socket, until: socket.socket) -> None:
        server = await asyncio.start_server(relay, sock=listener, backlog=BACKLOG)
        await asyncio.get_running_loop().sock_recv(until, 1)
        server.close()

    listener, (until, stop) = socket.create_server(("127.0.0.1", 0), backlog=BACKLOG), socket.socketpair()
    until.setblocking(False)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a body waits 40 ms behind its headers
    port, thread = listener.getsockname()[1], threading.Thread(target=lambda: asyncio.run(serve(listener, until)))
    with until:
        thread.start()
        try:
            yield port, traffic
        finally:
            stop.close()
            thread.join()
