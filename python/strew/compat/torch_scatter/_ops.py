"""Registers each function of _conventions.py as an op, since TorchScript cannot compile them."""

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from strew.compat.torch_scatter._conventions import gather, reduce, statistic
from strew.torch import _tracing
from strew.torch._state import is_jit_tracing

_LIBRARY = torch.library.Library("strew_torch_scatter", "DEF")
_FUNCTIONS: dict[str, Any] = {"reduce": reduce, "gather": gather, "statistic": statistic}


def call(name: str, src: Tensor, *arguments: Any) -> Any:
    """Calls a function by name.

    Under a tracer it calls the op, so that the sizes and branches within are not frozen.
    """
    if not is_compiling():
        if is_jit_tracing() and not torch.onnx.is_in_onnx_export():
            op = getattr(torch.ops.strew_torch_scatter, name).default
            return _tracing.record(op, src, *arguments)
        if isinstance(src, torch.fx.Proxy):
            return getattr(torch.ops.strew_torch_scatter, name)(src, *arguments)
    return _FUNCTIONS[name](src, *arguments)


for _function, _schema in (
    (
        reduce,
        "(Tensor src, Tensor index, int dim, Tensor(a!)? result, SymInt? dim_size, str reduction, "
        "str form) -> (Tensor(a!), Tensor)",
    ),
    (gather, "(Tensor src, Tensor index, Tensor(a!)? result, str form) -> Tensor(a!)"),
    (
        statistic,
        "(Tensor src, Tensor index, int dim, Tensor(a!)? result, SymInt? dim_size, str kind) "
        "-> Tensor(a!)",
    ),
):
    _LIBRARY.define(_function.__name__ + _schema)
    _LIBRARY.impl(_function.__name__, _function, "CompositeImplicitAutograd")
