"""The step of EdgeConv. _pyg_fusion.py says what it returns."""

from typing import Any

import torch
from torch import Tensor

import strew
from strew.compat._pyg_checks import UNSUPPORTED, is_supported

# The table has four values for each feature of a node, and more launches than the layer's own code.
_LEAST_EDGES_EACH = 4
_LEAST_VALUES = 1 << 20


def propagate(layer: Any, edge_index: Tensor, x: Any, size: Any = None) -> Tensor | str:
    """Writes the input of the layer's network, `[x_i, x_j - x_i]`, in one pass."""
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

    # Each node has a row for each row of the edges, and an edge's input is the sum of two.
    as_source, as_target = (torch.zeros_like(features), features), (features, -features)
    target = 1 if layer.flow == "source_to_target" else 0
    table = torch.cat(as_source + as_target if target else as_target + as_source, 1)
    rows = torch.arange(2, device=edge_index.device).add(edge_index.t(), alpha=2)
    inputs = strew.gather_reduce(table.view(2 * nodes, 2 * width), rows)
    result: Tensor = layer.aggregate(layer.nn(inputs), edge_index[target], dim_size=nodes)
    return result
