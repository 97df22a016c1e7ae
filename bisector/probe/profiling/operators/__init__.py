"""Operators and kernels, from each framework's own profiler.

A file here is named after its framework. Its `watched(module, found)` is a context that adds to `found` a row for
each operator that ran: the kind, the name and the seconds. If it has `watched_in_a_script`, a whole script gets that.
"""

import collections
import contextlib
import importlib
import os
from typing import TYPE_CHECKING, DefaultDict, Iterator, List, Tuple

from ...frameworks import Frameworks
from ...protocol import OperatorRow

if TYPE_CHECKING:
    from ...protocol import OperatorKind

Row = Tuple["OperatorKind", str, float]
NAMES = {name[:-3] for name in os.listdir(os.path.dirname(__file__)) if name.endswith(".py")} - {"__init__"}


def can_list(frameworks: Frameworks) -> bool:
    return not NAMES.isdisjoint(frameworks.adapters)


@contextlib.contextmanager
def watched(frameworks: Frameworks, is_script: bool) -> Iterator[List[OperatorRow]]:
    """Afterwards the list has each operator that ran."""
    rows: List[Row] = []
    totals: List[OperatorRow] = []
    with contextlib.ExitStack() as stack:

        def watch(name: str) -> None:
            if name in NAMES:
                profiler = importlib.import_module("." + name, __name__)
                context = getattr(profiler, "watched_in_a_script" if is_script else "watched", profiler.watched)
                stack.enter_context(context(frameworks.adapters[name].module, rows))

        for name in list(frameworks.adapters):
            watch(name)
        frameworks.on_adapted = watch  # a script has yet to import its framework
        yield totals
        frameworks.on_adapted = None
    seconds: DefaultDict[Tuple["OperatorKind", str], List[float]] = collections.defaultdict(list)
    for kind, name, length in rows:
        seconds[kind, name].append(length)
    totals += [(kind, name, len(lengths), sum(lengths)) for (kind, name), lengths in seconds.items()]
