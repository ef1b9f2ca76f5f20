"""Eager calls with default options, with as little Python as possible before their kernels."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from strew import _abi as abi
from strew import _specs as specs
from strew._arguments import REDUCTIONS
from strew._framework import Array
from strew._options import DEFAULTS
from strew.torch import _direct, _linear
from strew.torch._eager import launch, new_result
from strew.torch._state import (
    are_plain,
    increment_version,
    is_deterministic,
    is_intercepted,
    is_read_only,
)
from strew.torch._tensors import Tensors

_TENSOR_TYPES = (Tensor, torch.nn.Parameter)
_OFFSET_DTYPES = (torch.int64, torch.int32)
_INDEX_DTYPES = (*_OFFSET_DTYPES, torch.uint8)
_FLOAT_DTYPES = frozenset(dtype for dtype in Tensors.formats if dtype.is_floating_point)
_REAL_DTYPES = frozenset(dtype for dtype in Tensors.formats if not dtype.is_complex)
# The specs of the scatters that this path takes, by dim, reduction, whether `out` is given, and
# `exact`. A product is left out, because autocast changes its dtype.
_PLAIN_SPECS = {
    (dim, name, has_out, exact): specs.plain_scatter(
        specs.Gather(dim, abi.INDEX_TENSOR, abi.BOUNDS_ERROR, exact, ()), (), None, reduce
    )._replace(fill_kind=abi.FILL_NONE if has_out else abi.FILL_INTEGER)
    for dim in range(abi.MAX_RANK)
    for name, reduce in REDUCTIONS.items()
    for has_out in (False, True)
    for exact in (False, True)
    if reduce != abi.MUL
}


def _is_plain(option: tuple[str, Any]) -> bool:
    name, value = option
    return (name == "exact" and type(value) is bool) or value is DEFAULTS.get(name, option)


def scatter(
    src: Array,
    index: Any,
    dim: Any,
    dim_size: Any,
    reduce: Any,
    out: Array,
    options: Mapping[str, Any],
) -> Array:
    """Runs the scatter, or returns None if it needs the general path.

    The native side checks the shapes, since doing that in Python takes longer than a small op.
    """
    if (
        is_compiling()
        or (options and not all(map(_is_plain, options.items())))
        or is_intercepted()
        or type(src) not in _TENSOR_TYPES
        or type(index) is not Tensor
        or type(dim) is not int
        or type(reduce) is not str
        or index.dtype not in _INDEX_DTYPES
        or (dtype := src.dtype) not in _REAL_DTYPES
        or src.is_neg()
        or index.is_neg()
        or not (src.is_cuda or src.is_cpu)
    ):
        return None
    rank = src.ndim
    axis = dim + rank if dim < 0 else dim
    exact = options.get("exact") if options else None
    spec = _PLAIN_SPECS.get(
        (axis, reduce, out is not None, is_deterministic() if exact is None else exact)
    )
    if spec is None or axis >= rank:
        return None
    if out is None:
        if type(dim_size) is not int or not 0 <= dim_size <= abi.MAX_SLOTS:
            return None
    elif (
        dim_size is not None
        or type(out) is not Tensor
        or out.dtype is not dtype
        or out.is_neg()
        or (out.is_inference() and is_read_only(out))  # The first test is cheaper than the call.
    ):
        return None
    shape = specs.resized(src.shape, axis, dim_size) if out is None else out.shape
    if (src.requires_grad or (out is not None and out.requires_grad)) and torch.is_grad_enabled():
        arrays = (out, src, index)
        if not are_plain(arrays, may_need_gradient=True):
            return None
        return _direct.record("scatter", specs.Scatter._make((*spec[:-2], shape, dtype)), arrays)
    result = out
    try:
        if out is None:
            result = new_result(src, shape)
        launch("scatter", spec, [result, None, src, index], [out, src, index])
    except Exception:
        # A tensor with no memory of its own makes the call fail before anything runs. That is rare,
        # so it is looked for only after a failure, and sent to the general path.
        if are_plain((src, index, out)):
            raise
        return None
    if out is not None:
        increment_version((out,))
    return result


def gather(src: Array, index: Any, dim: Any, bounds: Any, exact: Any) -> Array:
    """Runs the gather, or returns None if it needs the general path."""
    if (
        is_compiling()
        or bounds is not DEFAULTS["bounds"]
        or is_intercepted()
        or type(dim) is not int
        or index is None
        or not are_plain((src, index), may_need_gradient=True)
        or index.dtype not in _OFFSET_DTYPES
        or src.dtype not in _REAL_DTYPES
        or not (src.is_cuda or src.is_cpu)
    ):
        return None
    shape, entries = src.shape, index.shape
    axis = dim + len(shape) if dim < 0 else dim
    if not 0 <= axis < len(shape) or len(entries) not in (1, len(shape)):
        return None
    taken = specs.resized(shape, axis, entries[axis if len(entries) > 1 else 0])
    is_exact = is_deterministic() if exact is None else bool(exact)
    spec = specs.Gather(axis, abi.INDEX_TENSOR, abi.BOUNDS_ERROR, is_exact, taken)
    if src.requires_grad and torch.is_grad_enabled():
        return _linear.record_gather(spec, src, index)
    return _linear.gather(spec, src, index)


def gather_reduce(
    src: Array, index: Any, reduce: Any, weights: Any, offsets: Any, options: Mapping[str, Any]
) -> Array:
    """Runs the reduction, or returns None if it needs the general path."""
    if (
        is_compiling()
        or (options and not all(map(_is_plain, options.items())))
        or is_intercepted()
        or type(reduce) is not str
        or not are_plain((src, index, weights, offsets), may_need_gradient=True)
        or index is None
        or index.dtype not in _OFFSET_DTYPES
        or src.dtype not in _FLOAT_DTYPES
        or not (src.is_cuda or src.is_cpu)
        or (weights is not None and weights.dtype not in _FLOAT_DTYPES)
    ):
        return None
    exact = options.get("exact") if options else None
    spec = _PLAIN_SPECS.get((0, reduce, False, is_deterministic() if exact is None else exact))
    listed, shape = index.shape, src.shape
    if spec is None or spec.reduce == abi.ASSIGN or not shape:
        return None
    if weights is not None and weights.shape != listed:
        return None
    if offsets is None:
        if len(listed) != 2:
            return None
        bags, form = listed[0], abi.INDEX_FAN_IN
        entries = rows = index.flatten()  # That form ignores its array.
        weights = None if weights is None else weights.flatten()
    else:
        if len(listed) != 1 or offsets.ndim != 1 or offsets.dtype not in _OFFSET_DTYPES:
            return None
        bags, form, entries, rows = offsets.shape[0] - 1, abi.INDEX_OFFSETS, offsets, index
    if bags < 0:
        return None
    result_shape = specs.resized(shape, 0, bags)
    spec = specs.Scatter._make((0, form, *spec[2:-3], listed.numel(), result_shape, src.dtype))
    needs_gradient = src.requires_grad or (weights is not None and weights.requires_grad)
    if needs_gradient and torch.is_grad_enabled():
        return _record_messages(spec, src, entries, rows, weights)
    result = new_result(src, result_shape)
    inputs = [src, entries, rows, weights]
    launch("gather_scatter", spec, [result, *inputs], [None, *inputs])
    return result


def gather_scatter(
    src: Array,
    src_index: Any,
    index: Any,
    slots: Any,
    reduce: Any,
    weights: Any,
    dim: Any,
    options: Mapping[str, Any],
) -> Array:
    """Runs the reduction, or returns None if it needs the general path."""
    if is_compiling() or options or is_intercepted() or type(src) not in _TENSOR_TYPES:
        return None
    call = message_call(src, src_index, index, slots, reduce, dim)
    if call is None:
        return None
    spec, index, src_index = call
    if not are_plain((src, index, src_index, weights), may_need_gradient=True) or (
        weights is not None and (weights.dtype is not src.dtype or weights.ndim == 0)
    ):
        return None
    learns_weights = weights is not None and weights.requires_grad
    if not ((src.requires_grad or learns_weights) and torch.is_grad_enabled()):
        return _linear.messages(spec, src, index, src_index, weights)
    return _record_messages(spec, src, index, src_index, weights)


def message_call(
    src: Array, src_index: Any, index: Any, slots: Any, reduce: Any, dim: Any, has_out: bool = False
) -> tuple[specs.Scatter, Array, Array] | None:
    """The spec of a plain gather_scatter, and the arrays of its index and src_index, or None."""
    shape, dtype = src.shape, src.dtype
    if type(dim) is not int or type(slots) is not int or type(reduce) is not str:
        return None
    axis = dim + len(shape) if dim < 0 else dim
    spec = _PLAIN_SPECS.get((axis, reduce, has_out, is_deterministic()))
    if spec is None or spec.reduce == abi.ASSIGN or axis >= len(shape):
        return None
    index, form, updates = _as_line(index, slots)
    src_index, src_form, sources = _as_line(src_index, shape[axis])
    if (
        updates < 0
        or sources != updates
        or not 0 <= slots <= abi.MAX_SLOTS
        or dtype not in _FLOAT_DTYPES
        or not (src.is_cuda or src.is_cpu)
    ):
        return None
    result_shape = specs.resized(shape, axis, slots)
    spec = specs.Scatter._make((axis, form, *spec[2:-4], src_form, updates, result_shape, dtype))
    return spec, index, src_index


def _record_messages(
    spec: specs.Scatter, src: Array, index: Array, src_index: Array, weights: Array
) -> Array:
    if spec.reduce in (abi.SUM, abi.MEAN) and (weights is None or not weights.requires_grad):
        return _linear.record_messages(spec, src, index, src_index, weights)
    return _direct.record("gather_scatter", spec, (None, src, index, src_index, weights))


def _as_line(index: Any, slots: int) -> tuple[Array, int, int]:
    """The array, form and length of a 1-D index or a Plan. The length is -1 for anything else."""
    if type(index) is Tensor:
        is_line = index.ndim == 1 and index.dtype in _OFFSET_DTYPES
        return index, abi.INDEX_TENSOR, index.numel() if is_line else -1
    if getattr(index, "_dim_size", None) == slots and not index._is_unchecked:
        return index._storage, abi.INDEX_PLAN, index._updates
    return None, abi.INDEX_TENSOR, -1
