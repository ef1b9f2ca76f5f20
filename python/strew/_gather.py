"""The ops that read rows by an index."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from strew import _specs as specs
from strew._arguments import BOUNDS, ArrayT, Bounds, Reduce, as_axis, check_plain_fold, choose
from strew._dtypes import FLOAT
from strew._frameworks import framework_of
from strew._plan import Plan, entries_of, slots_of
from strew._scatter import Options, given_slots, in_order, make_spec
from strew._specs import Gather, resized

if TYPE_CHECKING:
    from typing_extensions import Unpack


def gather(
    src: ArrayT, index: Any, dim: int = 0, *, bounds: Bounds = "error", exact: bool | None = None
) -> ArrayT:
    """Takes `result[e, ...] = src[index[e], ...]` along `dim`, or zero where the index is dropped.

    The index takes the forms of `scatter`'s. The gradient is `scatter_add`, which `exact` is for.

    >>> strew.gather(np.array([10, 20, 30]), np.array([2, 2, 7]), bounds="drop")
    array([30, 30,  0])
    """
    on = framework_of(src)
    values = on.array("src", src)
    dim = as_axis("dim", dim, values.ndim)
    entries, form = entries_of(on, "index", index, values, None, values.shape[dim])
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
    dim: int = 0,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """Message passing: `scatter(weights * gather(src, src_index), index)`, with no messages stored.

    Nor does the gradient store them. The other arguments are those of `scatter`, and `bounds`
    covers both indices.

    Args:
        src: The features of the sources.
        src_index: The source of each message, 1-D or a `Plan`, which spares the gradient its sort.
            With None, message `e` is `src[e]`.
        index: The slot of each message, 1-D or a `Plan`.
        dim_size: The number of slots.
        reduce: "sum", "mean", "min" or "max".
        weights: `[E]`, or `[E, H]` on `[N, H, C]` for heads. Beside narrow data they may be
            float32.

    >>> sources, targets = np.array([0, 1, 1]), np.array([1, 1, 0])
    >>> strew.gather_scatter(np.array([1.0, 10.0]), sources, targets, weights=[2.0, 3.0, 4.0])
    array([40., 32.])
    """
    on = framework_of(src)
    values = on.array("src", src)
    target = None if out is None else on.output("out", out)
    dim = as_axis("dim", dim, values.ndim)
    rows, src_form, updates = None, specs.TENSOR, values.shape[dim]
    if src_index is not None:
        rows, src_form = entries_of(on, "src_index", src_index, values, None, values.shape[dim])
        if rows.ndim != 1:
            raise ValueError(f"src_index has shape {tuple(rows.shape)}, but must have one axis")
        updates = src_index.updates if isinstance(src_index, Plan) else rows.shape[0]
    slots = given_slots(values, target, dim, dim_size)
    entries, form = entries_of(on, "index", index, values, updates, slots)
    if entries.ndim != 1:
        raise ValueError(f"index has shape {tuple(entries.shape)}, but must have one axis")
    if weights is not None:
        weights = on.array("weights", weights, values)
        for name, array in (("weights", weights), ("src", values)):
            if on.format_of(name, array.dtype).kind != FLOAT:
                raise TypeError(f"{name} has dtype {array.dtype}, but weighing takes floats")
    if slots is None:
        slots = slots_of(on, index, entries, resized(values.shape, dim, updates), dim)
    shape = resized(values.shape, dim, slots)
    route = (dim, form, src_form, updates)
    spec = make_spec(on, values, target, route, shape, reduce, in_order(options))
    check_plain_fold(reduce, spec.reduce)
    if spec.skip_nan:
        raise ValueError("nan is 'skip', which gather_scatter does not have")
    result: ArrayT = on.apply("gather_scatter", spec, target, values, entries, rows, weights)
    return result
