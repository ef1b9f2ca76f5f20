"""Reductions of integers into floats, which the kernels do not have."""

from typing import Any

from strew import _abi as abi
from strew import _specs as specs
from strew._dtypes import FLOAT, INTEGER
from strew._framework import Array, Framework
from strew._integer_sums import digits_of, divided, joined
from strew._rounded_sums import rounded_sum
from strew._specs import Scatter


def apply_reduction(
    on: Framework, op: str, spec: Scatter, out: Array, src: Array, *rest: Array
) -> Any:
    """Like `on.apply` for an op that takes a `Scatter`, but also reduces integers into floats."""
    if spec.dtype == src.dtype or not is_integer_to_float(on, src.dtype, spec.dtype):
        return on.apply(op, spec, out, src, *rest)
    if spec.saturate and on.wide_dtype(spec.dtype) != spec.dtype:
        raise TypeError(f"saturate takes floats, but src has dtype {src.dtype}: convert it first")
    if spec.reduce in (abi.MIN, abi.MAX, abi.ASSIGN) and not _has_weights(op, rest):
        return _select(on, op, spec, out, src, rest)

    is_sum = spec.reduce in (abi.SUM, abi.MEAN)
    real = on.wide_dtype(spec.dtype) if is_sum and spec.exact else on.dtype("float64")
    old = None if out is None else on.cast(out, real)
    converts = holds(on, real, src.dtype) and (real == spec.dtype or not spec.exact)
    if is_sum and not converts and not _has_weights(op, rest):
        result = _sum(on, op, spec, old, src, rest)
    elif is_sum and not converts and spec.exact:
        raise TypeError(
            f"an exact sum with weights cannot take {src.dtype} to {spec.dtype}: "
            "convert src first, or pass exact=False"
        )
    else:
        result = on.apply(op, specs.replaced(spec, dtype=real), old, on.cast(src, real), *rest)
    if out is None:
        return on.cast(result, spec.dtype)
    return out if result is out else on.assign(out, result)


def is_integer_to_float(on: Framework, given: Any, wanted: Any) -> bool:
    return (on.format_of("src", given).kind, on.format_of("dtype", wanted).kind) == (INTEGER, FLOAT)


def holds(on: Framework, real: Any, whole: Any) -> bool:
    """Whether float32 or float64 has every value of an integer dtype."""
    return on.format_of("src", whole).bits < on.format_of("dtype", real).bits


def in_signed_order(on: Framework, src: Array) -> Array:
    """Maps the widest unsigned integers to signed ones, keeping their order and distances."""
    fmt = on.format_of("src", src.dtype)
    return src if fmt.signed else on.cast(src, on.dtype("int64")) ^ -(2 ** (fmt.bits - 1))


def _has_weights(op: str, rest: tuple[Array, ...]) -> bool:
    return op == "gather_scatter" and rest[-1] is not None


def _select(
    on: Framework, op: str, spec: Scatter, out: Array, src: Array, rest: tuple[Array, ...]
) -> Any:
    """Takes a minimum, maximum or last value.

    Rounding to float keeps the order, so it can come first. But it can make different integers tie,
    so the positions are found from the integers.
    """
    result = on.apply(op, spec, out, on.cast(src, spec.dtype), *rest)
    if op != "scatter_arg":
        return result
    if on.format_of("src", src.dtype).name == "uint64":
        src = in_signed_order(on, src)
    positions = on.apply(op, _on_integers(spec, spec.reduce, src.dtype), None, src, *rest)[1]
    return result[0], on.xp.where(result[1] < 0, -1, positions)


def _on_integers(spec: Scatter, reduce: int, dtype: Any) -> Scatter:
    return specs.replaced(spec, reduce=reduce, fill_kind=abi.FILL_INTEGER, fill=0, dtype=dtype)


def _sum(
    on: Framework, op: str, spec: Scatter, old: Array, src: Array, rest: tuple[Array, ...]
) -> Array:
    """A sum or mean in which no term is rounded."""
    adding = _on_integers(spec, abi.SUM, on.dtype("int64"))
    ones = on.xp.broadcast_to(on.full((), 1, on.dtype("int32"), src), src.shape)
    counts = on.apply(op, adding, None, ones, *rest)
    included = old if spec.include_self else None
    if spec.exact or included is not None or on.format_of("src", src.dtype).bits < 64:
        result = rounded_sum(on, spec, included, src, *rest[:2])
    else:
        sums = [on.apply(op, adding, None, x, *rest) for x in digits_of(on, src)]
        result = _from_digits(on, spec, sums, counts)
    return on.xp.where(counts == 0, float(spec.fill) if old is None else old, result)


def _from_digits(on: Framework, spec: Scatter, sums: list[Array], counts: Array) -> Array:
    xp, real = on.xp, on.dtype("float64")
    total = joined([on.cast(x, real) for x in sums])
    if spec.reduce == abi.SUM:
        return total
    divisors = xp.where(counts == 0, 1, counts)
    digits, remainders = divided(sums, divisors)
    digits = [on.cast(x, real) for x in digits]
    digits[-1] = digits[-1] + on.cast(remainders, real) / divisors
    # A total that had to be rounded would be rounded again by the division.
    return xp.where(abs(total) < 2.0**53, total / divisors, joined(digits))
