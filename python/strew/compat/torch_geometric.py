"""Aggregation modules for PyTorch Geometric, and a way to put them in an existing model.

That library's sums and means never call torch_scatter, so `strew.compat.install` leaves them as
they are. These modules go wherever its own do, as in `SAGEConv(16, 32, aggr=MeanAggregation())`.
"""

from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch_geometric import nn
from torch_geometric.nn import aggr

import strew

Model = TypeVar("Model", bound=torch.nn.Module)


class _OnStrew:
    def reduce(
        self,
        x: Tensor,
        index: Tensor | None = None,
        ptr: Tensor | None = None,
        dim_size: int | None = None,
        dim: int = -2,
        reduce: str = "sum",
    ) -> Tensor:
        route = _route(x, index, ptr, dim)
        return strew.scatter(x, route, dim, dim_size, reduce)  # type: ignore[arg-type]


def _route(x: Tensor, index: Tensor | None, ptr: Tensor | None, dim: int) -> Any:
    return strew.Plan.from_offsets(ptr, x.shape[dim]) if index is None else index


class SumAggregation(_OnStrew, aggr.SumAggregation):
    """The sum of each set."""


class MeanAggregation(_OnStrew, aggr.MeanAggregation):
    """The mean of each set."""


class MaxAggregation(_OnStrew, aggr.MaxAggregation):
    """The maximum of each set. Ties share the gradient."""


class MinAggregation(_OnStrew, aggr.MinAggregation):
    """The minimum of each set. Ties share the gradient."""


class MulAggregation(_OnStrew, aggr.MulAggregation):
    """The product of each set."""


class VarAggregation(_OnStrew, aggr.VarAggregation):
    """The variance of each set."""


class StdAggregation(aggr.StdAggregation):
    """The standard deviation of each set."""

    def __init__(self, semi_grad: bool = False) -> None:
        super().__init__(semi_grad)
        self.var_aggr = VarAggregation(semi_grad)


class PowerMeanAggregation(_OnStrew, aggr.PowerMeanAggregation):
    """The power mean of each set."""


class SoftmaxAggregation(_OnStrew, aggr.SoftmaxAggregation):
    """The mean of each set, weighed by its softmax."""

    def forward(
        self,
        x: Tensor,
        index: Tensor | None = None,
        ptr: Tensor | None = None,
        dim_size: int | None = None,
        dim: int = -2,
    ) -> Tensor:
        route = _route(x, index, ptr, dim)
        scores = (x.detach() if self.semi_grad else x) * self.t
        shares = strew.scatter_softmax(scores, route, dim, dim_size)
        return strew.scatter_add(x * shares, route, dim, dim_size)


_REPLACEMENTS: dict[type, Any] = {ours.__bases__[-1]: ours for ours in _OnStrew.__subclasses__()}
_FUSED_REDUCTIONS: dict[type, Any] = {
    SumAggregation: "sum",
    MeanAggregation: "mean",
    MinAggregation: "min",
    MaxAggregation: "max",
}
# Their message is the source's features, times any edge_weight, and they have no update step.
_FUSED_LAYERS = {
    *(nn.APPNP, nn.GCN2Conv, nn.GCNConv, nn.GINConv, nn.GraphConv),
    *(nn.LGConv, nn.SAGEConv, nn.SGConv, nn.TAGConv),
}
_HOOKS = [
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate")
    for when in ("", "_pre")
]


def accelerate(model: Model) -> Model:
    """Moves a model's aggregations to Strew, in place, and returns it. Its parameters are the same.

    In SAGEConv, GCNConv, GraphConv, GINConv and their like, gathering and aggregating also become
    one `strew.gather_scatter`, so that neither pass stores a message.
    """
    for module in model.modules():
        if type(module) in _REPLACEMENTS:
            module.__class__ = _REPLACEMENTS[type(module)]
        elif type(module) is aggr.MultiAggregation:
            # It would do the work of the modules that it holds.
            module.fused_aggr = None  # type: ignore[assignment]
        elif type(module) in _FUSED_LAYERS:
            module.__dict__["propagate"] = partial(_propagate, module)
    return model


def _propagate(layer: Any, edge_index: Any, size: Any = None, **inputs: Any) -> Any:
    reduce = _FUSED_REDUCTIONS.get(type(layer.aggr_module))
    is_dense = isinstance(edge_index, Tensor) and edge_index.layout == torch.strided
    is_watched = layer.explain or any([len(getattr(layer, hooks)) > 0 for hooks in _HOOKS])
    x, weights = inputs["x"], inputs.get("edge_weight")
    if reduce is None or not is_dense or is_watched:
        return type(layer).propagate(layer, edge_index, size=size, **inputs)

    source, target = (0, 1) if layer.flow == "source_to_target" else (1, 0)
    features = (x, x) if isinstance(x, Tensor) else x
    src, dim = features[source], layer.node_dim
    slots = layer._check_input(edge_index, size)[target]
    if slots is None:
        slots = (src if features[target] is None else features[target]).shape[dim]
    dtype = None
    if weights is not None:
        weights, dtype = weights.reshape(-1), torch.promote_types(weights.dtype, src.dtype)
    return strew.gather_scatter(
        src,
        edge_index[source],
        edge_index[target],
        slots,
        reduce,
        weights=weights,
        dim=dim,
        dtype=dtype,
    )
