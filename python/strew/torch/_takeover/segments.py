"""The stand-in for segment_reduce."""

from collections.abc import Callable
from math import inf, nan
from typing import Any

import torch
from torch import Tensor

from strew import _abi as abi
from strew._specs import resized
from strew.torch._eager import new_result
from strew.torch._takeover import calls, policy
from strew.torch._takeover.policy import INDEX_DTYPES, SLOWER, UNCOVERED_DTYPE, UNUSUAL

# Each reduction, and what an empty segment holds if there is no `initial`.
_REDUCTIONS = {
    "sum": (abi.SUM, 0.0),
    "prod": (abi.MUL, 1.0),
    "mean": (abi.MEAN, nan),
    **dict.fromkeys(("max", "amax"), (abi.MAX, -inf)),
    **dict.fromkeys(("min", "amin"), (abi.MIN, inf)),
}


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: Any = None,
) -> Tensor | str:
    given = lengths if offsets is None else offsets
    if (
        reduce not in _REDUCTIONS
        or given is None
        or indices is not None
        or not _fits(given, data, axis)
    ):
        return UNUSUAL
    kind, empty = _REDUCTIONS[reduce]
    rounds = kind not in (abi.MAX, abi.MIN)
    # The data's first column has as many entries as an index of its segments would.
    rows = data[(slice(None),) * given.ndim + (slice(1),) * (data.ndim - given.ndim)]
    if not policy.is_wanted(policy.SEGMENTS, data, data.numel(), rows, rounds):
        return SLOWER
    if data.dtype not in policy.FLOATS:
        return UNCOVERED_DTYPE
    axis = given.ndim - 1
    if offsets is None:
        offsets = new_result(given, resized(given.shape, axis, given.shape[-1] + 1), torch.int64)
        offsets[..., 0].zero_()
        torch.cumsum(given, -1, out=offsets[..., 1:])
        if not unsafe and not bool(
            (given >= 0).all() & (offsets[..., -1] == data.shape[axis]).all()
        ):
            return UNUSUAL

    # PyTorch adds `initial` to the sum of a mean, but does not count it.
    divides_later = kind == abi.MEAN and bool(initial)
    includes_initial = divides_later or (initial is not None and kind != abi.MEAN)
    shape = resized(data.shape, axis, offsets.shape[-1] - 1)
    exact = rounds and policy.keeps_repeatable(data)
    spec = calls.reduction(axis, abi.SUM if divides_later else kind, exact)
    if includes_initial:
        result = data.new_full(shape, initial, dtype=torch.float64 if divides_later else None)
    else:
        result = new_result(data, shape)
        spec = spec._replace(fill_kind=abi.FILL_REAL, fill=empty if initial is None else 0.0)
    if axis == 0:
        refusal = calls.scatter(spec._replace(form=abi.INDEX_OFFSETS), result, data, offsets)
    else:
        index = _segment_of_each(offsets, data.shape[axis])
        refusal = calls.scatter(spec._replace(bounds=abi.BOUNDS_DROP), result, data, index)
    if divides_later and refusal is None:
        counts = offsets.diff().clamp(min=1)
        counts = counts.view((*counts.shape, *[1] * (data.ndim - counts.ndim)))
        result = result.div_(counts).to(data.dtype)
    return refusal or result


def _fits(given: Tensor, data: Tensor, axis: int) -> bool:
    """Whether these lengths or offsets cut `data` along their own last axis, which is `axis`."""
    last = given.ndim - 1
    return (
        0 <= last < data.ndim
        and axis in (last, last - data.ndim)
        and given.shape[:last] == data.shape[:last]
        and given.numel() != 0
        and given.dtype in INDEX_DTYPES
        and given.device == data.device
    )


def _segment_of_each(offsets: Tensor, count: int) -> Tensor:
    positions = torch.arange(count, dtype=offsets.dtype, device=offsets.device)
    each_row = positions.expand((*offsets.shape[:-1], count)).contiguous()
    return torch.searchsorted(offsets.contiguous(), each_row, right=True) - 1


STAND_INS: dict[str, Callable[..., Any]] = {"segment_reduce": segment_reduce}
