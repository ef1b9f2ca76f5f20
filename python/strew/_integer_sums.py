"""Sums of integers that cannot overflow.

Each term is split into digits of many bits, and each digit is summed by itself in int64.
"""

from collections.abc import Sequence

from strew._dtypes import Format
from strew._framework import Array, Framework

# Three digits hold any term, and leave room for 2^40 terms.
_DIGIT_BITS = 22
_BASE = 1 << _DIGIT_BITS


def digit_count(fmt: Format) -> int:
    return -(-fmt.bits // _DIGIT_BITS)


def digits_of(on: Framework, terms: Array, width: int = _DIGIT_BITS) -> list[Array]:
    """Splits terms into digits of `width` bits. The highest comes first, and carries the sign."""
    fmt = on.format_of("src", terms.dtype)
    if fmt.bits <= width:
        return [terms]
    terms, digits = on.cast(terms, on.dtype("int64")), []
    for shift in range(0, fmt.bits, width):
        digit, bits = terms >> shift, min(width, fmt.bits - shift)
        has_sign = fmt.signed and shift + bits == fmt.bits
        digits.append(on.cast(digit if has_sign else digit & ((1 << bits) - 1), on.dtype("int32")))
    return digits[::-1]


def joined(digits: Sequence[Array]) -> Array:
    number = digits[0]
    for digit in digits[1:]:
        number = number * _BASE + digit
    return number


def divided(sums: Sequence[Array], divisors: Array) -> tuple[list[Array], Array]:
    """Divides the digits' sums by long division, giving the quotient's digits and a remainder."""
    digits, rest = [], 0
    for total in sums:
        dividend = rest * _BASE + total
        digits.append(dividend // divisors)
        rest = dividend - digits[-1] * divisors
    return digits, rest
