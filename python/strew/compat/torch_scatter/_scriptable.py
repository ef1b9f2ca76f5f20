"""The functions of _conventions.py, for Python and TorchScript alike."""

from typing import Optional

import torch
from torch import Tensor

from strew.compat.torch_scatter import _ops


def reduce(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Optional[Tensor],
    dim_size: Optional[int],
    reduction: str,
    form: str,
) -> tuple[Tensor, Tensor]:
    if torch.jit.is_scripting():
        return torch.ops.strew_torch_scatter.reduce(src, index, dim, out, dim_size, reduction, form)
    else:
        return _ops.call("reduce", src, index, dim, out, dim_size, reduction, form)


def gather(src: Tensor, index: Tensor, out: Optional[Tensor], form: str) -> Tensor:
    if torch.jit.is_scripting():
        return torch.ops.strew_torch_scatter.gather(src, index, out, form)
    else:
        return _ops.call("gather", src, index, out, form)


def statistic(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int], kind: str
) -> Tensor:
    if torch.jit.is_scripting():
        return torch.ops.strew_torch_scatter.statistic(src, index, dim, out, dim_size, kind)
    else:
        return _ops.call("statistic", src, index, dim, out, dim_size, kind)
