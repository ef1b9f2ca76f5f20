"""The bins of one axis of a histogram, from NumPy's `bins` and `range`."""

from typing import Any, NamedTuple

from strew._arguments import as_real, as_size
from strew._dtypes import COMPLEX
from strew._framework import Array, Framework
from strew._specs import EvenBins


class Bins(NamedTuple):
    size: int
    edges: Array
    even: EvenBins | None  # If the host knows the range, the kernels need not read the edges.


def is_sequence(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def real_array(on: Framework, name: str, value: object, beside: Array = None) -> Array:
    array = on.array(name, value, beside)
    if on.format_of(name, array.dtype).kind == COMPLEX:
        raise TypeError(f"{name} has dtype {array.dtype}, but must be real")
    return on.detach(array)


def make_bins(on: Framework, samples: Array, bins: Any, limits: Any) -> Bins:
    if isinstance(bins, str):
        raise ValueError(f"bins is {bins!r}, but Strew has no estimators: give a number or edges")
    if is_sequence(bins):
        edges = real_array(on, "bins", bins, samples)
        if edges.ndim != 1 or edges.shape[0] < 2:
            raise ValueError(f"bins has shape {tuple(edges.shape)}, but must list 2 edges or more")
        return Bins(edges.shape[0] - 1, edges, None)
    size = as_size("bins", bins)
    if size == 0:
        raise ValueError("bins is 0, but there must be at least one")
    if limits is None:
        return Bins(size, on.apply("edges", EvenBins(0.0, 0.0, size, True), samples), None)
    if not is_sequence(limits) or len(limits) != 2:
        raise ValueError(f"range is {limits!r}, but must be (low, high)")
    low, high = as_real("range", limits[0]), as_real("range", limits[1])
    if not float("-inf") < low <= high < float("inf"):
        raise ValueError(f"range is {limits!r}, but must be finite, and not reversed")
    even = EvenBins(low, high, size, False)
    return Bins(size, on.apply("edges", even, samples), even)
