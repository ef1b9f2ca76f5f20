"""Aggregation modules for PyTorch Geometric, and a way to put them in an existing model.

That library's sums and means never call torch_scatter, so `strew.compat.install` leaves them as
they are. These modules go wherever its own do, as in `SAGEConv(16, 32, aggr=MeanAggregation())`.
Wherever Strew's result would differ, that library's own code runs.

Pickled models name the classes here, and `_propagate`.
"""

# TorchScript reads these annotations, and not every release of it knows `X | None`.
# ruff: noqa: UP045

from functools import partial
from types import FunctionType
from typing import Any, Optional, TypeVar

import torch
from torch import Tensor
from torch_geometric import nn
from torch_geometric.nn import aggr

import strew
from strew.compat._pyg_checks import (
    EXTREMES,
    MODULE_HOOKS,
    has_hooks,
    is_for_torch_scatter,
    is_index,
    is_supported,
)
from strew.compat._pyg_fusion import fused_propagate, is_fusable

Model = TypeVar("Model", bound=torch.nn.Module)


def _as_strew_index(x: Tensor, index: Optional[Tensor], ptr: Optional[Tensor], dim: int) -> Any:
    """Returns the index or plan to give Strew, or None if Strew cannot stand in."""
    given: Any = ptr if index is None else index
    if not is_supported(x) or not is_index(given, 1):
        return None
    if index is None:
        return strew.Plan.from_offsets(ptr, x.shape[dim])
    return index.expand(x.shape[dim])


def _renamed(method: Any, name: str) -> Any:
    """Copies a base class's method under a new name.

    TorchScript has no `super()`, and compiles a method under the name of its function.
    """
    copy = FunctionType(method.__code__, method.__globals__, name, method.__defaults__)
    copy.__annotations__ = method.__annotations__
    return copy


class _OnStrew:
    _own_reduce = _renamed(aggr.Aggregation.reduce, "_own_reduce")

    def reduce(
        self,
        x: Tensor,
        index: Optional[Tensor] = None,
        ptr: Optional[Tensor] = None,
        dim_size: Optional[int] = None,
        dim: int = -2,
        reduce: str = "sum",
    ) -> Tensor:
        if not torch.jit.is_scripting():
            result = _reduce(self, x, index, ptr, dim_size, dim, reduce)
            if result is not None:
                return result
        return self._own_reduce(x, index, ptr, dim_size, dim, reduce)


def _reduce(
    module: Any, x: Tensor, index: Any, ptr: Any, dim_size: Any, dim: int, reduce: Any
) -> Any:
    by_offsets = ptr is not None and (index is None or module._deterministic)
    if is_for_torch_scatter(reduce, by_offsets, x.is_cuda and x.requires_grad):
        return None
    mapping = _as_strew_index(x, None if by_offsets else index, ptr, dim)
    if mapping is None:
        return None
    # Autocast would widen a product, which it does not do to PyTorch's.
    result = strew.scatter(
        x, mapping, dim, dim_size, reduce, dtype=x.dtype if reduce == "mul" else None
    )
    # That library clears the empty segments by clearing every infinity.
    return result.masked_fill(result.isinf(), 0) if by_offsets and reduce in EXTREMES else result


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

    _own_forward = _renamed(aggr.SoftmaxAggregation.forward, "_own_forward")

    def forward(
        self,
        x: Tensor,
        index: Optional[Tensor] = None,
        ptr: Optional[Tensor] = None,
        dim_size: Optional[int] = None,
        dim: int = -2,
    ) -> Tensor:
        if not torch.jit.is_scripting():
            result = _softmax_mean(self, x, index, ptr, dim_size, dim)
            if result is not None:
                return result
        return self._own_forward(x, index, ptr, dim_size, dim)


