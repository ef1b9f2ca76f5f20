"""Reductions by offsets, along their last axis."""

from typing import Optional

from torch import Tensor

from strew.compat.torch_scatter import _scriptable


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    """The sum of each segment."""
    return _scriptable.reduce(src, indptr, -1, out, None, "sum", "csr")[0]


segment_add_csr = segment_sum_csr


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    """The mean of each segment."""
    return _scriptable.reduce(src, indptr, -1, out, None, "mean", "csr")[0]


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None
) -> tuple[Tensor, Tensor]:
    """The minimum of each segment, and its position."""
    return _scriptable.reduce(src, indptr, -1, out, None, "min", "csr")


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None
) -> tuple[Tensor, Tensor]:
    """The maximum of each segment, and its position."""
    return _scriptable.reduce(src, indptr, -1, out, None, "max", "csr")


def segment_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None, reduce: str = "sum"
) -> Tensor:
    """Takes "sum", "mean", "min" or "max". It overwrites `out`."""
    return _scriptable.reduce(src, indptr, -1, out, None, reduce, "csr")[0]


def gather_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    """Repeats the value of each segment along it."""
    return _scriptable.gather(src, indptr, out, "csr")
