"""What a process's memory map shows of its use of a card. Nothing else can be asked of a child."""

import contextlib
import time
from typing import TYPE_CHECKING, Tuple

from .. import processes

if TYPE_CHECKING:
    from ..protocol import CardUse

UNIFIED_MEMORY, LIBRARY = b"/dev/nvidia-uvm", b"/libcuda.so"
"""Every CUDA context maps the first. The other device files are mapped by a driver that has only been started."""
WINDOWS_CARD = "/dev/dxg"
"""WSL 2 has only this file. A driver that is started holds it open, with a context or without."""
USES: "Tuple[CardUse, ...]" = ("none", "driver", "started", "context")
"""From the least to the most. `driver` has loaded the library, and `started` may have a context that does not show."""
PAUSE_IN_LOOKS = 50
"""A pause lasts as long as this many looks, so that looking takes a fiftieth of a core."""
LONGEST_PAUSE = 0.5
"""Seconds. Where looks are slow, as on a busy machine, a child must still not come and go between two."""


def use_of_a_card(pid: int) -> "CardUse":
    with contextlib.suppress(OSError), open("/proc/{}/maps".format(pid), "rb") as file:
        maps = file.read()
        if UNIFIED_MEMORY in maps:
            return "context"
        if LIBRARY in maps:
            return "started" if any(name.endswith(WINDOWS_CARD) for name in processes.open_files(pid)) else "driver"
    return "none"


class Children:
    """The most that any of the worker's children was seen to do, as under torchrun or multiprocessing."""

    def __init__(self, supervisor: int, worker: int) -> None:
        self._supervisor, self._worker = supervisor, worker
        self._next_look = 0.0
        self.seen: "CardUse" = "none"

    def look(self) -> None:
        if self.seen == "context":
            return
        began = time.monotonic()
        uses = {use_of_a_card(pid) for pid in processes.descendants(self._supervisor) if pid != self._worker}
        self.seen = max(uses | {self.seen}, key=USES.index)
        self._next_look = began + min(PAUSE_IN_LOOKS * (time.monotonic() - began), LONGEST_PAUSE)

    def look_if_due(self) -> None:
        if time.monotonic() >= self._next_look:
            self.look()
