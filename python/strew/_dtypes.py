"""Dtypes by name, so that one table serves every framework."""

import math
from typing import NamedTuple

from strew import _abi as abi

# A dtype of one kind can be converted to one of a later kind.
INTEGER, FLOAT, COMPLEX = range(3)


class Format(NamedTuple):
    name: str
    kind: int
    bits: int
    signed: bool
    dlpack: int  # DLPack's type code and bits, packed as the native module takes them.
    widens_to: tuple[str, ...]


FORMATS = {
    dtype["name"]: Format(
        name=dtype["name"],
        kind=INTEGER if dtype["is_integer"] else COMPLEX if dtype["is_complex"] else FLOAT,
        bits=dtype["bits"],
        signed=dtype["is_signed"],
        dlpack=dtype["dlpack"],
        widens_to=tuple(dtype["widens_to"]),
    )
    for dtype in abi.DTYPES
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
    return wide.name in narrow.widens_to
