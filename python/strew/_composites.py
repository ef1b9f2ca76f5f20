"""The reductions that no kernel has: count, first, any and all.

Each is one scatter of marks or positions. So it has the derivatives, batching and tracing of the
ops that it calls.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from strew import _abi as abi
from strew import _specs as specs
from strew._arguments import REDUCTIONS, asked_dtype, choose
from strew._bins import lacks_64_bit
from strew._dtypes import INTEGER, integer_range
from strew._framework import Array, Framework, ShapeDtype
from strew._index_map import IndexMap
from strew._integer_to_float import apply_reduction
from strew._options import make_spec
from strew._specs import Gather, Scatter, Shape, resized


class Composite(NamedTuple):
    # This native reduction says what the options mean, and combines a result with `out`.
    native: str
    dtype: str | None  # It is None if the result's dtype follows that of `src`.
    run: Callable[[Framework, Scatter, Array, Array, Array], Array]


def composite_spec(
    on: Framework,
    src: Array,
    out: Array,
    shape: Shape,
    reduce: object,
    options: Mapping[str, Any],
    dim: int,
    form: int,
) -> Scatter:
    """Like `make_spec`, for a reduction that is not native."""
    choose("reduce", reduce, {**REDUCTIONS, **COMPOSITES})
    composite = COMPOSITES[str(reduce)]
    if composite.dtype is None:
        return make_spec(on, src, out, shape, composite.native, options, dim, form)
    own = on.dtype(composite.dtype)
    wanted = asked_dtype(on, out, options.get("dtype"), own)
    if wanted != own:
        name = "dtype" if out is None else "out"
        raise TypeError(f"{name} is {wanted}, but the result of {reduce!r} has dtype {own}")
    if out is None and options.get("fill") is None:
        options = {**options, "fill": "identity"}
    return make_spec(on, ShapeDtype((), own), out, shape, composite.native, options, dim, form)


def _count(on: Framework, spec: Scatter, out: Array, src: Array, index: Array) -> Array:
    index_map, skipped = _map_and_skipped(on, spec, src, index)
    dtype, updates = index_map.count_dtype(), src.shape[spec.dim]
    if lacks_64_bit(on) and type(updates) is int and updates >= 2**31:
        raise ValueError(f"{updates} updates are too many to count in int32: set jax_enable_x64")
    if skipped is None:
        marks = on.xp.broadcast_to(on.full((), 1, dtype, src), index_map.update_shape)
    else:
        marks = on.cast(~skipped, dtype)
    counts = on.cast(_fold(index_map, spec, marks, abi.SUM), spec.dtype)
    if out is not None or spec.fill != 0:
        return _finish(on, spec, out, on.xp.broadcast_to(counts, spec.shape), counts != 0)
    if index_map.slot_shape == tuple(spec.shape):
        return counts
    return counts + on.full(spec.shape, 0, spec.dtype, src)


def _first(on: Framework, spec: Scatter, out: Array, src: Array, index: Array) -> Array:
    """Finds each slot's least position, and reads only that update."""
    index_map, skipped = _map_and_skipped(on, spec, src, index)
    positions = _numbers_along(on, src.shape, spec.dim, src)
    if skipped is not None:
        positions = on.cast(positions, index_map.count_dtype())
    # An empty slot gets this position too. The gather drops it, and gives zero.
    nowhere = integer_range(on.format_of("positions", positions.dtype))[1]
    if skipped is not None:
        positions = on.xp.where(skipped, nowhere, positions)
    least = _fold(index_map, spec, on.xp.broadcast_to(positions, index_map.update_shape), abi.MIN)
    taking = Gather(spec.dim, abi.INDEX_TENSOR, abi.BOUNDS_DROP, spec.exact, spec.shape)
    values = on.apply("gather", taking, src, least)
    has_default_fill = spec.fill_kind == abi.FILL_INTEGER and spec.fill == 0
    if has_default_fill and spec.dtype == src.dtype and not spec.saturate:
        return values
    return _finish(on, spec, out, values, least != nowhere)


