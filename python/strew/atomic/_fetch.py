"""An atomic operation on one element of an array, or on a batch of them."""

import math
import operator
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from strew import _abi as abi
from strew._arguments import check_holds
from strew._dtypes import COMPLEX, FLOAT, Format, has_infinity, integer_range, overflow_of
from strew._framework import Array, Framework, ShapeDtype
from strew._frameworks import framework_of
from strew._specs import Fetch

# The C API's number for each operation.
OPS = {
    name.lower(): number
    for name, number in vars(abi).items()
    if name.startswith("FETCH_") or name == "COMPARE_EXCHANGE"
}
_ON_ANYTHING = {"fetch_min", "fetch_max", "compare_exchange"}
_ON_FLOATS = _ON_ANYTHING | {"fetch_add", "fetch_sub", "fetch_mul", "fetch_div"}
_ON_BOOL = _ON_ANYTHING | {"fetch_and", "fetch_or", "fetch_xor"}


class DivisionByZeroError(ZeroDivisionError, ValueError):
    """It is caught both as Python's error for this and as Strew's for a bad argument."""


def check_operation(name: str, fmt: Format) -> None:
    allowed = _ON_BOOL if fmt.name == "bool" else _ON_FLOATS if fmt.kind == FLOAT else OPS
    if fmt.kind == COMPLEX or name not in allowed:
        raise TypeError(f"array has dtype {fmt.name}, which has no atomic {name}")


def fetch(name: str, array: Any, indices: Any, value: Any, expected: Any = None) -> Any:
    on = framework_of(array)
    array = on.output("array", array)
    fmt = on.format_of("array", array.dtype)
    check_operation(name, fmt)
    entries = indices if isinstance(indices, (tuple, list)) else (indices,)
    if len(entries) != array.ndim:
        raise IndexError(f"indices has {len(entries)} entries, but array has {array.ndim} axes")
    operands = {"value": value}
    if name == "compare_exchange":
        operands = {"desired": value, "expected": expected}
    scalars = [_as_scalar(key, x, fmt) for key, x in operands.items()]
    if name in ("fetch_div", "fetch_mod") and scalars[0] == 0:
        raise DivisionByZeroError(f"value is {value!r}, so {name} is a division by zero")

    if all([isinstance(entry, Integral) for entry in entries]):
        entries = _position(entries, array.shape)
        if None not in scalars:
            before = on.fetch_element(array, entries, OPS[name], (scalars[0], scalars[-1]))
            if before is not None:
                return before
    elif isinstance(indices, list):
        raise TypeError("indices is a list of more than integers, but a batch is a tuple of arrays")
    values = [
        _as_array(on, key, operands[key], fmt, array)
        if x is None
        else on.full((), x, array.dtype, array)
        for key, x in zip(operands, scalars, strict=True)
    ]
    return _fetch_batch(on, name, array, [on.index("indices", x, array) for x in entries], values)


def _position(entries: Sequence[Any], shape: Sequence[int]) -> list[int]:
    position = []
    for axis, (entry, size) in enumerate(zip(entries, shape, strict=True)):
        if not -size <= entry < size:
            raise IndexError(f"indices[{axis}] is {entry}, which is out of range for size {size}")
        position.append(operator.index(entry) % size)
    return position


def _as_scalar(name: str, value: Any, fmt: Format) -> float | None:
    """Checks a number against the array's dtype and returns it, or returns None for an array."""
    if not isinstance(value, (int, float)):
        if not hasattr(type(value), "itemsize") or hasattr(value, "__len__"):
            return None
        value = value.item()  # One of NumPy's scalars.
    if not isinstance(value, (int, float) if fmt.kind == FLOAT else int):
        raise TypeError(f"{name} is {value!r}, but array has dtype {fmt.name}")
    check_holds(name, value, fmt)
    return float(value) if fmt.kind == FLOAT else value


def _as_array(on: Framework, name: str, value: Any, fmt: Format, array: Array) -> Array:
    values = on.array(name, value, array)
    given = on.format_of(name, values.dtype)
    if given.kind > fmt.kind:
        raise TypeError(f"{name} has dtype {values.dtype}, but array has {fmt.name}")
    out_of_range = _out_of_range(on, values, given, fmt)
    if out_of_range is not None and on.read_integer(
        out_of_range.any, array, f"{name} of dtype {fmt.name}"
    ):
        first = int(on.cast(out_of_range, on.dtype("uint8")).argmax())
        number = values.reshape(-1)[first].item()
        raise ValueError(f"{name} has {number} at position {first}, which {fmt.name} cannot hold")
    return on.cast(values, array.dtype)


def _out_of_range(on: Framework, values: Array, given: Format, fmt: Format) -> Array:
    """Which values the array's dtype cannot hold, or None if their own dtype rules that out."""
    if fmt.kind == FLOAT:
        loses_infinity = has_infinity(given) and not has_infinity(fmt)
        if overflow_of(given) <= overflow_of(fmt) and not loses_infinity:
            return None
        sizes = abs(on.cast(values, on.dtype("float64")))
        overflows = sizes >= overflow_of(fmt)
        return overflows & (sizes != math.inf) if has_infinity(fmt) else overflows
    (least, greatest), (low, high) = integer_range(given), integer_range(fmt)
    if low <= least and greatest <= high:
        return None
    # Not every library compares the unsigned types. The top half of uint64 comes out negative.
    wide = on.cast(values, on.dtype("int64"))
    return (wide < max(low, least)) | (wide > min(high, 2**63 - 1))


def _fetch_batch(
    on: Framework, name: str, array: Array, entries: list[Array], values: list[Array]
) -> Array:
    xp = on.xp
    try:
        shape = tuple(xp.broadcast_shapes(*[x.shape for x in entries]))
        lines = [xp.broadcast_to(x, shape).reshape(-1) for x in (*entries, *values)]
    except (ValueError, RuntimeError):
        shapes = [tuple(x.shape) for x in (*entries, *values)]
        raise ValueError(f"indices and values have shapes {shapes}, which do not agree") from None
    columns, operands = lines[: len(entries)], lines[len(entries) :]
    if len(columns) > 1:
        coordinates = xp.stack(columns, 1)
    else:
        coordinates = columns[0][:, None] if columns else on.full((1, 0), 0, xp.int32, array)
    before = on.allocate(ShapeDtype(operands[0].shape, array.dtype), array)
    on.launch_in_place("fetch", Fetch(OPS[name]), (before, array), (coordinates, *operands))
    return before.reshape(shape)
