"""One adapter for each framework. It applies once the workload has imported that framework."""

import contextlib
import importlib
import os
import sys
from typing import Any, Dict, Iterator, NamedTuple

from .base import Adapter, Tally

_FOLDER = os.path.dirname(__file__)
NAMES = {name[:-3] for name in os.listdir(_FOLDER) if name.endswith(".py")} - {"__init__", "base"}


class Counters(NamedTuple):
    """Totals since the process began. A sync is a read that makes the host wait for the device."""

    compiles: int
    compile_seconds: float
    syncs: int
    sync_seconds: float


class Frameworks:
    def __init__(self) -> None:
        self.adapters: Dict[str, Adapter] = {}
        self.watch("", False)

    def watch(self, path: str, counting: bool) -> None:
        """Counting patches the framework, so it is off unless the counts are wanted."""
        self.counting, self.compiles, self.syncs = counting, Tally(path), Tally(path)

    def loaded(self, name: str) -> None:
        module = sys.modules.get(name) if name in NAMES and name not in self.adapters else None
        if module is None or getattr(module.__spec__, "_initializing", False):
            return
        adapter: Adapter = importlib.import_module("." + name, __name__).ADAPTER(module)
        self.adapters[name] = adapter
        if self.counting:
            with contextlib.suppress(AttributeError, ImportError, TypeError):  # too old to have counters
                adapter.count(self.compiles, self.syncs)

    def follow_results(self) -> bool:
        """Whether `wait` has to be called with each result, as things stand now."""
        return any(adapter.follows_results() for adapter in self.adapters.values())

    def wait(self, result: Any) -> None:
        if result is None:
            return
        # Our own reads and compilations are not the workload's.
        self.compiles.paused = self.syncs.paused = True
        for adapter in self.adapters.values():
            adapter.wait(result)
        self.compiles.paused = self.syncs.paused = False

    def barrier(self) -> None:
        self.compiles.paused = self.syncs.paused = True
        for adapter in self.adapters.values():
            adapter.barrier()
        self.compiles.paused = self.syncs.paused = False

    def late_work(self, result: Any) -> Iterator[None]:
        for adapter in self.adapters.values():
            yield from adapter.late_work(result)

    def counters(self) -> Counters:
        for adapter in self.adapters.values():
            adapter.poll(self.compiles)
        return Counters(self.compiles.count, self.compiles.seconds, self.syncs.count, self.syncs.seconds)

    def facts(self) -> Dict[str, Any]:
        compiles = self.counters().compiles if self.counting and self.adapters else None
        answers = {question: self._ask(question) for question in ("device", "commit", "gpu_memory")}
        devices = set(answers["device"].values()) or ({"gpu"} if _holds_gpu() else set())
        return {
            "device": "gpu" if "gpu" in devices else max(devices, default=None),
            "commits": answers["commit"],
            "gpu_memory": sum(answers["gpu_memory"].values()) if answers["gpu_memory"] else None,
            "compiles": compiles,
            "asked_for_gpu": any(adapter.asked_for_gpu for adapter in self.adapters.values()),
            "lines": {"compile": self.compiles.busiest(), "sync": self.syncs.busiest()},
        }

    def _ask(self, question: str) -> Dict[str, Any]:
        answers = {}
        for name, adapter in self.adapters.items():
            with contextlib.suppress(Exception):  # each era of a framework lacks some of these calls
                answers[name] = getattr(adapter, question)()
        return {name: answer for name, answer in answers.items() if answer is not None}


def _holds_gpu() -> bool:
    """For libraries without an adapter: a CUDA context maps the driver's device files."""
    with open("/proc/self/maps", errors="replace") as maps:
        return any("/dev/nvidia" in line for line in maps)