def _logical(on: Framework, spec: Scatter, out: Array, src: Array, index: Array) -> Array:
    """Takes any as the maximum of booleans, and all as their minimum. NaN is true, as in NumPy."""
    truths = src if src.dtype == spec.dtype else _comparable(on, src) != 0
    skipped = _skipped(on, spec, src)
    if skipped is not None:
        starts_neutral = spec.fill_kind == abi.FILL_IDENTITY if out is None else spec.include_self
        if not starts_neutral:
            # A slot of only NaN must count as empty, so its updates have to be dropped.
            spec, index = IndexMap(on, spec, index, spec.shape, src.shape).without(spec, skipped)
        elif spec.reduce == abi.MAX:
            truths = truths & ~skipped
    return on.apply("scatter", specs.replaced(spec, skip_nan=False), out, truths, index)


COMPOSITES = {
    "count": Composite("sum", "int64", _count),
    "first": Composite("assign", None, _first),
    "any": Composite("max", "bool", _logical),
    "all": Composite("min", "bool", _logical),
}
# The result of these has a dtype of its own, whatever that of `src`.
SUMMARIES = tuple(name for name, composite in COMPOSITES.items() if composite.dtype is not None)


def _comparable(on: Framework, src: Array) -> Array:
    """Not every library can compare 8-bit floats."""
    return on.widened(src) if on.format_of("src", src.dtype).bits == 8 else src


def _skipped(on: Framework, spec: Scatter, src: Array) -> Array:
    """Returns a mask of the updates to skip, or None if there can be none."""
    if not spec.skip_nan or on.format_of("src", src.dtype).kind == INTEGER:
        return None
    return on.xp.isnan(_comparable(on, src))


def _map_and_skipped(
    on: Framework, spec: Scatter, src: Array, index: Array
) -> tuple[IndexMap, Array]:
    """Unless NaNs are skipped, the elements of a row share one count or position."""
    _check_shapes(spec, tuple(src.shape), index)
    index_map, skipped = IndexMap(on, spec, index, spec.shape, src.shape), _skipped(on, spec, src)
    return index_map.compact() if skipped is None else index_map, skipped


def _check_shapes(spec: Scatter, shape: Shape, index: Array) -> None:
    """The kernels cannot make these checks, since they may see only one column of `src`."""
    if resized(spec.shape, spec.dim, 0) != resized(shape, spec.dim, 0):
        raise ValueError(
            f"out has shape {tuple(spec.shape)}, but may differ from the {shape} of src only "
            "along dim"
        )
    if index.ndim <= 1:
        return
    pairs = zip(index.shape, shape, strict=False)
    if index.ndim > len(shape) or any(own != size and own != 1 for own, size in pairs):
        raise ValueError(
            f"index has shape {tuple(index.shape)}, which does not broadcast to the {shape} of src"
        )


def _numbers_along(on: Framework, shape: Shape, dim: int, beside: Array) -> Array:
    """Counts up along `dim`, and broadcasts to `shape`."""
    return on.arange(shape[dim], beside).reshape(resized((1,) * len(shape), dim, shape[dim]))


def _fold(index_map: IndexMap, spec: Scatter, integers: Array, reduce: int) -> Array:
    """Reduces with the caller's index options. An empty slot gets the identity."""
    folding = specs.replaced(
        spec,
        reduce=reduce,
        skip_nan=False,
        saturate=False,
        fill_kind=abi.FILL_IDENTITY,
        fill=0,
        shape=index_map.slot_shape,
        dtype=integers.dtype,
    )
    return index_map.on.apply("scatter", folding, None, integers, index_map.index)


def _finish(on: Framework, spec: Scatter, out: Array, values: Array, is_used: Array) -> Array:
    """Applies `out`, `fill` and `dtype`, by giving each used slot its value as its only update."""
    slots = on.xp.where(is_used, _numbers_along(on, spec.shape, spec.dim, values), -1)
    last = specs.replaced(
        spec,
        form=abi.INDEX_TENSOR,
        bounds=abi.BOUNDS_DROP,
        sorted=False,
        strategy=abi.AUTOMATIC,
        skip_nan=False,
    )
    return apply_reduction(on, "scatter", last, out, values, slots)
