"""Reductions of integers into floats, which the kernels do not have."""

from typing import Any

from strew import _specs as specs
from strew._dtypes import FLOAT, INTEGER
from strew._framework import Array, Framework
from strew._integer_sums import digits_of, divided, joined
from strew._specs import Scatter


def apply_reduction(
    on: Framework, op: str, spec: Scatter, out: Array, src: Array, *rest: Array
) -> Any:
    """`on.apply` for the ops that take a `Scatter`."""
    if spec.dtype == src.dtype or not becomes_real(on, src.dtype, spec.dtype):
        return on.apply(op, spec, out, src, *rest)
    if spec.saturate and on.wide_dtype(spec.dtype) != spec.dtype:
        raise TypeError(f"saturate takes floats, but src has dtype {src.dtype}: convert it first")
    if spec.reduce in (specs.MIN, specs.MAX, specs.ASSIGN) and not _has_weights(op, rest):
        return _select(on, op, spec, out, src, rest)

    real = on.dtype("float64")
    old = None if out is None else on.cast(out, real)
    is_sum = spec.reduce in (specs.SUM, specs.MEAN) and not _has_weights(op, rest)
    if is_sum and on.format_of("src", src.dtype).bits == 64:
        result = _sum_in_digits(on, op, spec, old, src, rest)
    else:
        result = on.apply(op, spec._replace(dtype=real), old, on.cast(src, real), *rest)
    if out is None:
        return on.cast(result, spec.dtype)
    return out if result is out else on.assign(out, result)


def becomes_real(on: Framework, given: Any, wanted: Any) -> bool:
    return (on.format_of("src", given).kind, on.format_of("dtype", wanted).kind) == (INTEGER, FLOAT)


def _has_weights(op: str, rest: tuple[Array, ...]) -> bool:
    return op == "gather_scatter" and rest[-1] is not None


def _select(
    on: Framework, op: str, spec: Scatter, out: Array, src: Array, rest: tuple[Array, ...]
) -> Any:
    """Rounding keeps the order, so it can come first. But it makes ties, which move a position."""
    result = on.apply(op, spec, out, on.cast(src, spec.dtype), *rest)
    if op != "scatter_arg":
        return result
    if on.format_of("src", src.dtype).name == "uint64":
        src = on.cast(src, on.dtype("int64")) ^ -(2**63)  # In the same order.
    positions = on.apply(op, _on_integers(spec, spec.reduce, src.dtype), None, src, *rest)[1]
    return result[0], on.xp.where(result[1] < 0, -1, positions)


def _on_integers(spec: Scatter, reduce: int, dtype: Any) -> Scatter:
    return spec._replace(reduce=reduce, fill_kind=specs.INTEGER_FILL, fill=0, dtype=dtype)


def _sum_in_digits(
    on: Framework, op: str, spec: Scatter, old: Array, src: Array, rest: tuple[Array, ...]
) -> Array:
    """float64 does not hold every 64-bit term, so they are added as integers."""
    xp, real = on.xp, on.dtype("float64")
    adding = _on_integers(spec, specs.SUM, on.dtype("int64"))
    ones = xp.broadcast_to(on.full((), 1, on.dtype("int32"), src), src.shape)
    counts, *sums = [on.apply(op, adding, None, x, *rest) for x in (ones, *digits_of(on, src))]
    result = joined([on.cast(x, real) for x in sums])
    if old is not None and spec.include_self:
        result = (result + old) / (counts + 1 if spec.reduce == specs.MEAN else 1)
    elif spec.reduce == specs.MEAN:
        divisors = xp.where(counts == 0, 1, counts)
        digits, remainders = divided(sums, divisors)
        digits = [on.cast(x, real) for x in digits]
        digits[-1] = digits[-1] + on.cast(remainders, real) / divisors
        # A total that had to be rounded would be rounded again by the division.
        result = xp.where(abs(result) < 2.0**53, result / divisors, joined(digits))
    return xp.where(counts == 0, float(spec.fill) if old is None else old, result)
