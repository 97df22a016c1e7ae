"""Notes two things of the files that an environment's first process opens. It is loaded as `receiving.py` is.

One is a refused write, after which a workload may go on without a word. The other is what the package reads from the
user's cache folder.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

REFUSED, READ = "refused", "read"
"""The files for the notes."""
CACHES = "BISECTOR_CACHES"
"""The user's cache folder."""
OURS = ".bisector/"
"""The environments may be in there too."""
WATCHED = {"open": ("builtins", "io", "_io"), "mkdir": ("os", "posix")}
"""Each function, with the modules that have it."""


def _is_inside(modules):  # type: (list[str]) -> bool
    frame = sys._getframe()  # type: Any
    while frame and getattr(frame.f_globals.get("__spec__"), "name", "").partition(".")[0] not in modules:
        frame = frame.f_back
    return frame is not None


class _Watched:
    """An object and not a function, so that it does not become a method where a class holds it, as `open` does not."""

    def __init__(self, function, note, modules):  # type: (Any, Callable[[str, str], None], list[str]) -> None
        self.__wrapped__, self.__name__, self.__module__ = function, function.__name__, function.__module__
        self._note, self._modules, self._caches = note, modules, os.environ.get(CACHES) or os.devnull

    def __call__(self, *arguments, **keywords):  # type: (object, object) -> object
        try:
            file = self.__wrapped__(*arguments, **keywords)
        except PermissionError as error:
            self._note(REFUSED, "Permission denied: '%s'\n" % os.path.abspath(os.fsdecode(error.filename or "")))
            raise
        path = str(getattr(file, "name", ""))
        if path.startswith(self._caches) and OURS not in path and file.readable() and _is_inside(self._modules):
            self._note(READ, path + "\n")
        return file

    def __reduce__(self):  # type: () -> str
        return str(self.__name__)


def watch(note, modules):  # type: (Callable[[str, str], None], list[str]) -> None
    for name, holders in WATCHED.items():
        watched = _Watched(getattr(sys.modules[holders[0]], name), note, modules)
        for holder in holders:
            setattr(sys.modules[holder], name, watched)


def stop_watching():  # type: () -> None
    """Before the timed calls, which only one side might otherwise pay for."""
    for name, holders in WATCHED.items():
        for holder in holders:
            function = getattr(sys.modules[holder], name)
            if type(function).__name__ == _Watched.__name__:
                setattr(sys.modules[holder], name, function.__wrapped__)
