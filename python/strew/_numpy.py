"""NumPy's arrays, with the dtypes of ml_dtypes."""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from strew import _kernels, _native
from strew._dtypes import COMPLEX, is_time
from strew._framework import Array, Framework, Operand, ShapeDtype
from strew._specs import Shape

_HOST = (-1, 0, 0, 0, None, 0)


class NumPy(Framework):
    xp: Any = np
    has_times = True
    dtype = staticmethod(cache(np.dtype))

    def __init__(self) -> None:
        self.formats = {}

    def array(self, name: str, value: object, beside: Array = None) -> Array:
        if type(value) is np.ndarray:
            # Most calls end here. A dtype that has been taken before is in native byte order.
            known = self.formats.get(value.dtype)
            if known is not None and known.kind != COMPLEX and value.flags.aligned:
                return value
        else:
            is_list = isinstance(value, (list, tuple, range, int, float, np.generic))
            is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
            is_array = hasattr(value, "__array__") and not isinstance(value, np.ma.MaskedArray)
            if not is_list and (is_foreign or not is_array):
                raise TypeError(f"{name} is a {type(value).__name__}, not a plain NumPy array")
        array = np.asarray(value)
        if not _is_usable(array):
            array = array.astype(array.dtype.newbyteorder("="), order="C")
        self.format_of(name, array.dtype)
        return array

    def output(self, name: str, value: object) -> Array:
        if not isinstance(value, np.ndarray):
            raise TypeError(f"{name} is a {type(value).__name__}, not a NumPy array")
        if not value.flags.writeable or not _is_usable(value):
            raise ValueError(f"{name} must be writeable, aligned and in native byte order")
        self.array(name, value)
        return value

    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        return _kernels.KERNELS[op](self, spec, *arrays)

    def cast(self, array: Array, dtype: Any) -> Array:
        # Any byte but zero is true, and not every conversion knows it.
        if array.dtype == bool and dtype != array.dtype:
            array = array.view("uint8") != 0
        return super().cast(array, dtype)

    def allocate(self, like: ShapeDtype, beside: Array, zeroed: bool = False) -> Array:
        return (np.zeros if zeroed else np.empty)(like.shape, like.dtype)

    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        operands = [
            None if array is None else self.operand(array, array.ctypes.data, -1)
            for array in (*outputs, *inputs)
        ]
        _native.run(call, _HOST, operands, spec)
        return outputs

    def can_launch_in_place(self, out: Array, inputs: Sequence[Array]) -> bool:
        return True

    def fetch_element(
        self, array: Array, position: Sequence[int], op: int, values: tuple[Any, Any]
    ) -> Any:
        address = array.ctypes.data + sum(map(operator.mul, position, array.strides))
        dlpack = self.format_of("array", array.dtype).dlpack
        before = _native.fetch(address, dlpack, op, np.array(values, array.dtype).tobytes())
        return np.frombuffer(before, array.dtype)[0]

    def operand(self, array: Array, address: int, device: int) -> Operand:
        size = array.itemsize
        strides = tuple([stride // size for stride in array.strides])
        return address, array.shape, strides, self.format_of("array", array.dtype).dlpack, device

    def full(self, shape: Shape, value: float, dtype: Any, beside: Array) -> Array:
        return np.full(shape, value, dtype)

    def arange(self, count: int, beside: Array) -> Array:
        return np.arange(count)

    def read_integer(self, compute: Callable[[], Array], beside: Array, instead: str) -> int:
        return int(compute())

    def to_device(self, array: Array, device: Any) -> Array:
        if str(device) != "cpu":
            raise ValueError(f"device is {device!r}, but NumPy's arrays can only be on 'cpu'")
        return array

    def needs_host_bins(self, samples: object, bins: object = None, limits: object = None) -> bool:
        given = bins if type(bins) is np.ndarray and bins.ndim > 0 else limits
        return is_time(samples) or (type(given) is np.ndarray and given.dtype.char == "g")


def _is_usable(array: Array) -> bool:
    """A field of a record array may be aligned, yet step by part of an element."""
    if array.dtype.kind == "c" and any(stride % array.itemsize for stride in array.strides):
        return False
    return bool(array.flags.aligned and array.dtype.isnative)


NUMPY = NumPy()
