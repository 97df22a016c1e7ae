"""Waits after each noted call, so that work on a device is counted for the call that queued it."""

import itertools
import os
from typing import Any

from ..frameworks import VISIBLE, Frameworks
from . import data

CAN_CAPTURE = ("torch", "cupy")
"""Their adapters tell when a CUDA graph is being captured, which a wait would spoil."""
ITEMS_LOOKED_AT = 4
"""Of a result that is a tuple, a list or a dict. The results of one call are ready at about the same time."""


class Waiting:
    def __init__(self) -> None:
        self._frameworks = Frameworks("")
        if os.environ.get(VISIBLE) != "":
            self._frameworks.expect_a_gpu(watch_memory=False)

    def after_a_call(self, result: Any) -> None:
        _wait_for_jax(result)
        if self._frameworks.driver:
            for name in CAN_CAPTURE:
                self._frameworks.loaded(name)
            if self._frameworks.may_wait_here():
                self._frameworks.driver.wait()


def _wait_for_jax(result: Any) -> None:
    """It queues its work on the CPU too."""
    if type(result) in (tuple, list, dict):
        for item in itertools.islice(result.values() if type(result) is dict else result, ITEMS_LOOKED_AT):
            _wait_for_jax(item)
    elif data.library_of(result) in ("jax", "jaxlib") and not getattr(result, "is_deleted", bool)():
        result.block_until_ready()
