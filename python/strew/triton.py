"""Atomic sums for Triton kernels that have the same bits in any order.

The accumulator is that of strew/atomics/reproducible_view.h for float32 terms, word for word. It
needs PyTorch and Triton, which `import strew` does not.
"""

# Triton's kernels have no static types.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators

import math
from collections.abc import Sequence

import torch
import triton
import triton.language as tl

__all__ = ["ReproducibleSums", "atomic_add", "find_bound"]

# A buffer starts with the bits of the bound, so that a kernel needs only one pointer. The header is
# a whole cache line long, which keeps neighbouring elements in the same sectors.
_HEADER_WORDS = tl.constexpr(16)

# An element is a signed low word, and a high word that holds its carries above three flags.
_PLUS_INFINITY = tl.constexpr(1)
_MINUS_INFINITY = tl.constexpr(2)
_NAN = tl.constexpr(3)
_OVER_BOUND = tl.constexpr(4)
_FLAG_BITS = tl.constexpr(3)
_MAX_CARRIES = tl.constexpr(1 << 56)

_INFINITY_BITS = tl.constexpr(0x7F800000)
_BLOCK = 1024

# For each dtype: an integer of its size, its mantissa bits, its bias, and the bit patterns of its
# largest finite value and of NaN.
_FORMATS = {
    torch.float64: (torch.int64, 52, 1023, 0x7FEFFFFFFFFFFFFF, 0x7FF8000000000000),
    torch.float32: (torch.int32, 23, 127, 0x7F7FFFFF, 0x7FC00000),
    torch.float16: (torch.int16, 10, 15, 0x7BFF, 0x7E00),
    torch.bfloat16: (torch.int16, 7, 127, 0x7F7F, 0x7FC0),
    torch.float8_e4m3fn: (torch.int8, 3, 7, 0x7E, 0x7F),
    torch.float8_e5m2: (torch.int8, 2, 15, 0x7B, 0x7E),
    torch.float8_e4m3fnuz: (torch.int8, 3, 8, 0x7F, 0x80),
    torch.float8_e5m2fnuz: (torch.int8, 2, 16, 0x7F, 0x80),
}


@triton.jit
def _load_bound(buffer):
    """A negative, infinite or NaN bound counts as zero, so that every term is reported."""
    bits = tl.load(buffer).to(tl.int32)
    return tl.where((bits >= 0) & (bits < _INFINITY_BITS), bits, 0)


@triton.jit
def _exponent_of(magnitude):
    """Subnormals share the scale of exponent 1."""
    return tl.maximum(magnitude >> 23, 1)


@triton.jit
def _shift_right(word, count):
    """A logical shift of an int64, by a count from 0 to 63."""
    return (word.to(tl.uint64) >> count.to(tl.uint64)).to(tl.int64)


@triton.jit
def atomic_add(buffer, offsets, terms, mask=None):
    """Takes the place of `tl.atomic_add(pointer + offsets, terms, mask)` in a kernel.

    `buffer` is the `buffer` of a `ReproducibleSums`, and `offsets` count its elements in row-major
    order. Do not add to the pointer itself. Terms convert to float32. The add is relaxed, returns
    nothing, and checks no offset.
    """
    tl.static_assert(
        buffer.dtype.element_ty == tl.int64, "pass the `buffer` of a strew.triton.ReproducibleSums"
    )
    bits = tl.cast(terms, tl.float32).to(tl.int32, bitcast=True)
    offsets, bits = tl.broadcast(tl.cast(offsets, tl.int64), bits)
    if mask is not None:
        # A zero term touches no memory.
        bits = tl.where(mask, bits, 0)
    magnitude = bits & 0x7FFFFFFF
    negative = bits < 0
    bound = _load_bound(buffer)
    flagged = magnitude > bound

    exponent = _exponent_of(magnitude)
    significand = (magnitude - ((exponent - 1) << 23)).to(tl.int64)
    shift = _exponent_of(bound) - exponent
    units = tl.where(flagged | (shift > 63), 0, _shift_right(significand << 40, shift & 63))
    low = tl.where(negative, -units, units)
    # A term that is too large for the signed low word appears there with the wrong sign.
    carries = tl.where(negative, -(low > 0).to(tl.int32), (low < 0).to(tl.int32))

    # The add that wraps the low word sees that in the value that comes back, and makes the carry.
    element = buffer + _HEADER_WORDS + 2 * offsets
    before = tl.atomic_add(element, low, mask=low != 0, sem="relaxed")
    after = before + low
    wrapped = (low != 0) & (((after ^ before) & (after ^ low)) < 0)
    carries += tl.where(wrapped, tl.where(low < 0, -1, 1), 0)
    tl.atomic_add(element + 1, carries.to(tl.int64) << _FLAG_BITS, mask=carries != 0, sem="relaxed")

    flags = tl.where(negative, _MINUS_INFINITY, _PLUS_INFINITY)
    flags = tl.where(magnitude > _INFINITY_BITS, _NAN, flags)
    flags = tl.where(magnitude < _INFINITY_BITS, _OVER_BOUND, flags)
    tl.atomic_or(element + 1, flags.to(tl.int64), mask=flagged, sem="relaxed")


