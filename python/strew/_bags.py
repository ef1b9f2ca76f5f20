"""Reductions in which each result lists its own sources, so that nothing needs to be sorted."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from strew import _abi as abi
from strew._arguments import ArrayT, Reduce
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._gather import as_weights, check_messages
from strew._integer_to_float import is_integer_to_float
from strew._options import Options, make_spec
from strew._plan import Plan, index_and_form
from strew._scales import reduce_messages
from strew._specs import Scatter, replaced

if TYPE_CHECKING:
    from typing_extensions import Unpack


def gather_reduce(
    src: ArrayT,
    index: Any,
    reduce: Reduce = "sum",
    *,
    weights: Any = None,
    scales: Any = None,
    offsets: Any = None,
    out: ArrayT | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """Reduces a bag of rows for each result: `result[i] = reduce(weights[i] * src[index[i]])`.

    It is the combine step of a mixture of experts, given the router's inverse map; an embedding
    bag; or an interpolation from a few neighbours. No row is stored, and nothing is sorted. It
    takes `scatter`'s `out`, and its options but for `nan`. `bounds="drop"` leaves out padding such
    as -1. Weights and `exact` work as in `gather_scatter`, which this calls.

    Args:
        src: The rows, along the first axis.
        index: `[bags, k]`, with the k rows of each bag. With `offsets`, it is 1-D.
        reduce: "sum", "mean", "min" or "max".
        weights: One number, or an array in the shape of `index`. With one more axis, they are for
            the heads of a `src` of `[N, H, C]`.
        scales: For quantised rows, as in `gather_scatter`.
        offsets: For bags of any sizes: bag `i` is `index[offsets[i] : offsets[i + 1]]`.

    Raises:
        IndexError: For a bad entry of `index`, even one outside every bag. The message calls it
            `src_index`, and counts its entries in row-major order.

    >>> rows = np.array([[1.0, 2.0], [10.0, 20.0], [100.0, 200.0]])
    >>> strew.gather_reduce(rows, np.array([[0, 1], [2, 0]]), weights=[[1.0, 0.5], [1.0, 2.0]])
    array([[  6.,  12.],
           [102., 204.]])
    >>> strew.gather_reduce(rows, np.array([0, 1, 2]), "mean", offsets=np.array([0, 1, 3]))
    array([[  1.,   2.],
           [ 55., 110.]])
    """
    on = framework_of(src)
    if scales is None and out is None:
        result = on.bags_fast_path(src, index, reduce, weights, offsets, options)
        if result is not None:
            return result  # type: ignore[no-any-return]
    values = on.array("src", src)
    target = None if out is None else on.output("out", out)
    if values.ndim == 0:
        raise ValueError("src has no axes, but its first must have the rows")
    listed = on.index("index", index, values)
    if listed.ndim != (2 if offsets is None else 1):
        raise ValueError(
            f"index has shape {tuple(listed.shape)}, but must be [bags, k], or 1-D with offsets"
        )
    if offsets is None:
        bags, updates = listed.shape[0], listed.shape[0] * listed.shape[1]
    else:
        offsets = on.index("offsets", offsets, values)
        if offsets.ndim != 1 or offsets.shape[0] == 0:
            raise ValueError(
                f"offsets has shape {tuple(offsets.shape)}, but must have one axis, with one entry "
                "more than there are bags"
            )
        bags, updates = offsets.shape[0] - 1, listed.shape[0]
    shape = (bags, *values.shape[1:])
    if target is not None and tuple(target.shape) != shape:
        raise ValueError(f"the result has shape {shape}, but out has {tuple(target.shape)}")
    spec = make_spec(on, values, target, shape, reduce, options, updates=updates)
    check_messages(reduce, spec)
    if weights is not None:
        weights = _flat_weights(on, weights, values, spec, tuple(listed.shape))
    rows = listed.reshape((updates,))
    if scales is not None:
        scales = on.array("scales", scales, values)
    # The sums of integers into floats are built from other ops, which read the index.
    needs_index = is_integer_to_float(on, values.dtype, spec.dtype)
    if offsets is None and needs_index:
        entries, form = on.bag_numbers(updates, bags, rows), abi.INDEX_TENSOR
    elif offsets is None:
        entries, form = rows, abi.INDEX_FAN_IN  # This form ignores its array.
    elif needs_index or not on.can_launch_in_place(
        target, (values, rows, weights, offsets, scales)
    ):
        plan = Plan.from_offsets(offsets, updates)
        entries, form = index_and_form(on, "offsets", plan, values, None, None)
    else:
        entries, form = offsets, abi.INDEX_OFFSETS
    spec = replaced(spec, form=form)
    return reduce_messages(on, spec, target, values, (entries, rows, weights), scales)  # type: ignore[no-any-return]


def _flat_weights(
    on: Framework, weights: Any, src: Array, spec: Scatter, bags: tuple[int, ...]
) -> Array:
    if getattr(weights, "ndim", 0) != 0 or isinstance(weights, (list, tuple)):
        weights = on.array("weights", weights, src)
        if tuple(weights.shape[: len(bags)]) != bags:
            raise ValueError(
                f"weights has shape {tuple(weights.shape)}, but must begin with the {bags} of index"
            )
        weights = weights.reshape((spec.updates, *weights.shape[len(bags) :]))
    return as_weights(on, weights, src, spec.dtype, spec.updates)
