"""The derivative of a product by one factor, which is the product of the slot's other factors."""

import math
from typing import NamedTuple

from strew import _abi as abi
from strew._framework import Array, Framework
from strew._index_map import IndexMap

# Two to this power, and to minus this, are normal numbers with room to spare.
_SAFE_EXPONENTS = {"float32": 124, "float64": 1020}


class _Sums(NamedTuple):
    """What one factor adds to its slot, or the totals of those."""

    zeros: Array  # A NaN counts as both a zero and an infinity, since their product is NaN.
    infinities: Array
    zero: Array  # It is the factor if that is zero, kept so that it has a second derivative.
    # For any other factor, `exponent + fraction` is the binary logarithm of its magnitude.
    exponent: Array
    fraction: Array


def suits_quotients(on: Framework, index_map: IndexMap, factors: Array, old: Array) -> bool:
    """Whether the factors are free to read, and no product of them can leave the range.

    Here and below, `old` is one more factor for each slot, or None.
    """
    given = [x for x in (factors, old) if x is not None]
    if not all(map(on.is_free_to_read, given)):
        return False
    if math.prod(factors.shape) * math.prod(index_map.slot_shape) == 0:
        return False
    largest = [_largest_exponent(on.widened(x)) for x in given]
    most = int(index_map.count().max()) * largest[0] + sum(largest[1:])
    return most < _SAFE_EXPONENTS[on.format_of("src", on.wide_dtype(factors.dtype)).name]


def _largest_exponent(factors: Array) -> float:
    """Bounds the binary logarithms of their magnitudes. It is infinite unless all are ordinary."""
    magnitudes = abs(factors)
    least, greatest = float(magnitudes.min()), float(magnitudes.max())
    return max(-math.log2(least), math.log2(greatest)) if 0 < least <= greatest else math.inf


class Quotients:
    """Divides each slot's product by one factor, where no product of them can leave the range."""

    def __init__(self, index_map: IndexMap, factors: Array, old: Array) -> None:
        self._index_map, self._factors = index_map, factors
        self._product = index_map.reduce(factors, abi.MUL, fill=1)
        self._whole = self._product if old is None else self._product * old

    def without_each_update(self) -> Array:
        return self._index_map.gather(self._whole) / self._factors

    def without_old(self) -> Array:
        return self._product


class Products:
    """Divides each slot's product by one factor, where that is safe.

    Zeros, infinities and NaN are counted, and kept out of the division. Where some of a slot's
    factors could multiply to a number out of range, each is divided by its own magnitude, and the
    magnitudes are multiplied as logarithms. Those are constants, so the result has derivatives.
    """

    def __init__(self, on: Framework, index_map: IndexMap, factors: Array, old: Array) -> None:
        self._on, self._index_map, self._factors, self._old = on, index_map, factors, old
        self._limit = _SAFE_EXPONENTS[on.format_of("src", factors.dtype).name]
        self._own = self._sums_of(factors)
        self._totals = _Sums(*[index_map.reduce(x) for x in self._own])
        span = index_map.reduce(abs(self._own.exponent + self._own.fraction))
        if old is not None:
            self._of_old = self._sums_of(old)
            self._totals = _Sums(*[a + b for a, b in zip(self._totals, self._of_old, strict=True)])
            span = span + abs(self._of_old.exponent + self._of_old.fraction)
        self._slot_is_scaled = span > self._limit
        self._is_scaled = index_map.gather(on.cast(self._slot_is_scaled, on.dtype("int32"))) != 0
        self._divisors = self._divisor_of(factors, self._is_scaled)
        self._product = index_map.reduce(self._divisors, abi.MUL, fill=1)
        if old is not None:
            self._product = self._product * self._divisor_of(old, self._slot_is_scaled)

    def without_each_update(self) -> Array:
        gather = self._index_map.gather
        totals = _Sums(*[gather(x) for x in self._totals])
        return self._slope(
            gather(self._product) / self._divisors, totals, self._own, self._is_scaled
        )

    def without_old(self) -> Array:
        quotient = self._product / self._divisor_of(self._old, self._slot_is_scaled)
        return self._slope(quotient, self._totals, self._of_old, self._slot_is_scaled)

    def _is_ordinary(self, factors: Array) -> Array:
        return self._on.xp.isfinite(factors) & (factors != 0)

    def _magnitudes(self, factors: Array) -> Array:
        return self._on.xp.where(self._is_ordinary(factors), abs(self._on.detach(factors)), 1)

    def _sums_of(self, factors: Array) -> _Sums:
        on, xp = self._on, self._on.xp
        magnitudes = on.cast(self._magnitudes(factors), on.dtype("float64"))
        exponents = xp.clip(xp.round(xp.log2(magnitudes)), -self._limit, self._limit)
        return _Sums(
            on.cast((factors == 0) | xp.isnan(factors), self._index_map.count_dtype()),
            on.cast(~xp.isfinite(factors), self._index_map.count_dtype()),
            xp.where(factors == 0, factors, 0),
            exponents,
            xp.log2(magnitudes * 2.0**-exponents),
        )

    def _divisor_of(self, factors: Array, is_scaled: Array) -> Array:
        """Returns what each factor contributes to the product that is divided.

        An infinity or a scaled factor contributes only its sign, and a zero or NaN contributes 1.
        """
        where = self._on.xp.where
        divisors = where(self._is_ordinary(factors), factors, 1)
        divisors = where(factors == float("-inf"), -1, divisors)
        # A GPU may divide a number by itself and miss 1, and those errors would add up.
        constants = self._on.detach(divisors)
        signs = self._on.xp.sign(constants) + (divisors - constants) / abs(constants)
        return where(is_scaled, signs, divisors)

    def _slope(self, quotient: Array, totals: _Sums, own: _Sums, is_scaled: Array) -> Array:
        on, xp = self._on, self._on.xp
        others = _Sums(*[a - b for a, b in zip(totals, own, strict=True)])
        slope = quotient * xp.where(
            others.zeros == 0, 1, xp.where(others.zeros == 1, others.zero, 0)
        )
        slope = slope * xp.where(others.infinities == 0, xp.ones_like(slope), float("inf"))
        # The scale is applied as two finite factors, so that a zero never meets an infinity.
        carry = xp.round(others.fraction)
        exponent = xp.clip(others.exponent + carry, -2 * self._limit, 2 * self._limit)
        half = xp.floor(exponent / 2)
        for scale in (2.0 ** (others.fraction - carry) * 2.0**half, 2.0 ** (exponent - half)):
            slope = slope * on.cast(xp.where(is_scaled, scale, 1), slope.dtype)
        return slope
