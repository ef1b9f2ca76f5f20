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
    check_sum_mean_or_extreme,
    choose,
)
from strew._dtypes import COMPLEX
from strew._framework import Array
from strew._integer_to_float import apply_reduction
from strew._options import make_spec
from strew._scalars import NUMBERS, broadcast_scalar, framework_and_src
from strew.distributed._communicator import Communicator
from strew.distributed._libraries import communicator_for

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
            PyTorch the last ranks may get fewer, and in JAX they are padded with empty slots.
        chunk_bytes: The size of the table of partial results that a rank works on at a time.

    Raises:
        IndexError: On every rank, if one has a bad index. Other errors reach every rank too.
    """
    name, array = ("index", index) if isinstance(src, NUMBERS) else ("src", src)
    comm = communicator_for(name, array, group)
    options = {"fill": fill, "dtype": dtype, "exact": exact}
    result: ArrayT = scatter_over(
        comm, src, index, dim, dim_size, reduce, sharded, bounds, chunk_bytes, options
    )
    return result


def scatter_over(
    comm: Communicator,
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
    # This module loads strew._native, which `import strew` must not do.
    from strew.distributed._reduce_scatter import Updates, reduce_at_owners

    on = comm.on

    def prepare() -> tuple[tuple[Updates, int], dict[str, Any]]:
        values = framework_and_src(src, index, None, options.get("dtype"))[1]
        comm.check_differentiable("src", values)
        if values.ndim == 0:
            values = broadcast_scalar(on, values, index, dim, None)
        axis = as_axis("dim", dim, values.ndim)
        values, entries = on.xp.moveaxis(values, axis, 0), on.index("index", index, values)
        if entries.ndim == 0:
            entries = on.xp.broadcast_to(entries, (len(values),))
        if tuple(entries.shape) != (len(values),):
            raise ValueError(f"index has shape {tuple(entries.shape)}, for {len(values)} updates")
        slots = as_size("dim_size", dim_size)
        shape = (slots, *values.shape[1:])
        spec = make_spec(on, values, None, shape, reduce, options)
        check_sum_mean_or_extreme(reduce, spec.reduce)
        if on.format_of("src", values.dtype).kind == COMPLEX:
            raise TypeError(f"src has dtype {values.dtype}, but must be real")
        places = _resolve(comm, entries, slots, choose("bounds", bounds, BOUNDS))
        updates = Updates(values, places, spec._replace(bounds=abi.BOUNDS_DROP))
        # An empty scatter raises the same errors as the real one, while the other ranks can still
        # be told.
        empty = spec._replace(shape=(0, *shape[1:]))
        apply_reduction(on, "scatter", empty, None, values[:0], entries[:0])
        terms = {"dim": axis, "the result's shape": shape, "the dtype of src": values.dtype}
        terms |= {"sharded": bool(sharded), "chunk_bytes": as_size("chunk_bytes", chunk_bytes)}
        terms |= {"reduce": spec.reduce, "dtype": spec.dtype, "exact": spec.exact}
        return (updates, axis), terms | {"fill": (spec.fill_kind, spec.fill)}

    updates, axis = comm.check_arguments(prepare)
    rows, slots = reduce_at_owners(comm, updates, chunk_bytes), updates.spec.shape[0]
    if sharded:
        rows = comm.own_rows(rows, slots)
    else:
        rows = comm.all_gather_result(rows).reshape((comm.count * len(rows), *rows.shape[1:]))[
            :slots
        ]
    return on.xp.moveaxis(rows, 0, axis)


def _resolve(comm: Communicator, index: Array, slots: int, bounds: int) -> Array:
    """The slot of each update, or -1. Its dtype is the same on every rank."""
    on, xp = comm.on, comm.on.xp
    dtype = on.dtype("int32" if slots + comm.count < 2**31 else "int64")
    if index.dtype.itemsize < dtype.itemsize:
        index = on.cast(index, dtype)
    low = -slots if bounds == abi.BOUNDS_WRAP else 0
    if bounds in (abi.BOUNDS_ERROR, abi.BOUNDS_WRAP):
        index = comm.check_index(index, (index < low) | (index >= slots), slots)
    elif bounds == abi.BOUNDS_CLIP:
        index = xp.clip(index, 0, slots - 1)
    is_inside = (index >= low) & (index < slots)
    return on.cast(xp.where(is_inside, xp.where(index < 0, index + slots, index), -1), dtype)
