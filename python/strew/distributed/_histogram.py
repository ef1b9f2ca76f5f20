"""A histogram of the samples of all the ranks."""

from collections.abc import Sequence
from math import prod
from typing import Any

from strew import _abi as abi
from strew import _specs as specs
from strew._arguments import ArrayT
from strew._binning import make_bins
from strew._bins import is_narrow, is_sequence, real_array
from strew._counting import as_terms, count, locate, needs_wider_sums, total_dtype
from strew._framework import Array
from strew._gather import gather
from strew._scatter import scatter
from strew.distributed._engines import ranks_of
from strew.distributed._ranks import Ranks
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
    is_bounded = terms is None and ranks.count * len(samples) < 2**31
    # A rank's own histogram sums its weights more accurately than a scatter would.
    if len(samples) >= size if terms is None else needs_wider_sums(on, terms, exact):
        terms = count(on, samples, [made], -1, flow, terms, exact=False)
        places = on.arange(size, samples)
    else:
        places = locate(on, samples, [made], -1, flow, size)
        if terms is None:
            terms = on.full((len(samples),), 1, on.dtype("int64"), samples)
    options = {"dtype": total_dtype(on, terms), "exact": exact}
    if is_narrow(on) and not is_bounded and options["dtype"] == on.dtype("int64"):
        return _sum_without_wrapping(ranks, terms, places, size, sharded), made.edges
    counts = scatter_over(
        ranks, terms, places, 0, size, "sum", sharded, "drop", chunk_bytes, options
    )
    return counts, made.edges


def _sum_without_wrapping(
    ranks: Ranks, terms: Array, places: Array, size: int, sharded: bool
) -> Array:
    """For integers in JAX without x64. Every rank makes every total, so they all fail alike."""
    on, spec, columns = ranks.on, specs.Bincount(abi.BOUNDS_DROP, size), terms.shape[1:]
    own = on.apply("sum_to_halves", spec, places, terms.reshape((len(terms), prod(columns))))
    every = ranks.gather_result(own).reshape((ranks.count * size, own.shape[1]))
    totals = on.apply("sum_of_halves", spec, on.arange(len(every), every) % size, every)
    totals = totals.reshape((size, *columns))
    if not sharded:
        return totals
    share = -(-size // ranks.count)
    return gather(totals, ranks.rank * share + on.arange(share, totals), bounds="drop")


def _extremes(ranks: Ranks, samples: Array) -> Array:
    """The least and greatest sample of each rank that has any."""
    on = ranks.on
    everything = on.xp.broadcast_to(on.full((), 0, on.dtype("int32"), samples), samples.shape)
    ends = [scatter(samples, everything, 0, 1, end) for end in ("min", "max")]
    return ranks.gather_present(on.xp.concatenate(ends), len(samples) > 0)
