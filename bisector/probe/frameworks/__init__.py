"""One adapter for each framework. It applies once the workload has imported that framework."""

import contextlib
import importlib
import os
import re
import sys
from _thread import get_ident
from typing import TYPE_CHECKING, Any, Callable, Collection, Dict, Iterator, NamedTuple, Optional

from ..gpu import mappings
from ..protocol import CardFacts, Context, FrameworkFacts
from ..witness import imports
from .base import Adapter, Tally

if TYPE_CHECKING:
    from ..gpu.driver import Driver

_FOLDER = os.path.dirname(__file__)
NAMES = {name[:-3] for name in os.listdir(_FOLDER) if name.endswith(".py")} - {"__init__", "base"}
GPU_LIBRARIES = {"cupy", "numba", "onnxruntime"}
"""Their adapters only tell of the card, so on the CPU they are left out."""
DRIVER_CLIENTS = {"pycuda", "warp", "taichi", "tensorrt", "rmm"}
"""Libraries with no adapter. Beside one of these, a context is not put down to a framework's start-up."""
VISIBLE = "CUDA_VISIBLE_DEVICES"


class Counters(NamedTuple):
    """Totals since the process began. A sync is a read that makes the host wait for the device."""

    compiles: int
    compile_seconds: float
    syncs: int
    sync_seconds: float


class Frameworks:
    def __init__(self, path: str, counting: bool = False) -> None:
        """`path` is the workload's. Counting patches the framework, so it is off unless the counts are wanted."""
        self.counting, self.compiles, self.syncs = counting, Tally(path), Tally(path)
        self.adapters: Dict[str, Adapter] = {}
        self.driver: Optional["Driver"] = None
        """None on the CPU."""
        self.on_adapted: Optional[Callable[[str], None]] = None
        self._process, self._thread = os.getpid(), get_ident()
        self._visible = os.environ.get(VISIBLE)
        self._watches_memory = False
        self._before_exit: Dict[str, Dict[str, Any]] = {}
        """For each question, the answers that exit functions would erase."""

    def expect_a_gpu(self, watch_memory: bool) -> None:
        from ..gpu.driver import Driver

        self.driver, self._watches_memory = Driver(), watch_memory

    def loaded(self, name: str) -> None:
        if self.driver or name not in GPU_LIBRARIES:
            self._adapt(name)
        if self._watches_memory:
            for adapter in self.adapters.values():
                adapter.watch_memory()

    def _adapt(self, name: str) -> None:
        module = sys.modules.get(name) if name in NAMES and name not in self.adapters else None
        if module is None or imports.is_loading(name):
            return
        adapter: Adapter = importlib.import_module("." + name, __name__).ADAPTER(module)
        self.adapters[name] = adapter
        if self.on_adapted:
            self.on_adapted(name)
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
        if self.driver:  # last, since a framework may hold work that the driver has not seen yet
            self.driver.wait()
        self.compiles.paused = self.syncs.paused = False

    def may_wait_here(self) -> bool:
        """For a wait inside the workload's own code.

        A forked child cannot use what its parent has started, and another thread cannot tell that a capture is under
        way. So each waits only if it works on a card itself.
        """
        is_elsewhere = os.getpid() != self._process or (self.driver and get_ident() != self._thread)
        if is_elsewhere and not (self.driver and self.driver.is_used_by_this_thread()):
            return False
        if self.driver:
            self.driver.look()
        self._tell_of_contexts()
        return not any(adapter.is_recording() for adapter in self.adapters.values())

    def is_ready_to_wait(self) -> bool:
        return all(adapter.is_ready_to_wait() for adapter in self.adapters.values())

    def find_devices(self) -> bool:
        """Whether the barrier now covers more than it did. This runs off the clock."""
        found = [adapter.find_devices() for adapter in self.adapters.values()]
        return bool(self.driver and self.driver.find()) or any(found)

    def late_work(self, result: Any) -> Iterator[None]:
        if self.find_devices():
            self.barrier()
            yield
        for adapter in self.adapters.values():
            yield from adapter.late_work(result)

    def counters(self) -> Counters:
        for adapter in self.adapters.values():
            adapter.poll(self.compiles)
        return Counters(self.compiles.count, self.compiles.seconds, self.syncs.count, self.syncs.seconds)

    def before_exit(self) -> None:
        """A script's exit functions run before `facts` is asked."""
        for name, adapter in self.adapters.items():
            for question in adapter.forgets_at_exit:
                with contextlib.suppress(Exception):
                    self._before_exit.setdefault(question, {})[name] = getattr(adapter, question)()

    def facts(self) -> FrameworkFacts:
        can_count = self.counting and set(self.adapters) - GPU_LIBRARIES
        compiles = self.counters().compiles if can_count else None
        self._tell_of_contexts()
        memory, device = self._ask("gpu_memory"), self._device()
        lines = {"compile": self.compiles.busiest(), "sync": self.syncs.busiest()}
        return FrameworkFacts(
            device=device,
            commits=self._ask("commit"),
            gpu_memory=sum(memory.values()) if memory else None,
            compiles=compiles,
            asked_for_gpu=any(adapter.asked_for_gpu for adapter in self.adapters.values()),
            busiest_lines={kind: line for kind, line in lines.items() if line},
            cards=self._about_the_cards(device) if self.driver else None,
        )

    def _tell_of_contexts(self) -> None:
        for adapter in self.adapters.values():
            adapter.contexts = [device for device in self._contexts() if device is not None]

    def _contexts(self) -> Collection[Optional[int]]:
        return self.driver.used if self.driver else ()

    def _device(self) -> Optional[str]:
        has_started_up = any(self._ask("opens_contexts").values())
        devices = set(self._ask("device").values())
        if self._contexts() and (not has_started_up or DRIVER_CLIENTS.intersection(sys.modules)):
            return "gpu"
        if not devices and mappings.use_of_a_card(os.getpid()) == "context":  # another thread's own
            return "gpu"
        return "gpu" if "gpu" in devices else max(devices, default=None)

    def _about_the_cards(self, device: Optional[str]) -> CardFacts:
        """Asking a framework for a GPU may start the driver, so this comes last."""
        assert self.driver
        visible = os.environ.get(VISIBLE)
        is_as_given = visible == self._visible
        hides_the_cards = not is_as_given and visible is not None and not re.match(r"\s*(\d|GPU-|MIG-)", visible)
        chose_the_cpu = hides_the_cards or any(self._ask("chose_the_cpu").values())
        return CardFacts(
            contexts=[
                Context(number if is_as_given else None, self.driver.uuid(number))
                for number in sorted(self.driver.used, key=str)
            ],
            chose_the_cpu=chose_the_cpu,
            refusals={} if device == "gpu" or chose_the_cpu else self._ask("refusal"),
            built_for=max(self._ask("built_for").values(), default=""),
        )

    def _ask(self, question: str) -> Dict[str, Any]:
        answers = {}
        for name, adapter in self.adapters.items():
            with contextlib.suppress(Exception):  # each era of a framework lacks some of these calls
                answers[name] = getattr(adapter, question)()
        answers.update(self._before_exit.get(question, {}))
        return {name: answer for name, answer in answers.items() if answer is not None}
