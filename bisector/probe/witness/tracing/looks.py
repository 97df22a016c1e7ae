"""Notes the files that a process turns to. One that it could do without may be a cache."""

import ast
import contextlib
import functools
import importlib
import linecache
import os
import re
import sys
import time
from typing import Any, Callable, Container, Dict, Set

from .ledger import Ledger, Look
from .lines import STANDARD

WATCHED = {
    "read": (("builtins", "open"), ("io", "open"), ("os", "open")),
    "asked": (("os", "stat"), ("os", "access"), ("sqlite3", "connect"), ("sqlite3.dbapi2", "connect")),
    "listed": (("os", "listdir"), ("os", "scandir")),
}
ABILITIES = ("supports_fd", "supports_dir_fd", "supports_follow_symlinks", "supports_effective_ids")
"""shutil looks for os's functions in these sets."""
NO_DATA = ("/proc/", "/sys/", "/dev/", STANDARD)
IN_PACKAGES = re.compile(r"/(site|dist)-packages/")
CODE = (".py", ".pyc", ".pyi", ".so")
ONLY_PREPARING, FRAMES_TO_THEM = {"makedirs", "mkdir", "resolve"}, 5
"""These ask for a folder, and nothing depends on the answer."""
MOST_PATHS = 5000
EVERY_LINE = range(sys.maxsize)

_stat = os.stat


class _Watched:
    """An object and not a function, so that it does not become a method where a class holds it, as `open` does not."""

    def __init__(self, function: Any, look: Callable[..., None]) -> None:
        self.__wrapped__, self.__name__, self.__module__ = function, function.__name__, function.__module__
        self._look = look

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with contextlib.suppress(TypeError, ValueError, OSError):  # a descriptor, or no path at all
            self._look(*arguments, **keywords)
        return self.__wrapped__(*arguments, **keywords)

    def __reduce__(self) -> str:
        return str(self.__name__)


class Looks:
    def __init__(self, ledger: Ledger, probe: str) -> None:
        self._ledger, self._probe = ledger, probe
        self._seen: Dict[str, Set[str]] = {}

    def begin(self) -> None:
        for how, holders in WATCHED.items():
            for module, name in holders:
                with contextlib.suppress(ImportError):
                    holder = importlib.import_module(module)
                    function = getattr(holder, name)
                    watched = _Watched(function, functools.partial(self._look, how))
                    setattr(holder, name, watched)
                    for ability in (getattr(os, ability) for ability in ABILITIES):
                        ability.update([watched] if function in ability else [])

    def _look(self, how: str, path: Any = ".", mode: Any = "r", *_: Any, **keywords: Any) -> None:
        path = os.path.abspath(os.fsdecode(keywords.get("file", keywords.get("database", path))))
        if (path + os.sep).startswith(NO_DATA) or IN_PACKAGES.search(path + os.sep) or path.endswith(CODE):
            return
        if keywords.get("dir_fd") is not None:
            return
        if how == "read" and ("w" in mode or "x" in mode if isinstance(mode, str) else mode & os.O_TRUNC):
            how = "emptied"
        elif how == "read" and ("a" in mode and "+" not in mode if isinstance(mode, str) else mode & os.O_WRONLY):
            return
        if how in self._seen.get(path, ()) or len(self._seen) >= MOST_PATHS or _is_only_preparing():
            return
        is_first = path not in self._seen
        self._seen.setdefault(path, set()).add(how)
        try:
            was_there = bool(_stat(path))
        except OSError:
            was_there = False
        if how == "read" and was_there and is_first and not self._would_be_caught():
            how = "needed"
        self._ledger.note(Look(time.time(), path, how, was_there))

    def _would_be_caught(self) -> bool:
        """Whether an error here could be handled. If not, the program cannot do without the file."""
        frame: Any = sys._getframe()
        while frame.f_code.co_filename.startswith(self._probe):
            frame = frame.f_back
            if frame is None:
                return False
        while frame and not frame.f_code.co_filename.startswith(self._probe):
            if frame.f_lineno in _guarded_lines(frame.f_code.co_filename):
                return True
            frame = frame.f_back
        return False


def _is_only_preparing() -> bool:
    frame: Any = sys._getframe(3)
    for _ in range(FRAMES_TO_THEM):
        if frame is None or frame.f_code.co_name in ONLY_PREPARING:
            return frame is not None
        frame = frame.f_back
    return False


@functools.lru_cache(maxsize=None)
def _guarded_lines(file: str) -> Container[int]:
    """Those inside a `try` that has an `except`, or a `with suppress`."""
    lines = linecache.getlines(file)
    try:
        tree = ast.parse("".join(lines))
    except (SyntaxError, ValueError, RecursionError):
        return EVERY_LINE
    if not lines and not file.startswith("<frozen"):
        return EVERY_LINE
    found: Set[int] = set()
    for node in ast.walk(tree):
        suppresses = isinstance(node, ast.With) and "suppress" in lines[node.lineno - 1]
        if suppresses or getattr(node, "handlers", None):
            inner = [part.lineno for item in node.body for part in ast.walk(item) if hasattr(part, "lineno")]  # type: ignore[attr-defined]
            found.update(range(min(inner), max(inner) + 1))
    return found
