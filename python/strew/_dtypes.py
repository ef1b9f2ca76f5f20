"""Dtypes by name, so that one table serves every framework."""

import math
from typing import NamedTuple

INTEGER, FLOAT, COMPLEX = range(3)


class Format(NamedTuple):
    name: str
    kind: int
    bits: int
    signed: bool
    dlpack: int  # Its type code << 8 | bits.


def _formats(kind: int, code: int, signed: bool, **bits: int) -> dict[str, Format]:
    return {name: Format(name, kind, n, signed, code << 8 | n) for name, n in bits.items()}


FORMATS = {
    **_formats(INTEGER, 0, True, int8=8, int16=16, int32=32, int64=64),
    **_formats(INTEGER, 1, False, uint8=8, uint16=16, uint32=32, uint64=64),
    **_formats(INTEGER, 6, False, bool=8),
    **_formats(FLOAT, 2, True, float16=16, float32=32, float64=64),
    **_formats(FLOAT, 4, True, bfloat16=16),
    **_formats(FLOAT, 10, True, float8_e4m3fn=8),
    **_formats(FLOAT, 11, True, float8_e4m3fnuz=8),
    **_formats(FLOAT, 12, True, float8_e5m2=8),
    **_formats(FLOAT, 13, True, float8_e5m2fnuz=8),
    **_formats(COMPLEX, 5, True, complex64=64, complex128=128),
}

# The least magnitude that rounds past the largest finite value.
_OVERFLOWS = {
    "float32": 2.0**128 - 2.0**103,
    "complex64": 2.0**128 - 2.0**103,
    "bfloat16": 2.0**128 - 2.0**119,
    "float16": 65520.0,
    "float8_e5m2": 61440.0,
    "float8_e5m2fnuz": 61440.0,
    "float8_e4m3fn": 464.0,
    "float8_e4m3fnuz": 248.0,
}


def integer_range(held: Format) -> tuple[int, int]:
    """The least and the greatest."""
    bits = 1 if held.name == "bool" else held.bits - held.signed
    return -(held.signed << bits), (1 << bits) - 1


def overflow_of(held: Format) -> float:
    """No finite value of the format is as large."""
    if held.kind == INTEGER:
        return integer_range(held)[1] + 2
    return _OVERFLOWS.get(held.name, math.inf)


def has_infinity(held: Format) -> bool:
    return held.kind != INTEGER and "fn" not in held.name


def widens(narrow: Format, wide: Format) -> bool:
    """Whether an op on `narrow` values can give `wide` ones."""
    if narrow.name == wide.name or (narrow.name == "bool" and wide.kind == INTEGER):
        return True
    return narrow.kind == wide.kind and narrow.bits < wide.bits and narrow.signed <= wide.signed
