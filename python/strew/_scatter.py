"""Scatter reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from strew import _scratch
from strew import _specs as specs
from strew._arguments import (
    BOUNDS,
    REDUCTIONS,
    SKIPS_NAN,
    STRATEGIES,
    ArrayT,
    Bounds,
    Fill,
    Nan,
    Reduce,
    Strategy,
    as_axis,
    as_fill,
    as_size,
    check_keywords,
    check_not_stray,
    choose,
    is_sparse,
    result_dtype,
    size_from_index,
)
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._plan import entries_of, slots_of
from strew._real_results import apply_reduction
from strew._scalars import source_of, spread
from strew._specs import Scatter, Shape, resized

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Options(TypedDict, total=False):
    """The keyword arguments of `scatter`, less `out`."""

    include_self: bool
    fill: Fill | None
    dtype: Any
    exact: bool | None
    sorted: bool
    bounds: Bounds
    nan: Nan
    saturate: bool
    strategy: Strategy | None


def scatter(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    reduce: Reduce = "sum",
    *,
    out: ArrayT | None = None,
    include_self: bool = True,
    fill: Fill | None = None,
    dtype: Any = None,
    exact: bool | None = None,
    sorted: bool = False,
    bounds: Bounds = "error",
    nan: Nan = "propagate",
    saturate: bool = False,
    strategy: Strategy | None = None,
) -> ArrayT:
    """Reduces the elements of `src` into the slots that `index` names along `dim`.

    With `dim=0` and a 1-D index, `result[index[e], ...]` takes in `src[e, ...]` for each `e`.
    Floats narrower than float32 accumulate in float32, and are rounded once.

    Args:
        src: The updates. A number, or an array with no axes, is the value of each.
        index: 1-D, lying along `dim`; or with the shape of `src`, or one that broadcasts to it with
            missing axes appended; or a `Plan`.
        dim: The axis that is reduced.
        dim_size: The number of slots. Without it or `out`, the largest index plus one, which on a
            GPU waits for the device.
        reduce: "sum", "mul", "mean", "min", "max", or "assign", in which the last update wins.
        out: Accumulated into, and returned. Slots that receive nothing keep their bits.
        include_self: If false, a slot of `out` that receives something forgets its old value.
        fill: Without `out`, what an empty slot holds: 0, or 1 for "mul", unless this is a number or
            "identity".
        dtype: That of the result: a wider one than that of `src`, or for integers any float.
        exact: A sum or mean is the true one rounded once, and a product has a fixed order. None
            follows the library's deterministic switch.
        sorted: Says that the index never descends. If it does, the result is right or an error.
        bounds: An index outside the slots is an "error", or is ignored with "drop", counts from the
            end if negative with "wrap", or goes to the nearest slot with "clip".
        nan: With "skip", a NaN is as if that update were absent.
        saturate: For narrow floats, overflow and infinity give the largest finite value.
        strategy: Forces one, in place of the automatic choice.

    Raises:
        IndexError: For a bad index. On a GPU it comes from a later call, or from `check`.

    >>> strew.scatter(np.array([1.0, 5.0, 3.0]), np.array([2, 0, 2]), reduce="mean")
    array([5., 0., 2.])
    """
    options = (include_self, fill, dtype, exact, sorted, bounds, nan, saturate, strategy)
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
    return _along_dim("scatter", src, index, dim, dim_size, "sum", out, in_order(options))  # type: ignore[no-any-return]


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
    return scatter(src, index, dim, dim_size, "mul", out=out, **options)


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
    return scatter(src, index, dim, dim_size, "mean", out=out, **options)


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
    return _along_dim(op, src, index, dim, dim_size, "max", out, in_order(options))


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
    return _along_dim(op, src, index, dim, dim_size, "min", out, in_order(options))


def scatter_nd(
    src: ArrayT,
    index: Any,
    shape: Sequence[int] | None = None,
    reduce: Reduce = "sum",
    *,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """`scatter` to coordinates: each row of `index`, `[..., K]`, is a place on the first K axes.

    `src` has the other axes of `index`, and then those of the result that are not named. `shape` is
    that of the result, or of its first K axes. Without it or `out`, they just hold the index.

    >>> strew.scatter_nd(np.array([1, 2, 4]), np.array([[0, 1], [1, 0], [0, 1]]), (2, 2))
    array([[0, 5],
           [2, 0]])
    """
    on, values = source_of(src, index, out, options.get("dtype"))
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
    route = (0, specs.COORDINATES, specs.TENSOR, 0)
    spec = make_spec(on, values, target, route, sizes, reduce, in_order(options))
    if shape is None and target is None:
        each = _scratch.of_scatter(
            on, "scatter", spec, values.dtype, math.prod(sizes[named:]), True
        )
        check_not_stray(math.prod(sizes[:named]), math.prod(index.shape[:-1]), (each,), "shape")
    result: ArrayT = apply_reduction(on, "scatter", spec, target, values, index)
    return result


_DEFAULTS = {
    "include_self": True,
    "fill": None,
    "dtype": None,
    "exact": None,
    "sorted": False,
    "bounds": "error",
    "nan": "propagate",
    "saturate": False,
    "strategy": None,
}
_DEFAULTS_IN_ORDER = tuple(_DEFAULTS.values())


def in_order(options: Options) -> tuple[Any, ...]:
    if not options:
        return _DEFAULTS_IN_ORDER
    check_keywords(options, _DEFAULTS)
    return tuple({**_DEFAULTS, **options}.values())


def make_spec(
    on: Framework,
    src: Array,
    out: Array,
    route: tuple[int, int, int, int],
    shape: Shape,
    reduce: object,
    options: tuple[Any, ...],
) -> Scatter:
    include_self, fill, dtype, exact, is_sorted, bounds, nan, saturate, strategy = options
    dim, form, src_form, updates = route
    reduction = choose("reduce", reduce, REDUCTIONS)
    if out is None:
        fill_kind, fill = as_fill(fill, reduction)
        if reduction == specs.MUL and dtype is None and on.wants_float32(src):
            dtype = on.wide_dtype(src.dtype)
    elif fill is None:
        fill_kind, fill = specs.NO_FILL, 0
    else:
        raise ValueError(f"fill is {fill!r}, but the empty slots of out keep their values")
    return Scatter(
        dim,
        form,
        choose("bounds", bounds, BOUNDS),
        on.is_deterministic() if exact is None else bool(exact),
        reduction,
        bool(is_sorted),
        0 if strategy is None else choose("strategy", strategy, STRATEGIES),
        bool(include_self),
        choose("nan", nan, SKIPS_NAN),
        bool(saturate),
        fill_kind,
        fill,
        src_form,
        updates,
        shape,
        result_dtype(on, src, out, dtype),
    )


def given_slots(src: Array, out: Array, dim: int, dim_size: object) -> int | None:
    """The number of slots, if `out` or `dim_size` says."""
    slots = None if dim_size is None else as_size("dim_size", dim_size)
    if out is None:
        return slots
    shape = out.shape
    if len(shape) != src.ndim:
        raise ValueError(f"out has shape {tuple(shape)}, but src has {tuple(src.shape)}")
    if slots is not None and slots != shape[dim]:
        raise ValueError(f"dim_size is {slots}, but out has shape {tuple(shape)}")
    return shape[dim]  # type: ignore[no-any-return]


def check_scratch(
    on: Framework, op: str, spec: Scatter, src: Array, index: Array, updates: int, instead: str
) -> None:
    """The guard against a stray entry, for slots that came from the index."""
    if spec.form == specs.TENSOR and is_sparse(spec.shape[spec.dim], updates):
        row = math.prod(resized(spec.shape, spec.dim, 1))
        each = _scratch.of_scatter(on, op, spec, src.dtype, row, index.ndim <= 1)
        check_not_stray(spec.shape[spec.dim], updates, (each,), instead)


def _along_dim(
    op: str,
    src: Array,
    index: object,
    dim: int,
    dim_size: object,
    reduce: object,
    out: Array,
    options: tuple[Any, ...],
) -> Any:
    if getattr(src, "ndim", 0) == 0:
        src = source_of(src, index, out, options[2])[1]
    on = framework_of(src)
    if op == "scatter" and options == _DEFAULTS_IN_ORDER:
        result = on.scatter_plainly(src, index, dim, dim_size, reduce, out)
        if result is not None:
            return result
    src = on.array("src", src)
    out = None if out is None else on.output("out", out)
    shape = src.shape
    if len(shape) == 0:
        if out is not None and out.ndim == 0:
            slot = out[None]
            result = _along_dim(op, src, index, dim, dim_size, reduce, slot, options)
            values, *rest = result if op == "scatter_arg" else (result,)
            values = out if values is slot else values.reshape(())
            return (values, rest[0].reshape(())) if rest else values
        src = spread(on, src, index, dim, out)
        shape = src.shape
    dim = as_axis("dim", dim, len(shape))
    slots = given_slots(src, out, dim, dim_size)
    entries, form = entries_of(on, "index", index, src, shape[dim], slots)
    size = slots_of(on, index, entries, shape, dim) if slots is None else slots
    result_shape = resized(shape, dim, size) if out is None else out.shape
    spec = make_spec(on, src, out, (dim, form, specs.TENSOR, 0), result_shape, reduce, options)
    if slots is None:
        check_scratch(on, op, spec, src, entries, shape[dim], "dim_size")
    return apply_reduction(on, op, spec, out, src, entries)
