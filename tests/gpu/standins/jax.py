"""As much of JAX as its adapter asks. `start` stands for the first computation."""

import atexit
import sys
from types import SimpleNamespace

import card

_bridge = sys.modules["jax._src.xla_bridge"] = SimpleNamespace(_backends={}, _backend_errors={})
sys.modules["numpy"] = SimpleNamespace(zeros=lambda *_: None)
atexit.register(_bridge._backends.clear)


class Device:
    def __init__(self, platform, peak):
        self.platform, self.peak = platform, peak

    def memory_stats(self):
        return {"peak_bytes_in_use": self.peak}


def start(peak=0, error=""):
    """With an `error`, the CUDA backend fails after it has made its context."""
    card.use()
    device = Device("cpu" if error else "gpu", peak)
    _bridge._backends[device.platform] = device
    _bridge._backend_errors["cuda"] = error


def local_devices():
    return list(_bridge._backends.values())


def default_backend():
    return local_devices()[0].platform


def device_put(value, device):
    device.peak = max(device.peak, 256)
    return SimpleNamespace(block_until_ready=lambda: None)


def jit(function):
    return lambda value: value
