"""Moves NumPy's arrays to each library and back, so that one test serves them all."""

import os
from functools import partial
from importlib.util import find_spec

import ml_dtypes
import numpy as np
import pytest

NARROW = ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]


def dtype_of(name):
    return np.dtype(getattr(ml_dtypes, name) if name in NARROW else name)


def need_gpu(present):
    if not present:
        (pytest.fail if os.environ.get("STREW_REQUIRE_GPU") else pytest.skip)("there is no GPU")


def need_survivable_asserts():
    from strew import _native

    if _native.gpu_refusal(True) is None:
        pytest.skip("on ROCm, a device assert may end the process")


class NumPy:
    is_gpu = False
    is_mutable = True

    def has(self, dtype):
        return True

    def dtype(self, name):
        return dtype_of(name)

    def put(self, array):
        """A copy, with its axes in the same order in memory."""
        return np.array(array, order="K")

    def get(self, array):
        assert type(array) is np.ndarray
        return array


class Torch(NumPy):
    def __init__(self, device):
        self.torch = pytest.importorskip("torch")
        self.device = device
        self.is_gpu = device == "cuda"
        if self.is_gpu:
            need_gpu(self.torch.cuda.is_available())

    def dtype(self, name):
        return getattr(self.torch, name)

    def put(self, array):
        array = np.array(array, order="K")
        bits = array.view(f"i{array.itemsize}") if array.dtype.name in NARROW else array
        return self.torch.from_numpy(bits).to(self.device).view(self.dtype(array.dtype.name))

    def get(self, array):
        assert array.device.type == self.device
        name = str(array.dtype).removeprefix("torch.")
        bits = array.view(self.dtype(f"int{8 * array.itemsize}")) if name in NARROW else array
        return bits.cpu().numpy().view(dtype_of(name))


class CuPy(NumPy):
    is_gpu = True

    def __init__(self):
        need_gpu(find_spec("cupy") is not None)
        self.cupy = pytest.importorskip("cupy")

    def has(self, dtype):
        return np.dtype(dtype).name not in NARROW

    def put(self, array):
        return self.cupy.array(array, order="K")

    def get(self, array):
        return array.get()


class Jax(NumPy):
    is_mutable = False

    def __init__(self, platform):
        self.jax = pytest.importorskip("jax")
        self.is_gpu = platform == "gpu"
        if self.is_gpu:
            need_gpu(self.jax.default_backend() == "gpu")
        self.device = self.jax.devices(platform)[0]

    def put(self, array):
        return self.jax.device_put(np.array(array), self.device)

    def get(self, array):
        assert isinstance(array, self.jax.Array)
        return np.asarray(array)


LIBRARIES = {
    "numpy": NumPy,
    "torch-cpu": partial(Torch, "cpu"),
    "torch-cuda": partial(Torch, "cuda"),
    "cupy": CuPy,
    "jax-cpu": partial(Jax, "cpu"),
    "jax-gpu": partial(Jax, "gpu"),
}
