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
from strew._arguments import Bounds, Reduce, as_size, choose, slots_from_index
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
        if ids.ndim != 1:
            raise ValueError(f"segment_ids has shape {ids.shape}, but must have one axis")
        shape = (*ids.shape, *src.shape[1:])
        if num_segments is None:
            num_segments = slots_from_index(JAX, ids, shape, 0, "num_segments")
        result: jax.Array = strew.scatter(
            jnp.broadcast_to(src, shape),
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
