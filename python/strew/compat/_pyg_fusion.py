"""Runs a PyTorch Geometric layer's `propagate` as one `strew.gather_scatter`.

The functions of this file, _pyg_attention.py and _pyg_edge_conv.py take a method's arguments.
Each returns its result, or a string that says why the layer's own code must run.
"""

from typing import Any

import torch
import torch_geometric
from torch import Tensor
from torch.compiler import is_compiling

import strew
from strew.compat._pyg_checks import (
    EXTREMES,
    UNSUPPORTED,
    is_for_torch_scatter,
    is_supported,
    reduction_of,
)
from strew.compat._pyg_graphs import graph_of


class Edges:
    """The two ends of each edge, for one call of a layer."""

    def __init__(self, layer: Any, edge_index: Any, x: Any, size: Any) -> None:
        """`x` has a row for each node, or is a pair for the sources and the targets."""
        source, target = self._rows = (0, 1) if layer.flow == "source_to_target" else (1, 0)
        sides = x if isinstance(x, (tuple, list)) else (None, x) if source else (x, None)
        rows, self.count = edge_index.shape
        sizes: Any
        if size is None and rows == 2 and type(edge_index) is Tensor:
            sizes = [None if side is None else side.shape[layer.node_dim] for side in sides]
        else:
            sizes = layer._check_input(edge_index, size)
            for row, features in enumerate(sides):
                if features is not None:
                    layer._set_size(sizes, row, features)
            if type(edge_index) is torch_geometric.EdgeIndex and not is_compiling():
                edge_index = edge_index.as_tensor()
        self.source_count = sizes[source]
        self.target_count = sizes[source if sizes[target] is None else target]
        self._graph = graph_of(layer, edge_index)
        self.has_all_loops = self._graph is not None and self._graph.has_all_loops
        self._ends = edge_index.unbind() if self._graph is None else self._graph.rows

    def targets(self, sorts_anyway: bool = False) -> Any:
        if self._graph is None:
            return self._ends[self._rows[1]]
        return self._graph.index(self._rows[1], self.target_count, sorts_anyway)

    def sources(self, *features: Tensor) -> Any:
        """Only the gradient of those features needs them grouped."""
        graph = self._graph
        if graph is not None and torch.is_grad_enabled() and any(x.requires_grad for x in features):
            return graph.index(self._rows[0], self.source_count)
        return self._ends[self._rows[0]]


def why_not_reduced(layer: Any, edge_index: Any, src: Any, weights: Any) -> str | None:
    """Whether the library would reduce these messages in a way that Strew does not copy."""
    if not is_supported(src):
        return UNSUPPORTED
    reduce = reduction_of(layer)
    if type(edge_index) is torch_geometric.EdgeIndex and edge_index.is_sorted:
        has_matrix = layer.fuse and layer.SUPPORTS_FUSED_EDGE_INDEX
        if has_matrix or (reduce in EXTREMES and layer.aggr_module._deterministic):
            return "the library reduces a sorted EdgeIndex as a sparse matrix, or by offsets"
    if reduce not in EXTREMES:
        return None
    needs_gradient = src.requires_grad or (weights is not None and weights.requires_grad)
    if is_for_torch_scatter(
        reduce, False, src.is_cuda and needs_gradient and torch.is_grad_enabled()
    ):
        return "the library gives its minimum or maximum to torch_scatter"
    return None


def reduce_messages(layer: Any, edges: Edges, src: Tensor, weights: Tensor | None) -> Tensor:
    """The weights have a row for each edge."""
    options: Any = {}
    if weights is not None and weights.dtype is not src.dtype:
        options["dtype"] = dtype = torch.promote_types(weights.dtype, src.dtype)
        weights = weights.to(dtype)
        # Only float32 weights may be wider than the features.
        src = src.to(dtype) if dtype == torch.float64 else src
    result: Tensor = strew.gather_scatter(
        src,
        edges.sources(src),
        edges.targets(),
        edges.target_count,
        reduction_of(layer),
        weights=weights,
        dim=layer.node_dim,
        **options,
    )
    return result


def propagate(
    layer: Any, edge_index: Tensor, x: Any, edge_weight: Any = None, size: Any = None
) -> Tensor | str:
    """For a layer whose message is the source's features times any weight, with no update step."""
    src, other = x if isinstance(x, (tuple, list)) else (x, x)
    if layer.flow != "source_to_target" and other is not src:
        return "with that flow, the library's two ways to propagate read a pair differently"
    if edge_weight is not None and is_supported(src):
        # A layer broadcasts its weights along the second last axis.
        is_along_edges = src.dim() >= 2 and layer.node_dim in (-2, src.dim() - 2)
        is_real = isinstance(edge_weight, Tensor) and not edge_weight.is_complex()
        if not (is_along_edges and is_real and "edge_weight" in layer._user_args):
            return "its edge weights are unusual"
    if why := why_not_reduced(layer, edge_index, src, edge_weight):
        return why
    edges = Edges(layer, edge_index, x, size)
    if edge_weight is not None and edge_weight.shape != (edges.count,):
        edge_weight = edge_weight.reshape(-1).expand(edges.count)
    return reduce_messages(layer, edges, src, edge_weight)
