"""Tensors as the arrays of a Framework, and the launch of an op on them."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from strew import _kernels, _native
from strew._dtypes import FORMATS
from strew._framework import FIRST_PROCESS, Array, Framework, Like
from strew._specs import Shape
from strew.torch._state import current_gpu, current_stream

_FORMATS = {getattr(torch, name): held for name, held in FORMATS.items()}
_DLPACK = {dtype: held.dlpack for dtype, held in _FORMATS.items()}


def _loses_history(value: object) -> bool:
    """Whether copying its numbers would cut it off from a trace or a gradient."""
    if isinstance(value, (list, tuple)):
        return any(_loses_history(item) for item in value)
    if not isinstance(value, torch.Tensor):
        return False
    return bool(torch.jit.is_tracing()) or (value.requires_grad and torch.is_grad_enabled())


class Tensors(Framework):
    """Gives each op's outputs and runs nothing, which is all that tracing needs."""

    xp = torch
    formats = _FORMATS

    def array(self, name: str, value: object, beside: Array = None) -> Array:
        if isinstance(value, torch.Tensor):
            if value.dtype not in _FORMATS:
                raise TypeError(f"{name} has dtype {value.dtype}, which Strew does not take")
            if not (value.is_cuda or value.is_cpu or value.is_meta):
                raise ValueError(f"{name} is on {value.device}, but must be on the CPU or CUDA")
            if value.layout is not torch.strided:
                raise TypeError(f"{name} has layout {value.layout}, but must be strided")
            return value
        if beside is None or not isinstance(value, (list, tuple, range, int, float)):
            raise TypeError(f"{name} is a {type(value).__name__}, not a tensor")
        if _loses_history(value):
            raise ValueError(f"{name} lists tensors whose history would be lost: stack them")
        # Python's floats are doubles, and an edge must not move.
        is_float = torch.tensor(value, device="cpu").is_floating_point()
        return torch.tensor(value, dtype=torch.float64 if is_float else None, device=beside.device)

    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        return _kernels.KERNELS[op](self, spec, *arrays)

    def fresh(self, like: Like, beside: Array, zeroed: bool = False) -> Array:
        return (beside.new_zeros if zeroed else beside.new_empty)(like.shape, dtype=like.dtype)

    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        return outputs

    def full(self, shape: Shape, value: float, dtype: Any, beside: Array) -> Array:
        return torch.full(shape, value, dtype=dtype, device=beside.device)

    def arange(self, count: int, beside: Array) -> Array:
        return torch.arange(count, device=beside.device)

    def read_integer(self, compute: Callable[[], Array], beside: Array, instead: str) -> int:
        if torch.compiler.is_compiling():
            raise ValueError(f"{instead} must be given under torch.compile and torch.export")
        if beside.is_cuda and torch.cuda.is_current_stream_capturing():
            raise ValueError(f"{instead} must be given while a CUDA graph is captured")
        try:
            return int(compute())
        except RuntimeError as error:
            if beside.is_meta or "vmap" in str(error):
                raise ValueError(f"{instead} must be given where values cannot be read") from error
            raise

    def dtype(self, name: str) -> Any:
        return getattr(torch, name)

    def as_dtype(self, dtype: object) -> Any:
        if not isinstance(dtype, torch.dtype):
            raise TypeError(f"dtype is {dtype!r}, not a torch.dtype")
        return dtype

    def cast(self, array: Array, dtype: Any) -> Array:
        return array.to(dtype)

    def assign(self, out: Array, values: Array) -> Array:
        return out.copy_(values)

    def is_packed(self, array: Array) -> bool:
        return bool(array.is_contiguous())

    def detach(self, array: Array) -> Array:
        return array.detach()

    def is_deterministic(self) -> bool:
        return torch.are_deterministic_algorithms_enabled()

    def wants_float32(self, array: Array) -> bool:
        return torch.is_autocast_enabled("cuda" if array.is_cuda else "cpu")


def _find_openmp() -> int:
    if "OpenMP" not in torch.__config__.parallel_info().partition("ATen parallel backend")[2]:
        return 0
    # A library's handle also finds the symbols of those that it loaded.
    parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    return 0 if parallel is None else ctypes.cast(parallel, ctypes.c_void_p).value or 0


def _allocate(gpu: int, size: int) -> tuple[int, object]:
    # Unlike torch.empty, this is not filled in deterministic mode.
    storage = torch.UntypedStorage(size, device=torch.device("cuda", gpu))
    return storage.data_ptr(), storage


def _describe(arrays: Sequence[Array]) -> list[Any]:
    return [
        None if t is None else (t.data_ptr(), t.shape, t.stride(), _DLPACK[t.dtype], t.get_device())
        for t in arrays
    ]


class EagerTensors(Tensors):
    """Runs each op, on PyTorch's stream and allocator or on its threads."""

    def __init__(self) -> None:
        self._allocators: dict[int, Callable[[int], tuple[int, object]]] = {}
        # With DLPack's exchange, the native side reads tensors by itself.
        self._has_exchange = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")
        # OpenMP hangs in a child, so there the threads are Strew's own.
        self._openmp = _find_openmp() if os.getpid() == FIRST_PROCESS else 0
        os.register_at_fork(after_in_child=lambda: setattr(self, "_openmp", 0))

    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        self.run(call, spec, [*outputs, *inputs])
        return outputs

    def run(self, call: str, spec: Any, arrays: list[Array]) -> None:
        operands = arrays if self._has_exchange else _describe(arrays)
        gpu = arrays[0].get_device()
        if gpu < 0:
            _native.run(call, (gpu, 0, torch.get_num_threads(), self._openmp, None), operands, spec)
        elif gpu == current_gpu():
            allocate = self._allocators.get(gpu) or self._start_using(gpu)
            _native.run(call, (gpu, current_stream(gpu), 0, 0, allocate), operands, spec)
        else:
            with torch.cuda.device(gpu):
                self.run(call, spec, arrays)

    def _start_using(self, gpu: int) -> Callable[[int], tuple[int, object]]:
        return self._allocators.setdefault(gpu, partial(_allocate, gpu))


SHAPES = Tensors()
EAGER = EagerTensors()
