"""The scales of quantised rows, for `gather_scatter` and `gather_reduce`."""

from math import prod
from typing import Any

from strew import _specs as specs
from strew._dtypes import FLOAT
from strew._framework import Array, Framework
from strew._integer_to_float import apply_reduction
from strew._specs import Gather, Scatter


def reduce_messages(
    on: Framework, spec: Scatter, out: Array, src: Array, edges: tuple[Array, ...], scales: Any
) -> Array:
    """Applies `gather_scatter`. `edges` are its index, src_index and weights."""
    if scales is None:
        return apply_reduction(on, "gather_scatter", spec, out, src, *edges)
    index, src_index, weights = edges
    scales = _checked(on, scales, src, spec.dim, weights)
    if on.can_launch_in_place(out, (src, *edges, scales)):
        return on.apply("gather_scatter", spec, out, src, *edges, scales)

    # Each block of a row becomes a head, whose weight includes its scale. That has derivatives.
    wide = on.wide_dtype(src.dtype if spec.exact else spec.dtype)
    factors = on.cast(scales, wide)
    if src_index is not None:
        shape = (spec.updates, factors.shape[1])
        taking = Gather(0, spec.src_form, spec.bounds, spec.exact, shape)
        factors = on.apply("gather", taking, factors, src_index)
    if weights is not None:
        heads = prod(weights.shape[1:])
        factors = on.cast(weights, wide).reshape((weights.shape[0], heads)) * factors
    row = (factors.shape[1], prod(src.shape[spec.dim + 1 :]) // max(factors.shape[1], 1))

    def in_heads(array: Array) -> Array:
        return array.reshape((*array.shape[: spec.dim + 1], *row))

    by_heads = specs.replaced(spec, shape=(*spec.shape[: spec.dim + 1], *row))
    old = None if out is None else in_heads(out)
    result = on.apply("gather_scatter", by_heads, old, in_heads(src), index, src_index, factors)
    result = result.reshape(spec.shape)
    if out is None:
        return result
    return out if on.is_contiguous(out) else on.assign(out, result)


def _checked(on: Framework, given: Any, src: Array, dim: int, weights: Array) -> Array:
    """Returns the scales with two axes."""
    scales = on.array("scales", given, src)
    for name, array in (("scales", scales), ("src", src)):
        if on.format_of(name, array.dtype).kind != FLOAT:
            raise TypeError(f"{name} has dtype {array.dtype}, but scaling takes real floats")
    rows, width = src.shape[dim], prod(src.shape[dim + 1 :])
    blocks = scales.shape[1] if scales.ndim == 2 else 1
    if scales.ndim not in (1, 2) or scales.shape[0] != rows or blocks == 0 or width % blocks != 0:
        raise ValueError(
            f"scales has shape {tuple(scales.shape)}, but must be ({rows},) or ({rows}, blocks), "
            f"where the blocks divide the {width} elements in a row of src"
        )
    heads = 1 if weights is None else prod(weights.shape[1:])
    if heads != 1 and blocks not in (1, heads):
        raise ValueError(
            f"scales has {blocks} blocks, but must have one, or one for each of the {heads} heads"
        )
    return scales if scales.ndim == 2 else scales.reshape((rows, 1))
