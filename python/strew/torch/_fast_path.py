"""An eager scatter with default options, with as little Python as possible before its kernel."""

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
from strew.torch import _direct
from strew.torch._eager import EAGER
from strew.torch._state import (
    are_plain,
    increment_version,
    is_deterministic,
    is_intercepted,
    is_profiled,
    is_read_only,
    profiler_event,
)
from strew.torch._tensors import Tensors

_TENSOR_TYPES = (Tensor, torch.nn.Parameter)
_INDEX_DTYPES = (torch.int64, torch.int32)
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
    if (src.requires_grad or (out is not None and out.requires_grad)) and torch.is_grad_enabled():
        shape = specs.resized(src.shape, axis, dim_size) if out is None else out.shape
        return _record(specs.Scatter._make((*spec[:-2], shape, dtype)), (out, src, index))
    result = out
    try:
        if out is None:
            result = src.new_empty(size=specs.resized(src.shape, axis, dim_size))
        if is_profiled():
            with profiler_event("strew::scatter", [out, src, index]):
                EAGER.run("scatter", spec, [result, None, src, index])
        else:
            EAGER.run("scatter", spec, [result, None, src, index])
    except Exception:
        # A tensor with no memory of its own makes the call fail before anything runs. That is rare,
        # so it is looked for only after a failure, and sent to the general path.
        if are_plain((src, index, out)):
            raise
        return None
    if out is not None:
        increment_version((out,))
    return result


def _record(spec: specs.Scatter, arrays: tuple[Array, ...]) -> Array:
    if are_plain(arrays, may_need_gradient=True) and _direct.can_record("scatter", spec, arrays):
        return _direct.record("scatter", spec, arrays)
    return None
