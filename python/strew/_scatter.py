"""Scatter reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

from strew import _abi as abi
from strew import _scratch
from strew._arguments import (
    BOUNDS,
    REDUCTIONS,
    ArrayT,
    CompositeReduce,
    Reduce,
    as_axis,
    as_size,
    choose,
)
from strew._composites import COMPOSITES, SUMMARIES, composite_spec
from strew._dtypes import is_time
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._index_map import IndexMap
from strew._integer_to_float import apply_reduction
from strew._options import Options, make_spec
from strew._plan import index_and_form, slots_of
from strew._scalars import broadcast_scalar, framework_and_src
from strew._sizes import check_not_stray, given_slots, size_from_index
from strew._specs import Gather, Shape, resized

if TYPE_CHECKING:
    from typing_extensions import Unpack

# For each element of its result, `_flattened` holds about this many numbers.
_NUMBERS_WHEN_FLATTENED = 4


def scatter(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    reduce: Reduce | CompositeReduce = "sum",
    *,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """Reduces the elements of `src` into the slots that `index` names along `dim`.

    With `dim=0` and a 1-D index, `result[index[e], ...]` takes in `src[e, ...]` for each `e`.
    Floats narrower than float32 accumulate in float32, and are rounded once.

    Args:
        src: The updates. A number, or an array with no axes, is used for every update. In NumPy's
            datetime64 and timedelta64, NaT acts as NaN does.
        index: The slot of each update. It is 1-D and lies along `dim`, or is a `Plan`, or
            broadcasts to the shape of `src` once any missing axes are appended.
        dim: The axis that is reduced.
        dim_size: The number of slots. Without it or `out`, the largest index plus one, which on a
            GPU waits for the device.
        reduce: "sum", "mul", "mean", "min", "max"; "first" or "last" by position, of which the
            latter is also named "assign"; "count", which gives int64; or "any" or "all", which
            give bool.
        out: An array to accumulate into and return. Slots that receive nothing keep their bits.

    Keyword Args:
        include_self: True by default. If false, a slot of `out` that receives something forgets its
            old value.
        fill: What an empty slot holds when there is no `out`: a number, or "identity". By default
            it is 0, or 1 for "mul" and "all". For times it is NaT, except in a sum.
        dtype: The result's dtype, by default that of `src`. It may be a wider one of the same kind,
            or any float if `src` holds integers.
        exact: If true, a sum or mean is the true one rounded once, and a product has a fixed order.
            By default it follows the library's deterministic switch.
        sorted: If true, promises that the index never descends. If it does descend, the call gives
            either the right result or an error.
        bounds: What an index outside the slots means. By default it is an "error". "drop" ignores
            the update, "wrap" counts a negative index from the end, and "clip" takes the nearest
            slot.
        nan: "propagate" by default. With "skip", an update that is NaN is ignored.
        saturate: If true, a narrow float that overflows or is infinite becomes the largest finite
            value.
        strategy: Forces "direct", "privatized", "segmented", "grouped" or "partitioned". By default
            Strew chooses.

    Raises:
        IndexError: For a bad index. On a GPU it comes from a later call, or from `check`.

    >>> strew.scatter(np.array([1.0, 5.0, 3.0]), np.array([2, 0, 2]), reduce="mean")
    array([5., 0., 2.])
    """
    result: ArrayT = _along_dim("scatter", src, index, dim, dim_size, reduce, out, options)
    return result


def scatter_sum(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """`scatter` with `reduce="sum"`. It is also named `scatter_add`.

    >>> strew.scatter_sum(np.array([1e30, 1.0, -1e30]), np.array([0, 0, 0]), exact=True)
    array([1.])
    """
    return _along_dim("scatter", src, index, dim, dim_size, "sum", out, options)  # type: ignore[no-any-return]


scatter_add = scatter_sum


def scatter_mul(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """`scatter` with `reduce="mul"`.

    >>> strew.scatter_mul(np.array([2, 3, 4]), np.array([0, 2, 2]))
    array([ 2,  1, 12])
    """
    return _along_dim("scatter", src, index, dim, dim_size, "mul", out, options)  # type: ignore[no-any-return]


def scatter_mean(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """`scatter` with `reduce="mean"`. A mean of integers rounds down, unless `dtype` is a float.

    >>> strew.scatter_mean(np.array([1, 2, -1, -2]), np.array([0, 0, 1, 1]))
    array([ 1, -2])
    """
    return _along_dim("scatter", src, index, dim, dim_size, "mean", out, options)  # type: ignore[no-any-return]


@overload
def scatter_max(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: ArrayT | None = None,
    return_arg: Literal[False] = False,
    **options: Unpack[Options],
) -> ArrayT: ...
@overload
def scatter_max(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: ArrayT | None = None,
    return_arg: Literal[True],
    **options: Unpack[Options],
) -> tuple[ArrayT, ArrayT]: ...
def scatter_max(
    src: Any,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: Any = None,
    return_arg: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`scatter` with `reduce="max"`. NaN wins, and ties share the gradient evenly.

    With `return_arg`, it also returns the lowest position along `dim` that has each result, or -1
    where the slot is empty or the old value of `out` is strictly better.

    >>> strew.scatter_max(np.array([7, 7, -3]), np.array([0, 0, 2]), return_arg=True)
    (array([ 7,  0, -3]), array([ 0, -1,  2]))
    """
    op = "scatter_arg" if return_arg else "scatter"
    return _along_dim(op, src, index, dim, dim_size, "max", out, options)