@triton.jit
def _normalize(upper, lower):
    """Returns the leading 63 bits of a 128-bit number, the last being sticky, and their shift."""
    zeros = tl.where(upper == 0, 64, 0)
    leading = tl.where(upper == 0, lower, upper)
    rest = tl.where(upper == 0, 0, lower)
    for step in tl.static_range(6):
        width = tl.full(zeros.shape, 32 >> step, tl.int64)
        fits = _shift_right(leading, 64 - width) == 0
        leading = tl.where(fits, (leading << width) | _shift_right(rest, 64 - width), leading)
        rest = tl.where(fits, rest << width, rest)
        zeros += tl.where(fits, 32 >> step, 0)
    sticky = (leading & 1) | (rest != 0).to(tl.int64)
    return (leading.to(tl.uint64) >> 1).to(tl.int64) | sticky, zeros


@triton.jit
def _round_magnitude(significand, exponent, MANTISSA: tl.constexpr, BIAS: tl.constexpr):
    """Rounds a significand whose bit 62 is worth 2^exponent to a bit pattern, ties to even."""
    ideal = exponent + BIAS
    stored = tl.maximum(ideal, 1)
    dropped = (62 - MANTISSA + stored - ideal).to(tl.int64)
    shift = tl.minimum(dropped, 63)
    odd = (significand >> shift) & 1
    half = tl.full(shift.shape, 1, tl.int64) << (shift - 1)
    rounded = _shift_right(significand + half - 1 + odd, shift)
    # The leading one, and any carry out of the rounding, add into the exponent.
    bits = ((stored - 1).to(tl.int64) << MANTISSA) + rounded
    return tl.where((significand == 0) | (dropped > 63), 0, bits)


