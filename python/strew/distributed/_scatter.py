"""A scatter over the updates of all the ranks."""

from typing import Any, Literal, NamedTuple

from strew._arguments import ArrayT, Bounds, Fill, as_axis, as_size, check_sum_mean_or_extreme
from strew._framework import Array
from strew._options import make_spec
from strew._scalars import broadcast_scalar, framework_and_src
from strew._specs import Scatter
from strew.distributed._arguments import check_real, describe_reduction, from_front, to_front
from strew.distributed._call import Call
from strew.distributed._local import local_index
from strew.distributed._routes import CHUNK_BYTES, Routes


class _Updates(NamedTuple):
    src: Array  # The updates lie along its first axis.
    axis: int  # They were given along this one.
    routes: Routes
    spec: Scatter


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

    In PyTorch, the gradient is that of the sum of the ranks' losses.

    Args:
        src: This rank's updates. The other arguments that `strew.scatter` has mean the same.
        index: Their slots, or a `strew.distributed.Plan`, which has its own `dim_size` and `group`.
        group: The process group, or the axis of the mesh.
        sharded: Each of the P ranks gets only its own `ceil(dim_size / P)` slots, in order. In
            PyTorch the last ranks may get fewer, and in JAX they are padded with empty slots.
        chunk_bytes: The size of the table of partial results that a rank works on at a time.

    Raises:
        IndexError: On every rank, if one has a bad index. Other errors reach every rank too.
    """
    call = Call(src, index, group)
    comm, on = call.comm, call.comm.on

    def prepare() -> _Updates:
        values = on.array("src", framework_and_src(src, call.index, None, dtype)[1])
        if values.ndim == 0:
            values = broadcast_scalar(on, values, call.index, dim, None)
        check_real(on, values)
        axis = as_axis("dim", dim, values.ndim)
        values, entries = to_front(on, values, axis), on.index("index", call.index, values)
        if entries.ndim == 0:
            entries = on.xp.broadcast_to(entries, (len(values),))
        if tuple(entries.shape) != (len(values),):
            raise ValueError(f"index has shape {tuple(entries.shape)}, for {len(values)} updates")
        as_size("chunk_bytes", chunk_bytes)
        routes = call.routes(entries, dim_size, bounds)
        shape = (comm.own_rows(routes.size), *values.shape[1:])
        options = {"fill": fill, "dtype": dtype, "exact": exact, "bounds": "drop"}
        spec = make_spec(on, values, None, shape, reduce, options)
        check_sum_mean_or_extreme(reduce, spec.reduce)
        return _Updates(values, axis, routes, spec)

    def describe(updates: _Updates) -> dict[str, Any]:
        values, axis, routes, spec = updates
        # An empty scatter raises the same errors as the real one, while the other ranks can still
        # be told.
        local_index(on, routes.slots[:0], 0).reduce(spec, on.detach(values)[:0])
        terms = {"the call": "scatter", "dim": axis, "chunk_bytes": int(chunk_bytes)}
        return terms | describe_reduction(routes, spec, values, sharded)

    values, axis, routes, spec = call.check_arguments(prepare, describe)
    rows = None if sharded else routes.reduce_everywhere(spec, values)
    if rows is None:
        across = call.across(routes, chunk_bytes=int(chunk_bytes))
        rows = across.apply("scatter", spec, None, values, routes.slots)
        rows = rows if sharded else comm.replicate(rows, routes.size, spec.exact)
    result: ArrayT = from_front(on, rows, axis)
    return result
