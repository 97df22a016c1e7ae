"""The profile of one process. It is made before the set-up, whose imports, allocations and threads belong to it."""

import importlib.util
import os
import sys
from typing import TYPE_CHECKING, ContextManager, List

from .. import processes
from ..announcing import announce, beside_the_notes
from ..environment import guard
from ..protocol import Peak, Round, Trace, files

if TYPE_CHECKING:
    from ..protocol import ProfileKind
    from ..worker import Worker
    from .children import Children


class Profiler:
    """It imports only what its kind needs, since a module that we have loaded is missing from a profile of imports."""

    def __init__(self, worker: "Worker", kind: "ProfileKind") -> None:
        self._worker = worker
        if kind == "imports":
            from .import_times import ImportTimes

            self._import_times = worker.imports.around = ImportTimes()
        elif kind == "allocations":
            from .allocations import Allocations

            self._allocations = worker.imports.around = Allocations()
        else:
            self._children = _children_profiled()
            _have_xla_dump()
            processes.let_a_sampler_attach()

    def trace(self, command: Trace) -> Round:
        worker = self._worker
        worker.enter("call")
        if command.of == "imports":
            if not (worker.function and worker.imports.span):
                worker.call()
            return Round(calls=1, graph=self._import_times.graph)
        from . import calls

        if command.of == "requests":
            return calls.trace_requests(self._children)
        if command.of == "calls":
            return calls.trace_calls(worker, self._children, command.seconds)
        if command.of == "operators":
            return calls.trace_operators(worker, command.seconds)
        return calls.keep_busy(worker, command.seconds)

    def around_steps(self, command: Trace) -> ContextManager[List[Round]]:
        """Afterwards, the list holds the round."""
        from . import calls

        self._children.keep_to(processes.descendants(os.getpid()))
        return calls.around_steps(self._worker, self._children, command)

    def peak(self) -> Peak:
        self._worker.enter("call")
        return Peak(self._allocations.at_the_peak())


def _children_profiled() -> "Children":
    """The guard of each Python that starts from now on finds the file that this writes."""
    from . import children

    if children.own:  # it is such a Python, and has come to lead a job
        return children.own
    folder = beside_the_notes(guard.PROFILES[0])
    announce(folder, guard.PROFILES[1], None)
    return children.Children(folder)


def _have_xla_dump() -> None:
    """The programs that it compiles from now on, also in the processes that this one starts."""
    flags = os.environ.get("XLA_FLAGS", "")
    if "jax" not in sys.modules and "xla_dump" not in flags and importlib.util.find_spec("jax"):
        folder = beside_the_notes(files.XLA_DUMPS)
        if len(folder.split()) == 1:  # its flags are parted by spaces
            os.environ["XLA_FLAGS"] = "{} --xla_dump_to={} --xla_dump_hlo_as_text".format(flags, folder).strip()
