"""Whose code ran: where modules came from."""

import contextlib
import os
import sys
from typing import Any, Dict, List, Sequence

from ..environment import guard
from ..protocol import OriginFacts

POINTERS = (".pth", ".egg-link", ".egg-info")
"""An editable install has only these in the environment, and its modules elsewhere."""


def _file_of(module: Any) -> str:
    # Not getattr: that would wake lazy modules.
    with contextlib.suppress(AttributeError):
        return str(object.__getattribute__(module, "__dict__").get("__file__") or "")
    return ""


def _site_folders() -> List[str]:
    return [entry for entry in sys.path if entry.startswith(sys.prefix + os.sep) and entry.endswith("-packages")]


def _distributions(folders: Sequence[str]) -> List[str]:
    return [name for folder in folders for name in os.listdir(folder) if name.endswith(".dist-info")]


def loaded() -> List[str]:
    """The entries at the top of site-packages that a module or a mapped library comes from."""
    with open("/proc/self/maps", errors="replace") as maps:
        files = {line.rstrip("\n") for line in maps}
    files.update(map(_file_of, list(sys.modules.values())))
    inside = (file.split("-packages" + os.sep, 1) for file in files)
    return sorted({parts[1].split(os.sep)[0] for parts in inside if len(parts) == 2})


class Origins:
    def __init__(self) -> None:
        self._sites = list(filter(os.path.isdir, _site_folders()))
        self._installed = _distributions(self._sites)

    def _strays(self) -> Dict[str, str]:
        """Modules that the environment has, and that came from somewhere else."""
        homes = tuple(os.path.join(os.path.realpath(home), "") for home in (sys.prefix, os.path.dirname(os.__file__)))
        entries = (name for folder in self._sites for name in os.listdir(folder))
        installed = {name.partition(".")[0] for name in entries if not name.endswith(POINTERS)}
        files = {name: _file_of(sys.modules.get(name)) for name in installed}
        # The environment's own folders may be links into a base environment.
        outside = {name: file for name, file in files.items() if file and not file.startswith(tuple(self._sites))}
        return {name: file for name, file in outside.items() if not os.path.realpath(file).startswith(homes)}

    def facts(self) -> OriginFacts:
        notes: Dict[str, List[str]] = {guard.LOADED: [], guard.PASSED_OVER: [], guard.STRAY: []}
        with contextlib.suppress(OSError), open(os.environ.get(guard.VARIABLE, "").partition("\n")[0], "rb") as lines:
            for line in lines:
                what, _, detail = os.fsdecode(line).rstrip("\n").partition("\t")
                notes[what].append(detail)
        return OriginFacts(
            child_loaded=any(pid != str(os.getpid()) for pid in notes[guard.LOADED]),
            passed_over=min(notes[guard.PASSED_OVER], default=""),
            strays={**dict(note.split(" ", 1) for note in notes[guard.STRAY]), **self._strays()},
            uninstalled=min(set(self._installed) - set(_distributions(self._sites)), default=""),
        )
