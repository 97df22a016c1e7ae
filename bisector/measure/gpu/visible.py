"""Which cards a workload gets, by CUDA's own rules for CUDA_VISIBLE_DEVICES. The choice is the user's alone."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bisector.measure.gpu import nvml
from bisector.measure.gpu.nvml import Device
from bisector.model.measurement import Gpu

VISIBLE, ORDER = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"
Variables = Iterable[tuple[str, str]]
"""Those of `--env`, which count before our own."""


@dataclass(frozen=True)
class Given:
    """The cards of one process."""

    uuids: tuple[str, ...]
    cuda: str
    """The newest that their driver was made for."""
    in_a_container: tuple[tuple[str, str], ...] = ()
    """The user's choice of cards, as variables for a container that has only those."""


def why_none() -> str:
    return nvml.library()[1] or f"no card is visible (see {VISIBLE})"


def _as_cuda_counts(whole: Sequence[Device], variables: Mapping[str, str]) -> list[Device]:
    """Unless told otherwise, CUDA puts the fastest card first. We take the newest for that."""
    if variables.get(ORDER) == "PCI_BUS_ID":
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


def devices(variables: Variables = ()) -> list[Device]:
    """Those that a workload gets, in its order. Left alone, CUDA takes every card, or else the first MIG slice."""
    settings = os.environ | dict(variables)
    whole = _as_cuda_counts(nvml.whole_cards(), settings)
    if VISIBLE in settings:
        return _listed(settings[VISIBLE], whole)
    return [piece for card in whole for piece in card.slices()][:1] or whole


def cards(variables: Variables = ()) -> list[Gpu]:
    """Read them while none of our probes runs."""
    return [device.describe() for device in devices(variables)]


def given(variables: Variables = ()) -> Given | None:
    settings = os.environ | dict(variables)
    found = devices(settings.items())
    if not found:
        return None
    uuids = tuple(device.uuid for device in found)
    in_a_container = {ORDER: settings[ORDER]} if ORDER in settings else {}
    if VISIBLE in settings:
        in_a_container[VISIBLE] = _renumbered(uuids, settings)
    return Given(uuids, nvml.cuda_version(), tuple(in_a_container.items()))


def _renumbered(uuids: Sequence[str], settings: Mapping[str, str]) -> str:
    """As CUDA counts them where there are no others. vLLM and other launchers can read only numbers."""
    whole = _as_cuda_counts(nvml.whole_cards(), settings)
    place = {device.uuid: number for number, card in enumerate(whole) for device in (card, *card.slices())}
    in_order = sorted(uuids, key=lambda uuid: place.get(uuid, 0))
    return ",".join(str(in_order.index(uuid)) for uuid in uuids)
