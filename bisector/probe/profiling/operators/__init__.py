"""Operators and kernels, from each framework's own profiler.

A file here is named after its framework. Its `watched(module, found)` is a context that adds to `found` a row for
each operator that ran: the kind, the name and the seconds.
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
NOT_FOR_SCRIPTS = {"jax"}
"""Its trace has an event for each operation in each turn of a compiled loop, which in a whole script are millions."""


def _names(is_script: bool) -> List[str]:
    return sorted(NAMES - NOT_FOR_SCRIPTS if is_script else NAMES)


def can_list(frameworks: Frameworks, is_script: bool) -> bool:
    return any(name in frameworks.adapters for name in _names(is_script))


@contextlib.contextmanager
def watched(frameworks: Frameworks, is_script: bool) -> Iterator[List[OperatorRow]]:
    """Afterwards the list has each operator that ran."""
    rows: List[Row] = []
    totals: List[OperatorRow] = []
    with contextlib.ExitStack() as stack:

        def watch(name: str) -> None:
            if name in _names(is_script):
                profiler = importlib.import_module("." + name, __name__)
                stack.enter_context(profiler.watched(frameworks.adapters[name].module, rows))

        for name in list(frameworks.adapters):
            watch(name)
        frameworks.on_adapted = watch  # a script has yet to import its framework
        yield totals
        frameworks.on_adapted = None
    seconds: DefaultDict[Tuple["OperatorKind", str], List[float]] = collections.defaultdict(list)
    for kind, name, length in rows:
        seconds[kind, name].append(length)
    totals += [(kind, name, len(lengths), sum(lengths)) for (kind, name), lengths in seconds.items()]
