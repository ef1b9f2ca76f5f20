"""The bins of one axis of a histogram."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from strew._dtypes import COMPLEX, INTEGER
from strew._framework import Array, Framework
from strew._ranges import float_bits
from strew._specs import EvenBins

_SEQUENCES = (list, tuple, range)


class Bins(NamedTuple):
    size: int
    edges: Array
    # It is set if the host knows the range, in which case the kernels need not read the edges.
    even: EvenBins | None = None
    # Samples outside these limits are dropped. None means that the outer edges are the limits.
    limits: tuple[float, float] | None = None
    # The last two are set only if `edges` are not the ones that samples are compared with.
    halves: Array = None  # These are the float64 edges, each as two int32.
    widths: Callable[[], Array] | None = None


def is_sequence(value: Any) -> bool:
    return isinstance(value, _SEQUENCES) or getattr(value, "ndim", 0) > 0


def lacks_64_bit(on: Framework) -> bool:
    """Whether the library lacks 64-bit dtypes, as JAX does without x64."""
    return on.format_of("dtype", on.dtype("int64")).bits < 64


def real_array(on: Framework, name: str, value: object, beside: Array = None) -> Array:
    array = on.array(name, value, beside)
    if on.format_of(name, array.dtype).kind == COMPLEX:
        raise TypeError(f"{name} has dtype {array.dtype}, but must be real")
    return on.detach(array)


def listed_bins(on: Framework, samples: Array, bins: Any) -> Bins:
    edges = real_array(on, "bins", bins, samples)
    if edges.ndim != 1 or edges.shape[0] < 2:
        raise ValueError(f"bins has shape {tuple(edges.shape)}, but must list 2 edges or more")
    return Bins(edges.shape[0] - 1, edges)


def clamp_to_limits(on: Framework, samples: Array, bins: Bins) -> Array:
    """Moves samples so that comparing with the outer edges acts as comparing with the limits.

    A sample within the limits is clamped to the outer edges, and any other becomes infinite.
    """
    if bins.limits is None:
        return samples
    real, where = on.dtype("float64"), on.xp.where
    reals, edges = on.cast(samples, real), on.cast(bins.edges, real)
    moved = where(reals < edges[0], edges[0], where(reals > edges[-1], edges[-1], reals))
    values, low = _comparable(on, samples, reals, bins.limits[0])
    moved = where(values < low, -inf, moved)
    values, high = _comparable(on, samples, reals, bins.limits[1])
    return where(values > high, inf, moved)


def _comparable(on: Framework, samples: Array, reals: Array, limit: float) -> tuple[Array, float]:
    """Returns the samples and a limit in a form that compares exactly.

    Integers are shifted into int64, since PyTorch cannot compare uint64.
    """
    fmt = on.format_of("x", samples.dtype)
    shift = 0 if fmt.signed else -(2**63)
    if fmt.kind == INTEGER and isinstance(limit, int) and -(2**63) <= limit + shift < 2**63:
        return on.cast(samples, on.dtype("int64")) ^ shift, limit + shift
    return reals, float(limit)


def widths_of(on: Framework, bins: Bins) -> Array:
    """Returns the width of each bin, in float64 or the nearest dtype that the library has."""
    if bins.widths is not None:
        return bins.widths()
    real, even = on.dtype("float64"), bins.even
    if even is not None and on.format_of("bins", bins.edges.dtype).bits < even.precision:
        return on.full((bins.size,), (even.high - even.low) / bins.size, real, bins.edges)
    return differences(on, bins.edges)


def differences(on: Framework, edges: Array) -> Array:
    """Returns the gaps between edges. As in NumPy, it subtracts before it converts to float64."""
    real, fmt = on.dtype("float64"), on.format_of("bins", edges.dtype)
    own = on.dtype("int64" if fmt.kind == INTEGER else f"float{float_bits([fmt])}")
    edges = on.cast(edges, own)
    gaps = on.cast(edges[1:] - edges[:-1], real)
    if fmt.kind != INTEGER:
        return gaps
    return on.xp.where(gaps < 0, gaps + 2.0 ** on.format_of("bins", own).bits, gaps)
