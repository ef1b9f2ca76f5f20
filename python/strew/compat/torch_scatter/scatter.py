"""Reductions by any index, which broadcasts to `src`."""

from typing import Optional

from torch import Tensor

from strew.compat.torch_scatter import _scriptable


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tensor:
    """The sum of each slot."""
    return _scriptable.reduce(src, index, dim, out, dim_size, "sum", "scatter")[0]


scatter_add = scatter_sum


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tensor:
    """The product of each slot."""
    return _scriptable.reduce(src, index, dim, out, dim_size, "mul", "scatter")[0]


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tensor:
    """The mean of each slot."""
    return _scriptable.reduce(src, index, dim, out, dim_size, "mean", "scatter")[0]


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> tuple[Tensor, Tensor]:
    """The minimum of each slot, and its position."""
    return _scriptable.reduce(src, index, dim, out, dim_size, "min", "scatter")


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> tuple[Tensor, Tensor]:
    """The maximum of each slot, and its position."""
    return _scriptable.reduce(src, index, dim, out, dim_size, "max", "scatter")


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    reduce: str = "sum",
) -> Tensor:
    """Takes "sum", "mul", "mean", "min" or "max". The values of `out` take part."""
    return _scriptable.reduce(src, index, dim, out, dim_size, reduce, "scatter")[0]
