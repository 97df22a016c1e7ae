"""One try at downloading a file: on one connection, and on several where that proves slow."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import requests

from bisector.provision.activity import Task
from bisector.provision.http import Http, Incomplete

CHUNK, PIECE = 1 << 18, 4 << 20
SLOW = 50e6
"""Bytes a second. Above this, the limit is seldom the connection."""
TRIAL = 0.5
"""Seconds before a connection is judged."""
HELPERS = 5
Pace = Callable[[bool], None]
"""Called between chunks, and may wait or raise. It is told whether this transfer can fill the link by itself."""


@dataclass
class Transfer:
    """The first connection reads from the front. Helpers take pieces off the back, until they meet it."""

    http: Http
    url: str
    out: int
    """The open file."""
    task: Task
    pace: Pace
    may_split: bool
    _front: int = 0
    _back: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _over: bool = False

    def receive(self, response: requests.Response) -> str:
        """Returns the file's SHA-256."""
        size = self._back = int(response.headers.get("Content-Length", 0))
        checksum, began = hashlib.sha256(), time.monotonic()
        self.may_split &= size > PIECE
        helpers: list[Future[None]] = []
        with ThreadPoolExecutor(HELPERS + 1) as pool:
            try:
                for chunk in self._write(response, 0):
                    checksum.update(chunk)
                    with self._lock:
                        self._front += len(chunk)
                    if helpers and self._front >= self._back:
                        break
                    spent = time.monotonic() - began
                    if self.may_split and not helpers and spent > TRIAL and self._front < SLOW * spent:
                        asked = pool.submit(self._ask_for_a_part)
                        helpers = [pool.submit(self._help, asked) for _ in range(HELPERS)]
                response.close()
                if self._front < self._back:
                    raise Incomplete("the transfer was cut short")
                for helper in helpers:
                    helper.result()
            finally:
                self._over = True
        for offset in range(self._front, size if helpers else 0, PIECE):
            checksum.update(os.pread(self.out, PIECE, offset))
        return checksum.hexdigest()

    def _write(self, response: requests.Response, offset: int) -> Iterator[bytes]:
        for chunk in response.iter_content(CHUNK):
            self.pace(self.may_split)
            rest = memoryview(chunk)
            while rest:
                written = os.pwrite(self.out, rest, offset)
                rest, offset = rest[written:], offset + written
            self.task.done += len(chunk)
            yield chunk

    def _ask_for_a_part(self) -> None:
        """A server need not say that it serves parts, and mirrors often do not."""
        try:
            with self.http.get(self.url, stream=True, part=range(1)) as response:
                self.may_split = response.status_code == 206
        except requests.RequestException:
            self.may_split = False

    def _help(self, asked: Future[None]) -> None:
        asked.result()
        while self.may_split and not self._over:
            with self._lock:
                start, end = max(self._back - PIECE, self._front), self._back
                if end - start < CHUNK:
                    return
                self._back = start
            with self.http.get(self.url, stream=True, part=range(start, end)) as response:
                if not response.headers.get("Content-Range", "").startswith(f"bytes {start}-{end - 1}/"):
                    raise Incomplete("the server refused a part of the file")
                if sum(map(len, self._write(response, start))) != end - start:
                    raise Incomplete("the transfer was cut short")
