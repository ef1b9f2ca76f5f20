"""Gives autograd the ops that span the ranks."""

from typing import Any

import torch

from strew._derivatives import RULES
from strew._derivatives.rule import Rule
from strew._framework import Array
from strew.distributed._across import Across
from strew.distributed._on_torch.linear import is_differentiated
from strew.torch._autograd import likes_of, to_save


class TorchAcross(Across):
    def apply(self, op: str, spec: Any, *arrays: Array) -> Array:
        if is_differentiated(*arrays):
            return StrewDistributed.apply((self, op, spec), *arrays)
        return self.run(op, spec, arrays)


class StrewDistributed(torch.autograd.Function):
    """An absent gradient counts as zeros, because the other ranks wait for this one's part."""

    @staticmethod
    def forward(ctx: Any, call: tuple[Across, str, Any], *arrays: Array) -> Array:
        across, op, spec = ctx.call = call
        # Autograd would forbid writing to a result that is a view.
        result = across.run(op, spec, arrays).detach()
        ctx.likes = likes_of(arrays)
        ctx.save_for_backward(*to_save(RULES[op], spec, arrays, result, ctx.needs_input_grad[1:]))
        ctx.save_for_forward(*arrays, result)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, ...]:
        gradients = _rule(ctx).vjp(gradient, ctx.needs_input_grad[1:])
        return None, *map(gradients.get, range(len(ctx.likes)))

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Array) -> Array:
        return _rule(ctx).jvp(tangents)


def _rule(ctx: Any) -> Rule:
    across: Across
    across, op, spec = ctx.call
    *inputs, result = ctx.saved_tensors
    return across.rule(op, spec, inputs, ctx.likes, result)
