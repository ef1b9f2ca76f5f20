"""Bins whose edges have a dtype that only NumPy has: datetime64, timedelta64 or longdouble.

The kernels locate each sample among equivalent edges of int64 or float64. The middle of its bin's
number then stands in for the sample, so that it can be counted beside any other coordinate.
"""

from typing import Any

import numpy as np

from strew._arguments import as_size
from strew._binning import check_pair, number_of_bins
from strew._bins import Bins, differences, is_sequence, listed_bins, real_array
from strew._counting import locate
from strew._dtypes import is_time
from strew._estimators import estimate
from strew._framework import Array
from strew._numpy import NUMPY
from strew._specs import EvenBins
from strew._times import NAT, as_times, ticks_in, times_like


def host_bins(name: str, samples: Array, bins: Any, limits: Any) -> tuple[Array, Bins]:
    """Returns the stand-ins for the samples, and their bins, which show the real edges."""
    if limits is not None and not is_sequence(bins):
        check_pair(limits)
    if is_time(samples):
        samples = as_times(name, samples)
        values, compared, edges = _for_times(name, samples, bins, limits)
    else:
        values = samples = real_array(NUMPY, name, samples)
        compared, edges = _for_long_doubles(samples, bins, limits)
    listed = listed_bins(NUMPY, values, compared)
    size = listed.size
    places = locate(NUMPY, values, [listed], -1, True, as_size("the number of bins", size + 2))
    middles = np.subtract(places, 0.5, dtype=np.float64).reshape(samples.shape)
    middles[np.isnan(samples)] = np.nan

    def widths() -> Array:
        return differences(NUMPY, compared) if is_time(edges) else np.diff(edges).astype(float)

    return middles, Bins(
        size, edges, EvenBins(0.0, float(size), size, False, 64, 64), widths=widths
    )


def _for_times(name: str, samples: Array, bins: Any, limits: Any) -> tuple[Array, Array, Array]:
    """Returns the ticks of the samples and of the edges, in the finer unit, and the edges."""
    if is_sequence(bins):
        what, given = "bins", times_like("bins", bins, samples.dtype)
    elif limits is not None:
        what, given = "range", times_like("range", limits, samples.dtype)
    elif samples.size > 0:
        what, given = name, np.array([samples.min(), samples.max()])
    else:
        what, given = name, np.zeros(2, samples.dtype)
    dtype = np.result_type(samples, given)
    ticks, marks = ticks_in(name, samples, dtype), ticks_in(what, given, dtype)
    if (marks == NAT).any():
        raise ValueError(
            f"{what} has NaT, so it cannot place the bins: give a range or valid edges"
        )
    if is_sequence(bins):
        return ticks, marks, given
    low, high = map(int, marks)
    if low > high:
        raise ValueError(f"range is {limits!r}, but must not be reversed")
    if isinstance(bins, str):
        # Distances from the low end keep the low bits that a float would round away.
        distances = (ticks[(ticks >= low) & (ticks <= high)] - low).view(np.uint64)
        bins = min(estimate(NUMPY, distances, bins, (0, high - low)), max(high - low, 1))
    edges = _even_ticks(low, high, number_of_bins(bins), dtype)
    return ticks, edges, edges.view(dtype)


def _even_ticks(low: int, high: int, size: int, dtype: Any) -> Array:
    """Rounds even edges up to whole ticks, which moves no sample to another bin."""
    width, excess = divmod(high - low or size, size)
    if width == 0:
        raise ValueError(
            f"bins is {size}, but the range is only {high - low} units of {dtype}: "
            "give fewer bins, or convert the samples to a finer unit"
        )
    # The span may not fit in int64, and unsigned arithmetic wraps to the right bits.
    steps, unsigned = np.arange(size + 1, dtype=np.uint64), np.uint64
    extra = (steps * unsigned(excess) + unsigned(size - 1)) // unsigned(size)
    return (steps * unsigned(width) + extra).view(np.int64) + low


def _for_long_doubles(samples: Array, bins: Any, limits: Any) -> tuple[Array, Array]:
    """Returns float64 edges that put every float64 in the same bin, and the edges themselves."""
    edges = np.histogram_bin_edges(NUMPY.widened(samples), bins, limits)
    near = edges.astype(np.float64)
    compared = np.where(near < edges, np.nextafter(near, np.inf), near)
    # The top edge is the one upper limit, so it alone rounds down.
    compared[-1:] = np.where(near > edges, np.nextafter(near, -np.inf), near)[-1:]
    return compared, edges
