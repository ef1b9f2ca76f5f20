"""The two ways for updates to reach the rank that owns their slot.

Rank `r` owns the `share` slots from `r * share`. Either the updates travel, or each rank reduces
its own into a table of all the slots, and the tables travel. Both return this rank's share.
"""

from math import prod
from typing import Any, NamedTuple

from strew import _abi as abi
from strew import _native
from strew._derivatives.route import Route
from strew._derivatives.rule import ties
from strew._dtypes import FLOAT, INTEGER
from strew._framework import Array
from strew._histogram import bincount
from strew._integer_sums import digit_count, digits_of, divided, joined
from strew._real_results import apply_reduction, becomes_real
from strew._specs import Partial, Scatter
from strew.distributed._ranks import Ranks

_EXTREMES = (abi.MIN, abi.MAX)


class Updates(NamedTuple):
    src: Array  # With the updates along its first axis.
    slots: Array  # -1 for those that are dropped.
    spec: Scatter  # For all the slots, with bounds that drop.


def reduce_at_owners(ranks: Ranks, updates: Updates, chunk_bytes: int) -> Array:
    """By whichever route sends fewer bytes."""
    src, slots, spec = updates
    share = -(-spec.shape[0] // ranks.count)
    if share == 0 or 0 in spec.shape:
        return _reduce(ranks, spec, src, slots, share)
    tables = _Tables(ranks, updates)
    update_bytes = prod(src.shape[1:]) * src.dtype.itemsize + slots.dtype.itemsize
    sent_as_updates = ranks.most(len(src)) * update_bytes * ranks.delivery_copies()
    if not tables.are_possible or sent_as_updates <= share * (ranks.count - 1) * tables.slot_bytes:
        rows, places = (src, slots) if ranks.count == 1 else ranks.deliver(src, slots, share)
        return _reduce(ranks, spec, rows, places - ranks.rank * share, share)
    step = max(chunk_bytes // (ranks.count * tables.slot_bytes), 1)
    chunks = [
        tables.chunk(share, first, min(step, share - first)) for first in range(0, share, step)
    ]
    return ranks.on.xp.concatenate(chunks)


def _reduce(ranks: Ranks, spec: Scatter, src: Array, places: Array, size: int) -> Array:
    spec = spec._replace(shape=(size, *spec.shape[1:]))
    return apply_reduction(ranks.on, "scatter", spec, None, src, places)


class _Tables:
    """Tables hold values that are not yet rounded, so the result is rounded once."""

    def __init__(self, ranks: Ranks, updates: Updates) -> None:
        self.ranks, self.on = ranks, ranks.on
        self.src, self.slots, self.spec = updates
        self.terms = self.on.format_of("src", self.src.dtype)
        is_sum = self.spec.reduce in (abi.SUM, abi.MEAN)
        self.is_exact = self.spec.exact and is_sum and self.terms.kind == FLOAT
        self.dtype = self.on.wide_dtype(self.spec.dtype) if is_sum else self.spec.dtype
        self.are_possible = not becomes_real(self.on, self.src.dtype, self.spec.dtype)
        self.in_digits = self.spec.reduce == abi.MEAN and self.terms.kind == INTEGER
        if self.in_digits:
            self.dtype = self.on.dtype("int64")
            self.are_possible &= self.dtype.itemsize == 8  # Not in JAX without x64.
        self.words = _native.partial_words(self.terms.dlpack)
        # Only a sum with the default fill can do without knowing how many updates it had.
        fill = self.spec.fill_kind, self.spec.fill
        self.has_counts = self.spec.reduce != abi.SUM or fill != (abi.FILL_INTEGER, 0)
        size = 8 * self.words if self.is_exact else self.dtype.itemsize
        size *= digit_count(self.terms) if self.in_digits else 1
        self.slot_bytes: int = prod(self.src.shape[1:]) * size + 8 * self.has_counts

    def chunk(self, share: int, first: int, size: int) -> Array:
        """The result for `size` slots of this rank, from its `first`."""
        on, ranks, spec, xp = self.on, self.ranks, self.spec, self.on.xp
        offsets = self.slots % share - first
        is_inside = (self.slots >= 0) & (offsets >= 0) & (offsets < size)
        places = xp.where(is_inside, self.slots // share * size + offsets, -1)
        if self.in_digits:
            sums = [self._plain(digit, places, size) for digit in digits_of(on, self.src)]
        elif self.is_exact:
            values = self._exact(places, size)
        else:
            values = self._plain(self.src, places, size)
        if not self.has_counts:
            return on.cast(values, spec.dtype)

        counts = bincount(places, length=ranks.count * size, bounds="drop")
        counts = self._exchanged(counts).sum(0).reshape((size, *[1] * (self.src.ndim - 1)))
        if spec.reduce == abi.MEAN and not self.is_exact:
            divisors = on.cast(xp.where(counts == 0, 1, counts), self.dtype)
            values = joined(divided(sums, divisors)[0]) if self.in_digits else values / divisors
        # An empty scatter has the fill, and takes each value that is not of an empty slot.
        own = xp.where(counts.reshape(size) == 0, -1, on.arange(size, counts))
        last = spec._replace(reduce=spec.reduce if spec.reduce in _EXTREMES else abi.SUM)
        return _reduce(ranks, last, on.cast(values, spec.dtype), own, size)

    def _exchanged(self, table: Array) -> Array:
        count = self.ranks.count
        return self.ranks.exchange(table.reshape((count, len(table) // count, *table.shape[1:])))

    def _plain(self, src: Array, places: Array, size: int) -> Array:
        reduce = self.spec.reduce if self.spec.reduce in _EXTREMES else abi.SUM
        spec = self.spec._replace(reduce=reduce, dtype=self.dtype)
        spec = spec._replace(fill_kind=abi.FILL_IDENTITY) if self.has_counts else spec
        table = _reduce(self.ranks, spec, src, places, self.ranks.count * size)
        parts = arrived = self._exchanged(table)
        if reduce in _EXTREMES and self.terms.kind == FLOAT:
            parts = self.ranks.scale_derivative(parts, lambda: self._shares(table, arrived, places))
        everything = self.on.full((self.ranks.count,), 0, places.dtype, places)
        whole = spec._replace(shape=(1, *parts.shape[1:]))
        return self.on.apply("scatter", whole, None, parts, everything)[0]

    def _shares(self, table: Array, parts: Array, places: Array) -> Array:
        """Ranks that tie share a gradient evenly. These factors make the updates do so instead."""
        on, xp = self.on, self.on.xp
        src, table, parts = [on.widened(on.detach(x)) for x in (self.src, table, parts)]
        route = Route(on, self.spec, places, table.shape, src.shape)
        winners = self._exchanged(route.count(ties(on, src, route.gather(table))))
        best = parts.min(0) if self.spec.reduce == abi.MIN else parts.max(0)
        rank_ties = ties(on, parts, best)
        winners = on.cast(xp.where(rank_ties, winners, 0), parts.dtype)
        return winners * rank_ties.sum(0) / xp.maximum(winners.sum(0), 1)

    def _exact(self, places: Array, size: int) -> Array:
        def partial(shape: tuple[int, ...], dtype: Any) -> Partial:
            return Partial(self.terms.dlpack, self.spec.reduce, shape, dtype)

        columns, halves = tuple(self.src.shape[1:]), self.on.dtype("int32")
        whole = partial((self.ranks.count * size, *columns, 2 * self.words), halves)
        parts = self._exchanged(self.on.apply("partial_add", whole, self.src, places))
        sums = parts[0]
        for rank in range(1, self.ranks.count):
            sums = self.on.apply(
                "partial_merge", partial(tuple(sums.shape), halves), sums, parts[rank]
            )
        return self.on.apply("partial_round", partial((size, *columns), self.spec.dtype), sums)
