"""Watches imports: times those of the package under test, and tells when a framework has loaded."""

import importlib.machinery
import os
import sys
import threading
from typing import Any, Callable, List, Optional, Sequence, Set

from . import clock

NO_TIME = (0.0, 0.0, 0.0)
"""An empty span."""


class Imports:
    def __init__(self, modules: Sequence[str], on_load: Callable[[str], None], enter: Callable[[str], str]) -> None:
        self.span: Optional[List[float]] = None
        self.compiled = 0
        self._modules, self._on_load, self._enter = set(modules), on_load, enter
        self._inside, self._thread = False, threading.get_ident()
        # The interpreter calls this function only for a module that is not loaded yet. Replacing
        # `__import__` would also tax every import statement inside a timed function.
        bootstrap: Any = sys.modules["_frozen_importlib"]
        self._find_and_load, bootstrap._find_and_load = bootstrap._find_and_load, self._load
        self._count_compiling()

    def _count_compiling(self) -> None:
        loader: Any = importlib.machinery.SourceFileLoader
        original = loader.source_to_code

        def source_to_code(this: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
            if "site-packages" in str(path):
                self.compiled += 1
            return original(this, data, path, *args, **kwargs)

        loader.source_to_code = source_to_code

    def _load(self, name: str, *args: Any, **kwargs: Any) -> Any:
        ours = name.partition(".")[0] in self._modules and threading.get_ident() == self._thread
        if self._inside or not ours:
            module = self._find_and_load(name, *args, **kwargs)
            self._on_load(name)
            return module
        self._inside = True
        outer_phase = self._enter("import")
        start = clock.start()
        try:
            module = self._find_and_load(name, *args, **kwargs)
            self._on_load(name)
            return module
        finally:
            self.span = [a + b for a, b in zip(self.span or NO_TIME, clock.since(start))]
            self._inside = False
            self._enter(outer_phase)


def loaded() -> List[str]:
    """The entries at the top of site-packages that a module or a mapped library comes from."""
    with open("/proc/self/maps", errors="replace") as maps:
        files = {line.rstrip("\n") for line in maps}
    for module in list(sys.modules.values()):
        # Not getattr: that would wake lazy modules.
        try:
            files.add(str(object.__getattribute__(module, "__dict__").get("__file__")))
        except AttributeError:
            continue
    found: Set[str] = set()
    for file in files:
        parts = file.split("-packages" + os.sep, 1)
        if len(parts) == 2:
            found.add(parts[1].split(os.sep)[0])
    return sorted(found)
