"""Stand-ins for scatter_add, scatter_reduce, index_add, index_reduce, index_put and put."""

from collections.abc import Callable, Sequence
from functools import partial
from math import frexp, inf, prod
from typing import Any

import torch
from torch import Tensor

from strew import _abi as abi
from strew._specs import resized
from strew.torch._state import is_deterministic
from strew.torch._takeover import calls, policy
from strew.torch._takeover.policy import (
    INDEX_DTYPES,
    NOT_ACCUMULATING,
    SLOWER,
    UNCOVERED_DTYPE,
    UNUSUAL,
)
from strew.torch._takeover.variants import (
    Update,
    all_variants,
    functional,
    in_place,
    is_expanded,
    overlaps,
)

_REDUCTIONS = {"sum": abi.SUM, "prod": abi.MUL, "mean": abi.MEAN, "amax": abi.MAX, "amin": abi.MIN}
_OTHER_NAMES = {"max": abi.MAX, "min": abi.MIN}
_FIRST_NAMES = {"add": "sum", "multiply": "prod"}
_EXTREMES = (abi.MAX, abi.MIN)
_LEAST: dict[int | None, policy.Least] = {abi.SUM: policy.SCATTER_ADD, abi.MUL: policy.INDEX_ADD}


def _is_covered(reduce: int, dtype: torch.dtype) -> bool:
    """PyTorch has the other pairs on the CPU alone, where it is deterministic, or not at all."""
    return dtype in (policy.SUMMABLE if reduce == abi.SUM else policy.REALS)


def _axis(dim: int, rank: int) -> int:
    """It is -1 if there is no such axis. A tensor with no axes counts as having one."""
    rank = rank or 1
    return dim % rank if -rank <= dim < rank else -1


def _reduce_into(
    out: Tensor, src: Tensor, index: Tensor, dim: int, reduce: int, include_self: bool
) -> str | None:
    exact = is_deterministic()
    if reduce != abi.MEAN or out.is_floating_point():
        return calls.scatter(calls.reduction(dim, reduce, exact, include_self), out, src, index)
    # PyTorch's mean of integers lets both its sum and its count wrap.
    counts = torch.full_like(out, include_self)
    ones = src.new_ones(()).expand(src.shape)
    refusal = calls.scatter(calls.reduction(dim, abi.SUM, exact), counts, ones, index)
    refusal = refusal or _reduce_into(out, src, index, dim, abi.SUM, include_self)
    if refusal is None:
        out.div_(counts.masked_fill_(counts == 0, 1), rounding_mode="floor")
    return refusal


def _with_an_axis(x: Tensor) -> Tensor:
    return x if x.ndim != 0 else x.view(1)


def corner(x: Tensor, shape: Sequence[int], whole_axis: int = -1) -> Tensor:
    """The part of `x` that an index of that shape reaches."""
    x = _with_an_axis(x)
    for axis, (size, wanted) in enumerate(zip(x.shape, shape, strict=True)):
        if size != wanted and axis != whole_axis:
            x = x.narrow(axis, 0, wanted)
    return x


def fits_index(self: Tensor, dim: int, index: Tensor) -> bool:
    """Whether an index with an entry for each element suits `self`, as in scatter and gather."""
    held, listed = self.shape or (1,), index.shape or (1,)
    if dim < 0 or len(held) != len(listed) or index.dtype not in INDEX_DTYPES:
        return False
    return all(k == dim or listed[k] <= size for k, size in enumerate(held))


def scatter_reduce(
    self: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str = "sum",
    *,
    include_self: bool = True,
) -> Update | str:
    kind = _REDUCTIONS.get(reduce, _OTHER_NAMES.get(reduce))
    least = _LEAST.get(kind, policy.REDUCE)
    if not policy.is_wanted(least, self, index.numel(), index, kind not in _EXTREMES):
        return SLOWER
    if index.numel() == 0:
        return policy.EMPTY
    dim, listed, given = _axis(dim, self.ndim), index.shape or (1,), src.shape or (1,)
    if kind is None or src.dtype is not self.dtype or not fits_index(self, dim, index):
        return UNUSUAL
    if given != listed:
        is_larger = len(given) == len(listed) and all(map(int.__ge__, given, listed))
        if not is_larger:
            return UNUSUAL
    if not _is_covered(kind, self.dtype):
        return UNCOVERED_DTYPE
    if overlaps(self, src) or overlaps(self, index):
        return UNUSUAL
    src, index = corner(src, listed), corner(index, listed)

    def update(out: Tensor) -> str | None:
        if is_expanded(out):
            return UNUSUAL
        return _reduce_into(corner(out, listed, dim), src, index, dim, kind, include_self)

    return update


