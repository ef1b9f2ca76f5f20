"""Runs an op on tensors now, with PyTorch's stream and allocator or with its CPU threads."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from strew import _native
from strew._framework import FIRST_PROCESS, Array
from strew.torch._state import current_gpu, current_stream, is_profiled, profiler_event
from strew.torch._tensors import Tensors

_DLPACK = {dtype: fmt.dlpack for dtype, fmt in Tensors.formats.items()}


def _find_openmp() -> Any:
    """Returns an OpenMpRuntime of native/openmp_team.h, or None."""
    if "OpenMP" not in torch.__config__.parallel_info().partition("ATen parallel backend")[2]:
        return None
    # A library's handle also finds the symbols of those that it loaded.
    library = ctypes.CDLL(torch._C.__file__)
    functions = [getattr(library, name, None) for name in ("GOMP_parallel", "omp_get_thread_num")]
    if None in functions:
        return None
    return (ctypes.c_void_p * 2)(*[ctypes.cast(f, ctypes.c_void_p) for f in functions if f])


_OPENMP = _find_openmp()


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
    def __init__(self) -> None:
        self._allocators: dict[int, Callable[[int], tuple[int, object]]] = {}
        # With DLPack's exchange, the native side reads tensors by itself.
        self._has_exchange = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")
        # OpenMP hangs in a forked process, so there Strew uses its own threads.
        has_openmp = _OPENMP is not None and os.getpid() == FIRST_PROCESS
        self._openmp = ctypes.addressof(_OPENMP) if has_openmp else 0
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


EAGER = EagerTensors()


def launch(call: str, spec: Any, arrays: list[Array], inputs: list[Array]) -> None:
    """Makes one native call. A profile shows it with the `inputs` of its custom op."""
    if not is_profiled():
        return EAGER.run(call, spec, arrays)
    with profiler_event(f"strew::{call}", inputs):
        return EAGER.run(call, spec, arrays)
