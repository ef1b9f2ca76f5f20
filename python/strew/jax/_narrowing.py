"""Converts the kernels' 64-bit results to JAX's dtypes, which without x64 have 32 bits."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from strew._framework import Array, Framework, ShapeDtype
from strew._specs import NoOptions


def narrowed(on: Framework, op: str, operands: Sequence[Array], result: Array, dtype: Any) -> Array:
    """Converts a result to `dtype`. A count or position that does not fit is an error."""
    if (result.dtype, dtype) != (jnp.int64, jnp.int32) or _must_fit(op, operands):
        return result.astype(dtype)
    line = on.launch(
        "narrow", NoOptions(), (ShapeDtype((result.size,), dtype),), (result.reshape(-1),)
    )[0]
    return line.reshape(result.shape)


def narrowed_edges(edges: Array, dtype: Any) -> Array:
    """Converts edges to `dtype`, rounding the ends outward so that they still span the samples."""
    narrow = edges.astype(dtype)
    if dtype == edges.dtype:
        return narrow
    # Without the barrier, XLA may use the value from before it was rounded.
    narrow = jax.lax.optimization_barrier(narrow)
    ends, outward = np.array([0, -1]), np.array([-np.inf, np.inf], dtype)
    is_inside = (edges[ends] - narrow[ends]) * np.sign(outward) > 0
    moved = jnp.nextafter(narrow[ends], outward)
    return narrow.at[ends].set(jnp.where(is_inside, moved, narrow[ends]))


def _must_fit(op: str, operands: Sequence[Array]) -> bool:
    """Whether the sizes alone bound the result, as they do with no weights and no `out`."""
    is_bounded = op in ("scatter_arg", "unique") or (
        op in ("bincount", "histogram") and len(operands) == 1
    )
    return is_bounded and all(isinstance(x.size, int) and x.size < 2**31 for x in operands)
