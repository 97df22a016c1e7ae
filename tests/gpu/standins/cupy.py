"""As much of CuPy as its adapter asks. `allocate(size, device)` stands for making an array."""

import contextlib
from types import SimpleNamespace

import card

_pools = {}
_current = [0]


def allocate(size, device=0):
    card.use(device)
    _pools[device] = _pools.get(device, 0) + size


@contextlib.contextmanager
def _device(number):
    card.use(number)
    _current.append(number)
    yield
    _current.pop()


def get_default_memory_pool():
    return SimpleNamespace(total_bytes=lambda: _pools.get(_current[-1], 0))


cuda = SimpleNamespace(Device=_device, get_current_stream=lambda: SimpleNamespace(is_capturing=card.is_capturing))
