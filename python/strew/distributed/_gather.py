"""The ops that read the rows of a sharded array."""

from typing import Any, Literal, NamedTuple

from strew import _abi as abi
from strew._arguments import ArrayT, Bounds, Fill, as_axis, check_sum_mean_or_extreme
from strew._dtypes import FLOAT
from strew._framework import Array
from strew._gather import as_weights
from strew._integer_to_float import apply_reduction
from strew._options import make_spec
from strew._specs import Gather, Scatter
from strew.distributed._arguments import (
    check_real,
    check_shard,
    describe_reduction,
    from_front,
    to_front,
)
from strew.distributed._call import Call
from strew.distributed._edges import Edges
from strew.distributed._routes import Routes


class _Reads(NamedTuple):
    src: Array  # The rows lie along its first axis.
    axis: int  # They were given along this one.
    routes: Routes
    spec: Gather


class _Messages(NamedTuple):
    src: Array
    weights: Array
    edges: Edges
    spec: Scatter


def gather(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    group: Any = None,
    bounds: Bounds = "error",
    exact: bool | None = None,
) -> ArrayT:
    """`strew.gather` from an array that is sharded along `dim`, such as an embedding table.

    Args:
        src: This rank's shard, as `scatter` returns it with `sharded`.
        index: The rows of the whole array that this rank wants, 1-D or a `strew.distributed.Plan`.
        dim_size: The number of rows in the whole array. A plan has its own.
        group: The process group, or the axis of the mesh. A plan has its own.
        exact: It applies to the gradient, which is a sum over the reads of all the ranks.

    Raises:
        IndexError: On every rank, if one has a bad index. Other errors reach every rank too.
    """
    call = Call(src, index, group)
    comm, on = call.comm, call.comm.on

    def prepare() -> _Reads:
        values = on.array("src", src)
        check_real(on, values)
        axis = as_axis("dim", dim, values.ndim)
        values, routes = to_front(on, values, axis), call.routes(index, dim_size, bounds)
        check_shard(values, routes, "dim_size")
        is_exact = on.is_deterministic() if exact is None else bool(exact)
        shape = (len(routes.slots), *values.shape[1:])
        spec = Gather(0, abi.INDEX_TENSOR, abi.BOUNDS_DROP, is_exact, shape)
        return _Reads(values, axis, routes, spec)

    def describe(reads: _Reads) -> dict[str, Any]:
        return {
            "the call": "gather",
            "dim": reads.axis,
            "the whole array's shape": (reads.routes.size, *reads.src.shape[1:]),
            "the dtype of src": reads.src.dtype,
            "exact": reads.spec.exact,
            **comm.describe_derivatives("src", reads.src),
        }

    values, axis, routes, spec = call.check_arguments(prepare, describe)
    rows = call.across(routes).apply("gather", spec, values, routes.slots)
    result: ArrayT = from_front(on, rows, axis)
    return result


def gather_scatter(
    src: ArrayT,
    src_index: Any,
    index: Any,
    dim_size: int | None = None,
    reduce: Literal["sum", "add", "mean", "min", "amin", "max", "amax"] = "sum",
    *,
    weights: Any = None,
    src_size: int | None = None,
    group: Any = None,
    sharded: bool = False,
    fill: Fill | None = None,
    dtype: Any = None,
    exact: bool | None = None,
    bounds: Bounds = "error",
) -> ArrayT:
    """`strew.gather_scatter` over the edges of all the ranks, along the first axis.

    A rank may hold any of the edges. No message is stored or sent, in the gradient either. The
    other arguments are those of `strew.distributed.scatter`.

    Args:
        src: This rank's shard of the sources' features, as `scatter` returns it with `sharded`.
        src_index: The source of each of this rank's edges, as a row of the whole array.
        index: The slot of each. The two may be the plans from `Plan.for_edges`.
        weights: For this rank's edges: one number, `[E]`, or `[E, H]` for a `src` of `[N, H, C]`.
        src_size: The number of sources on all the ranks together. By default it is `dim_size`.

    Raises:
        IndexError: On every rank, if one has a bad index. Other errors reach every rank too.
    """
    call = Call(src, index, group)
    comm, on = call.comm, call.comm.on

    def prepare() -> _Messages:
        values = on.array("src", src)
        check_real(on, values)
        if values.ndim == 0:
            raise ValueError("src has no axes, but must have a row for each source of this rank")
        edges = call.edges(src_index, dim_size, src_size, bounds)
        check_shard(values, edges.sources, "src_size")
        updates = len(edges.targets.slots)
        shape = (comm.own_rows(edges.targets.size), *values.shape[1:])
        options = {"fill": fill, "dtype": dtype, "exact": exact, "bounds": "drop"}
        spec = make_spec(on, values, None, shape, reduce, options, updates=updates)
        check_sum_mean_or_extreme(reduce, spec.reduce)
        if weights is None:
            return _Messages(values, None, edges, spec)
        if on.format_of("src", values.dtype).kind != FLOAT:
            raise TypeError(f"src has dtype {values.dtype}, but weighing takes floats: convert it")
        factors = as_weights(on, weights, values, spec.dtype, updates)
        if len(factors) != updates:
            raise ValueError(f"weights has shape {tuple(factors.shape)}, for {updates} edges")
        return _Messages(values, factors, edges, spec)

    def describe(messages: _Messages) -> dict[str, Any]:
        values, factors, edges, spec = messages
        # An empty call raises the same errors as the real one, while the other ranks can still be
        # told.
        rows, ends = on.detach(values)[:0], edges.targets.slots[:0]
        empty = spec._replace(updates=0, shape=tuple(rows.shape))
        no_weights = None if factors is None else on.detach(factors)[:0]
        apply_reduction(on, "gather_scatter", empty, None, rows, ends, ends, no_weights)
        terms = {"the call": "gather_scatter", "src_size": edges.sources.size, "each weight": None}
        if factors is not None:
            terms["each weight"] = tuple(factors.shape[1:]), factors.dtype
            terms |= comm.describe_derivatives("weights", factors)
        return terms | describe_reduction(edges.targets, spec, values, sharded)

    values, factors, edges, spec = call.check_arguments(prepare, describe)
    arrays = (None, values, edges.targets.slots, edges.sources.slots, factors)
    rows = call.across(edges.targets, edges).apply("gather_scatter", spec, *arrays)
    result: ArrayT = rows if sharded else comm.replicate(rows, edges.targets.size, spec.exact)
    return result
