"""Reductions by a sorted index, along its last axis."""

from typing import Optional

from torch import Tensor

from strew.compat.torch_scatter import _scriptable


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tensor:
    """The sum of each segment."""
    return _scriptable.reduce(src, index, -1, out, dim_size, "sum", "coo")[0]


segment_add_coo = segment_sum_coo


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tensor:
    """The mean of each segment."""
    return _scriptable.reduce(src, index, -1, out, dim_size, "mean", "coo")[0]


def segment_min_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> tuple[Tensor, Tensor]:
    """The minimum of each segment, and its position."""
    return _scriptable.reduce(src, index, -1, out, dim_size, "min", "coo")


def segment_max_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> tuple[Tensor, Tensor]:
    """The maximum of each segment, and its position."""
    return _scriptable.reduce(src, index, -1, out, dim_size, "max", "coo")


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    reduce: str = "sum",
) -> Tensor:
    """Takes "sum", "mean", "min" or "max". The values of `out` take part."""
    return _scriptable.reduce(src, index, -1, out, dim_size, reduce, "coo")[0]


def gather_coo(src: Tensor, index: Tensor, out: Optional[Tensor] = None) -> Tensor:
    """Gives each entry of the index the value of its segment."""
    return _scriptable.gather(src, index, out, "coo")
