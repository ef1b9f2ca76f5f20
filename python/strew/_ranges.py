"""NumPy's rules for the dtypes of even bins, which depend on those of the range's ends."""

from collections.abc import Sequence
from math import copysign, frexp, inf
from typing import Any, NamedTuple

from strew._arguments import as_real
from strew._dtypes import COMPLEX, FLOAT, FORMATS, INTEGER, Format
from strew._loaded import loaded
from strew._specs import EvenBins

_NUMBERS = (int, float)
_HUGE = 2**53  # From here on, not every integer is a float64.


class End(NamedTuple):
    value: float  # An integer is not converted to a float.
    fmt: Format | None  # It is None for a Python number, which takes the other's dtype.


def float_bits(formats: Sequence[Format]) -> int:
    """The float that NumPy promotes these to. The floats that it lacks count as float32."""
    bits, has_float = 0, False
    for fmt in formats:
        bits, has_float = max(bits, _bits_to_hold(fmt)), has_float or fmt.kind == FLOAT
    return bits if has_float else 64


def _bits_to_hold(fmt: Format) -> int:
    if fmt.kind == INTEGER:
        return min(2 * fmt.bits, 64)
    return 16 if fmt.name == "float16" else max(fmt.bits, 32)


def _rounded(value: float, bits: int) -> float:
    """Rounds to a float of that many bits, without `struct`, which torch.compile cannot trace."""
    value = float(value)
    if bits == 64 or not -inf < value < inf:
        return value
    digits, least, most = (11, -13, 16) if bits == 16 else (24, -125, 128)
    unit = 2.0 ** (max(frexp(value)[1], least) - digits)
    size = round(abs(value) / unit) * unit
    return copysign(size if size < 2.0**most else inf, value)


def _as_end(value: Any) -> End:
    if type(value) in _NUMBERS:
        return End(value, None)
    torch = loaded.torch
    if torch is not None and (torch.compiler.is_compiling() or torch.jit.is_tracing()):
        from strew.torch._host_numbers import range_end

        value, dtype = range_end(value)
    else:
        dtype = getattr(value, "dtype", None)
    fmt = FORMATS.get(str(dtype).removeprefix("torch."))
    if fmt is not None and fmt.kind == COMPLEX:
        raise TypeError(f"range has dtype {dtype}, but must be real")
    is_integer = fmt is not None and fmt.kind == INTEGER
    return End(int(value) if is_integer else as_real("range", value), fmt)


def _arithmetic(low: End, high: End) -> int:
    return float_bits([end.fmt for end in (low, high) if end.fmt is not None])


def _moved(end: End, by: float) -> End:
    if end.fmt is None:
        return End(end.value + by, None)
    bits = float_bits([end.fmt])
    return End(_rounded(end.value + by, bits), FORMATS[f"float{bits}"])


def _ends_of(limits: Any) -> tuple[End, End]:
    """Checks a range, and widens one of no width."""
    low, high = _as_end(limits[0]), _as_end(limits[1])
    bits = _arithmetic(low, high)
    bottom, top = _rounded(low.value, bits), _rounded(high.value, bits)
    if not -inf < bottom <= top < inf:
        raise ValueError(f"range is {limits!r}, but must be finite, and not reversed")
    return (_moved(low, -0.5), _moved(high, 0.5)) if bottom == top else (low, high)


def _is_huge(end: End) -> bool:
    return isinstance(end.value, int) and abs(end.value) >= _HUGE


def _own_limits(low: End, high: End, even: EvenBins, samples: Format) -> tuple[float, float] | None:
    """Returns the limits outside which numpy.histogram drops samples, or None for the outer edges.

    NumPy compares samples with the ends as they were given, not as the edges round them. The two
    differ for integers that no float64 holds, and when only one end has a dtype.
    """
    if samples.kind == INTEGER and samples.bits == 64 and (_is_huge(low) or _is_huge(high)):
        return low.value, high.value
    if (low.fmt is None) == (high.fmt is None):
        return None
    bits = _bits_to_hold(samples) if samples.kind == FLOAT else 64
    bottom, top = (_rounded(end.value, bits if end.fmt is None else 64) for end in (low, high))
    edges = [_rounded(_rounded(x, even.arithmetic), even.precision) for x in (even.low, even.high)]
    return None if edges == [bottom, top] else (bottom, top)


def even_bins(
    limits: Any, size: int, samples: Format, are_points: bool
) -> tuple[EvenBins, tuple[float, float] | None]:
    """Returns the bins and their `Bins.limits`.

    `are_points` is for histogramdd, whose edges do not depend on the dtype of the samples.
    """
    first, last = limits[0], limits[1]
    # A range of two Python numbers needs none of the rules, which take longer than a small op.
    if type(first) in _NUMBERS and type(last) in _NUMBERS and -_HUGE < first < last < _HUGE:
        precision = 64 if are_points or samples.kind == INTEGER else _bits_to_hold(samples)
        return EvenBins(float(first), float(last), size, False, 64, precision), None
    low, high = _ends_of(limits)
    bits = precision = _arithmetic(low, high)
    if not are_points:
        precision = float_bits([x for x in (low.fmt, high.fmt, samples) if x is not None])
    even = EvenBins(float(low.value), float(high.value), size, False, bits, precision)
    return even, None if are_points else _own_limits(low, high, even, samples)
