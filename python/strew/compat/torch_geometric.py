"""Aggregation modules for PyTorch Geometric, and a way to put them in an existing model.

That library's sums and means never call torch_scatter, so `strew.compat.install` leaves them as
they are. These modules go wherever its own do, as in `SAGEConv(16, 32, aggr=MeanAggregation())`.
Whatever Strew would not do alike is left to that library's own code.

Pickled models name the classes here, and `_propagate`.
"""

# TorchScript reads these annotations, and not every release of it knows `X | None`.
# ruff: noqa: UP045

from functools import partial
from types import FunctionType
from typing import Any, Optional, TypeVar

import torch
import torch_geometric
from torch import Tensor
from torch.compiler import is_compiling
from torch.nn.modules import module as every_module
from torch_geometric import nn
from torch_geometric.nn import aggr

import strew
from strew import _abi as abi

Model = TypeVar("Model", bound=torch.nn.Module)

_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_EXTREMES = ("min", "max")


def _takes(x: Any) -> bool:
    """Whether Strew can stand in for PyTorch on these features."""
    if not isinstance(x, Tensor):
        return False
    # A trace and an ONNX model must run where there is no Python, and so no Strew.
    if is_compiling():
        if torch.onnx.is_in_onnx_export():
            return False
    elif torch.jit.is_tracing() or type(x) not in (Tensor, torch.nn.Parameter):
        return False
    return (
        x.dtype in _FLOATS
        and x.layout == torch.strided
        and (x.is_cuda or x.is_cpu)
        and x.dim() <= abi.MAX_RANK
    )


def _is_index(index: Any, rank: int) -> bool:
    return (
        isinstance(index, Tensor)
        and index.layout == torch.strided
        and index.dtype in (torch.int64, torch.int32)
        and index.dim() == rank
    )


def _is_for_torch_scatter(reduce: str, by_offsets: bool, is_differentiated_on_gpu: bool) -> bool:
    """There an extreme skips NaN, and its first winner gets all the gradient."""
    return (
        reduce in _EXTREMES
        and torch_geometric.typing.WITH_TORCH_SCATTER
        and not is_compiling()
        and (by_offsets or is_differentiated_on_gpu)
    )


def _route(x: Tensor, index: Optional[Tensor], ptr: Optional[Tensor], dim: int) -> Any:
    """Strew's index, or None if it cannot stand in."""
    given: Any = ptr if index is None else index
    if not _takes(x) or not _is_index(given, 1):
        return None
    if index is None:
        return strew.Plan.from_offsets(ptr, x.shape[dim])
    return index.expand(x.shape[dim])


def _renamed(method: Any, name: str) -> Any:
    """TorchScript has no `super()`, and compiles a method under the name of its function."""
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
    if _is_for_torch_scatter(reduce, by_offsets, x.is_cuda and x.requires_grad):
        return None
    route = _route(x, None if by_offsets else index, ptr, dim)
    if route is None:
        return None
    # Autocast would widen a product, which it does not do to PyTorch's.
    result = strew.scatter(
        x, route, dim, dim_size, reduce, dtype=x.dtype if reduce == "mul" else None
    )
    # That library clears the empty segments by clearing every infinity.
    return result.masked_fill(result.isinf(), 0) if by_offsets and reduce in _EXTREMES else result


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
    if not _takes(x) or torch.is_autocast_enabled("cuda" if x.is_cuda else "cpu"):
        return None
    route = _route(x, index, ptr, dim)
    if route is None:
        return None
    if module.channels != 1:
        module.assert_two_dimensional_input(x, dim)
    scores = (x.detach() if module.semi_grad else x) * module.t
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
_STEP_HOOKS = [
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate")
    for when in ("", "_pre")
]
_MODULE_HOOKS = [f"_{way}{when}_hooks" for way in ("forward", "backward") for when in ("", "_pre")]
_GLOBAL_HOOKS = [f"_global{hooks}" for hooks in _MODULE_HOOKS]