@overload
def scatter_min(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: ArrayT | None = None,
    return_arg: Literal[False] = False,
    **options: Unpack[Options],
) -> ArrayT: ...
@overload
def scatter_min(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: ArrayT | None = None,
    return_arg: Literal[True],
    **options: Unpack[Options],
) -> tuple[ArrayT, ArrayT]: ...
def scatter_min(
    src: Any,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    out: Any = None,
    return_arg: bool = False,
    **options: Unpack[Options],
) -> Any:
    """As `scatter_max`, for the minimum.

    >>> strew.scatter_min(np.array([7, 5, 3]), np.array([0, 0, 2]), fill=99)
    array([ 5, 99,  3])
    """
    op = "scatter_arg" if return_arg else "scatter"
    return _along_dim(op, src, index, dim, dim_size, "min", out, options)


def scatter_nd(
    src: ArrayT,
    index: Any,
    shape: Sequence[int] | None = None,
    reduce: Reduce | CompositeReduce = "sum",
    *,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """`scatter` to coordinates: each row of `index`, `[..., K]`, is a place on the first K axes.

    The shape of `src` is that of `index` without its last axis, followed by the result's axes after
    the first K. `shape` is the result's shape, or only its first K sizes. Without it or `out`, each
    of those sizes is the largest coordinate plus one.

    >>> strew.scatter_nd(np.array([1, 2, 4]), np.array([[0, 1], [1, 0], [0, 1]]), (2, 2))
    array([[0, 5],
           [2, 0]])
    """
    if is_time(src):
        # This is imported late, because it imports NumPy.
        from strew._time_reductions import scatter_times

        scatter_ticks = partial(_to_coordinates, index=index, shape=shape)
        return scatter_times(scatter_ticks, src, reduce, out, options)  # type: ignore[no-any-return]
    return _to_coordinates(src, reduce, out, options, None, index, shape)  # type: ignore[no-any-return]


def _to_coordinates(
    src: Array,
    reduce: object,
    out: Array,
    options: Options,
    skipped: Array,
    index: Any,
    shape: Sequence[int] | None,
) -> Array:
    if getattr(src, "ndim", 0) == 0:
        src = _as_array(src, index, reduce, out, options)
    on = framework_of(src)
    values = on.array("src", src)
    target = None if out is None else on.output("out", out)
    index = on.index("index", index, values)
    if index.ndim == 0:
        raise ValueError("index has no axes, but its last must hold coordinates")
    named = index.shape[-1]
    if shape is not None:
        sizes = tuple([as_size("shape", size) for size in shape])
    elif target is not None:
        sizes = tuple(target.shape)
    else:
        sizes = tuple([size_from_index(on, index[..., k], "shape") for k in range(named)])
        check_not_stray(math.prod(sizes), math.prod(index.shape[:-1]), (), "shape")
    if values.ndim == 0:
        row = (sizes if target is None else target.shape)[named:]
        values = on.xp.broadcast_to(values, (*index.shape[:-1], *row))
    if len(sizes) == named:
        sizes += tuple(values.shape[index.ndim - 1 :])
    if target is not None and sizes != tuple(target.shape):
        raise ValueError(f"the result has shape {sizes}, but out has {tuple(target.shape)}")
    if skipped is not None or not (isinstance(reduce, str) and reduce in REDUCTIONS):
        if shape is None and target is None:
            check_not_stray(
                math.prod(sizes[:named]),
                math.prod(index.shape[:-1]),
                (*sizes[named:], _NUMBERS_WHEN_FLATTENED),
                "shape",
            )
        return _flattened(on, values, index, sizes, reduce, target, options, skipped)
    spec = make_spec(on, values, target, sizes, reduce, options, form=abi.INDEX_COORDINATES)
    if shape is None and target is None:
        each = _scratch.of_scatter(
            on, "scatter", spec, values.dtype, math.prod(sizes[named:]), True
        )
        check_not_stray(math.prod(sizes[:named]), math.prod(index.shape[:-1]), (each,), "shape")
    return apply_reduction(on, "scatter", spec, target, values, index)


def _flattened(
    on: Framework,
    src: Array,
    coordinates: Array,
    shape: Shape,
    reduce: object,
    out: Array,
    options: Options,
    skipped: Array,
) -> Array:
    """Scatters to coordinates by numbering the places that they name, which gives a 1-D index."""
    leading, named = tuple(coordinates.shape[:-1]), coordinates.shape[-1]
    row = shape[named:]
    if len(shape) < named or tuple(src.shape) != (*leading, *row):
        raise ValueError(
            f"src has shape {tuple(src.shape)}, which does not fit an index of shape "
            f"{tuple(coordinates.shape)} and a result of shape {shape}"
        )
    slots, updates = math.prod(shape[:named]), math.prod(leading)
    bounds = choose("bounds", options.get("bounds", "error"), BOUNDS)
    reading = Gather(0, abi.INDEX_COORDINATES, bounds, False, leading)
    numbers = (on.arange(slots, src) + 1).reshape(shape[:named])
    index = on.apply("gather", reading, numbers, coordinates).reshape((updates,)) - 1
    if skipped is not None:
        skipped = on.xp.broadcast_to(skipped, src.shape).reshape((updates, *row))
    rows, old = src.reshape((updates, *row)), None if out is None else out.reshape((slots, *row))
    dropping: Options = {**options, "bounds": "drop", "sorted": False}
    result = _along_dim("scatter", rows, index, 0, slots, reduce, old, dropping, skipped)
    if out is None:
        return result.reshape(shape)
    return out if on.is_contiguous(out) else on.assign(out, result.reshape(shape))


def _along_dim(
    op: str,
    src: Array,
    index: object,
    dim: int,
    dim_size: object,
    reduce: object,
    out: Array,
    options: Options,
    skipped: Array = None,
) -> Any:
    """`skipped` is a mask of updates to leave out, for integers that stand for NaT."""
    if getattr(src, "ndim", 0) == 0 and not is_time(src):
        src = _as_array(src, index, reduce, out, options)
    on = framework_of(src)
    if op == "scatter":
        result = on.scatter_fast_path(src, index, dim, dim_size, reduce, out, options)
        if result is not None:
            return result
    if on.has_times and is_time(src):
        return _times_along_dim(op, src, index, dim, dim_size, reduce, out, options)
    src = on.array("src", src)
    out = None if out is None else on.output("out", out)
    shape = src.shape
    if len(shape) == 0:
        if out is not None and out.ndim == 0:
            slot = out[None]
            result = _along_dim(op, src, index, dim, dim_size, reduce, slot, options, skipped)
            values, *rest = result if op == "scatter_arg" else (result,)
            values = out if values is slot else values.reshape(())
            return (values, rest[0].reshape(())) if rest else values
        src = broadcast_scalar(on, src, index, dim, out)
        shape = src.shape
    dim = as_axis("dim", dim, len(shape))
    slots = given_slots(src, out, dim, dim_size)
    is_native = isinstance(reduce, str) and reduce in REDUCTIONS
    if is_native and skipped is None and _keeps_bytes(on, src, index, out, options):
        entries, form = on.array("index", index, src), abi.INDEX_TENSOR
    else:
        entries, form = index_and_form(on, "index", index, src, shape[dim], slots)
    size = slots_of(on, index, entries, shape, dim) if slots is None else slots
    result_shape = resized(shape, dim, size) if out is None else out.shape
    if is_native:
        spec = make_spec(on, src, out, result_shape, reduce, options, dim, form)
    else:
        spec = composite_spec(on, src, out, result_shape, reduce, options, dim, form)
    if slots is None:
        _scratch.check_scatter(on, op, spec, src, entries, shape[dim], "dim_size")
    if skipped is not None:
        spec, entries = IndexMap(on, spec, entries, result_shape, shape).without(spec, skipped)
    if is_native:
        return apply_reduction(on, op, spec, out, src, entries)
    return COMPOSITES[str(reduce)].run(on, spec, out, src, entries)


def _times_along_dim(
    op: str,
    src: Array,
    index: object,
    dim: int,
    dim_size: object,
    reduce: object,
    out: Array,
    options: Options,
) -> Any:
    # This is imported late, because it imports NumPy.
    from strew._time_reductions import scatter_times

    def scatter_ticks(ticks: Array, how: str, old: Array, given: Options, skipped: Array) -> Any:
        return _along_dim(op, ticks, index, dim, dim_size, how, old, given, skipped)

    return scatter_times(scatter_ticks, src, reduce, out, options)


def _as_array(src: Any, index: object, reduce: object, out: Array, options: Options) -> Array:
    """A number takes the dtype of the result, unless it is only counted or tested."""
    if reduce in SUMMARIES:
        return framework_and_src(src, index if out is None else out, None, None)[1]
    return framework_and_src(src, index, out, options.get("dtype"))[1]


def _keeps_bytes(on: Framework, src: Array, index: Any, out: Array, options: Options) -> bool:
    """Whether an index of uint8 can go to the kernels as it is, which saves a wider copy."""
    return bool(
        getattr(index, "itemsize", 1) == 1  # Looking up the dtype takes longer.
        and getattr(index, "dtype", None) == on.dtype("uint8")
        and options.get("dtype") is None
        and (out is None or out.dtype == src.dtype)
        and on.can_launch_in_place(out, (src, index))
    )
