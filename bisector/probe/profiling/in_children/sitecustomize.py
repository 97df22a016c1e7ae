"""Profiles a Python that the workload starts. This folder is on PYTHONPATH only in a process that is being profiled."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401


def _loaded(name):  # type: (str) -> dict[str, Any]
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), name)
    names = {}  # type: dict[str, object]
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), names)
    return names


sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)  # the one that this hides
except ImportError:
    sys.modules[__name__] = _this
_children = _loaded("children.py")
if _children["VARIABLE"] in os.environ:
    _children["Children"](os.environ[_children["VARIABLE"]], _loaded("call_graph.py")["Profilers"]()).be_one()
