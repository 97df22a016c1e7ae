"""What a workload or a stand-in framework imports to reach the stand-in driver, as the CUDA runtime does."""

import contextlib
import ctypes
import threading

driver = ctypes.CDLL("libcuda.so.1")
_primary = {}
_capturing = []


def is_available():
    """Starts the driver, and makes no context."""
    return driver.cuInit(0) == 0


def count():
    found = ctypes.c_int()
    return found.value if is_available() and driver.cuDeviceGetCount(ctypes.byref(found)) == 0 else 0


def cuda_version():
    """Such as 12020 for 12.2."""
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    return version.value


def use(device=0):
    if device not in _primary:
        context = ctypes.c_void_p()
        if not is_available() or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device):
            raise RuntimeError("CUDA error: invalid device ordinal")
        _primary[device] = context
    driver.cuCtxSetCurrent(_primary[device])


def launch(seconds, device=0):
    """Returns at once. With `device` None, the work goes to the current context."""
    if device is not None:
        use(device)
    assert driver.standinLaunch(ctypes.c_double(seconds)) == 0


def synchronize(device=0):
    use(device)
    assert driver.cuCtxSynchronize() == 0


def is_capturing():
    """Of this thread's stream."""
    return _capturing == [threading.get_ident()]


@contextlib.contextmanager
def capture():
    """Of a graph. A wait during it is an error, and spoils it."""
    use()
    driver.standinSetCapture(1)
    _capturing.append(threading.get_ident())
    yield
    _capturing.clear()
    assert driver.standinCapture() == 1, "operation failed due to a previous error during capture"
    driver.standinSetCapture(0)
