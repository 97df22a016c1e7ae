"""Watches the cards during a block. A card that is throttled at work looks well again as soon as it rests."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bisector.measure.gpu.nvml import Device
from bisector.model.measurement import Gpu, Machine

LOOK_EVERY = 0.1
"""Seconds. A block has a second or more of calls, and a look asks the driver one question for each card."""


class CardWatch:
    def __init__(self, devices: Sequence[Device]) -> None:
        self._devices = devices
        self._throttled: dict[str, set[str]] = {device.uuid: set() for device in devices}
        self._done = threading.Event()

    def _look(self) -> None:
        while not self._done.wait(LOOK_EVERY):
            for device in self._devices:
                self._throttled[device.uuid] |= device.throttled()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        if not self._devices:
            yield
            return
        thread = threading.Thread(target=self._look, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._done.set()
            thread.join()

    def _worst_of(self, before: Gpu, now: Gpu) -> Gpu:
        throttled = tuple(sorted({*before.throttled, *self._throttled[now.uuid], *now.throttled}))
        return replace(now, throttled=throttled, other_users=max(before.other_users, now.other_users))

    def with_trouble(self, before: Machine) -> Machine:
        """The machine with its cards as they are now, and any trouble that they have shown since `before`."""
        pairs = zip(before.cards, self._devices, strict=False)
        cards = [self._worst_of(card, device.describe()) for card, device in pairs]
        return replace(before, gpu=cards[0], more_gpus=tuple(cards[1:])) if cards else before
