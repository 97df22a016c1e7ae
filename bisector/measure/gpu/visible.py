"""Which cards a workload gets, by CUDA's own rules for CUDA_VISIBLE_DEVICES."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from bisector.measure.gpu import nvml
from bisector.measure.gpu.nvml import Device
from bisector.model.measurement import Gpu

VISIBLE = "CUDA_VISIBLE_DEVICES"
Variables = Iterable[tuple[str, str]]
"""Those of `--env`, which count before our own."""


@dataclass(frozen=True)
class Given:
    """The cards of one process."""

    uuids: tuple[str, ...]
    visible: str
    """Its CUDA_VISIBLE_DEVICES, outside a container."""
    cuda: str
    """The newest that their driver was made for."""


def why_none() -> str:
    return nvml.library()[1] or f"no card is visible (see {VISIBLE})"


def _as_cuda_counts(whole: Sequence[Device], variables: Mapping[str, str]) -> list[Device]:
    """Unless told otherwise, CUDA puts the fastest card first. We take the newest for that."""
    if variables.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID":
        return list(whole)
    return sorted(whole, key=Device.capability, reverse=True)


def _named(name: str, whole: Sequence[Device]) -> Device | None:
    """One entry: a number, or as much of a UUID as is unique. A card in MIG mode stands for its first slice."""
    if name.startswith("MIG-"):
        slices = [piece for card in whole for piece in card.slices()]
        found = [piece for piece in slices if piece.uuid.startswith(name)]
        # NVML may not list slices for this user, and does not know them by their old form, MIG-GPU-UUID/1/0.
        if whole and not found and (not slices or name.startswith("MIG-GPU-")):
            return replace(next((card for card in whole if card.uuid in name), whole[0]), uuid=name)
    elif number := re.match(r"\+?\d+", name):
        found = list(whole[int(number[0]) :][:1])
    else:
        found = [card for card in whole if name.startswith("GPU-") and card.uuid.startswith(name)]
    if len(found) != 1:
        return None
    return found[0] if found[0].is_slice else next(iter(found[0].slices()), found[0])


def _listed(visible: str, whole: Sequence[Device]) -> list[Device]:
    """An invalid entry ends the list, and a repeated one voids it."""
    found: dict[str, Device] = {}
    for name in visible.split(","):
        device = _named(name.strip(), whole)
        if device is None:
            break
        if device.uuid in found:
            return []
        found[device.uuid] = device
    return list(found.values())


@cache
def least_busy_first() -> tuple[Device, ...]:
    """In the same order for as long as this process lives. CUDA takes whole cards, or else a single slice."""

    def load(device: Device) -> tuple[int, int]:
        card = device.describe()
        return card.other_users, -card.free

    whole = nvml.whole_cards()
    if undivided := [card for card in whole if not card.slices()]:
        return tuple(sorted(undivided, key=load))
    return tuple(sorted((piece for card in whole for piece in card.slices()), key=load)[:1])


def devices(variables: Variables = ()) -> list[Device]:
    """Those that a workload gets, in its order."""
    settings = os.environ | dict(variables)
    if VISIBLE not in settings:
        return list(least_busy_first())
    return _listed(settings[VISIBLE], _as_cuda_counts(nvml.whole_cards(), settings))


def cards(variables: Variables = ()) -> list[Gpu]:
    """Read them while none of our probes runs."""
    return [device.describe() for device in devices(variables)]


def given(variables: Variables = ()) -> Given | None:
    settings = os.environ | dict(variables)
    found = devices(settings.items())
    if not found:
        return None
    uuids = tuple(device.uuid for device in found)
    # Some launchers can read only numbers, and on a machine with one card a number cannot mislead.
    is_the_only_card = len(nvml.whole_cards()) == 1 and not found[0].is_slice
    visible = settings.get(VISIBLE, "0" if is_the_only_card else ",".join(uuids))
    return Given(uuids, visible, nvml.cuda_version())
