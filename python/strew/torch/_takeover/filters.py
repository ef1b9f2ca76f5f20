"""The weights with which a pooling or a resizing reads one axis of its input.

Each function returns, for each output position, the pixels of its window and their weights. The
pixel -1 pads a window that is shorter than the longest.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Windows = tuple[NDArray[np.int64], NDArray[Any]]


def _pixels(starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[np.int64]:
    pixels = starts[:, None] + np.arange((ends - starts).max(initial=0))
    return np.where(pixels < ends[:, None], pixels, -1).astype(np.int64)


def adaptive_average(size: int, outputs: int) -> Windows:
    positions = np.arange(outputs)
    starts, ends = positions * size // outputs, -(-(positions + 1) * size // outputs)
    return _pixels(starts, ends), 1 / (ends - starts)[:, None]


def average(
    size: int,
    outputs: int,
    side: int,
    stride: int,
    padding: int,
    counts_padding: bool,
    divisor: int,
) -> Windows:
    """With a `divisor` of 0, each window is divided by its own length."""
    first = np.arange(outputs) * stride - padding
    last = np.minimum(first + side, size + padding)
    starts, ends = np.maximum(first, 0), np.minimum(last, size)
    lengths = last - first if counts_padding else ends - starts
    return _pixels(starts, ends), 1 / np.where(divisor, divisor, lengths)[:, None]


def _keys(distance: NDArray[Any], a: float) -> NDArray[Any]:
    """Keys' cubic convolution."""
    x = np.abs(distance)
    inner, outer = ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4)
    return np.where(x <= 1, inner, np.where(x < 2, outer, 0))


def _step(size: int, outputs: int, align_corners: bool, scale: float | None, real: Any) -> Any:
    """The input's pixels for each of the output's, as the forward pass rounds it to `real`."""
    if align_corners:
        return real(size - 1) / real(outputs - 1) if outputs > 1 else real(0)
    return real(1 / scale) if scale is not None and scale > 0 else real(size) / real(outputs)


def cubic(size: int, outputs: int, align_corners: bool, scale: float | None, real: Any) -> Windows:
    positions, step = (
        np.arange(outputs, dtype=real),
        _step(size, outputs, align_corners, scale, real),
    )
    centres = (step * positions if align_corners else step * (positions + 0.5) - 0.5)[:, None]
    pixels = np.floor(centres).astype(np.int64) + np.arange(-1, 3)
    return pixels.clip(0, size - 1), _keys(pixels - centres, -0.75)


def antialiased_cubic(
    size: int, outputs: int, align_corners: bool, scale: float | None, real: Any
) -> Windows:
    step = _step(size, outputs, align_corners, scale, real)
    centres, stretch = step * (np.arange(outputs, dtype=real) + 0.5), max(step, real(1))
    starts = np.maximum(np.trunc(centres - 2 * stretch + 0.5), 0)
    pixels = _pixels(starts, np.minimum(np.trunc(centres + 2 * stretch + 0.5), size))
    weights = np.where(pixels < 0, 0, _keys((pixels - centres[:, None] + 0.5) / stretch, -0.5))
    totals = weights.sum(axis=1, keepdims=True)
    return pixels, weights / np.where(totals == 0, 1, totals)