def accelerate(model: Model) -> Model:
    """Moves a model's aggregations to Strew, in place, and returns it. It is the same function.

    In SAGEConv, GCNConv, GraphConv, GINConv and their like, gathering and aggregating also become
    one `strew.gather_scatter`, so that neither pass stores a message.
    """
    for module in list(model.modules()):
        if type(module) in _REPLACEMENTS:
            module.__class__ = _REPLACEMENTS[type(module)]
        elif type(module) is aggr.MultiAggregation and _can_be_split(module):
            # It would do the work of the modules that it holds.
            module.fused_aggr = None  # type: ignore[assignment]
    for module in model.modules():
        if _can_be_fused(module):
            # TorchScript looks for methods in the class, so it compiles the layer's own.
            module.__dict__["propagate"] = partial(_propagate, module)
    return model


def _has_any(owner: Any, hooks: list[str]) -> bool:
    return any([len(getattr(owner, name)) > 0 for name in hooks])


def _can_be_split(several: Any) -> bool:
    """Its joint pass calls none of their hooks, and has one `semi_grad` for them all."""
    return not any(
        getattr(part, "semi_grad", False) or _has_any(part, _MODULE_HOOKS)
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
    # The method that the library generates for a class neither explains nor decomposes.
    if layer.explain or layer.decomposed_layers != 1:
        return kind._orig_propagate(layer, edge_index, *arguments, **inputs)
    if not arguments and _is_fusable(layer, edge_index, inputs):
        try:
            return _fused(layer, edge_index, **inputs)
        except IndexError:
            # The layer's own error speaks of edge_index. On a GPU it would end the context.
            if edge_index.is_cpu:
                kind.propagate(layer, edge_index, **inputs)
            raise
    return kind.propagate(layer, edge_index, *arguments, **inputs)


def _is_customized(layer: Any) -> bool:
    """Whether a hook or a replaced method would miss the messages."""
    reducer = layer.aggr_module
    return (
        _has_any(layer, _STEP_HOOKS)
        or _has_any(reducer, _MODULE_HOOKS)
        or _has_any(every_module, _GLOBAL_HOOKS)
        or any([name in layer.__dict__ for name in ("message", "aggregate", "update")])
        or any([name in reducer.__dict__ for name in ("forward", "reduce")])
    )


def _is_fusable(layer: Any, edge_index: Any, inputs: dict[str, Any]) -> bool:
    reduce = _FUSED_REDUCTIONS.get(type(layer.aggr_module))
    if reduce is None or not _is_index(edge_index, 2) or _is_customized(layer):
        return False
    x, weights = inputs.get("x"), inputs.get("edge_weight")
    src, other = x if isinstance(x, (tuple, list)) else (x, x)
    # With that flow, the library's two ways to propagate take different sides of a pair as sources.
    if not _takes(src) or (layer.flow != "source_to_target" and other is not src):
        return False
    # The library reduces a sorted EdgeIndex as a sparse matrix, or by offsets.
    if isinstance(edge_index, torch_geometric.EdgeIndex) and edge_index.is_sorted:
        has_matrix = layer.fuse and layer.SUPPORTS_FUSED_EDGE_INDEX
        if has_matrix or (reduce in _EXTREMES and layer.aggr_module._deterministic):
            return False
    needs_gradient = src.requires_grad
    if weights is not None:
        # A layer lays its weights along the last axis but one.
        if "edge_weight" not in layer._user_args or layer.node_dim not in (-2, src.dim() - 2):
            return False
        if src.dim() < 2 or not isinstance(weights, Tensor) or weights.is_complex():
            return False
        needs_gradient = needs_gradient or weights.requires_grad
    is_differentiated = needs_gradient and torch.is_grad_enabled()
    return not _is_for_torch_scatter(reduce, False, src.is_cuda and is_differentiated)


def _fused(
    layer: Any, edge_index: Tensor, x: Any, edge_weight: Any = None, size: Any = None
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
        _FUSED_REDUCTIONS[type(layer.aggr_module)],
        weights=edge_weight,
        dim=layer.node_dim,
        dtype=dtype,
    )
