"""Gives autograd a linear map that spans the ranks, by naming its transpose."""

from collections.abc import Callable
from typing import Any

import torch

from strew._framework import Array
from strew.torch._state import is_in_forward_mode

Map = Callable[[Array], Array]


class StrewDistributedLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, function: Map, transpose: Map, array: Array) -> Array:
        ctx.maps = function, transpose
        # Autograd would forbid writing to a result that is a view.
        return function(array).detach()

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, ...]:
        function, transpose = ctx.maps
        return None, None, apply_linear(transpose, function, gradient)

    @staticmethod
    def jvp(ctx: Any, *tangents: Array) -> Array:
        function, transpose = ctx.maps
        return apply_linear(function, transpose, tangents[-1])


def apply_linear(function: Map, transpose: Map, array: Array) -> Array:
    if is_differentiated(array):
        return StrewDistributedLinear.apply(function, transpose, array)
    return function(array)


def is_differentiated(*arrays: Array) -> bool:
    if is_in_forward_mode():
        return True
    return torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in arrays)