def scatter(self: Tensor, dim: int, index: Tensor, src: Any, *, reduce: str) -> Update | str:
    """The older form, in which `src` may be a number."""
    if not isinstance(src, Tensor):
        if (src := _as_element(self.dtype, src)) is None:
            return UNUSUAL
        if not policy.is_wanted(policy.SCATTER_ADD, self, index.numel(), index):
            return SLOWER
        src = self.new_full((), src).expand(index.shape)
    return scatter_reduce(self, dim, index, src, _FIRST_NAMES.get(reduce, ""))


def scatter_value(self: Tensor, dim: int, index: Tensor, value: Any) -> Update | str:
    """Without `include_self`, the gradient of scatter_reduce clears its slots with this op.

    PyTorch writes once for each element of an expanded index. Marking each entry's slot is enough.
    """
    if index.numel() < self.numel() or not policy.FILL.is_met(self, index.numel(), index):
        return SLOWER
    dim, value = _axis(dim, self.ndim), _as_element(self.dtype, value)
    if value is None or not fits_index(self, dim, index) or overlaps(self, index):
        return UNUSUAL
    listed = index.shape or (1,)
    steps = index.stride() or (1,)
    entries = corner(index, [n if step else 1 for n, step in zip(listed, steps, strict=True)])

    def update(out: Tensor) -> str | None:
        out = corner(out, listed, dim)
        is_hit = out.new_zeros(resized(entries.shape, dim, out.shape[dim]), dtype=torch.int32)
        ones = is_hit.new_ones(()).expand(entries.shape)
        refusal = calls.scatter(calls.reduction(dim, abi.MAX, False), is_hit, ones, entries)
        if refusal is None:
            out.masked_fill_(is_hit.bool(), value)
        return refusal

    return update


def _as_element(dtype: torch.dtype, number: Any) -> Any:
    """The number as PyTorch converts it for that dtype, or None if that may be an error."""
    if dtype not in policy.SUMMABLE or (isinstance(number, complex) and not dtype.is_complex):
        return None
    if dtype is torch.bool:
        return bool(number)
    if dtype not in policy.INTEGERS:
        return None if torch.finfo(dtype).max < abs(number) < inf else number
    limits = torch.iinfo(dtype)
    # A negative integer wraps into an unsigned dtype.
    least = -limits.max if limits.min == 0 and isinstance(number, int) else limits.min
    return int(number) if least <= number <= limits.max else None


def _along_index(
    self: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: int,
    include_self: bool,
    alpha: Any = 1,
) -> Update | str:
    dim, held, given = _axis(dim, self.ndim), self.shape or (1,), source.shape or (1,)
    if (
        dim < 0
        or source.ndim != self.ndim
        or source.dtype is not self.dtype
        or index.ndim > 1
        or index.dtype not in INDEX_DTYPES
        or (*held[:dim], index.numel(), *held[dim + 1 :]) != given
        or overlaps(self, index)
        or overlaps(self, source)
    ):
        return UNUSUAL
    if not _is_covered(reduce, self.dtype):
        return UNCOVERED_DTYPE
    source, index = _with_an_axis(source), _with_an_axis(index)
    if alpha != 1:
        source, index = _scaled(source, index, dim, alpha)
    return lambda out: _reduce_into(_with_an_axis(out), source, index, dim, reduce, include_self)


def _scaled(source: Tensor, index: Tensor, dim: int, alpha: Any) -> tuple[Tensor, Tensor]:
    """PyTorch may fuse a product with its addition, so each one's rounding error is added too."""
    rounded = source * alpha
    if source.dtype not in (torch.float32, *policy.NARROW_FLOATS) or frexp(alpha)[0] in (-0.5, 0.5):
        return rounded, index
    errors = (source.double() * alpha - rounded).nan_to_num_(0, 0, 0).to(source.dtype)
    return torch.cat([rounded, errors], dim), index.repeat(2)


def index_add(
    self: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1
) -> Update | str:
    if not policy.is_wanted(policy.INDEX_ADD, self, source.numel(), index):
        return SLOWER
    if alpha != 1 or type(alpha) is not int:
        # Only the rounding is worth the passes that the products take.
        if not policy.is_wanted(policy.NEVER_FOR_SPEED, self, 0, index):
            return SLOWER
        if (alpha := _as_element(source.dtype, alpha)) is None:
            return UNUSUAL
    return _along_index(self, dim, index, source, abi.SUM, True, alpha)


