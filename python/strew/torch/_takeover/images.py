"""Stand-ins for the gradients of the poolings and of bicubic resizing, and for the 2-D NLL loss."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from strew import _abi as abi
from strew._specs import Scatter
from strew.torch._eager import new_result
from strew.torch._takeover import calls, filters, policy
from strew.torch._takeover.policy import NOT_ACCUMULATING, UNUSUAL

# A function of `filters`, and its arguments after the two sizes.
Filter = tuple[Any, ...]

_NONE, _MEAN, _SUM = range(3)


def _why_not(gradient: Tensor, shape: Sequence[int], rank: int) -> str | None:
    """`shape` is the input's, whose last `rank` axes are the image's."""
    is_valid = gradient.ndim == len(shape) > rank and gradient.shape[:-rank] == tuple(shape[:-rank])
    return policy.why_not_image(gradient) or (None if is_valid else UNUSUAL)


def max_pool_backward(rank: int, gradient: Tensor, image: Tensor, *rest: Any) -> Tensor | str:
    """The last argument has the position of each maximum in its plane."""
    positions = rest[-1]
    if why := _why_not(gradient, image.shape, rank):
        return why
    if positions.shape != gradient.shape or gradient.dtype is not image.dtype:
        return UNUSUAL
    planes = new_result(gradient, (*image.shape[:-rank], prod(image.shape[-rank:])))
    spec = calls.reduction(planes.ndim - 1, abi.SUM, exact=True, is_new=True)
    refusal = calls.scatter(spec, planes, gradient.flatten(-rank), positions.flatten(-rank))
    return refusal or planes.view(image.shape)


# Entries are small, and are never evicted, since a CUDA graph may hold their addresses.
@cache
def _transposed(
    filter_: Filter, size: int, outputs: int, dtype: torch.dtype, device: torch.device
) -> list[Tensor]:
    """A bag for each pixel: the outputs that read it, padded with -1, and their weights."""
    pixels, weights = np.broadcast_arrays(*filter_[0](size, outputs, *filter_[1:]))
    readers, _ = taps = np.nonzero(pixels >= 0)
    order = np.argsort(pixels[taps], kind="stable")
    bags = pixels[taps][order]
    ranks = np.arange(len(bags)) - np.searchsorted(bags, bags)
    shape = size, ranks.max(initial=0) + 1
    padded, factors = np.full(shape, -1), np.zeros(shape)
    padded[bags, ranks], factors[bags, ranks] = readers[order], weights[taps][order]
    return [
        torch.tensor(padded.ravel(), device=device),
        torch.tensor(factors.ravel(), dtype=dtype, device=device),
    ]


@lru_cache(1024)
def _bag_sums(axis: int, updates: int) -> Scatter:
    options = {"bounds": abi.BOUNDS_DROP, "form": abi.INDEX_FAN_IN, "is_new": True}
    return calls.reduction(axis, abi.SUM, exact=True, **options)._replace(updates=updates)


def _separable_backward(
    gradient: Tensor, shape: Sequence[int], of_axes: Sequence[Filter]
) -> Tensor | str:
    """Applies the transpose of each axis's filter in turn."""
    rank = len(of_axes)
    if why := _why_not(gradient, shape, rank):
        return why
    if gradient.numel() == 0:
        return gradient.new_zeros(shape)
    # With the planes last, every update is a whole row.
    planes = gradient.flatten(0, -rank - 1).movedim(0, -1)
    x = new_result(gradient, planes.shape, policy.widened(gradient.dtype)).copy_(planes)
    for axis, (filter_, size) in enumerate(zip(of_axes, shape[-rank:], strict=True)):
        readers, weights = _transposed(filter_, size, x.shape[axis], x.dtype, x.device)
        sums = new_result(x, (*x.shape[:axis], size, *x.shape[axis + 1 :]))
        arrays = [sums, x, readers, readers, weights]
        if refusal := calls.call("gather_scatter", _bag_sums(axis, readers.numel()), arrays):
            return refusal
        x = sums
    planes = x.movedim(-1, 0)
    result: Tensor = new_result(gradient, planes.shape)
    return result.copy_(planes).view(shape)


def adaptive_avg_pool_backward(rank: int, gradient: Tensor, image: Tensor) -> Tensor | str:
    return _separable_backward(gradient, image.shape, [(filters.adaptive_average,)] * rank)


def avg_pool3d_backward(
    gradient: Tensor,
    image: Tensor,
    sides: list[int],
    strides: list[int],
    paddings: list[int],
    _ceil_mode: bool,  # The gradient's shape says what this did.
    counts_padding: bool,
    divisor: int | None,
) -> Tensor | str:
    windows = [x * 3 if len(x) == 1 else x for x in (sides, strides or sides, paddings)]
    if any(len(x) != 3 for x in windows) or divisor == 0:
        return UNUSUAL
    divisors = (divisor, 1, 1) if divisor else (0, 0, 0)
    of_axes = zip(*windows, [counts_padding] * 3, divisors, strict=True)
    return _separable_backward(gradient, image.shape, [(filters.average, *x) for x in of_axes])


def bicubic_backward(
    filter_: Callable[..., filters.Windows],
    gradient: Tensor,
    output_size: list[int],
    shape: list[int],
    align_corners: bool,
    *scales: float | None,
) -> Tensor | str:
    if list(gradient.shape[2:]) != output_size:
        return UNUSUAL
    # PyTorch copies an image that keeps its size, whatever the scales say.
    scales = (*scales, None, None)[:2] if output_size != shape[2:] else (None, None)
    real = np.float64 if gradient.dtype is torch.float64 else np.float32
    return _separable_backward(gradient, shape, [(filter_, align_corners, x, real) for x in scales])


def nll_loss2d(
    scores: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int
) -> tuple[Tensor, Tensor] | str:
    """PyTorch's own kernel gives each pixel's loss, and `sum` adds in a fixed order."""
    if why := NOT_ACCUMULATING if reduction == _NONE else policy.why_not_image(scores):
        return why
    losses, _ = torch.ops.aten.nll_loss2d_forward(scores, target, weight, _NONE, ignore_index)
    wide, counted = policy.widened(scores.dtype), target != ignore_index
    weights = counted if weight is None else weight.take(target * counted).where(counted, 0)
    total, total_weight = losses.sum(dtype=wide), weights.sum(dtype=wide)
    loss = total / total_weight if reduction == _MEAN else total
    return loss.to(scores.dtype), total_weight.to(scores.dtype)


STAND_INS: dict[str, Callable[..., Any]] = {
    "adaptive_max_pool2d_backward": partial(max_pool_backward, 2),
    "adaptive_max_pool3d_backward": partial(max_pool_backward, 3),
    "fractional_max_pool2d_backward": partial(max_pool_backward, 2),
    "fractional_max_pool3d_backward": partial(max_pool_backward, 3),
    "max_pool3d_with_indices_backward": partial(max_pool_backward, 3),
    "_adaptive_avg_pool2d_backward": partial(adaptive_avg_pool_backward, 2),
    "_adaptive_avg_pool3d_backward": partial(adaptive_avg_pool_backward, 3),
    "avg_pool3d_backward": avg_pool3d_backward,
    "upsample_bicubic2d_backward": partial(bicubic_backward, filters.cubic),
    "_upsample_bicubic2d_aa_backward": partial(bicubic_backward, filters.antialiased_cubic),
    "nll_loss2d_forward": nll_loss2d,
}
