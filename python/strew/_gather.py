"""The ops that read rows by an index."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from strew import _abi as abi
from strew import _scratch
from strew._arguments import (
    BOUNDS,
    ArrayT,
    Bounds,
    Reduce,
    as_axis,
    as_real,
    check_sum_mean_or_extreme,
    choose,
)
from strew._dtypes import COMPLEX, FLOAT, INTEGER, is_time
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._options import Options, make_spec
from strew._plan import Plan, index_and_form, slots_of
from strew._scalars import NUMBERS, broadcast_scalar, framework_and_src, index_shape, is_weak
from strew._scales import reduce_messages
from strew._sizes import given_slots, slots_from_index
from strew._specs import Gather, Scatter, resized

if TYPE_CHECKING:
    from typing_extensions import Unpack


def gather(
    src: ArrayT, index: Any, dim: int = 0, *, bounds: Bounds = "error", exact: bool | None = None
) -> ArrayT:
    """Takes `result[e, ...] = src[index[e], ...]` along `dim`, or zero where the index is dropped.

    The index takes the forms of `scatter`'s. `exact` applies to the gradient, which is a sum.
    For datetime64 and timedelta64, a dropped entry gives NaT.

    >>> strew.gather(np.array([10, 20, 30]), np.array([2, 2, 7]), bounds="drop")
    array([30, 30,  0])
    """
    on = framework_of(src)
    if getattr(src, "ndim", 0) != 0:
        taken: ArrayT | None = on.gather_fast_path(src, index, dim, bounds, exact)
        if taken is not None:
            return taken
    if on.has_times and is_time(src):
        # This is imported late, because it imports NumPy.
        from strew._time_reductions import gather_times

        return gather_times(partial(gather, index=index, dim=dim, bounds=bounds), src)  # type: ignore[no-any-return]
    on, values = framework_and_src(src, index, None, None)
    if values.ndim == 0:
        row = gather(values[None], index, dim, bounds=bounds, exact=exact)
        is_one = not isinstance(index, Plan) and on.array("index", index, values).ndim == 0
        return row.reshape(()) if is_one else row  # type: ignore[no-any-return]
    dim = as_axis("dim", dim, values.ndim)
    entries, form = index_and_form(on, "index", index, values, None, values.shape[dim])
    if isinstance(index, Plan):
        updates = index.updates
    elif entries.ndim == 1:
        updates = entries.shape[0]
    else:
        updates = entries.shape[dim] if dim < entries.ndim else 1
    spec = Gather(
        dim,
        form,
        choose("bounds", bounds, BOUNDS),
        on.is_deterministic() if exact is None else bool(exact),
        resized(values.shape, dim, updates),
    )
    result: ArrayT = on.apply("gather", spec, values, entries)
    return result


def gather_scatter(
    src: ArrayT,
    src_index: Any,
    index: Any,
    dim_size: int | None = None,
    reduce: Reduce = "sum",
    *,
    weights: Any = None,
    scales: Any = None,
    dim: int = 0,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """Message passing: `scatter(weights * gather(src, src_index), index)`, with no messages stored.

    The gradient stores none either. The other arguments are those of `scatter`, and `bounds`
    covers both indices. Each weighted message is rounded to float32, or float64 for that dtype,
    even with `exact`. Messages that round to the same minimum or maximum in the result's dtype
    tie, and share its gradient.

    Args:
        src: The features of the sources, or one number for them all.
        src_index: The source of each message, 1-D or a `Plan`. A plan saves the gradient a sort.
            With None, message `e` is `src[e]`.
        index: The slot of each message, 1-D or a `Plan`.
        dim_size: The number of slots.
        reduce: "sum", "mean", "min" or "max".
        weights: One number, or `[E]`, or `[E, H]` for a `src` of `[N, H, C]` with H heads. They may
            be float32 when `src` is a narrower float.
        scales: For rows of quantised floats, such as fp8: `[N]` with one for each source, or
            `[N, B]` with one for each of B equal blocks of its row. It multiplies each weight.

    >>> sources, targets = np.array([0, 1, 1]), np.array([1, 1, 0])
    >>> strew.gather_scatter(np.array([1.0, 10.0]), sources, targets, weights=[2.0, 3.0, 4.0])
    array([40., 32.])
    """
    if out is None and scales is None and getattr(src, "ndim", 0) != 0:
        reduced: ArrayT | None = framework_of(src).messages_fast_path(
            src, src_index, index, dim_size, reduce, weights, dim, options
        )
        if reduced is not None:
            return reduced
    on, values = framework_and_src(
        src, index, out, options.get("dtype"), is_real=weights is not None
    )
    target = None if out is None else on.output("out", out)
    if values.ndim == 0:
        values = _each_source(on, values, src_index, index, dim, target)
    dim = as_axis("dim", dim, values.ndim)
    rows, src_form, updates = None, abi.INDEX_TENSOR, values.shape[dim]
    if src_index is not None:
        rows, src_form = index_and_form(on, "src_index", src_index, values, None, values.shape[dim])
        if rows.ndim == 0:
            rows = on.xp.broadcast_to(rows, index_shape(on, "index", index, values)[:1])
        if rows.ndim != 1:
            raise ValueError(f"src_index has shape {tuple(rows.shape)}, but must have one axis")
        updates = src_index.updates if isinstance(src_index, Plan) else rows.shape[0]
    slots = given_slots(values, target, dim, dim_size)
    entries, form = index_and_form(on, "index", index, values, updates, slots)
    if entries.ndim == 0:
        entries = on.xp.broadcast_to(entries, (updates,))
    if entries.ndim != 1:
        raise ValueError(f"index has shape {tuple(entries.shape)}, but must have one axis")
    size = slots
    if size is None:
        size = slots_of(on, index, entries, resized(values.shape, dim, updates), dim)
    shape = resized(values.shape, dim, size)
    spec = make_spec(on, values, target, shape, reduce, options, dim, form, src_form, updates)
    check_messages(reduce, spec)
    if slots is None:
        _scratch.check_scatter(on, "gather_scatter", spec, values, entries, updates, "dim_size")
    if weights is not None:
        weights = as_weights(on, weights, values, spec.dtype, updates)
    result: ArrayT = reduce_messages(on, spec, target, values, (entries, rows, weights), scales)
    return result


def check_messages(reduce: object, spec: Scatter) -> None:
    """Refuses the options that a reduction of messages does not have."""
    check_sum_mean_or_extreme(reduce, spec.reduce)
    if spec.skip_nan:
        raise ValueError("nan is 'skip', which gather_scatter and gather_reduce do not have")


def _each_source(
    on: Framework, src: Array, src_index: object, index: object, dim: int, out: Array
) -> Array:
    """Broadcasts a scalar `src` so that it has a row for every source."""
    messages = broadcast_scalar(on, src, index, dim, out)
    if src_index is None:
        return messages
    if isinstance(src_index, Plan):
        sources = src_index.dim_size
    else:
        rows = on.index("src_index", src_index, src)
        line = index_shape(on, "src_index", rows, src)[:1]
        sources = slots_from_index(on, rows, line, 0, "src with a row for each source")
    axis = as_axis("dim", dim, messages.ndim)
    return on.xp.broadcast_to(src, resized(messages.shape, axis, sources))


def as_weights(on: Framework, weights: object, src: Array, dtype: Any, updates: int) -> Array:
    """Returns the weights as floats, with one for each message. `dtype` is that of the result."""
    if on.format_of("dtype", dtype).kind != FLOAT:
        hint = ": give a float dtype" if on.format_of("src", src.dtype).kind == INTEGER else ""
        raise TypeError(f"src has dtype {src.dtype}, but weighing takes real floats{hint}")
    if isinstance(weights, NUMBERS):
        return on.full((updates,), as_real("weights", weights), on.wide_dtype(dtype), src)
    factors = on.array("weights", weights, src)
    kind = on.format_of("weights", factors.dtype).kind
    if kind == COMPLEX:
        raise TypeError(f"weights has dtype {factors.dtype}, but must be real")
    if kind == INTEGER or is_weak(factors):
        factors = on.cast(factors, on.wide_dtype(dtype))
    return on.xp.broadcast_to(factors, (updates,)) if factors.ndim == 0 else factors
