"""Statistics of each slot. No logarithm here is of less than 1, so `eps` is not needed."""

from typing import Optional

from torch import Tensor

from strew.compat.torch_scatter import _scriptable


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each slot. The sums of squares are added to `out`."""
    return _scriptable.statistic(
        src, index, dim, out, dim_size, "std" if unbiased else "biased_std"
    )


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of each slot's sum of exponentials, or 0 if it is empty."""
    return _scriptable.statistic(src, index, dim, out, dim_size, "logsumexp")


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: Optional[int] = None
) -> Tensor:
    """The softmax among the updates of each slot."""
    return _scriptable.statistic(src, index, dim, None, dim_size, "softmax")


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: Optional[int] = None
) -> Tensor:
    """The logarithm of `scatter_softmax`."""
    return _scriptable.statistic(src, index, dim, None, dim_size, "log_softmax")
