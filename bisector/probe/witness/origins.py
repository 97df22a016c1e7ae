"""Whose code ran: where modules came from, and which interpreters the workload started."""

import contextlib
import functools
import os
import re
import sys
from typing import Any, Dict, List, Sequence

from ..environment import guard
from ..protocol import OriginFacts
from ..runners import plots

PYTHON = re.compile(r"python[\d.]*")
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
    def __init__(self, modules: Sequence[str]) -> None:
        self._modules = modules
        self._sites = list(filter(os.path.isdir, _site_folders()))
        self._installed = _distributions(self._sites)
        self._other_python = ""

    def loaded(self, name: str) -> None:
        plots.loaded(name)
        popen: Any = getattr(sys.modules.get(name), "Popen", None) if name == "subprocess" else None
        if popen is None:
            return
        start = popen.__init__

        @functools.wraps(start)
        def noted(process: Any, args: Any = None, *more: Any, **options: Any) -> None:
            with contextlib.suppress(TypeError, IndexError):
                self._note_program(args.split()[0] if isinstance(args, str) else args[0], options.get("env"))
            start(process, args, *more, **options)

        popen.__init__ = noted

    def _note_program(self, program: Any, variables: Any) -> None:
        program = os.fsdecode(program)
        name = os.path.basename(program)
        if PYTHON.fullmatch(name) or name in self._modules:
            places = [""] if os.sep in program else os.get_exec_path(variables)
            paths = (os.path.abspath(os.path.join(place, program)) for place in places)
            path = next(filter(os.path.isfile, paths), sys.executable)
            if os.path.dirname(path) != os.path.dirname(sys.executable):
                self._other_python = path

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
            other_python=self._other_python,
            uninstalled=min(set(self._installed) - set(_distributions(self._sites)), default=""),
        )
