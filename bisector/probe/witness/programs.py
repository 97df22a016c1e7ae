"""The supervisor's part of the witness: which programs the workload's processes run, and for how long."""

import contextlib
import os
import re
import shutil
import sys
import time
from typing import Dict, List

from .. import processes
from ..protocol import Started

PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


def _program(pid: int) -> str:
    """As it was started. A venv's Python is a link, so the running file does not tell which venv that is."""
    name = processes.text_of("/proc/{}/cmdline".format(pid)).partition("\0")[0]
    if os.sep in name:
        return os.path.normpath(os.path.join(os.readlink("/proc/{}/cwd".format(pid)), name))
    variables = processes.text_of("/proc/{}/environ".format(pid)).split("\0")
    path = next((entry[len("PATH=") :] for entry in variables if entry.startswith("PATH=")), os.defpath)
    return shutil.which(name, path=path) or "" if name else ""


class Programs:
    def __init__(self, worker: int) -> None:
        self._worker = worker
        self._first_seen: Dict[int, float] = {}
        self._started: Dict[int, Started] = {}

    def look(self) -> None:
        now = time.monotonic()
        for pid in set(processes.descendants(os.getpid())) - {self._worker}:
            with contextlib.suppress(OSError):
                seconds = now - self._first_seen.setdefault(pid, now)
                is_python = PYTHON.fullmatch(os.path.basename(os.readlink("/proc/{}/exe".format(pid))))
                path = _program(pid)
                top = os.path.dirname(os.path.dirname(path))
                is_the_candidates = os.path.realpath(top) == os.path.realpath(sys.prefix) or path == sys.executable
                is_an_environment = any(os.path.exists(os.path.join(top, mark)) for mark in MARKS_OF_AN_ENVIRONMENT)
                if path and (is_python or is_the_candidates):
                    self._started[pid] = Started(pid, path, seconds, is_the_candidates, is_an_environment)

    def seen(self) -> List[Started]:
        return list(self._started.values())
