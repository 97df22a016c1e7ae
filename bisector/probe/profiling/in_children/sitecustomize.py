"""Profiles a Python that the workload starts. This folder is on PYTHONPATH only while a profile is taken."""

import atexit
import contextlib
import os
import sys

VARIABLE = "BISECTOR_PROFILES"
"""The folder for the children's profiles. `profiling.py` sets it."""


def _profile_until_exit(folder):  # type: (str) -> None
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "call_graph.py")
    loaded = {}  # type: dict[str, type]
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), loaded)
    profilers = loaded["Profilers"]()

    def write():  # type: () -> None
        profilers.disable()
        import json

        with contextlib.suppress(OSError), open(os.path.join(folder, "%d.json" % os.getpid()), "w") as file:
            json.dump(profilers.graph(), file)

    atexit.register(write)
    profilers.enable()


sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)  # the one that this hides
except ImportError:
    sys.modules[__name__] = _this
if VARIABLE in os.environ:
    _profile_until_exit(os.environ[VARIABLE])
