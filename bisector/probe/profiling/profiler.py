"""The profile of one process. It is made before the set-up, whose imports, allocations and threads belong to it."""

import os
from typing import TYPE_CHECKING

from .. import processes
from ..environment import guard
from ..protocol import Peak, Round, Trace

if TYPE_CHECKING:
    from ..protocol import ProfileKind
    from ..worker import Worker
    from .call_graph import Profilers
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
            from .call_graph import Profilers

            self._profilers = Profilers()
            self._children = _children_profiled(self._profilers)
            processes.let_a_sampler_attach()

    def trace(self, command: Trace) -> Round:
        worker = self._worker
        worker.enter("call")
        if command.of == "imports":
            if not (worker.function and worker.imports.span):
                worker.call()
            return Round(calls=1, graph=self._import_times.graph)
        from . import calls

        if command.of == "calls":
            return calls.trace_calls(worker, self._profilers, self._children, command.seconds)
        if command.of == "operators":
            return calls.trace_operators(worker, command.seconds)
        return calls.keep_busy(worker, command.seconds)

    def peak(self) -> Peak:
        self._worker.enter("call")
        return Peak(self._allocations.at_the_peak())


def _children_profiled(profilers: "Profilers") -> "Children":
    """The guard of each Python that starts from now on finds the file that this writes."""
    from .children import Children

    notes = os.environ[guard.VARIABLE].partition("\n")[0]
    folder = os.path.join(os.path.dirname(notes), guard.PROFILES[0])
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, guard.PROFILES[1]), "wb") as file:
        file.write(os.fsencode(os.path.dirname(__file__)))
    return Children(folder, profilers)
