"""Tensors as the arrays of a Framework."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from strew import _kernels
from strew._dtypes import FORMATS
from strew._framework import Array, Framework, ShapeDtype
from strew._specs import Shape

_FORMATS = {getattr(torch, name): fmt for name, fmt in FORMATS.items()}


def _loses_history(value: object) -> bool:
    """Whether copying its numbers would cut it off from a trace or a gradient."""
    if isinstance(value, (list, tuple)):
        return any(_loses_history(item) for item in value)
    if not isinstance(value, torch.Tensor):
        return False
    return bool(torch.jit.is_tracing()) or (value.requires_grad and torch.is_grad_enabled())


class Tensors(Framework):
    """Allocates each op's outputs but runs no kernel, which is all that tracing needs."""

    xp = torch
    formats = _FORMATS

    def array(self, name: str, value: object, beside: Array = None) -> Array:
        if isinstance(value, torch.Tensor):
            if value.dtype not in _FORMATS:
                raise TypeError(f"{name} has dtype {value.dtype}, which Strew does not take")
            if not (value.is_cuda or value.is_cpu or value.is_meta):
                raise ValueError(
                    f"{name} is on {value.device}, but must be on the CPU, CUDA or ROCm"
                )
            if value.layout is not torch.strided:
                raise TypeError(f"{name} has layout {value.layout}, but must be strided")
            return value
        if beside is None or not isinstance(value, (list, tuple, range, int, float)):
            raise TypeError(f"{name} is a {type(value).__name__}, not a tensor")
        if _loses_history(value):
            raise ValueError(f"{name} lists tensors whose history would be lost: stack them")
        # Python's floats are doubles, and rounding them to float32 would move a bin's edge.
        is_float = torch.tensor(value, device="cpu").is_floating_point()
        return torch.tensor(value, dtype=torch.float64 if is_float else None, device=beside.device)

    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        return _kernels.KERNELS[op](self, spec, *arrays)

    def allocate(self, like: ShapeDtype, beside: Array, zeroed: bool = False) -> Array:
        # PyTorch parses a size faster when it is a keyword argument.
        return (beside.new_zeros if zeroed else beside.new_empty)(size=like.shape, dtype=like.dtype)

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

    def to_numpy(self, array: Array, instead: str) -> Array:
        if torch.compiler.is_compiling() or torch.jit.is_tracing():
            raise ValueError(f"{instead} must be given under torch.compile, export and trace")
        if array.is_cuda and torch.cuda.is_current_stream_capturing():
            raise ValueError(f"{instead} must be given while a CUDA graph is captured")
        try:
            return array.numpy(force=True)
        except RuntimeError as error:
            if array.is_meta or "storage" in str(error):
                raise ValueError(f"{instead} must be given where values cannot be read") from error
            raise

    def to_device(self, array: Array, device: Any) -> Array:
        return self.array("the moved array", array.to(device=device))

    def dtype(self, name: str) -> Any:
        return getattr(torch, name)

    def as_dtype(self, dtype: object) -> Any:
        if not isinstance(dtype, torch.dtype):
            raise TypeError(f"dtype is {dtype!r}, not a torch.dtype")
        return dtype

    def cast(self, array: Array, dtype: Any) -> Array:
        return array if array.dtype == dtype else array.to(dtype)

    def assign(self, out: Array, values: Array) -> Array:
        return out.copy_(values)

    def is_contiguous(self, array: Array) -> bool:
        return bool(array.is_contiguous())

    def detach(self, array: Array) -> Array:
        return array.detach()

    def is_deterministic(self) -> bool:
        return torch.are_deterministic_algorithms_enabled()

    def wants_float32(self, array: Array) -> bool:
        return torch.is_autocast_enabled("cuda" if array.is_cuda else "cpu")


SHAPES = Tensors()
