"""Each op as one native call: which outputs it has, and the order of its arrays.

If an op's first array is named `out` and is not None, the op accumulates into it.
"""

from collections.abc import Callable
from math import prod
from typing import Any

from strew import _abi as abi
from strew._dtypes import FLOAT
from strew._framework import Array, Framework, ShapeDtype
from strew._specs import (
    Bincount,
    Contract,
    EvenBins,
    Gather,
    Grouping,
    Partial,
    Places,
    Scatter,
    Statistic,
    Unique,
)


def scatter(on: Framework, spec: Scatter, out: Array, src: Array, index: Array) -> Array:
    if out is None:
        out = on.allocate(ShapeDtype(spec.shape, spec.dtype), src)
    return on.launch("scatter", spec, (out, None), (src, index))[0]


def scatter_arg(
    on: Framework, spec: Scatter, out: Array, src: Array, index: Array
) -> tuple[Array, ...]:
    if out is None:
        out = on.allocate(ShapeDtype(spec.shape, spec.dtype), src)
    positions = on.allocate(ShapeDtype(spec.shape, on.xp.int64), src)
    return tuple(on.launch("scatter", spec, (out, positions), (src, index)))


def gather(on: Framework, spec: Gather, src: Array, index: Array) -> Array:
    out = on.allocate(ShapeDtype(spec.shape, src.dtype), src)
    return on.launch("gather", spec, (out,), (src, index))[0]


def gather_scatter(on: Framework, spec: Scatter, out: Array, src: Array, *edges: Array) -> Array:
    """`edges` are the index, src_index and weights, and in an eager call any scales."""
    if out is None:
        out = on.allocate(ShapeDtype(spec.shape, spec.dtype), src)
    return on.launch("gather_scatter", spec, (out,), (src, *edges))[0]


def contract(on: Framework, spec: Contract, *arrays: Array) -> Array:
    """See _derivatives/messages.py. The arrays are three factors, two indices and `winners_of`."""
    out = on.allocate(ShapeDtype(spec.shape, spec.dtype), arrays[3])
    return on.launch("contract", spec, (out,), arrays)[0]


def statistic(on: Framework, spec: Statistic, src: Array, index: Array) -> Array:
    out = on.allocate(ShapeDtype(spec.shape, spec.dtype), src)
    return on.launch("statistic", spec, (out,), (src, index))[0]


def _plan_blocks(updates: int) -> int:
    return (updates + abi.PLAN_BLOCK_UPDATES - 1) // abi.PLAN_BLOCK_UPDATES


def plan_index_start(updates: int) -> int:
    """The position, among a plan's int32 words, at which the slot of each update is listed."""
    return abi.PLAN_HEADER_WORDS + _plan_blocks(updates) * abi.PLAN_BLOCK_GROUP_WORDS


def plan_words(updates: int) -> int:
    return abi.PLAN_HEADER_WORDS + _plan_blocks(updates) * abi.PLAN_BLOCK_WORDS


def plan(on: Framework, spec: Grouping, index: Array) -> Array:
    # It is zeroed so that two plans of one index have the same bytes, even in their padding.
    storage = on.allocate(
        ShapeDtype((plan_words(spec.updates),), on.dtype("int32")), index, zeroed=True
    )
    return on.launch("plan", spec, (storage,), (index,))[0]


def unique(on: Framework, spec: Unique, keys: Array) -> tuple[Array, ...]:
    """Returns the distinct keys, their count, and the rank of each key."""
    likes = ((spec.capacity,), keys.dtype), ((), on.xp.int64), (tuple(keys.shape), on.xp.int32)
    outputs = [on.allocate(ShapeDtype(*like), keys) for like in likes]
    return tuple(on.launch("unique", spec, outputs, (keys,)))


def bincount(
    on: Framework, spec: Bincount, out: Array, index: Array, weights: Array = None
) -> Array:
    """Only JAX without x64 passes weights. They are integers, whose sums a scatter would wrap."""
    if out is None:
        shape = (spec.length, *(() if weights is None else weights.shape[1:]))
        out = on.allocate(ShapeDtype(shape, on.xp.int64), index, zeroed=True)
    return on.launch("bincount", spec, (out,), (index, weights))[0]


def sum_to_halves(on: Framework, spec: Bincount, index: Array, rows: Array) -> Array:
    """A bincount of rows of integers, with each int64 of the result as two int32."""
    out = on.allocate(ShapeDtype((spec.length, 2 * rows.shape[1]), on.xp.int32), index, zeroed=True)
    return on.launch("sum_to_halves", spec, (out,), (index, rows))[0]