def _softmax_mean(module: Any, x: Tensor, index: Any, ptr: Any, dim_size: Any, dim: int) -> Any:
    # Autocast gives PyTorch's softmax a dtype that depends on the device.
    if not is_supported(x) or torch.is_autocast_enabled("cuda" if x.is_cuda else "cpu"):
        return None
    mapping = _as_strew_index(x, index, ptr, dim)
    if mapping is None:
        return None
    if module.channels != 1:
        module.assert_two_dimensional_input(x, dim)
    scores = (x.detach() if module.semi_grad else x) * module.t
    shares = strew.scatter_softmax(scores, mapping, dim, dim_size)
    return strew.scatter_add(x * shares, mapping, dim, dim_size)


_REPLACEMENTS: dict[type, Any] = {ours.__bases__[-1]: ours for ours in _OnStrew.__subclasses__()}
_FUSED_REDUCTIONS: dict[type, Any] = {
    SumAggregation: "sum",
    MeanAggregation: "mean",
    MinAggregation: "min",
    MaxAggregation: "max",
}
# In these layers, a message is the source's features times any edge_weight, and there is no
# update step.
_FUSED_LAYERS = {
    *(nn.APPNP, nn.GCN2Conv, nn.GCNConv, nn.GINConv, nn.GraphConv),
    *(nn.LGConv, nn.SAGEConv, nn.SGConv, nn.TAGConv),
}


def accelerate(model: Model) -> Model:
    """Moves a model's aggregations to Strew in place, keeping its results, and returns it.

    In SAGEConv, GCNConv, GraphConv, GINConv and their like, gathering and aggregating also become
    one `strew.gather_scatter`, so that neither pass stores a message.
    """
    for module in list(model.modules()):
        if type(module) in _REPLACEMENTS:
            module.__class__ = _REPLACEMENTS[type(module)]
        elif type(module) is aggr.MultiAggregation and _can_be_split(module):
            # Its fused pass would bypass the modules that it holds, which now use Strew.
            module.fused_aggr = None  # type: ignore[assignment]
    for module in model.modules():
        if _can_be_fused(module):
            # TorchScript looks for methods in the class, so it compiles the layer's own.
            module.__dict__["propagate"] = partial(_propagate, module)
    return model


def _can_be_split(several: Any) -> bool:
    """Whether running a MultiAggregation's modules one by one changes nothing.

    Its fused pass calls none of their hooks, and has one `semi_grad` for them all.
    """
    return not any(
        getattr(part, "semi_grad", False) or has_hooks(part, MODULE_HOOKS)
        for part in several.modules()
        if part is not several and not isinstance(part, aggr.SoftmaxAggregation)
    )


def _can_be_fused(layer: Any) -> bool:
    kind: Any = type(layer)
    if kind not in _FUSED_LAYERS or type(layer.aggr_module) not in _FUSED_REDUCTIONS:
        return False
    # The user may have given this layer a `propagate`.
    method = getattr(layer.propagate, "__func__", None)
    return method in (kind.propagate, kind._orig_propagate, nn.MessagePassing.propagate)


def _propagate(layer: Any, edge_index: Any, *arguments: Any, **inputs: Any) -> Any:
    kind = type(layer)
    # The `propagate` that the library generates for a class ignores `explain` and
    # `decomposed_layers`.
    if layer.explain or layer.decomposed_layers != 1:
        return kind._orig_propagate(layer, edge_index, *arguments, **inputs)
    reduce = _FUSED_REDUCTIONS.get(type(layer.aggr_module))
    if not arguments and reduce is not None and is_fusable(layer, reduce, edge_index, inputs):
        try:
            return fused_propagate(layer, reduce, edge_index, **inputs)
        except IndexError:
            # Run the layer's own code to get its error, which names edge_index. On a GPU that would
            # be a device assert, so there Strew's error is kept.
            if edge_index.is_cpu:
                kind.propagate(layer, edge_index, **inputs)
            raise
    return kind.propagate(layer, edge_index, *arguments, **inputs)
