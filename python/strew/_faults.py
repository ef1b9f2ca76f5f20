"""Errors that only a GPU can see, such as a bad index, which it records without a wait."""

import atexit
import ctypes
import os
import warnings
from functools import cache

# The GPUs that an op has been sent to.
used_gpus: set[int] = set()


def check() -> None:
    """Waits for every GPU that Strew has used, and raises an error that one has recorded.

    On a GPU an op returns before it runs. It skips a bad index and applies the rest, and the error
    is raised here or by a later call. On the CPU each op raises its own errors.

    >>> strew.check()
    """
    for gpu in sorted(used_gpus):
        _report(gpu, waits=True)


def poll() -> None:
    """The same for the kernels that have run by now."""
    for gpu in sorted(used_gpus):
        _report(gpu, waits=False)


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _report(gpu: int, waits: bool) -> None:
    """Every library works in the GPU's primary context, so one wait covers them all."""
    # Not sooner: it loads the system's libstdc++, and a framework may need to bring a newer one.
    from strew import _native

    driver = _driver()

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"CUDA device {gpu}: {name} failed with error {status}")

    device, context = ctypes.c_int(), ctypes.c_void_p()
    call("cuDeviceGet", ctypes.byref(device), gpu)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxPushCurrent_v2", context)
    try:
        if waits:
            call("cuCtxSynchronize")
        _native.run("poll", (gpu, 0, 0, 0, None), [], ())
    finally:
        driver.cuCtxPopCurrent_v2(ctypes.byref(context))
        driver.cuDevicePrimaryCtxRelease_v2(device)


@atexit.register
def _warn_of_unreported() -> None:
    for gpu in sorted(used_gpus):
        try:
            _report(gpu, waits=True)
        except (IndexError, ValueError, RuntimeError) as error:
            warnings.warn(f"Strew never reported: {error}", RuntimeWarning, stacklevel=1)


# CUDA does not survive a fork.
os.register_at_fork(after_in_child=used_gpus.clear)
