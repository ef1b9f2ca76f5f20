"""CuPy's arrays, on its current stream and memory pool."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from strew import _native
from strew._framework import Array, Framework, ShapeDtype
from strew._numpy import NumPy
from strew._specs import Shape
from strew._vendors import gpu_refusal

cupy = import_module("cupy")
# Every array of CuPy's is on a GPU, and each call imports this again until the import succeeds.
if _refusal := gpu_refusal(cupy.cuda.runtime.is_hip):
    raise ValueError(_refusal)


def _allocate(size: int) -> tuple[int, object]:
    block = cupy.cuda.alloc(size)
    return block.ptr, block


def _is_capturing(stream: Any) -> bool:
    try:
        return bool(stream.is_capturing())
    except RuntimeError as error:
        # A release that cannot capture on ROCm refuses the question too.
        if "not supported in ROCm" in str(error):
            return False
        raise


class CuPy(NumPy):
    xp = cupy
    has_times = False

    def array(self, name: str, value: object, beside: Array = None) -> Array:
        if isinstance(value, (list, tuple, range, int, float)) and beside is not None:
            with beside.device:
                value = cupy.asarray(value)
        return self.output(name, value)

    def output(self, name: str, value: object) -> Array:
        if not isinstance(value, cupy.ndarray):
            raise TypeError(f"{name} is a {type(value).__name__}, not a CuPy array")
        self.format_of(name, value.dtype)
        if any(stride % value.itemsize for stride in value.strides):
            raise ValueError(f"{name} has strides {value.strides}, which split its elements")
        return value

    def allocate(self, like: ShapeDtype, beside: Array, zeroed: bool = False) -> Array:
        with beside.device:
            return (cupy.zeros if zeroed else cupy.empty)(like.shape, like.dtype)

    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        operands = [
            None if array is None else self.operand(array, array.data.ptr, array.device.id)
            for array in (*outputs, *inputs)
        ]
        with outputs[0].device as device:
            stream = cupy.cuda.get_current_stream()
            # CuPy would hand out a graph's scratch memory again, while replays still write to it.
            allocate = None if stream.ptr and _is_capturing(stream) else _allocate
            _native.run(call, (device.id, stream.ptr, 0, 0, allocate, 0), operands, spec)
        return outputs

    fetch_element = Framework.fetch_element
    needs_host_bins = Framework.needs_host_bins

    def full(self, shape: Shape, value: float, dtype: Any, beside: Array) -> Array:
        with beside.device:
            return cupy.full(shape, value, dtype)

    def arange(self, count: int, beside: Array) -> Array:
        with beside.device:
            return cupy.arange(count)

    def read_integer(self, compute: Callable[[], Array], beside: Array, instead: str) -> int:
        with beside.device:
            if _is_capturing(cupy.cuda.get_current_stream()):
                raise ValueError(f"{instead} must be given while a CUDA graph is captured")
            return int(compute())

    def to_numpy(self, array: Array, instead: str) -> Array:
        with array.device:
            if _is_capturing(cupy.cuda.get_current_stream()):
                raise ValueError(f"{instead} must be given while a CUDA graph is captured")
            return array.get()

    def to_device(self, array: Array, device: Any) -> Array:
        number = getattr(device, "id", device)
        if not isinstance(number, int):
            raise TypeError(f"device is {device!r}, but must be a cupy.cuda.Device or its number")
        with cupy.cuda.Device(number):
            return array if array.device.id == number else array.copy()


CUPY = CuPy()
