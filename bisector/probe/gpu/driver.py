"""Waits for a card through the CUDA driver itself, whichever library has queued the work.

It never loads or starts the driver, and never makes a context: it only follows the workload.
"""

import contextlib
import ctypes
import os
from typing import Any, Dict, Iterator, List, Optional, Set

LIBRARY = "libcuda.so.1"
SUCCESS, NOT_FOUND = 0, 500
NOTHING_THERE = {3, 4, 201, 709, NOT_FOUND}
"""The driver has not started or has shut down, or the context is none or destroyed. No work has failed."""
SECOND_VERSIONS = ("cuCtxPushCurrent", "cuCtxPopCurrent", "cuDevicePrimaryCtxRelease", "cuDeviceGetUuid")
"""For these, a newer driver has a `_v2` with the same arguments. That of `cuCtxSynchronize` takes others."""
MOST_STACKED = 64
"""Contexts that are looked for on a thread's stack. A program has one for each card."""
UUID_SIZE = 16


class CudaError(RuntimeError):
    """Queued work fails only when it is waited for."""


class Driver:
    def __init__(self) -> None:
        self.used: Set[Optional[int]] = set()
        """The devices on which a context has been seen. None stands for one that the driver does not name."""
        self.met_own_context = False
        """The workload has made one by itself. It may have others, which cannot be found."""
        self._library: Any = None
        self._functions: Dict[str, Any] = {}

    def find(self) -> bool:
        """Whether the workload has loaded the driver since the last look. This searches folders, so it is not timed."""
        if self._library is not None:
            return False
        with contextlib.suppress(OSError):
            self._library = ctypes.CDLL(LIBRARY, mode=os.RTLD_NOLOAD)
        return self._library is not None

    def _call(self, name: str, *arguments: Any) -> int:
        if name not in self._functions:
            symbols = (name + "_v2", name) if name in SECOND_VERSIONS else (name,)
            found = (getattr(self._library, symbol, None) for symbol in symbols)
            self._functions[name] = next((function for function in found if function is not None), None)
        function = self._functions[name]
        return NOT_FOUND if function is None else int(function(*arguments))

    def _number(self, name: str) -> Optional[int]:
        number = ctypes.c_int()
        return number.value if self._call(name, ctypes.byref(number)) == SUCCESS else None

    def _current(self) -> Optional[int]:
        context = ctypes.c_void_p()
        self._call("cuCtxGetCurrent", ctypes.byref(context))
        return context.value

    def _active_devices(self) -> Iterator[int]:
        flags, active = ctypes.c_uint(), ctypes.c_int()
        for device in range(self._number("cuDeviceGetCount") or 0):
            status = self._call("cuDevicePrimaryCtxGetState", device, ctypes.byref(flags), ctypes.byref(active))
            if status == SUCCESS and active.value:
                yield device

    def is_used_by_this_thread(self) -> bool:
        self.find()
        return self._current() is not None

    def look(self) -> None:
        """Notes the first contexts in `used`, and waits for nothing."""
        if not self.used and (self._library is not None or self.find()):
            self.used.update(self._active_devices())

    def wait(self) -> None:
        """For each device's primary context, which the CUDA runtime uses, and for this thread's own contexts."""
        if self._library is None:
            return
        current, primaries = self._current(), []
        for device in self._active_devices():
            self.used.add(device)
            context = ctypes.c_void_p()
            if self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device) == SUCCESS:
                primaries.append(context.value)
                try:
                    self._wait_for(context, current)
                finally:
                    self._call("cuDevicePrimaryCtxRelease", device)
        if current and current not in primaries:
            self.met_own_context = True
            self._wait_for_the_stack()

    def _wait_for(self, context: ctypes.c_void_p, current: Optional[int]) -> None:
        if context.value == current:
            self._synchronize()
        elif self._call("cuCtxSetCurrent", context) == SUCCESS:
            try:
                self._synchronize()
            finally:
                self._call("cuCtxSetCurrent", ctypes.c_void_p(current))
        elif self._call("cuCtxPushCurrent", context) == SUCCESS:
            try:
                self._synchronize()
            finally:
                self._pop()

    def _pop(self) -> bool:
        return self._call("cuCtxPopCurrent", ctypes.byref(ctypes.c_void_p())) == SUCCESS

    def _wait_for_the_stack(self) -> None:
        """Contexts that the workload made itself lie on its thread's stack. The driver lists them nowhere else."""
        taken: List[int] = []
        try:
            while self._current() and self._synchronize() and len(taken) < MOST_STACKED:
                self.used.add(self._number("cuCtxGetDevice"))
                top = self._current()
                if not top or top in taken or not self._pop():
                    break
                taken.append(top)
        finally:
            for context in reversed(taken):
                self._call("cuCtxPushCurrent", ctypes.c_void_p(context))

    def _synchronize(self) -> bool:
        """Returns whether there is a current context."""
        status = self._call("cuCtxSynchronize")
        if status == SUCCESS or status in NOTHING_THERE:
            return status == SUCCESS
        text = ctypes.c_char_p()
        self._call("cuGetErrorString", status, ctypes.byref(text))
        words = (text.value or b"an error").decode(errors="replace")
        raise CudaError("its work on the GPU failed: {} (CUDA error {})".format(words, status))

    def uuid(self, device: Optional[int]) -> str:
        """In hexadecimal digits alone, or empty."""
        found = ctypes.create_string_buffer(UUID_SIZE)
        return found.raw.hex() if device is not None and self._call("cuDeviceGetUuid", found, device) == SUCCESS else ""
