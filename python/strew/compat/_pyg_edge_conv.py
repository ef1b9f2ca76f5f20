"""The step of EdgeConv. _pyg_fusion.py says what it returns."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import strew
from strew.compat._pyg_checks import UNSUPPORTED, is_supported
from strew.torch._autograd import bare_apply
from strew.torch._state import can_record

# The table has two values for each feature of a node, and more launches than the layer's own code.
_LEAST_EDGES_EACH = 4
_LEAST_VALUES = 1 << 20


def _paired(features: Tensor, edges: Tensor, target: int) -> Tensor:
    """Writes `[x_i, x_j - x_i]` for each edge in one pass. `target` is the row of the `i`.

    Each half is the sum of two rows of a table that starts with zeros, and then has x and -x for
    each node. So an end that is out of range has no row.
    """
    padded = functional.pad(features, (0, 0, 1, 0))
    table = torch.stack([padded, -padded], 1).flatten(0, 1)[1:]
    narrowest = torch.int32 if len(table) + 1 < 1 << 31 else torch.int64
    rows = edges.clamp(-1, len(features)).to(narrowest) * 2 + 1
    i, j = rows[target], rows[1 - target]
    pairs = torch.stack([i, torch.zeros_like(i), j, i + 1], 1).view(-1, 2)
    halves: Tensor = strew.gather_reduce(table, pairs)
    return halves.view(len(i), -1)


class StrewPairedFeatures(torch.autograd.Function):
    """Its gradient reads the first half of each row once, where that of the table would twice."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, edges: Tensor, target: int) -> Tensor:
        ctx.save_for_backward(edges)
        ctx.sizes = len(features), target
        # Autograd would refuse a change in place to a result that is a view.
        return _paired(features, edges, target).detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        (edges,), (nodes, target) = ctx.saved_tensors, ctx.sizes
        wide = torch.promote_types(gradient.dtype, torch.float32)
        own, shared = strew.scatter_add(gradient, edges[target], 0, nodes, dtype=wide).chunk(2, 1)
        sums = strew.scatter_add(gradient.chunk(2, 1)[1], edges[1 - target], 0, out=own - shared)
        return sums.to(gradient.dtype), None, None


_record_paired = bare_apply(StrewPairedFeatures)


def propagate(layer: Any, edge_index: Tensor, x: Any, size: Any = None) -> Tensor | str:
    features = x[0]
    if not is_supported(features):
        return UNSUPPORTED
    if x[1] is not features or size is not None or type(edge_index) is not Tensor:
        return "its graph is bipartite, or has a given size"
    if features.dim() != 2 or layer.node_dim not in (0, -2) or len(edge_index) != 2:
        return "its features or edges have an unusual shape"
    (nodes, width), edges = features.shape, edge_index.shape[1]
    if edges < _LEAST_EDGES_EACH * nodes or edges * width < _LEAST_VALUES:
        return "its graph is too small or sparse to gain"

    target = 1 if layer.flow == "source_to_target" else 0
    paired = _record_paired if can_record((features, edge_index)) else _paired
    inputs = paired(features, edge_index, target)
    result: Tensor = layer.aggregate(layer.nn(inputs), edge_index[target], dim_size=nodes)
    return result
