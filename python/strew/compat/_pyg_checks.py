"""Tests of whether Strew would give the same result as PyTorch Geometric's own code."""

from typing import Any

import torch
import torch_geometric
from torch import Tensor
from torch.compiler import is_compiling
from torch.nn.modules import module as every_module

from strew import _abi as abi

_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
EXTREMES = ("min", "max")
_STEP_HOOKS = [
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate", "edge_update")
    for when in ("", "_pre")
]
MODULE_HOOKS = [f"_{way}{when}_hooks" for way in ("forward", "backward") for when in ("", "_pre")]
_GLOBAL_HOOKS = [f"_global{hooks}" for hooks in MODULE_HOOKS]

# The reduction of each aggregation that can be fused. torch_geometric.py adds its classes.
FUSED_REDUCTIONS: dict[type, Any] = {}


def is_supported(x: Any) -> bool:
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


def is_index(index: Any, rank: int) -> bool:
    return (
        isinstance(index, Tensor)
        and index.layout == torch.strided
        and index.dtype in (torch.int64, torch.int32)
        and index.dim() == rank
    )


def is_for_torch_scatter(reduce: str, by_offsets: bool, is_differentiated_on_gpu: bool) -> bool:
    """Whether PyTorch Geometric would give this reduction to torch_scatter.

    That package's minimum and maximum differ from Strew's: they skip NaN, and the first winner gets
    all the gradient.
    """
    return (
        reduce in EXTREMES
        and torch_geometric.typing.WITH_TORCH_SCATTER
        and not is_compiling()
        and (by_offsets or is_differentiated_on_gpu)
    )


def has_hooks(owner: Any, hooks: list[str]) -> bool:
    # This runs in each call of a layer, and a loop is the quickest form that can be compiled.
    for name in hooks:  # noqa: SIM110
        if getattr(owner, name):
            return True
    return False


def reduction_of(layer: Any) -> Any:
    """It is None unless the layer's aggregation can be fused."""
    return FUSED_REDUCTIONS.get(type(layer._modules.get("aggr_module")))


def is_the_librarys(method: Any) -> bool:
    return getattr(method, "__module__", "").startswith("torch_geometric.")


def is_customized(layer: Any) -> bool:
    """Whether a hook or a replaced method would miss the messages."""
    reducer, own, kind = layer._modules["aggr_module"], layer.__dict__, type(layer)
    return (
        has_hooks(layer, _STEP_HOOKS)
        or has_hooks(reducer, MODULE_HOOKS)
        or has_hooks(every_module, _GLOBAL_HOOKS)
        or ("message" in own or "aggregate" in own or "update" in own or "edge_update" in own)
        or not (is_the_librarys(kind.message) and is_the_librarys(kind.aggregate))
        or not (is_the_librarys(kind.update) and is_the_librarys(kind.edge_update))
        or ("forward" in reducer.__dict__ or "reduce" in reducer.__dict__)
    )


def why_not_fusable(layer: Any, edge_index: Any) -> str | None:
    """What every kind of layer needs."""
    if layer._explain or layer._decomposed_layers != 1:
        return "it has an edge mask or decomposed_layers"
    if reduction_of(layer) is None:
        return "its aggregation is not a sum, mean, minimum or maximum"
    if is_customized(layer):
        return "a hook or a replaced method needs its messages"
    return None if is_index(edge_index, 2) else "its graph is not a tensor of edges"


UNSUPPORTED = "Strew does not take its features"
