"""Runs a PyTorch Geometric layer's `propagate` as one `strew.gather_scatter`."""

from typing import Any

import torch
import torch_geometric
from torch import Tensor

import strew
from strew.compat._pyg_checks import (
    EXTREMES,
    is_customized,
    is_for_torch_scatter,
    is_index,
    is_supported,
)


def is_fusable(layer: Any, reduce: str, edge_index: Any, inputs: dict[str, Any]) -> bool:
    if not is_index(edge_index, 2) or is_customized(layer):
        return False
    x, weights = inputs.get("x"), inputs.get("edge_weight")
    src, other = x if isinstance(x, (tuple, list)) else (x, x)
    # With the flow "target_to_source", the library's two ways to propagate disagree about which
    # side of a pair holds the sources.
    if not is_supported(src) or (layer.flow != "source_to_target" and other is not src):
        return False
    # The library reduces a sorted EdgeIndex as a sparse matrix, or by offsets.
    if isinstance(edge_index, torch_geometric.EdgeIndex) and edge_index.is_sorted:
        has_matrix = layer.fuse and layer.SUPPORTS_FUSED_EDGE_INDEX
        if has_matrix or (reduce in EXTREMES and layer.aggr_module._deterministic):
            return False
    needs_gradient = src.requires_grad
    if weights is not None:
        # A layer broadcasts its weights along the second last axis.
        if "edge_weight" not in layer._user_args or layer.node_dim not in (-2, src.dim() - 2):
            return False
        if src.dim() < 2 or not isinstance(weights, Tensor) or weights.is_complex():
            return False
        needs_gradient = needs_gradient or weights.requires_grad
    is_differentiated = needs_gradient and torch.is_grad_enabled()
    return not is_for_torch_scatter(reduce, False, src.is_cuda and is_differentiated)


def fused_propagate(
    layer: Any, reduce: Any, edge_index: Tensor, x: Any, edge_weight: Any = None, size: Any = None
) -> Any:
    source, target = (0, 1) if layer.flow == "source_to_target" else (1, 0)
    sizes = layer._check_input(edge_index, size)
    is_pair = not isinstance(x, Tensor)
    for side, features in enumerate(x) if is_pair else [(source, x)]:
        if isinstance(features, Tensor):
            layer._set_size(sizes, side, features)
    src = x[0] if is_pair else x
    dtype = None
    if edge_weight is not None:
        dtype = torch.promote_types(edge_weight.dtype, src.dtype)
        edge_weight = edge_weight.to(dtype).reshape(-1).expand(edge_index.shape[1])
        # Only float32 weights may be wider than the features.
        src = src.to(dtype) if dtype == torch.float64 else src
    return strew.gather_scatter(
        src,
        edge_index[source],
        edge_index[target],
        sizes[source] if sizes[target] is None else sizes[target],
        reduce,
        weights=edge_weight,
        dim=layer.node_dim,
        dtype=dtype,
    )