@triton.jit
def _round_sums(
    buffer,
    out,
    count,
    MANTISSA: tl.constexpr,
    BIAS: tl.constexpr,
    LARGEST: tl.constexpr,
    NAN: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """A program owns BLOCK consecutive elements, and writes their bit patterns."""
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    words = buffer + _HEADER_WORDS + 2 * i[:, None] + tl.arange(0, 2)[None, :]
    low, high = tl.split(tl.load(words, mask=i[:, None] < count, other=0))
    flags = high & (_NAN | _OVER_BOUND)
    carries = high >> _FLAG_BITS

    upper = carries - (low < 0).to(tl.int64)
    negative = upper < 0
    significand, zeros = _normalize(
        tl.where(negative, -upper - (low != 0).to(tl.int64), upper), tl.where(negative, -low, low)
    )
    # The unit is 2^-63 of the bound's leading bit, so bit 127 is 2^64 times that.
    exponent = _exponent_of(_load_bound(buffer)) - 127 + 64 - zeros
    magnitude = _round_magnitude(significand, exponent, MANTISSA, BIAS)

    infinite = (flags != 0) | (magnitude > LARGEST)
    negative = tl.where(flags != 0, flags == _MINUS_INFINITY, negative)
    is_nan = (flags >= _NAN) | (tl.abs(carries) > _MAX_CARRIES)
    width: tl.constexpr = out.dtype.element_ty.primitive_bitwidth
    if NAN == LARGEST + 1:
        # This format has no infinity.
        is_nan |= infinite
    if 1 << (width - 1) == NAN:
        # Its NaN takes the place of -0.
        negative &= magnitude != 0
    bits = tl.where(infinite, LARGEST + 1, magnitude) | (negative.to(tl.int64) << (width - 1))
    tl.store(out + i, tl.where(is_nan, NAN, bits).to(out.dtype.element_ty), mask=i < count)


@triton.jit
def _raise_bound(values, bound, count, BLOCK: tl.constexpr):
    """A program owns BLOCK consecutive values. Magnitudes order as their bit patterns do."""
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    bits = tl.load(values + i, mask=i < count, other=0).to(tl.float32).to(tl.int32, bitcast=True)
    magnitude = bits & 0x7FFFFFFF
    largest = tl.max(tl.where(magnitude < _INFINITY_BITS, magnitude | 0x7FFFFF, 0))
    tl.atomic_max(bound, largest, sem="relaxed")


def find_bound(values: torch.Tensor) -> torch.Tensor:
    """Returns a bound on the finite values, on their device, without waiting for it.

    It is their largest magnitude, rounded up to just under a power of two, which costs the sums no
    precision.
    """
    bound = torch.zeros((), dtype=torch.int32, device=values.device)
    count, block = values.numel(), 8 * _BLOCK
    with torch.cuda.device_of(values):
        _raise_bound[(triton.cdiv(count, block),)](values.contiguous(), bound, count, block)
    return bound.view(torch.float32)


class ReproducibleSums:
    """An array of empty sums, of 16 bytes each. Pass its `buffer` to a kernel for `atomic_add`.

    No finite term may be larger in magnitude than `bound`, which is a number or a tensor of one
    element. A tensor is copied without waiting for its device, which is the default `device`. Each
    term is truncated to a multiple of at most 2^-63 of the bound, and their sum is exact.
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        bound: float | torch.Tensor,
        device: torch.device | str | None = None,
    ) -> None:
        self.shape = torch.Size([shape] if isinstance(shape, int) else shape)
        if any(size < 0 for size in self.shape):
            raise ValueError(f"the shape {tuple(self.shape)} has a negative size")
        if isinstance(bound, torch.Tensor):
            if bound.numel() != 1:
                raise ValueError(
                    f"the bound has {bound.numel()} elements; pass find_bound(values) for one"
                )
            device = bound.device if device is None else device
            bound = bound.detach().reshape(())
        elif not 0 <= bound <= torch.finfo(torch.float32).max:
            raise ValueError(f"the bound is {bound}; it must be a finite float32, and not negative")
        words = _HEADER_WORDS.value + 2 * math.prod(self.shape)
        self.buffer = torch.zeros(words, dtype=torch.int64, device=device)
        self.buffer.view(torch.float32)[0].fill_(bound)

    @property
    def words(self) -> torch.Tensor:
        """The low and high word of each element, laid out as C++'s ReproducibleAccumulator."""
        return self.buffer[_HEADER_WORDS.value :].view(*self.shape, 2)

    def clear(self) -> None:
        """Empties every sum, and keeps the bound."""
        self.words.zero_()

    def round(self, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """Returns the sums, each rounded once. An element that has overflowed is NaN."""
        if dtype not in _FORMATS:
            raise TypeError(f"cannot round to {dtype}; use one of {', '.join(map(str, _FORMATS))}")
        integer, *constants = _FORMATS[dtype]
        out = torch.empty(self.shape, dtype=integer, device=self.buffer.device)
        with torch.cuda.device_of(out):
            grid = (triton.cdiv(out.numel(), _BLOCK),)
            _round_sums[grid](self.buffer, out, out.numel(), *constants, _BLOCK)
        return out.view(dtype)

    def overflowed(self) -> torch.Tensor:
        """Returns which elements had a finite term over the bound, or over 2^56 terms."""
        high = self.words[..., 1]
        too_many = (high >> _FLAG_BITS.value).abs() > _MAX_CARRIES.value
        return torch.logical_or(too_many, high & _OVER_BOUND.value)
