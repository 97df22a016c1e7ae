"""What NVML says of this machine's NVIDIA cards. Any question may go unanswered, on some card, driver or sandbox."""

import contextlib
import os
from dataclasses import dataclass
from functools import cache
from typing import Any

import psutil

from bisector.model.measurement import Gpu

THROTTLES = {0x4: "power cap", 0x8: "hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "power brake"}
"""NVML's reasons for lowered clocks. Being idle, or held at a user's own setting, is not throttling."""
THROTTLE_QUESTIONS = ("DeviceGetCurrentClocksThrottleReasons", "DeviceGetCurrentClocksEventReasons")
"""Old drivers have only the first name, and NVIDIA is removing it."""
PROCESS_QUESTIONS = ("DeviceGetComputeRunningProcesses", "DeviceGetComputeRunningProcesses_v2")
"""Drivers before 510 have only the second."""
SM_CLOCK, EXCLUSIVE_PROCESS, MIG_ENABLED = 1, 3, 1
"""NVML's own constants."""


@cache
def library() -> tuple[Any, str]:
    """The module `pynvml`, or None and why."""
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return None, f"the NVIDIA driver did not answer ({error})"
    return pynvml, ""


def _ask(question: str, *arguments: Any) -> Any:
    """None where there is no answer."""
    nvml = library()[0]
    function = getattr(nvml, f"nvml{question}", None)
    if function is None:
        return None
    try:
        return function(*arguments)
    except nvml.NVMLError:
        return None


def _first_answer(questions: tuple[str, ...], handle: Any) -> Any:
    answers = (_ask(question, handle) for question in questions)
    return next((answer for answer in answers if answer is not None), None)


def cuda_version() -> str:
    number = _ask("SystemGetCudaDriverVersion") or _ask("SystemGetCudaDriverVersion_v2")
    return f"{number // 1000}.{number % 1000 // 10}" if number else ""


def _is_ours(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        return pid == os.getpid() or any(parent.pid == os.getpid() for parent in psutil.Process(pid).parents())
    return False


@dataclass(frozen=True)
class Device:
    """A card, or a MIG slice of one."""

    uuid: str
    handle: Any
    card: Any
    """The handle of the whole card, which alone knows its clocks and its capability."""

    @property
    def is_slice(self) -> bool:
        return self.uuid.startswith("MIG-")

    def capability(self) -> tuple[int, ...]:
        return tuple(_ask("DeviceGetCudaComputeCapability", self.card) or ())

    def slices(self) -> list["Device"]:
        mode = _ask("DeviceGetMigMode", self.card)
        places = _ask("DeviceGetMaxMigDeviceCount", self.card) if mode and mode[0] == MIG_ENABLED else 0
        handles = (_ask("DeviceGetMigDeviceHandleByIndex", self.card, place) for place in range(places or 0))
        named = ((_ask("DeviceGetUUID", handle), handle) for handle in handles if handle is not None)
        return [Device(uuid, handle, self.card) for uuid, handle in named if uuid]

    def throttled(self) -> set[str]:
        reasons = _first_answer(THROTTLE_QUESTIONS, self.card) or 0
        return {name for bit, name in THROTTLES.items() if reasons & bit}

    def describe(self) -> Gpu:
        """Call it while none of our probes runs. In a container NVML gives ids by which ours cannot be told."""
        memory = _ask("DeviceGetMemoryInfo", self.handle)
        processes = _first_answer(PROCESS_QUESTIONS, self.handle) or []
        return Gpu(
            name=_ask("DeviceGetName", self.handle) or _ask("DeviceGetName", self.card) or "NVIDIA GPU",
            uuid=self.uuid,
            driver=_ask("SystemGetDriverVersion") or "",
            memory=memory.total if memory else 0,
            free=memory.free if memory else 0,
            clock=_ask("DeviceGetClockInfo", self.card, SM_CLOCK),
            throttled=tuple(sorted(self.throttled())),
            other_users=sum(not _is_ours(process.pid) for process in processes),
            capability=".".join(map(str, self.capability())),
            cuda=cuda_version(),
            exclusive=_ask("DeviceGetComputeMode", self.card) == EXCLUSIVE_PROCESS,
        )


def whole_cards() -> list[Device]:
    """In the order of the bus. Those outside our container or our job's control group are not among them."""
    handles = (_ask("DeviceGetHandleByIndex", index) for index in range(_ask("DeviceGetCount") or 0))
    reachable = [handle for handle in handles if handle is not None]
    return [Device(_ask("DeviceGetUUID", card) or str(number), card, card) for number, card in enumerate(reachable)]
