"""Dtypes by name, so that one table serves every framework."""

import math
from typing import NamedTuple

from strew import _abi as abi
from strew._loaded import loaded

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


def is_time(array: object) -> bool:
    """Whether it holds datetime64 or timedelta64, which only NumPy has."""
    if getattr(array, "ndim", 0) == 0:
        # torch.compile makes a tensor of a NumPy scalar, and cannot trace reading its dtype.
        torch = loaded.torch
        if torch is not None and torch.compiler.is_compiling():
            return False
    return getattr(getattr(array, "dtype", None), "kind", None) in ("M", "m")


def integer_range(fmt: Format) -> tuple[int, int]:
    """Returns the least and the greatest value of an integer dtype."""
    bits = 1 if fmt.name == "bool" else fmt.bits - fmt.signed
    return -(fmt.signed << bits), (1 << bits) - 1


def overflow_of(fmt: Format) -> float:
    """Returns a magnitude that no finite value of the dtype reaches."""
    if fmt.kind == INTEGER:
        return integer_range(fmt)[1] + 2
    return _OVERFLOWS.get(fmt.name, math.inf)


def has_infinity(fmt: Format) -> bool:
    return fmt.kind != INTEGER and "fn" not in fmt.name


def widens(narrow: Format, wide: Format) -> bool:
    """Whether an op on `narrow` values can give `wide` ones."""
    return wide.name in narrow.widens_to
