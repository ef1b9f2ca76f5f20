"""A scatter over the updates of all the ranks."""

from typing import Any, Literal

from strew import _abi as abi
from strew._arguments import (
    BOUNDS,
    ArrayT,
    Bounds,
    Fill,
    as_axis,
    as_size,
    check_plain_fold,
    choose,
)
from strew._dtypes import COMPLEX
from strew._framework import Array
from strew._options import make_spec
from strew._real_results import apply_reduction
from strew._scalars import NUMBERS, source_of, spread
from strew.distributed._engines import ranks_of
from strew.distributed._ranks import Ranks

CHUNK_BYTES = 64 << 20


def scatter(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    reduce: Literal["sum", "add", "mean", "min", "amin", "max", "amax"] = "sum",
    *,
    group: Any = None,
    sharded: bool = False,
    fill: Fill | None = None,
    dtype: Any = None,
    exact: bool | None = None,
    bounds: Bounds = "error",
    chunk_bytes: int = CHUNK_BYTES,
) -> ArrayT:
    """`strew.scatter` of the updates of all the ranks, with a 1-D index and a `dim_size`.

    Args:
        src: This rank's updates. The other arguments that `strew.scatter` has mean the same.
        index: Their slots.
        group: The process group, or the axis of the mesh.
        sharded: Each of the P ranks gets only its own `ceil(dim_size / P)` slots, in order. In
            PyTorch the last may have fewer, and in JAX they have empty slots added.
        chunk_bytes: The size of the table of partial results that a rank works on at a time.

    Raises:
        IndexError: On every rank, if one has a bad index. So it is with the other errors.
    """
    name, array = ("index", index) if isinstance(src, NUMBERS) else ("src", src)
    ranks = ranks_of(name, array, group)
    options = {"fill": fill, "dtype": dtype, "exact": exact}
    result: ArrayT = scatter_over(
        ranks, src, index, dim, dim_size, reduce, sharded, bounds, chunk_bytes, options
    )
    return result


def scatter_over(
    ranks: Ranks,
    src: Array,
    index: Any,
    dim: int,
    dim_size: int | None,
    reduce: str,
    sharded: bool,
    bounds: Bounds,
    chunk_bytes: int,
    options: Any,
) -> Array:
    # It loads the native module, which `import strew` must not.
    from strew.distributed._routes import Updates, reduce_at_owners

    on = ranks.on

    def prepare() -> tuple[tuple[Updates, int], dict[str, Any]]:
        values = source_of(src, index, None, options.get("dtype"))[1]
        ranks.check_differentiable("src", values)
        if values.ndim == 0:
            values = spread(on, values, index, dim, None)
        axis = as_axis("dim", dim, values.ndim)
        values, entries = on.xp.moveaxis(values, axis, 0), on.index("index", index, values)
        if entries.ndim == 0:
            entries = on.xp.broadcast_to(entries, (len(values),))
        if tuple(entries.shape) != (len(values),):
            raise ValueError(f"index has shape {tuple(entries.shape)}, for {len(values)} updates")
        slots = as_size("dim_size", dim_size)
        shape = (slots, *values.shape[1:])
        spec = make_spec(on, values, None, shape, reduce, options)
        check_plain_fold(reduce, spec.reduce)
        if on.format_of("src", values.dtype).kind == COMPLEX:
            raise TypeError(f"src has dtype {values.dtype}, but must be real")
        places = _resolve(ranks, entries, slots, choose("bounds", bounds, BOUNDS))
        updates = Updates(values, places, spec._replace(bounds=abi.BOUNDS_DROP))
        # What an empty scatter refuses, the real one would, when it is too late to tell the others.
        empty = spec._replace(shape=(0, *shape[1:]))
        apply_reduction(on, "scatter", empty, None, values[:0], entries[:0])
        terms = {"dim": axis, "the result's shape": shape, "the dtype of src": values.dtype}
        terms |= {"sharded": bool(sharded), "chunk_bytes": as_size("chunk_bytes", chunk_bytes)}
        terms |= {"reduce": spec.reduce, "dtype": spec.dtype, "exact": spec.exact}
        return (updates, axis), terms | {"fill": (spec.fill_kind, spec.fill)}

    updates, axis = ranks.agree(prepare)
    rows, slots = reduce_at_owners(ranks, updates, chunk_bytes), updates.spec.shape[0]
    if sharded:
        rows = ranks.own_rows(rows, slots)
    else:
        rows = ranks.gather_result(rows).reshape((ranks.count * len(rows), *rows.shape[1:]))[:slots]
    return on.xp.moveaxis(rows, 0, axis)


def _resolve(ranks: Ranks, index: Array, slots: int, bounds: int) -> Array:
    """The slot of each update, or -1. Its dtype is the same on every rank."""
    on, xp = ranks.on, ranks.on.xp
    dtype = on.dtype("int32" if slots + ranks.count < 2**31 else "int64")
    if index.dtype.itemsize < dtype.itemsize:
        index = on.cast(index, dtype)
    low = -slots if bounds == abi.BOUNDS_WRAP else 0
    if bounds in (abi.BOUNDS_ERROR, abi.BOUNDS_WRAP):
        index = ranks.checked(index, (index < low) | (index >= slots), slots)
    elif bounds == abi.BOUNDS_CLIP:
        index = xp.clip(index, 0, slots - 1)
    is_inside = (index >= low) & (index < slots)
    return on.cast(xp.where(is_inside, xp.where(index < 0, index + slots, index), -1), dtype)
