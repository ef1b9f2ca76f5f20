"""Reductions of datetime64 and timedelta64. They run on ticks, and NaT acts as NaN does."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from strew import _abi as abi
from strew._arguments import REDUCTIONS, SKIPS_NAN, asked_dtype, choose
from strew._composites import COMPOSITES, SUMMARIES
from strew._framework import Array
from strew._numpy import NUMPY
from strew._times import NAT, as_times, ticks_in, times_like

# It takes src, the reduction, out, the options, and a mask of the updates to leave out or None.
Scatter = Callable[[Array, Any, Array, Any, Array], Any]


def scatter_times(
    scatter: Scatter, src: Array, reduce: Any, out: Array, options: Mapping[str, Any]
) -> Any:
    """`scatter` is the caller's op, with its index and sizes already bound."""
    times = as_times("src", src)
    choose("reduce", reduce, {**REDUCTIONS, **COMPOSITES})
    native = REDUCTIONS.get(reduce, abi.ASSIGN)
    _check_has_meaning(times.dtype, reduce, native)
    skipped, spreading = _nats(times.view(np.int64), options)
    if reduce in SUMMARIES:
        return scatter(times.view(np.int64), reduce, out, options, skipped)

    dtype = _result_dtype(times.dtype, out, options.get("dtype"))
    ticks, fill = ticks_in("src", times, dtype), options.get("fill")
    # The reduction works on a copy, so that an error leaves `out` unchanged.
    old = None if out is None else ticks_in("out", as_times("out", out), dtype).copy()
    old_nats = None if old is None else old == NAT
    has_nat = spreading is not None or (old_nats is not None and old_nats.any())
    if out is None:
        fill = (0 if native == abi.SUM else NAT) if fill is None else _fill_ticks(fill, dtype)
    options = {**options, "dtype": None, "fill": fill}

    if has_nat and native == abi.MAX:
        result = _max_with_nat(scatter, ticks, old, options, skipped)
    else:
        result = scatter(ticks, reduce, old, options, skipped)
    values, *positions = result if isinstance(result, tuple) else (result,)
    if has_nat and native in (abi.SUM, abi.MEAN):
        nats = np.zeros(ticks.shape, bool) if spreading is None else spreading
        values[scatter(nats, "any", old_nats, {**options, "fill": None}, skipped)] = NAT
    values = values.view(dtype) if out is None else NUMPY.assign(out, values.view(dtype))
    return (values, *positions) if positions else values


def std_of_times(
    std: Callable[[Array, float, Any, Array], Array],
    src: Array,
    fill: Any,
    options: Mapping[str, Any],
) -> Array:
    """`std` takes src, the fill, the options and a mask of the updates to leave out."""
    times = as_times("src", src)
    own = np.dtype(times.dtype.str.replace("M8", "m8"))
    if asked_dtype(NUMPY, None, options.get("dtype"), own) != own:
        raise TypeError(f"dtype is {options['dtype']}, but the result has dtype {own}")
    ticks, empty = times.view(np.int64), _fill_ticks(fill, own)
    skipped, spreading = _nats(ticks, options)
    options = {**options, "dtype": np.float64}
    spreads = std(ticks, -1.0, options, skipped)
    if spreading is not None:
        spreads[np.isnan(std(np.where(spreading, np.nan, 0), 0.0, options, None))] = np.nan
    result = np.where(spreads < 2.0**63, np.rint(spreads), NAT).astype(np.int64)
    result[spreads < 0] = empty
    return result.view(own)


def gather_times(gather: Callable[[Array], Array], src: Array) -> Array:
    """Flipping the sign bit turns the zero that a dropped entry gives into NaT."""
    times = as_times("src", src)
    return np.asarray(gather(times.view(np.int64) ^ NAT) ^ NAT).view(times.dtype)


def _check_has_meaning(dtype: Any, reduce: str, native: int) -> None:
    needs_zero = native == abi.SUM or reduce in ("any", "all")
    if native == abi.MUL or (needs_zero and dtype.kind == "M"):
        hint = "" if native == abi.MUL else ": subtract a date first"
        raise TypeError(f"reduce is {reduce!r}, which has no meaning for {dtype}{hint}")


def _nats(ticks: Array, options: Mapping[str, Any]) -> tuple[Array, Array]:
    """Returns masks of the NaTs to skip and of those that propagate. An empty mask is None."""
    skips = choose("nan", options.get("nan", "propagate"), SKIPS_NAN)
    if ticks.min(initial=0) != NAT:
        return None, None
    return (ticks == NAT, None) if skips else (None, ticks == NAT)


def _result_dtype(given: Any, out: Array, dtype: object) -> Any:
    if out is not None and not (isinstance(out, np.ndarray) and out.flags.writeable):
        raise ValueError("out must be a writeable NumPy array")
    wanted = asked_dtype(NUMPY, out, dtype, given)
    if wanted.kind != given.kind or not np.can_cast(given, wanted):
        name = "dtype" if out is None else "out"
        raise TypeError(f"{name} is {wanted}, but must be the {given} of src or a finer unit of it")
    return wanted.newbyteorder("=")


def _fill_ticks(fill: Any, dtype: Any) -> int:
    if dtype.kind == "m" and type(fill) in (int, float) and fill == 0:
        return 0
    if isinstance(fill, str) and fill == "NaT":
        return NAT
    return int(ticks_in("fill", times_like("fill", fill, dtype), dtype))


def _max_with_nat(
    scatter: Scatter, ticks: Array, old: Array, options: Mapping[str, Any], skipped: Array
) -> Any:
    """Subtracting one wraps NaT round to the greatest integer, and keeps the order of the rest."""
    if old is None:
        options = {**options, "fill": int(np.subtract(options["fill"], 1))}
    else:
        old -= 1
    result = scatter(np.subtract(ticks, 1), "max", old, options, skipped)
    values = result[0] if isinstance(result, tuple) else result
    values += 1
    return result
