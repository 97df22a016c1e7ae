"""How long each module took to import, and which module asked for it."""

import time
from _thread import get_ident
from typing import Any, Callable, List

from ..protocol import Callee, GraphRow


class ImportTimes:
    def __init__(self) -> None:
        self.graph: List[GraphRow] = []
        self._open: List[List[Callee]] = []
        """For each import in progress, those that it has made."""
        self._thread = get_ident()

    def __call__(self, load: Callable[[], Any], name: str, importer: str) -> Any:
        if get_ident() != self._thread:
            return load()
        place, start = ("", 0, name), time.perf_counter()
        self._open.append([])
        try:
            return load()
        finally:
            total, inner = time.perf_counter() - start, self._open.pop()
            self.graph.append((place, 1, total - sum(seconds for _, _, seconds in inner), total, inner))
            if self._open:
                self._open[-1].append((place, 1, total))
