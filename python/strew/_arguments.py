"""Checks of the arguments that the ops share. Each error names the argument and its value."""

import math
import operator
from collections.abc import Mapping
from typing import Any, Literal, TypeVar, get_args

from strew import _abi as abi
from strew._dtypes import FLOAT, INTEGER, Format, has_infinity, integer_range, overflow_of, widens
from strew._framework import Array, Framework
from strew._loaded import loaded

ArrayT = TypeVar("ArrayT")
Reduce = Literal[
    "sum", "add", "mul", "prod", "mean", "min", "amin", "max", "amax", "assign", "last"
]
# Only `scatter` and `scatter_nd` take these.
CompositeReduce = Literal["count", "first", "any", "all"]
Bounds = Literal["error", "drop", "wrap", "clip"]
Nan = Literal["propagate", "skip"]
Strategy = Literal["direct", "privatized", "segmented", "grouped", "partitioned"]
Fill = float | Literal["identity"]

REDUCTIONS = {
    "sum": abi.SUM,
    "add": abi.SUM,
    "mul": abi.MUL,
    "prod": abi.MUL,
    "mean": abi.MEAN,
    "min": abi.MIN,
    "amin": abi.MIN,
    "max": abi.MAX,
    "amax": abi.MAX,
    "assign": abi.ASSIGN,
    "last": abi.ASSIGN,
}
BOUNDS = {
    "error": abi.BOUNDS_ERROR,
    "drop": abi.BOUNDS_DROP,
    "wrap": abi.BOUNDS_WRAP,
    "clip": abi.BOUNDS_CLIP,
}
SKIPS_NAN = {"propagate": False, "skip": True}
STRATEGIES = {name: getattr(abi, name.upper()) for name in get_args(Strategy)}

Choice = TypeVar("Choice")


def choose(name: str, value: object, choices: Mapping[str, Choice]) -> Choice:
    if isinstance(value, str) and value in choices:
        return choices[value]
    raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")


def as_integer(name: str, value: Any) -> int:
    # A size that is being traced must stay symbolic.
    if type(value) is int or type(value).__name__ in ("SymInt", "_DimExpr"):
        return value  # type: ignore[no-any-return]
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}, but must be an integer") from None


def _is_traced_size(value: Any) -> bool:
    """Under torch.jit.trace a size is a tensor, which converting would make a constant."""
    torch = loaded.torch
    if torch is None or not isinstance(value, torch.Tensor) or not torch.jit.is_tracing():
        return False
    return bool(value.ndim == 0 and value.dtype in (torch.int64, torch.int32))


def as_size(name: str, value: Any) -> int:
    if type(value) is not int and _is_traced_size(value):
        return value  # type: ignore[no-any-return]
    size = as_integer(name, value)
    # Comparing a traced size would tie the program to one side of the limit.
    if type(size) is int and not 0 <= size <= abi.MAX_SLOTS:
        raise ValueError(f"{name} is {size}, but must be from 0 to {abi.MAX_SLOTS}")
    return size


def as_axis(name: str, value: Any, rank: int) -> int:
    axis = as_integer(name, value)
    if not -rank <= axis < rank:
        raise ValueError(f"{name} is {axis}, which is not an axis of an array of rank {rank}")
    return axis + rank if axis < 0 else axis


def as_real(name: str, value: Any) -> float:
    # Under torch.compile, a number has no attributes to look at.
    if isinstance(value, (int, float)):
        return float(value)
    if isinstance(value, (str, bytes, complex)) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} is {value!r}, but must be a real number")
    return float(value)


def as_fill(fill: Any, reduce: int) -> tuple[int, float]:
    if fill is None:
        return abi.FILL_INTEGER, int(reduce == abi.MUL)
    if isinstance(fill, str):
        return choose("fill", fill, {"identity": abi.FILL_IDENTITY}), 0
    real = as_real("fill", fill)
    # A large integer is passed as an integer, since a float would round it.
    if 2**53 <= abs(real) <= 2**63 and -(2**63) <= int(fill) < 2**63:
        return abi.FILL_INTEGER, int(fill)
    return abi.FILL_REAL, real


def check_holds(name: str, number: float, fmt: Format) -> None:
    """Refuses a number that the dtype cannot hold. A float may round it, but not overflow."""
    if fmt.kind == INTEGER:
        low, high = integer_range(fmt)
        fits = low <= number <= high
    else:
        fits = not abs(number) >= overflow_of(fmt)
        fits = fits or (abs(number) == math.inf and has_infinity(fmt))
    if not fits:
        raise ValueError(f"{name} is {number}, which {fmt.name} cannot hold")


def check_sum_mean_or_extreme(reduce: object, reduction: int) -> None:
    """Refuses "mul" and "assign", for the ops that lack them."""
    if reduction in (abi.MUL, abi.ASSIGN):
        raise ValueError(f"reduce is {reduce!r}, but must be 'sum', 'mean', 'min' or 'max'")


def asked_dtype(on: Framework, out: Array, dtype: object, default: Any) -> Any:
    """Returns the dtype of `out`, or else the one that was asked for, or else the default."""
    if dtype is float or dtype is int:
        dtype = on.dtype("float64" if dtype is float else "int64")
    wanted = default if dtype is None else on.as_dtype(dtype)
    if out is None:
        return wanted
    if dtype is not None and wanted != out.dtype:
        raise TypeError(f"dtype is {wanted}, but out has dtype {out.dtype}")
    return out.dtype


def result_dtype(on: Framework, src: Array, out: Array, dtype: object) -> Any:
    """Checks that the result's dtype is a widening of `src`, or a float if `src` has integers."""
    wanted = asked_dtype(on, out, dtype, src.dtype)
    if wanted == src.dtype:
        return wanted
    name = "dtype" if out is None else "out"
    given, fmt = on.format_of("src", src.dtype), on.format_of(name, wanted)
    if not widens(given, fmt) and (given.kind, fmt.kind) != (INTEGER, FLOAT):
        floats = ", or a float" if given.kind == INTEGER else ""
        raise TypeError(
            f"{name} is {wanted}, but must be the {src.dtype} of src or a wider one of its kind"
            + floats
        )
    return wanted
