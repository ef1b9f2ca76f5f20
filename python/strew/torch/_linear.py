"""Records a plain sum or a gather for autograd. Each is the other's gradient.

They are by far the commonest calls, and going through their rules would add a quarter to the time
of a small step.
"""

from typing import Any

import torch

from strew import _abi as abi
from strew import _specs as specs
from strew._framework import Array
from strew.torch._autograd import Call, bare_apply
from strew.torch._eager import launch, new_result
from strew.torch._state import can_skip_dispatcher

_MOST_ONES = 1 << 24  # A sum of this many in float32 is exact in any order.


def _sum(spec: specs.Scatter, out: Array, src: Array, index: Array) -> Array:
    result = new_result(src, spec.shape) if out is None else out
    launch("scatter", spec, [result, None, src, index], [out, src, index])
    return result


def gather(spec: specs.Gather, src: Array, index: Array) -> Array:
    result = new_result(src, spec.shape)
    launch("gather", spec, [result, src, index], [src, index])
    return result


class StrewScatterSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, spec: specs.Scatter, out: Array, src: Array, index: Array) -> Array:
        result = _sum(spec, out, src, index)
        if out is not None:
            ctx.mark_dirty(out)
        ctx.save_for_backward(index)
        ctx.taking = (*spec[:4], src.shape)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, ...]:
        _, wants_out, wants_src, _ = ctx.needs_input_grad
        of_src = None
        if wants_src:
            spec, (index,) = specs.Gather._make(ctx.taking), ctx.saved_tensors
            if not can_skip_dispatcher((gradient, index)):
                of_src = Call.on.apply("gather", spec, gradient, index)
            else:
                of_src = gather(spec, gradient, index)
        return None, gradient if wants_out else None, of_src, None


class StrewGather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, spec: specs.Gather, src: Array, index: Array) -> Array:
        ctx.save_for_backward(index)
        ctx.summing = spec, src.shape
        return gather(spec, src, index)

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, ...]:
        (taking, shape), (index,) = ctx.summing, ctx.saved_tensors
        spec = specs.plain_scatter(taking, shape, gradient.dtype)
        if not can_skip_dispatcher((gradient, index)):
            return None, Call.on.apply("scatter", spec, None, gradient, index), None
        return None, _sum(spec, None, gradient, index), None


def messages(spec: specs.Scatter, src: Array, *edges: Array) -> Array:
    """`edges` are the index, src_index and weights."""
    result = new_result(src, spec.shape)
    launch("gather_scatter", spec, [result, src, *edges], [None, src, *edges])
    return result


def _sum_messages(is_plain: bool, spec: specs.Scatter, *arrays: Array) -> Array:
    if is_plain:
        return messages(spec, *arrays)
    return Call.on.apply("gather_scatter", spec, None, *arrays)


class StrewMessageSum(torch.autograd.Function):
    """A sum or mean whose weights need no gradient. Its transpose exchanges the two indices."""

    @staticmethod
    def forward(ctx: Any, spec: specs.Scatter, src: Array, *edges: Array) -> Array:
        ctx.save_for_backward(*edges)
        ctx.summing = spec, src.shape
        return messages(spec, src, *edges)

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, ...]:
        (given, shape), (index, src_index, weights) = ctx.summing, ctx.saved_tensors
        is_plain = can_skip_dispatcher((gradient, index, src_index, weights))
        dim, options = given.dim, (abi.SUM, *given[5:-4])
        if given.reduce == abi.MEAN:
            # Either index may be a plan that drops some messages, so the counts are a sum too.
            wide = torch.promote_types(given.dtype, torch.float32)
            exact = given.exact and given.updates > _MOST_ONES
            sizes = (given.src_form, given.updates, (given.shape[dim],), wide)
            spec = specs.Scatter._make((0, given.form, given.bounds, exact, *options, *sizes))
            ones = torch.ones(shape[dim], dtype=wide, device=gradient.device)
            counts = _sum_messages(is_plain, spec, ones, index, src_index, None).clamp(min=1)
            gradient = (gradient / counts.view(-1, *[1] * (len(shape) - dim - 1))).to(given.dtype)
        sizes = (given.form, given.updates, shape, given.dtype)
        spec = specs.Scatter._make((dim, given.src_form, *given[2:4], *options, *sizes))
        of_src = _sum_messages(is_plain, spec, gradient, src_index, index, weights)
        return None, of_src, None, None, None


record_messages = bare_apply(StrewMessageSum)
record_sum = bare_apply(StrewScatterSum)
record_gather = bare_apply(StrewGather)
