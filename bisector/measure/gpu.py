"""NVIDIA cards, through NVML."""

import contextlib
import os
from dataclasses import replace
from functools import cache
from typing import Any

from bisector.model.measurement import Gpu

# NVML's reasons for lowered clocks. Being idle, or held at a user's own setting, is not throttling.
THROTTLES = {0x4: "power cap", 0x8: "hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "power brake"}


@cache
def _nvml() -> tuple[Any, str]:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return None, f"the NVIDIA driver did not answer ({error})"
    return pynvml, "no card is visible (see CUDA_VISIBLE_DEVICES)"


def why_none() -> str:
    return _nvml()[1]


def _describe(nvml: Any, handle: Any) -> Gpu:
    memory = nvml.nvmlDeviceGetMemoryInfo(handle)
    names = nvml.nvmlDeviceGetName(handle), nvml.nvmlDeviceGetUUID(handle), nvml.nvmlSystemGetDriverVersion()
    card = Gpu(*names, memory=memory.total, free=memory.free)
    # Not every card or virtual machine answers these.
    with contextlib.suppress(nvml.NVMLError):
        card = replace(card, clock=nvml.nvmlDeviceGetClockInfo(handle, nvml.NVML_CLOCK_SM))
    # Old drivers have only the first name, and NVIDIA is removing it.
    for query in ("nvmlDeviceGetCurrentClocksThrottleReasons", "nvmlDeviceGetCurrentClocksEventReasons"):
        with contextlib.suppress(nvml.NVMLError, AttributeError):
            reasons = getattr(nvml, query)(handle)
            card = replace(card, throttled=tuple(sorted({name for bit, name in THROTTLES.items() if reasons & bit})))
            break
    with contextlib.suppress(nvml.NVMLError):
        card = replace(card, other_users=len(nvml.nvmlDeviceGetComputeRunningProcesses(handle)))
    return card


def cards() -> list[Gpu]:
    """Those that this process may use. Read them while none of our own processes runs."""
    nvml, found = _nvml()[0], []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [name.strip() for name in (visible or "").split(",") if name.strip()]
    for index in range(nvml.nvmlDeviceGetCount() if nvml else 0):
        with contextlib.suppress(nvml.NVMLError):
            card = _describe(nvml, nvml.nvmlDeviceGetHandleByIndex(index))
            if visible is None or str(index) in names or card.uuid.startswith(tuple(names)):
                found.append(card)
            elif names and names[0].startswith("MIG-") and not found:
                found.append(replace(card, uuid=names[0]))
    return found


@cache
def _chosen() -> str | None:
    return next((card.uuid for card in sorted(cards(), key=lambda card: (card.other_users, -card.free))), None)


def read(uuid: str | None) -> Gpu | None:
    return next((card for card in cards() if card.uuid == uuid), None)


def pick() -> Gpu | None:
    """The least busy card, and the same one for as long as this process lives."""
    return read(_chosen())


def worst_of(before: Gpu) -> Gpu:
    """The card now, with any trouble that it showed before."""
    now = read(before.uuid) or before
    throttled = tuple(sorted({*before.throttled, *now.throttled}))
    return replace(now, throttled=throttled, other_users=max(before.other_users, now.other_users))
