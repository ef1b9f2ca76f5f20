"""Makes the bins of one axis from NumPy's `bins` and `range` arguments."""

from typing import Any

from strew import _abi as abi
from strew._arguments import as_size
from strew._bins import Bins, is_sequence, lacks_64_bit, listed_bins
from strew._errors import TypeValueError
from strew._framework import Array, Framework
from strew._ranges import even_bins, float_bits
from strew._specs import EvenBins


def make_bins(
    on: Framework, samples: Array, bins: Any, limits: Any, point_bits: int | None = None
) -> Bins:
    """Makes the bins for `samples`.

    Giving `point_bits` selects the rules of histogramdd. It is the width of the float in which that
    function stores automatic edges.
    """
    if is_sequence(bins):
        if lacks_64_bit(on):
            from strew.jax._bins import listed_bins as wide_listed_bins

            return wide_listed_bins(on, samples, bins)
        return listed_bins(on, samples, bins)
    size = number_of_bins(bins)
    fmt = on.format_of("x", samples.dtype)
    if limits is None:
        bits = point_bits or float_bits([fmt])
        # With no samples, histogramdd takes the range of Python's 0 and 1.
        spec = EvenBins(0.0, 0.0, size, True, 64, 64 if point_bits and 0 in samples.shape else bits)
        if spec.precision == 64 and lacks_64_bit(on):
            from strew.jax._bins import automatic_bins

            return automatic_bins(on, samples, spec)
        return Bins(size, on.apply("edges", spec, samples))
    check_pair(limits)
    even, own = even_bins(limits, size, fmt, point_bits is not None)
    return Bins(size, on.apply("edges", even, samples), even, own)


def number_of_bins(bins: Any) -> int:
    if type(bins) is int and 0 < bins <= abi.MAX_SLOTS:
        return bins
    if isinstance(bins, (str, float)):
        raise TypeValueError(
            f"bins is {bins!r}, but must be an integer or edges. Only strew.histogram and "
            "strew.histogram_bin_edges take the name of an estimator"
        )
    size = as_size("bins", bins)
    if size == 0:
        raise ValueError("bins is 0, but there must be at least one")
    return size


def check_pair(limits: Any) -> None:
    if not is_sequence(limits) or len(limits) != 2:
        raise TypeValueError(f"range is {limits!r}, but must be (low, high)")
