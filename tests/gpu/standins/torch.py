"""As much of PyTorch as its adapter asks. `allocate(size, device)` stands for making a tensor."""

from types import SimpleNamespace

import card

version = SimpleNamespace(cuda="12.8", hip=None, git_version="")
waited_for = []
_peaks = {}


def allocate(size, device=0):
    card.use(device)
    _peaks[device] = _peaks.get(device, 0) + size


def _is_available():
    return bool(version.cuda) and int(version.cuda.split(".")[0]) <= card.cuda_version() // 1000 and card.is_available()


def _init():
    if not _is_available():
        raise RuntimeError("The NVIDIA driver on your system is too old")


def _synchronize(device=0):
    waited_for.append(device)
    card.synchronize(device)


_C = SimpleNamespace(
    _cuda_hasPrimaryContext=lambda device: card.driver.standinPrimaryUsers(device) > 0,
    _cuda_resetPeakMemoryStats=lambda device: _peaks.update({device: 0}),
)
cuda = SimpleNamespace(
    is_available=_is_available,
    is_initialized=lambda: bool(_peaks),
    init=_init,
    device_count=card.count,
    is_current_stream_capturing=card.is_capturing,
    reset_peak_memory_stats=lambda device=0: _C._cuda_resetPeakMemoryStats(device),
    synchronize=_synchronize,
    max_memory_allocated=lambda device=0: _peaks.get(device, 0),
)
