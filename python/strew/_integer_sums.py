"""Sums of integers that cannot overflow: each digit of the terms is summed by itself, in int64."""

from collections.abc import Sequence

from strew._dtypes import Format
from strew._framework import Array, Framework

# Three digits hold any term, and leave room for 2^40 terms.
_DIGIT_BITS = 22
_BASE = 1 << _DIGIT_BITS


def digit_count(held: Format) -> int:
    return -(-held.bits // _DIGIT_BITS)


def digits_of(on: Framework, terms: Array, width: int = _DIGIT_BITS) -> list[Array]:
    """From the highest, which has the sign. An int64 result holds each."""
    held = on.format_of("src", terms.dtype)
    if held.bits <= width:
        return [terms]
    terms, digits = on.cast(terms, on.dtype("int64")), []
    for shift in range(0, held.bits, width):
        digit, bits = terms >> shift, min(width, held.bits - shift)
        has_sign = held.signed and shift + bits == held.bits
        digits.append(on.cast(digit if has_sign else digit & ((1 << bits) - 1), on.dtype("int32")))
    return digits[::-1]


def joined(digits: Sequence[Array]) -> Array:
    number = digits[0]
    for digit in digits[1:]:
        number = number * _BASE + digit
    return number


def divided(sums: Sequence[Array], divisors: Array) -> tuple[list[Array], Array]:
    """Long division of the digits' sums: the digits of the floor, and the remainder."""
    digits, rest = [], 0
    for total in sums:
        dividend = rest * _BASE + total
        digits.append(dividend // divisors)
        rest = dividend - digits[-1] * divisors
    return digits, rest
