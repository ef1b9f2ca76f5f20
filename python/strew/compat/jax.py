"""The segment reductions of `jax.ops`, with its defaults.

An id outside the segments is dropped, and an empty segment holds the reduction's identity.
`unique_indices` and `bucket_size` are accepted, but unused: narrow floats accumulate in float32.

>>> import jax.numpy as jnp
>>> strew.compat.jax.segment_max(jnp.array([1.0, 2.0, 4.0]), jnp.array([0, 0, -1]), 2).tolist()
[2.0, -inf]
"""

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

__all__ = ["segment_max", "segment_min", "segment_prod", "segment_sum"]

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


def _segment_op(reduce: Reduce) -> _SegmentOp:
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
        ids = ids.reshape(-1)
        if num_segments is None:
            num_segments = _segments_of(src, ids, reduce)
        result: jax.Array = strew.scatter(
            src,
            ids,
            dim_size=as_size("num_segments", num_segments),
            reduce=reduce,
            fill="identity",
            sorted=indices_are_sorted,
            bounds="drop" if name is None else choose("mode", name, _BOUNDS),
        )
        return result if out_sharding is None else jax.sharding.reshard(result, out_sharding)

    run.__name__ = run.__qualname__ = f"segment_{reduce}"
    run.__doc__ = f"As `jax.ops.segment_{reduce}`."
    return run


segment_sum = _segment_op("sum")
segment_prod = _segment_op("prod")
segment_min = _segment_op("min")
segment_max = _segment_op("max")
