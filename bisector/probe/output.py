"""The workload's output, in bounded memory."""

import re
from typing import Optional

KEPT = 32 * 1024
"""Bytes from the start, and again from the end."""
LONGEST_LINE = 64 * 1024
"""Bytes of an unfinished line that are kept for the pattern. A progress bar may never end its line."""


class Output:
    def __init__(self, pattern: str) -> None:
        self.pattern = re.compile(pattern, re.MULTILINE) if pattern else None
        self.match: Optional[str] = None
        self.head = self.tail = self.partial = b""
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = KEPT - len(self.head)
        self.head += data[:room]
        self.tail = (self.tail + data[room:])[-KEPT:]
        if self.pattern:
            lines, _, rest = (self.partial + data).rpartition(b"\n")
            self.partial = rest[-LONGEST_LINE:]
            self._search(lines)

    def _search(self, data: bytes) -> None:
        if self.pattern and data:
            for match in self.pattern.finditer(data.decode("utf-8", "replace").replace("\r", "\n")):
                self.match = next((group for group in match.groups() if group), match.group(0))

    def last_match(self) -> Optional[str]:
        self._search(self.partial)
        return self.match

    def text(self) -> str:
        dropped = self.size - len(self.head) - len(self.tail)
        gap = "\n[{} bytes left out]\n".format(dropped).encode() if dropped else b""
        return (self.head + gap + self.tail).decode("utf-8", "replace")
