"""Stand-ins for the gradients of grid_sample. The kernel is in native/grid_sample/."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from strew import _native
from strew.torch._eager import launch, new_result
from strew.torch._takeover import policy
from strew.torch._takeover.policy import UNUSUAL

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)


class GridSample(NamedTuple):
    interpolation: int
    padding: int
    align_corners: bool


def _is_valid(gradient: Tensor, image: Tensor, grid: Tensor, spec: GridSample) -> bool:
    rank = image.ndim - 2
    return (
        rank in (2, 3)
        and grid.ndim == image.ndim
        and (grid.shape[0], grid.shape[-1]) == (image.shape[0], rank)
        and gradient.shape == (*image.shape[:2], *grid.shape[1:-1])
        and 0 < prod(image.shape[2:]) < 2**31
        and all(x.dtype is image.dtype and x.device == image.device for x in (gradient, grid))
        and spec.interpolation in (_LINEAR, _NEAREST, _CUBIC if rank == 2 else _LINEAR)
        and spec.padding in (_ZEROS, _BORDER, _REFLECTION)
    )


def grid_sample_backward(
    gradient: Tensor,
    image: Tensor,
    grid: Tensor,
    interpolation: int = _LINEAR,
    padding: int = _ZEROS,
    align_corners: bool = True,
    wanted: Sequence[bool] = (True, True),
) -> tuple[Tensor | None, Tensor] | str:
    """The defaults are the one mode that cuDNN has."""
    if why := policy.why_not_image(image):
        return why
    spec = GridSample(interpolation, padding, align_corners)
    if not _is_valid(gradient, image, grid, spec):
        return UNUSUAL
    dtype = policy.widened(image.dtype)
    inputs = [x.to(dtype).contiguous() for x in (gradient, image, grid)]
    of_grid, bound = new_result(image, grid.shape, dtype), new_result(image, (1,), dtype)
    of_image = new_result(image, image.shape, dtype) if wanted[0] else None
    sums = new_result(image, (image.numel(), 2), torch.int64) if wanted[0] else None
    arrays = [of_grid, of_image, sums, bound, *inputs]
    if not launch("grid_sample_backward", spec, arrays, inputs, _native.grid_sample_backward):
        return "on a GPU, which this build of Strew lacks"
    return None if of_image is None else of_image.to(image.dtype), of_grid.to(image.dtype)


def cudnn_backward(image: Tensor, grid: Tensor, gradient: Tensor) -> Any:
    return grid_sample_backward(gradient, image, grid)


STAND_INS: dict[str, Callable[..., Any]] = {
    "grid_sampler_2d_backward": grid_sample_backward,
    "grid_sampler_3d_backward": grid_sample_backward,
    "cudnn_grid_sampler_backward": cudnn_backward,
}
