"""Stand-ins for the dense gradients of Embedding and EmbeddingBag."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from strew import _abi as abi
from strew.torch._eager import new_result
from strew.torch._state import is_deterministic
from strew.torch._takeover import calls, policy
from strew.torch._takeover.policy import INDEX_DTYPES, SLOWER, UNCOVERED_DTYPE, UNUSUAL

_SUM, _MEAN, _MAX = range(3)


def _why_not(gradient: Tensor, indices: Tensor, rows: int) -> str | None:
    if gradient.ndim == 0 or indices.dtype not in INDEX_DTYPES or rows < 0:
        return UNUSUAL
    elements = indices.numel() * gradient.shape[-1]
    if not policy.is_wanted(policy.EMBEDDING, gradient, elements, indices):
        return SLOWER
    return None if gradient.dtype in policy.FLOATS else UNCOVERED_DTYPE


def _without_padding(table: Tensor, padding_idx: int) -> Tensor:
    """Clearing that row afterwards spares a pass over the indices."""
    if 0 <= padding_idx < len(table):
        table[padding_idx].zero_()
    return table


def embedding_backward(
    gradient: Tensor, indices: Tensor, rows: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor | str:
    if why := _why_not(gradient, indices, rows):
        return why
    count, width = indices.numel(), gradient.shape[-1]
    if gradient.numel() != count * width:
        return UNUSUAL
    reduce = abi.MEAN if scale_grad_by_freq else abi.SUM
    spec = calls.reduction(0, reduce, policy.keeps_repeatable(gradient), is_new=True)
    table = new_result(gradient, (rows, width))
    refusal = calls.scatter(spec, table, gradient.reshape(count, width), indices.reshape(count))
    return refusal or _without_padding(table, padding_idx)


def embedding_bag_backward(
    gradient: Tensor,
    indices: Tensor,
    bag_of: Tensor,
    bag_sizes: Tensor,
    winners: Tensor,
    rows: int,
    scale_grad_by_freq: bool,
    mode: int,
    weights: Tensor | None,
    padding_idx: int = -1,
) -> Tensor | str:
    if why := _why_not(gradient, indices, rows):
        return why
    if gradient.ndim != 2 or (mode != _SUM and len(bag_sizes) < len(gradient)):
        return UNUSUAL
    if scale_grad_by_freq and gradient.is_cpu:
        return "with scale_grad_by_freq, for which the CPU has a rule of its own"
    sizes = bag_sizes[: len(gradient), None]
    table = new_result(gradient, (rows, gradient.shape[1]))
    # The forward pass has checked the indices, so any that is out of range stands for no row.
    if mode == _MAX:
        spec = calls.reduction(0, abi.SUM, is_deterministic(), True, abi.BOUNDS_DROP, is_new=True)
        chosen = torch.where(sizes > 0, winners[: len(gradient)], -1)
        return calls.scatter(spec, table, gradient, chosen) or _without_padding(table, padding_idx)
    if mode == _MEAN and gradient.dtype in policy.NARROW_FLOATS:
        # Weights are applied in float32, so no share is rounded to the narrow dtype.
        weights = bag_sizes.clamp(min=1).float().reciprocal()[bag_of.clamp(max=len(bag_sizes) - 1)]
    elif mode == _MEAN:
        gradient = gradient / sizes.clamp(min=1)
    reduce = abi.MEAN if scale_grad_by_freq else abi.SUM
    exact = policy.keeps_repeatable(gradient)
    spec = calls.reduction(0, reduce, exact, True, abi.BOUNDS_DROP, is_new=True)
    arrays = [table, gradient, indices, bag_of, weights]
    refusal = calls.call("gather_scatter", spec._replace(updates=indices.numel()), arrays)
    return refusal or _without_padding(table, padding_idx)


STAND_INS: dict[str, Callable[..., Any]] = {
    "embedding_dense_backward": embedding_backward,
    "_embedding_bag_dense_backward": embedding_bag_backward,
}