def index_reduce(
    self: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Update | str:
    kind = _REDUCTIONS.get(reduce, abi.SUM)
    least = _LEAST.get(kind, policy.REDUCE)
    if not policy.is_wanted(least, self, source.numel(), index, kind not in _EXTREMES):
        return SLOWER
    if kind == abi.SUM:
        return UNUSUAL
    return _along_index(self, dim, index, source, kind, include_self)


def _indexed_axes(self: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor] | None:
    """The positions along each axis that is indexed, or None if the indices are not valid."""
    found: dict[int, Tensor] = {}
    axis = 0
    for index in indices:
        if index is None:
            axis += 1
            continue
        if not index.is_cpu and index.device != self.device:
            return None
        if index.dtype in INDEX_DTYPES:
            parts: Sequence[Tensor] = (index,)
        elif index.dtype is torch.bool and index.shape == self.shape[axis : axis + index.ndim]:
            parts = index.nonzero().unbind(1)
        else:
            return None
        for part in parts:
            found[axis] = part if part.is_cpu == self.is_cpu else part.to(self.device)
            axis += 1
    return found if found and axis <= self.ndim else None


def index_put(
    self: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Update | str:
    if not accumulate:
        return NOT_ACCUMULATING
    given = [index for index in indices if index is not None]
    elements = max([values.numel(), *[index.numel() for index in given]])
    if given and not policy.is_wanted(policy.INDEX_PUT, self, elements, given[0]):
        return SLOWER
    if self.dtype not in policy.SUMMABLE:
        return UNCOVERED_DTYPE
    if values.dtype is not self.dtype or any(overlaps(self, x) for x in (values, *given)):
        return UNUSUAL
    found = _indexed_axes(self, indices)
    if found is None:
        return UNUSUAL
    axes, positions = tuple(found), list(found.values())
    # The axes of the indices replace those that they index if these are adjacent, or else go first.
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    rest = [size for axis, size in enumerate(self.shape) if axis not in found]
    try:
        if len(positions) > 1:
            positions = torch.broadcast_tensors(*positions)
        listed = positions[0].shape
        values = values.to(self.device) if values.ndim == 0 else values
        values = values.expand((*rest[:first], *listed, *rest[first:]))
    except RuntimeError:
        return UNUSUAL
    src = values.reshape((*rest[:first], prod(listed), *rest[first:]))
    exact = policy.keeps_repeatable(self)
    if len(axes) == 1:
        spec = calls.reduction(first, abi.SUM, exact, True, abi.BOUNDS_WRAP)
        return partial(calls.scatter, spec, src=src, index=positions[0].reshape(-1))
    spec = calls.reduction(0, abi.SUM, exact, True, abi.BOUNDS_WRAP, abi.INDEX_COORDINATES)
    coordinates = torch.stack(positions, -1).reshape(-1, len(axes))
    in_front = tuple(range(len(axes)))
    return lambda out: calls.scatter(
        spec, out.movedim(axes, in_front), src.movedim(first, 0), coordinates
    )


def put(self: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Update | str:
    # In deterministic mode, PyTorch refuses the form that assigns too.
    if not accumulate and not is_deterministic():
        return NOT_ACCUMULATING
    if not policy.is_wanted(policy.SCATTER_ADD, self, index.numel(), index):
        return SLOWER
    if self.dtype not in policy.SUMMABLE:
        return UNCOVERED_DTYPE
    if (
        index.dtype is not torch.int64
        or source.dtype is not self.dtype
        or source.numel() != index.numel()
        or overlaps(self, source)
        or overlaps(self, index)
        or is_expanded(self)
    ):
        return UNUSUAL
    reduce = abi.SUM if accumulate else abi.ASSIGN
    spec = calls.reduction(0, reduce, is_deterministic(), True, abi.BOUNDS_WRAP)

    def update(out: Tensor) -> str | None:
        packed = out.contiguous()
        refusal = calls.scatter(spec, packed.view(-1), source.reshape(-1), index.reshape(-1))
        if packed is not out and refusal is None:
            out.copy_(packed)
        return refusal

    return update


STAND_INS: dict[str, Callable[..., Any]] = {
    **all_variants("scatter_add_ scatter_add scatter_add.out", scatter_reduce),
    **all_variants("scatter_reduce_.two scatter_reduce.two scatter_reduce.two_out", scatter_reduce),
    **all_variants("scatter_.reduce scatter.reduce scatter.reduce_out", scatter),
    **all_variants("scatter_.value_reduce scatter.value_reduce scatter.value_reduce_out", scatter),
    **all_variants("index_add_ index_add index_add.out", index_add),
    **all_variants("index_reduce_ index_reduce index_reduce.out", index_reduce),
    "scatter.value": functional(scatter_value),
    # The other variants of these two call them.
    "_index_put_impl_": in_place(index_put),
    "put_": in_place(put),
}
