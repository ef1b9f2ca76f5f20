"""The input of GINConv's network: each node's scaled features, plus the sum of its neighbours'.

The sum goes straight into the scaled features, which saves each pass a launch and a tensor.
"""

from typing import Any

import torch
from torch import Tensor

from strew._specs import Scatter, replaced
from strew.compat._pyg_checks import reduction_of
from strew.compat._pyg_fusion import Edges
from strew.torch._autograd import Call, bare_apply
from strew.torch._eager import launch
from strew.torch._fast_path import message_call
from strew.torch._state import can_record, can_skip_dispatcher


def _sum(spec: Scatter, x: Tensor, scale: Tensor, targets: Tensor, sources: Tensor) -> Tensor:
    result = x * scale
    arrays = [result, x, targets, sources, None]
    launch("gather_scatter", spec, arrays, arrays)
    return result


class StrewSumWithSelf(torch.autograd.Function):
    """Its gradient is the same sum, along the reversed edges."""

    @staticmethod
    def forward(ctx: Any, spec: Scatter, x: Tensor, scale: Tensor, *ends: Tensor) -> Tensor:
        ctx.spec = spec
        ctx.save_for_backward(x if ctx.needs_input_grad[2] else None, scale, *ends)
        return _sum(spec, x, scale, *ends)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        x, scale, targets, sources = ctx.saved_tensors
        of_x, given = None, ctx.spec
        if ctx.needs_input_grad[1]:
            spec = replaced(given, form=given.src_form, src_form=given.form)
            if can_skip_dispatcher((gradient, scale, targets, sources)):
                of_x = _sum(spec, gradient, scale, sources, targets)
            else:
                arrays = (gradient * scale, gradient, sources, targets, None)
                of_x = Call.on.apply("gather_scatter", spec, *arrays)
        of_scale = None if x is None else (gradient * x).sum_to_size(scale.shape)
        return None, of_x, of_scale, None, None


_record = bare_apply(StrewSumWithSelf)


def with_neighbours(layer: Any, x: Tensor, edge_index: Tensor) -> Tensor | None:
    """It is None if the layer must run its `propagate`."""
    eps = layer.eps
    if (
        reduction_of(layer) != "sum"
        or type(edge_index) is not Tensor
        or not can_record((x, eps, edge_index))
        or eps.dtype is not x.dtype
        or eps.shape != (1,)
    ):
        return None
    edges = Edges(layer, edge_index, (x, x), None)
    ends = (edges.sources(x), edges.targets())
    call = message_call(x, *ends, edges.target_count, "sum", layer.node_dim, has_out=True)
    if call is None:
        return None
    spec, targets, sources = call
    result: Tensor = _record(spec, x, 1 + eps, targets, sources)
    return result
