"""Aggregation modules for PyTorch Geometric, and a way to put them in an existing model.

That library's sums and means never call torch_scatter, so `strew.compat.install` leaves them as
they are. These modules go wherever its own do, as in `SAGEConv(16, 32, aggr=MeanAggregation())`.
Wherever Strew's result would differ, that library's own code runs.

Pickled models name the classes here, and `_propagate`.
"""

# TorchScript reads these annotations, and not every release of it knows `X | None`.
# ruff: noqa: UP045

from types import FunctionType
from typing import Any, Optional, TypeVar

import torch
from torch import Tensor
from torch_geometric import nn
from torch_geometric.nn import aggr

import strew
from strew.compat import _pyg_layers as layers
from strew.compat._pyg_checks import (
    EXTREMES,
    FUSED_REDUCTIONS,
    MODULE_HOOKS,
    has_hooks,
    is_for_torch_scatter,
    is_index,
    is_supported,
)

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
FUSED_REDUCTIONS.update(
    {SumAggregation: "sum", MeanAggregation: "mean", MinAggregation: "min", MaxAggregation: "max"}
)
_propagate = layers.propagate  # Models that release 0.1.0 pickled name it here.


def accelerate(model: Model) -> Model:
    """Moves a model's aggregations to Strew in place, keeping its results, and returns it.

    In SAGEConv, GCNConv, GINConv and their like, and in GATConv, GATv2Conv and TransformerConv,
    neither pass then stores a message. `report` says what was fused, and `restore` undoes it all.
    """
    for module in list(model.modules()):
        if type(module) in _REPLACEMENTS:
            module.__class__ = _REPLACEMENTS[type(module)]
        elif type(module) is aggr.MultiAggregation and _can_be_split(module):
            # Its fused pass would bypass the modules that it holds, which now use Strew.
            module.fused_aggr = None  # type: ignore[assignment]
    for module in model.modules():
        if isinstance(module, nn.MessagePassing):
            layers.fuse(module)
    return model


def restore(model: Model) -> Model:
    """Undoes `accelerate` in place, and returns the model. No aggregation is then Strew's."""
    originals = {ours: theirs for theirs, ours in _REPLACEMENTS.items()}
    for module in list(model.modules()):
        if type(module) in originals:
            module.__class__ = originals[type(module)]
        elif isinstance(module, nn.MessagePassing):
            layers.unfuse(module)
    for module in list(model.modules()):
        if type(module) is aggr.MultiAggregation and module.fused_aggr is None:
            parts = [module.aggrs[k] for k in module.fused_out_index]
            module.fused_aggr = aggr.fused.FusedAggregation(parts) if parts else None
    return model


class Report(dict[str, str]):
    """What runs each layer, by the layer's name in the model. Printed, it is a table."""

    def __str__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:{width}}  {what}".strip() for name, what in self.items())


def report(model: torch.nn.Module) -> Report:
    """For each message-passing layer: "fused", or what runs in its place and why."""
    found = Report()
    for name, layer in model.named_modules():
        if isinstance(layer, nn.MessagePassing):
            parts = [] if layer.aggr_module is None else layer.aggr_module.modules()
            instead = "aggregation only" if any(isinstance(x, _OnStrew) for x in parts) else "left"
            why = layers.why_left(layer)
            found[name] = "fused" if why is None else f"{instead}: {why}"
    return found


def _can_be_split(several: Any) -> bool:
    """Whether running a MultiAggregation's modules one by one changes nothing.

    Its fused pass calls none of their hooks, and has one `semi_grad` for them all.
    """
    return not any(
        getattr(part, "semi_grad", False) or has_hooks(part, MODULE_HOOKS)
        for part in several.modules()
        if part is not several and not isinstance(part, aggr.SoftmaxAggregation)
    )
