"""Runs an op on tensors now, with PyTorch's stream and allocator or with its CPU threads."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch

from strew import _native
from strew._framework import FIRST_PROCESS, Array, ShapeDtype
from strew._specs import Shape
from strew._vendors import gpu_refusal
from strew.torch._state import (
    current_gpu,
    current_stream,
    is_deterministic,
    is_profiled,
    profiler_event,
    unfilled,
)
from strew.torch._tensors import Tensors

_DLPACK = {dtype: fmt.dlpack for dtype, fmt in Tensors.formats.items()}
# With DLPack's exchange, the native side reads tensors by itself.
_HAS_EXCHANGE = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")


@cache  # It also keeps the array alive.
def _functions(*names: str) -> Any:
    """An array of the addresses of C functions that PyTorch has loaded, or None if it lacks one."""
    # A library's handle also finds the symbols of those that it loaded.
    library = ctypes.CDLL(torch._C.__file__)
    found = [getattr(library, name) for name in names if hasattr(library, name)]
    if len(found) != len(names):
        return None
    return (ctypes.c_void_p * len(found))(*[ctypes.cast(f, ctypes.c_void_p) for f in found])


def _address_of(*names: str) -> int:
    functions = _functions(*names)
    return 0 if functions is None else ctypes.addressof(functions)


def _find_openmp() -> int:
    """The address of an OpenMpRuntime of native/openmp_team.h, or 0."""
    uses_openmp = "OpenMP" in torch.__config__.parallel_info().partition("ATen parallel backend")[2]
    # OpenMP hangs in a forked process, so there Strew uses its own threads.
    if not uses_openmp or os.getpid() != FIRST_PROCESS:
        return 0
    return _address_of("GOMP_parallel", "omp_get_thread_num")


def _forget_openmp() -> None:
    global _openmp
    _openmp = 0


_openmp = _find_openmp()
os.register_at_fork(after_in_child=_forget_openmp)

# This is a RawAllocator of native/gil.h. The names are the same on ROCm.
_RAW_ALLOCATOR = _address_of(
    "aoti_torch_cuda_caching_allocator_raw_alloc", "aoti_torch_cuda_caching_allocator_raw_delete"
)


def _allocate(gpu: int, size: int) -> tuple[int, object]:
    # Unlike torch.empty, this is not filled in deterministic mode.
    storage = torch.UntypedStorage(size, device=torch.device("cuda", gpu))
    return storage.data_ptr(), storage


def why_not_on_gpu() -> str | None:
    """PyTorch calls an AMD GPU "cuda" too, so only its build tells the vendors apart."""
    return gpu_refusal(torch.version.hip is not None, torch._C.__file__)


@cache
def _allocator_for(gpu: int) -> Callable[[int], tuple[int, object]]:
    """The vendor is checked here, so that only the first call on each GPU pays for it."""
    if refusal := why_not_on_gpu():
        raise ValueError(refusal)
    return partial(_allocate, gpu)


def _describe(arrays: Sequence[Array]) -> list[Any]:
    return [
        None if t is None else (t.data_ptr(), t.shape, t.stride(), _DLPACK[t.dtype], t.get_device())
        for t in arrays
    ]


def new_result(beside: Array, shape: Shape, dtype: Any = None) -> Array:
    """Memory that an op is about to write. Deterministic mode would first fill it with NaN."""
    if is_deterministic() and (result := unfilled(beside, shape, dtype)) is not None:
        return result
    # PyTorch parses a size faster when it is a keyword argument.
    return beside.new_empty(size=shape, dtype=dtype)


def run(call: str, spec: Any, arrays: list[Array], entry: Callable[..., Any] = _native.run) -> Any:
    """Makes one native call, on the device of the first array."""
    operands = arrays if _HAS_EXCHANGE else _describe(arrays)
    gpu = arrays[0].get_device()
    if gpu < 0:
        return entry(call, (gpu, 0, torch.get_num_threads(), _openmp, None, 0), operands, spec)
    if gpu != current_gpu():
        with torch.cuda.device(gpu):
            return run(call, spec, arrays, entry)
    runtime = (gpu, current_stream(gpu), 0, 0, _allocator_for(gpu), _RAW_ALLOCATOR)
    return entry(call, runtime, operands, spec)


def launch(
    call: str,
    spec: Any,
    arrays: list[Array],
    inputs: list[Array],
    entry: Callable[..., Any] = _native.run,
) -> Any:
    """The same, which a profile shows with the `inputs` of its custom op."""
    if not is_profiled():
        return run(call, spec, arrays, entry)
    with profiler_event(f"strew::{call}", inputs):
        return run(call, spec, arrays, entry)


class EagerTensors(Tensors):
    def allocate(self, like: ShapeDtype, beside: Array, zeroed: bool = False) -> Array:
        result = new_result(beside, like.shape, like.dtype)
        return result.zero_() if zeroed else result

    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        run(call, spec, [*outputs, *inputs])
        return outputs


EAGER = EagerTensors()
