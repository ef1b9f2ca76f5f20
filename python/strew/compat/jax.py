"""The segment reductions of `jax.ops` with its defaults, and a mean, variance and softmax to match.

An id outside the segments is dropped. An empty segment holds the reduction's identity, or zero for
a mean or variance.
`unique_indices` and `bucket_size` are accepted, but unused: narrow floats accumulate in float32.

>>> import jax.numpy as jnp
>>> strew.compat.jax.segment_max(jnp.array([1.0, 2.0, 4.0]), jnp.array([0, 0, -1]), 2).tolist()
[2.0, -inf]
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

import strew
from strew import _scratch
from strew._arguments import Bounds, Reduce, as_size, choose
from strew._options import make_spec
from strew._sizes import slots_from_index
from strew.jax._framework import JAX

__all__ = [
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_softmax",
    "segment_sum",
    "segment_variance",
]

_BOUNDS: dict[str, Bounds] = {
    "clip": "clip",
    **dict.fromkeys(("drop", "fill", "fill_or_drop", "promise_in_bounds"), "drop"),
}


class _SegmentOp(Protocol):
    def __call__(
        self,
        data: ArrayLike,
        segment_ids: ArrayLike,
        num_segments: int | None = None,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        bucket_size: int | None = None,
        mode: jax.lax.GatherScatterMode | str | None = None,
        out_sharding: Any = None,
    ) -> jax.Array: ...


def _segments_of(src: jax.Array, ids: jax.Array, reduce: Reduce) -> int:
    slots = slots_from_index(JAX, ids, src.shape, 0, "num_segments")
    spec = make_spec(JAX, src, None, (slots, *src.shape[1:]), reduce, {"fill": "identity"})
    _scratch.check_scatter(JAX, "scatter", spec, src, ids, len(ids), "num_segments")
    return slots


def _segment_op(
    title: str, function: Callable[..., jax.Array], doc: str, reduce: Reduce | None = None
) -> _SegmentOp:
    """`reduce` is None for an op that takes floats, and converts integers as `jnp.mean` does."""

    def run(
        data: ArrayLike,
        segment_ids: ArrayLike,
        num_segments: int | None = None,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        bucket_size: int | None = None,
        mode: jax.lax.GatherScatterMode | str | None = None,
        out_sharding: Any = None,
    ) -> jax.Array:
        name = mode.name.lower() if isinstance(mode, jax.lax.GatherScatterMode) else mode
        src, ids = JAX.array("data", data), JAX.index("segment_ids", segment_ids, None)
        # As in JAX, a segment has all the axes of data but the first, whatever the ids have.
        row = src.shape[1:]
        try:
            src = jnp.broadcast_to(src, (*ids.shape, *row)).reshape((ids.size, *row))
        except ValueError:
            raise ValueError(
                f"data has shape {src.shape}, but must broadcast to {(*ids.shape, *row)}: that of "
                "segment_ids, then its own axes but the first"
            ) from None
        if reduce is None and not jnp.issubdtype(src.dtype, jnp.inexact):
            options = {"dtype": jax.eval_shape(jnp.mean, src).dtype}
        else:
            options = {}
        shape, ids = ids.shape, ids.reshape(-1)
        if num_segments is None:
            num_segments = _segments_of(src, ids, reduce or "mean")
        result = function(
            src,
            ids,
            dim_size=as_size("num_segments", num_segments),
            sorted=indices_are_sorted,
            bounds="drop" if name is None else choose("mode", name, _BOUNDS),
            **options,
        )
        if function is strew.scatter_softmax:
            result = result.reshape((*shape, *row))
        return result if out_sharding is None else jax.sharding.reshard(result, out_sharding)

    run.__name__ = run.__qualname__ = f"segment_{title}"
    run.__doc__ = doc
    return run


def _reduction(reduce: Reduce) -> _SegmentOp:
    function = partial(strew.scatter, reduce=reduce, fill="identity")
    return _segment_op(reduce, function, f"As `jax.ops.segment_{reduce}`.", reduce)


segment_sum = _reduction("sum")
segment_prod = _reduction("prod")
segment_min = _reduction("min")
segment_max = _reduction("max")
segment_mean = _segment_op("mean", strew.scatter_mean, "The mean of each segment.")
segment_variance = _segment_op(
    "variance", strew.scatter_var, "The variance of each segment, whose divisor is its count."
)
segment_softmax = _segment_op(
    "softmax",
    strew.scatter_softmax,
    "The softmax within each segment, for each id. One that is dropped has probability 0.",
)
