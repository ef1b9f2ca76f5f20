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
    for step in ("propagate", "message", "aggregate")
    for when in ("", "_pre")
]
MODULE_HOOKS = [f"_{way}{when}_hooks" for way in ("forward", "backward") for when in ("", "_pre")]
_GLOBAL_HOOKS = [f"_global{hooks}" for hooks in MODULE_HOOKS]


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
    return any([len(getattr(owner, name)) > 0 for name in hooks])


def is_customized(layer: Any) -> bool:
    """Whether a hook or a replaced method would miss the messages."""
    reducer = layer.aggr_module
    return (
        has_hooks(layer, _STEP_HOOKS)
        or has_hooks(reducer, MODULE_HOOKS)
        or has_hooks(every_module, _GLOBAL_HOOKS)
        or any([name in layer.__dict__ for name in ("message", "aggregate", "update")])
        or any([name in reducer.__dict__ for name in ("forward", "reduce")])
    )
