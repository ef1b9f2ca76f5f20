"""Asks what PyTorch is doing around a call.

The quick ways to ask are private. Each has a slow but safe fallback, in case a release drops it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad, profiler
from torch.compiler import is_compiling


def _private(name: str, otherwise: Callable[..., Any]) -> Callable[..., Any]:
    return getattr(torch._C, name, otherwise)


current_gpu = _private("_cuda_getDevice", torch.cuda.current_device)
current_stream = _private(
    "_cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
)
is_deterministic = _private(
    "_get_deterministic_algorithms", torch.are_deterministic_algorithms_enabled
)
increment_version = _private("_increment_version", torch.autograd.graph.increment_version)
_has_storage = _private("_has_storage", lambda tensor: False)
has_transforms = _private("_are_functorch_transforms_active", lambda: True)
_has_dispatch_mode = _private("_len_torch_dispatch_stack", lambda: True)
_has_function_mode = _private("_is_torch_function_mode_enabled", lambda: True)
is_jit_tracing = _private("_is_tracing", torch.jit.is_tracing)
# Unlike `record_function`, this makes the same kind of event as an op does, so the profiler credits
# it with its GPU time.
profiler_event = getattr(
    torch._C._profiler, "_RecordFunctionFast", lambda name, _: profiler.record_function(name)
)
# Autograd has tensors of zeros with no memory.
_is_only_zeros = getattr(torch.Tensor, "_is_zerotensor", lambda tensor: True)
# Inductor's generated code allocates with these.
_guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
_empty_on_cpu = getattr(_guards, "_empty_strided_cpu", None)
_empty_on_gpu = getattr(_guards, "_empty_strided_cuda", None)
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def unfilled(beside: torch.Tensor, shape: Sequence[int], dtype: Any) -> Any:
    """A new contiguous tensor that not even deterministic mode fills, or None."""
    gpu = beside.get_device()
    empty = _empty_on_cpu if gpu < 0 else _empty_on_gpu
    if empty is None or (gpu >= 0 and gpu != current_gpu()):
        return None
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * (shape[axis] or 1)
    return empty(tuple(shape), tuple(strides), dtype or beside.dtype)


def is_transformed() -> bool:
    """Whether torch.func or forward-mode differentiation is active."""
    return bool(has_transforms()) or is_in_forward_mode()


def is_in_forward_mode() -> bool:
    return getattr(forward_ad, "_current_level", 0) >= 0


def is_profiled() -> bool:
    return getattr(profiler, "_is_profiler_enabled", True)


def is_intercepted() -> bool:
    """Whether a mode, a tracer or a transform needs to see each op."""
    return bool(
        _has_dispatch_mode()
        or _has_function_mode()
        or is_jit_tracing()
        or has_transforms()
        or getattr(forward_ad, "_current_level", 0) >= 0  # This is is_in_forward_mode(), inlined.
    )


def is_read_only(out: torch.Tensor) -> bool:
    """An inference tensor may be written only in inference mode."""
    return out.is_inference() and not torch.is_inference_mode_enabled()


def can_record_write(out: torch.Tensor) -> bool:
    """Whether autograd allows `out` to be written. It would itself object only after the write."""
    base = out._base
    owner = out if base is None else base
    if owner.requires_grad and owner.is_leaf:
        return False
    return base is None or (_is_ordinary_view(out) and not (out.requires_grad and out.is_leaf))


def _is_ordinary_view(view: torch.Tensor) -> bool:
    """False for a view that was made with gradients off, or as one of an op's several results."""
    how_made = getattr(torch._C._autograd, "_get_creation_meta", None)
    return how_made is not None and how_made(view).name == "DEFAULT"


def may_have_saving_hooks() -> bool:
    """Whether hooks see each tensor that autograd saves. PyTorch 2.7 does not say."""
    top_hooks = getattr(torch._C._autograd, "_top_saved_tensors_default_hooks", None)
    return top_hooks is None or top_hooks(False) is not None


def can_skip_dispatcher(tensors: tuple[torch.Tensor | None, ...]) -> bool:
    """Whether nothing is being compiled, and the dispatcher would only call the kernel."""
    return not (is_compiling() or is_intercepted()) and are_plain(tensors)


def can_record(tensors: tuple[torch.Tensor | None, ...]) -> bool:
    """The same, for a call that a plain autograd.Function is to record."""
    return not (is_compiling() or is_intercepted()) and are_plain(tensors, may_need_gradient=True)


def are_plain(tensors: tuple[torch.Tensor | None, ...], may_need_gradient: bool = False) -> bool:
    """Whether each tensor is ordinary memory, with no subclass or lazy sign."""
    refuses_gradient = not may_need_gradient and torch.is_grad_enabled()
    for tensor in tensors:
        if tensor is not None and (
            type(tensor) not in _PLAIN_TYPES
            or (refuses_gradient and tensor.requires_grad)
            or tensor.is_meta
            or tensor.is_neg()
            or tensor.is_conj()
            or _is_only_zeros(tensor)
            or not _has_storage(tensor)
        ):
            return False
    return True
