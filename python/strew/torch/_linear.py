"""Records a plain sum or a gather for autograd. Each is the other's gradient.

They are by far the commonest calls, and going through their rules would add a quarter to the time
of a small step.
"""

from typing import Any

import torch

from strew import _specs as specs
from strew._derivatives.messages import GatherScatterRule
from strew._derivatives.scatter import SRC
from strew._framework import Array, ShapeDtype
from strew.torch._autograd import Call, bare_apply, likes_of
from strew.torch._eager import launch, new_result
from strew.torch._state import can_skip_dispatcher

_ONLY_SRC = (False, True, False, False, False)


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


class StrewMessageSum(torch.autograd.Function):
    """A sum or mean whose weights need no gradient."""

    @staticmethod
    def forward(ctx: Any, spec: specs.Scatter, src: Array, *edges: Array) -> Array:
        ctx.save_for_backward(*edges)
        ctx.summing = spec, src.shape
        return messages(spec, src, *edges)

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, ...]:
        (given, shape), edges = ctx.summing, ctx.saved_tensors
        inputs = (None, None, *edges)
        if not can_skip_dispatcher((gradient, *edges)):
            likes = (None, ShapeDtype(shape, given.dtype), *likes_of(edges))
            rule = GatherScatterRule(Call.on, given, inputs, likes, None)
            return None, rule.vjp(gradient, _ONLY_SRC)[SRC], None, None, None
        spec = specs.ScatterGradients.of(given, includes_out=False)
        of_src = new_result(gradient, shape)
        arrays = [of_src, None, None, gradient, *inputs]
        launch("gather_scatter_gradients", spec, arrays, arrays)
        return None, of_src, None, None, None


record_messages = bare_apply(StrewMessageSum)
record_sum = bare_apply(StrewScatterSum)
record_gather = bare_apply(StrewGather)
