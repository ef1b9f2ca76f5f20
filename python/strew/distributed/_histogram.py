"""A histogram of the samples of all the ranks."""

from collections.abc import Sequence
from math import prod
from typing import Any

from strew._arguments import ArrayT
from strew._bins import is_sequence, make_bins, real_array
from strew._framework import Array
from strew._histogram import as_terms, locate, total_dtype
from strew._histogram import histogram as local_histogram
from strew._scatter import scatter
from strew.distributed._ranks import Ranks, ranks_of
from strew.distributed._scatter import CHUNK_BYTES, scatter_over


def histogram(
    x: ArrayT,
    bins: Any = 10,
    range: Sequence[float] | None = None,
    *,
    weights: Any = None,
    group: Any = None,
    sharded: bool = False,
    flow: bool = False,
    exact: bool | None = None,
    chunk_bytes: int = CHUNK_BYTES,
) -> tuple[ArrayT, ArrayT]:
    """`strew.histogram` of the samples of all the ranks. Without `range`, the bins span them all.

    The other arguments are those of `strew.distributed.scatter`. Every rank gets all the edges.
    """
    ranks = ranks_of("x", x, group)
    on = ranks.on
    is_automatic = range is None and not is_sequence(bins)

    def prepare() -> tuple[tuple[Array, Array], dict[str, Any]]:
        samples = real_array(on, "x", x)
        terms = as_terms(on, weights, samples, samples.shape)
        made = make_bins(on, samples, bins, (0, 1) if is_automatic else range)
        shared = {"the dtype of x": samples.dtype, "flow": bool(flow), "weights": terms is not None}
        shared |= {"bins": ranks.describe_edges(made.edges), "an automatic range": is_automatic}
        return (samples.reshape(prod(samples.shape)), terms), shared

    samples, terms = ranks.agree(prepare)
    # Edges that are made from no rank's own samples are known to be the same on all.
    source = _extremes(ranks, samples) if is_automatic else on.full((0,), 0, samples.dtype, samples)
    made = make_bins(on, source, bins, range)
    size = made.size + 2 * bool(flow)
    if terms is None and len(samples) >= size:
        limits = (made.edges, None) if made.even is None else (bins, range)
        terms, places = local_histogram(samples, *limits, flow=flow)[0], on.arange(size, samples)
    else:
        places = locate(on, samples, [made], -1, flow, size)
        if terms is None:
            terms = on.full((len(samples),), 1, on.dtype("int64"), samples)
    options = {"dtype": total_dtype(on, terms), "exact": exact}
    counts = scatter_over(
        ranks, terms, places, 0, size, "sum", sharded, "drop", chunk_bytes, options
    )
    return counts, made.edges


def _extremes(ranks: Ranks, samples: Array) -> Array:
    """The least and greatest sample of each rank that has any."""
    on = ranks.on
    everything = on.xp.broadcast_to(on.full((), 0, on.dtype("int32"), samples), samples.shape)
    ends = [scatter(samples, everything, 0, 1, end) for end in ("min", "max")]
    return ranks.gather_present(on.xp.concatenate(ends), len(samples) > 0)