def sum_of_halves(on: Framework, spec: Bincount, index: Array, halves: Array) -> Array:
    """A bincount whose weights are the results of `sum_to_halves`."""
    out = on.allocate(
        ShapeDtype((spec.length, halves.shape[1] // 2), on.xp.int64), index, zeroed=True
    )
    return on.launch("sum_of_halves", spec, (out,), (index, halves))[0]


def edge_bits(on: Framework, spec: EvenBins, samples: Array) -> int:
    if spec.precision:
        return spec.precision
    fmt = on.format_of("samples", samples.dtype)
    return 32 if fmt.kind == FLOAT and fmt.bits <= 32 else 64


def histogram(on: Framework, spec: EvenBins, out: Array, samples: Array) -> Array:
    if out is None:
        out = on.allocate(ShapeDtype((spec.bins,), on.xp.int64), samples, zeroed=True)
    if not spec.precision:
        spec = spec._replace(precision=edge_bits(on, spec, samples))
    return on.launch("histogram", spec, (out,), (samples,))[0]


def edges_dtype(on: Framework, spec: EvenBins, samples: Array) -> Any:
    return getattr(on.xp, f"float{edge_bits(on, spec, samples)}")


def edges(on: Framework, spec: EvenBins, samples: Array) -> Array:
    out = on.allocate(ShapeDtype((spec.bins + 1,), edges_dtype(on, spec, samples)), samples)
    return on.launch("edges", spec, (out,), (samples if spec.automatic else None,))[0]


def edge_halves(on: Framework, spec: EvenBins, samples: Array) -> Array:
    """Automatic edges of float64, each as two int32, for a library that has nothing wider."""
    out = on.allocate(ShapeDtype((spec.bins + 1, 2), on.xp.int32), samples)
    return on.launch("edges", spec, (out,), (samples,))[0]


def places_like(on: Framework, spec: Places, samples: Array) -> ShapeDtype:
    count = prod(samples.shape) if len(spec.sizes) == 1 else samples.shape[0]
    return ShapeDtype((count,), on.xp.int32 if spec.slots < 2**31 else on.xp.int64)


def places(on: Framework, spec: Places, samples: Array, *edges: Array) -> Array:
    out = on.allocate(places_like(on, spec, samples), samples)
    # A model that release 0.1.0 saved gives no bits.
    if not spec.bits or 0 in spec.bits:
        axes = [spec.even_bins(axis) for axis in range(len(spec.sizes))]
        bits = [n for even in axes for n in (even.arithmetic, edge_bits(on, even, samples))]
        spec = spec._replace(bits=tuple(bits))
    return on.launch("places", spec, (out,), (samples, *edges))[0]


def partial_add(on: Framework, spec: Partial, src: Array, index: Array) -> Array:
    """Exact sums along the first axis, not yet rounded. An index outside them is dropped."""
    sums = on.allocate(ShapeDtype(spec.shape, spec.dtype), src, zeroed=True)
    return on.launch("partial_add", spec, (sums,), (src, index))[0]


def partial_merge(on: Framework, spec: Partial, out: Array, other: Array) -> Array:
    return on.launch("partial_merge", spec, (out,), (other,))[0]


def partial_round(on: Framework, spec: Partial, sums: Array) -> Array:
    out = on.allocate(ShapeDtype(spec.shape, spec.dtype), sums)
    return on.launch("partial_round", spec, (out,), (sums,))[0]


KERNELS: dict[str, Callable[..., Any]] = {
    "scatter": scatter,
    "scatter_arg": scatter_arg,
    "gather": gather,
    "gather_scatter": gather_scatter,
    "contract": contract,
    "statistic": statistic,
    "plan": plan,
    "unique": unique,
    "bincount": bincount,
    "sum_to_halves": sum_to_halves,
    "sum_of_halves": sum_of_halves,
    "histogram": histogram,
    "edges": edges,
    "edge_halves": edge_halves,
    "places": places,
    "partial_add": partial_add,
    "partial_merge": partial_merge,
    "partial_round": partial_round,
}
ACCUMULATING = frozenset(
    ("scatter", "scatter_arg", "gather_scatter", "bincount", "histogram", "partial_merge")
)
WITH_SEVERAL_RESULTS = frozenset(("scatter_arg", "unique"))
