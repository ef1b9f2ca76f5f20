"""A histogram of the samples of all the ranks."""

from collections.abc import Sequence
from math import prod
from typing import Any

from strew import _abi as abi
from strew import _specs as specs
from strew._arguments import ArrayT
from strew._binning import make_bins
from strew._bins import is_sequence, lacks_64_bit, real_array
from strew._counting import as_terms, count, locate, needs_wider_sums, total_dtype
from strew._framework import Array
from strew._gather import gather
from strew._scatter import scatter
from strew.distributed._communicator import Communicator
from strew.distributed._libraries import library_of
from strew.distributed._routes import CHUNK_BYTES
from strew.distributed._scatter import scatter as scatter_across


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
    comm = library_of("x", x).communicator(group, x)
    on = comm.on
    is_automatic = range is None and not is_sequence(bins)

    def prepare() -> tuple[tuple[Array, Array], dict[str, Any]]:
        samples = real_array(on, "x", x)
        terms = as_terms(on, weights, samples, samples.shape)
        made = make_bins(on, samples, bins, (0, 1) if is_automatic else range)
        shared = {"the dtype of x": samples.dtype, "flow": bool(flow), "weights": terms is not None}
        shared |= {"bins": comm.describe_edges(made.edges), "an automatic range": is_automatic}
        return (samples.reshape(prod(samples.shape)), terms), shared

    samples, terms = comm.check_arguments(prepare)
    # The edges use no rank's local samples, so JAX can tell that they are the same on all ranks.
    source = _extremes(comm, samples) if is_automatic else on.full((0,), 0, samples.dtype, samples)
    made = make_bins(on, source, bins, range)
    size = made.size + 2 * bool(flow)
    is_bounded = terms is None and comm.count * len(samples) < 2**31
    # A rank's own histogram sums its weights more accurately than a scatter would.
    if len(samples) >= size if terms is None else needs_wider_sums(on, terms, exact):
        terms = count(on, [samples], [made], -1, flow, terms, exact=False)
        places = on.arange(size, samples)
    else:
        places = locate(on, samples, [made], -1, flow, size)
        if terms is None:
            terms = on.full((len(samples),), 1, on.dtype("int64"), samples)
    dtype = total_dtype(on, terms)
    if lacks_64_bit(on) and not is_bounded and dtype == on.dtype("int64"):
        return _sum_without_wrapping(comm, terms, places, size, sharded), made.edges
    counts = scatter_across(
        terms,
        places,
        0,
        size,
        group=group,
        sharded=sharded,
        dtype=dtype,
        exact=exact,
        bounds="drop",
        chunk_bytes=chunk_bytes,
    )
    return counts, made.edges


def _sum_without_wrapping(
    comm: Communicator, terms: Array, places: Array, size: int, sharded: bool
) -> Array:
    """Sums integers in JAX without x64.

    Every rank computes every total, so if one overflows, all the ranks fail.
    """
    on, spec, columns = comm.on, specs.Bincount(abi.BOUNDS_DROP, size), terms.shape[1:]
    own = on.apply("sum_to_halves", spec, places, terms.reshape((len(terms), prod(columns))))
    every = comm.all_gather_result(own).reshape((comm.count * size, own.shape[1]))
    totals = on.apply("sum_of_halves", spec, on.arange(len(every), every) % size, every)
    totals = totals.reshape((size, *columns))
    if not sharded:
        return totals
    share = comm.share(size)
    return gather(totals, comm.rank * share + on.arange(share, totals), bounds="drop")


def _extremes(comm: Communicator, samples: Array) -> Array:
    """The least and greatest sample of each rank that has any."""
    on = comm.on
    everything = on.xp.broadcast_to(on.full((), 0, on.dtype("int32"), samples), samples.shape)
    ends = [scatter(samples, everything, 0, 1, end) for end in ("min", "max")]
    return comm.all_gather_present(on.xp.concatenate(ends), len(samples) > 0)
