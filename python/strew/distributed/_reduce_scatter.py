"""A reduce-scatter: each rank ends with the reduced values of the slots that it owns.

Rank `r` owns the `share` slots from `r * share`. Either the updates are sent to their owners, or
each rank reduces its own into a table of all the slots, and the tables are sent.
"""

from math import prod
from typing import Any, NamedTuple

from strew import _abi as abi
from strew import _native
from strew._derivatives.rule import ties
from strew._dtypes import FLOAT, INTEGER
from strew._framework import Array
from strew._histogram import bincount
from strew._index_map import IndexMap
from strew._integer_sums import digit_count, digits_of, divided, joined
from strew._integer_to_float import apply_reduction, is_integer_to_float
from strew._specs import Partial, Scatter
from strew.distributed._communicator import Communicator

_EXTREMES = (abi.MIN, abi.MAX)


class Updates(NamedTuple):
    src: Array  # The updates lie along its first axis.
    slots: Array  # It is -1 for an update that is dropped.
    spec: Scatter  # It covers all the slots, and its bounds policy is "drop".


def reduce_at_owners(comm: Communicator, updates: Updates, chunk_bytes: int) -> Array:
    """Returns this rank's share of the result, by whichever way sends fewer bytes."""
    src, slots, spec = updates
    share = -(-spec.shape[0] // comm.count)
    if share == 0 or 0 in spec.shape:
        return _reduce(comm, spec, src, slots, share)
    tables = _Tables(comm, updates)
    update_bytes = prod(src.shape[1:]) * src.dtype.itemsize + slots.dtype.itemsize
    sent_as_updates = comm.all_max(len(src)) * update_bytes * comm.copies_sent()
    if not tables.are_possible or sent_as_updates <= share * (comm.count - 1) * tables.slot_bytes:
        rows, places = (src, slots) if comm.count == 1 else comm.send_to_owners(src, slots, share)
        return _reduce(comm, spec, rows, places - comm.rank * share, share)
    step = max(chunk_bytes // (comm.count * tables.slot_bytes), 1)
    chunks = [
        tables.chunk(share, first, min(step, share - first)) for first in range(0, share, step)
    ]
    return comm.on.xp.concatenate(chunks)


def _reduce(comm: Communicator, spec: Scatter, src: Array, places: Array, size: int) -> Array:
    spec = spec._replace(shape=(size, *spec.shape[1:]))
    return apply_reduction(comm.on, "scatter", spec, None, src, places)


class _Tables:
    """Tables hold values that are not yet rounded, so the result is rounded once."""

    def __init__(self, comm: Communicator, updates: Updates) -> None:
        self.comm, self.on = comm, comm.on
        self.src, self.slots, self.spec = updates
        self.terms = self.on.format_of("src", self.src.dtype)
        is_sum = self.spec.reduce in (abi.SUM, abi.MEAN)
        self.is_exact = self.spec.exact and is_sum and self.terms.kind == FLOAT
        self.dtype = self.on.wide_dtype(self.spec.dtype) if is_sum else self.spec.dtype
        self.are_possible = not is_integer_to_float(self.on, self.src.dtype, self.spec.dtype)
        self.in_digits = self.spec.reduce == abi.MEAN and self.terms.kind == INTEGER
        if self.in_digits:
            self.dtype = self.on.dtype("int64")
            # JAX without x64 has no int64 for the sums of digits.
            self.are_possible &= self.dtype.itemsize == 8
        self.words = _native.partial_words(self.terms.dlpack)
        # Only a sum with the default fill can do without knowing how many updates it had.
        fill = self.spec.fill_kind, self.spec.fill
        self.has_counts = self.spec.reduce != abi.SUM or fill != (abi.FILL_INTEGER, 0)
        size = 8 * self.words if self.is_exact else self.dtype.itemsize
        size *= digit_count(self.terms) if self.in_digits else 1
        self.slot_bytes: int = prod(self.src.shape[1:]) * size + 8 * self.has_counts

    def chunk(self, share: int, first: int, size: int) -> Array:
        """Returns the result for `size` of this rank's slots, starting from its slot `first`."""
        on, comm, spec, xp = self.on, self.comm, self.spec, self.on.xp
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

        counts = bincount(places, length=comm.count * size, bounds="drop")
        counts = self._all_to_all(counts).sum(0).reshape((size, *[1] * (self.src.ndim - 1)))
        if spec.reduce == abi.MEAN and not self.is_exact:
            divisors = on.cast(xp.where(counts == 0, 1, counts), self.dtype)
            values = joined(divided(sums, divisors)[0]) if self.in_digits else values / divisors
        # One last scatter copies the values of the slots that have updates, and fills the others.
        own = xp.where(counts.reshape(size) == 0, -1, on.arange(size, counts))
        last = spec._replace(reduce=spec.reduce if spec.reduce in _EXTREMES else abi.SUM)
        return _reduce(comm, last, on.cast(values, spec.dtype), own, size)

    def _all_to_all(self, table: Array) -> Array:
        count = self.comm.count
        return self.comm.all_to_all(table.reshape((count, len(table) // count, *table.shape[1:])))

    def _plain(self, src: Array, places: Array, size: int) -> Array:
        reduce = self.spec.reduce if self.spec.reduce in _EXTREMES else abi.SUM
        spec = self.spec._replace(reduce=reduce, dtype=self.dtype)
        spec = spec._replace(fill_kind=abi.FILL_IDENTITY) if self.has_counts else spec
        table = _reduce(self.comm, spec, src, places, self.comm.count * size)
        parts = arrived = self._all_to_all(table)
        if reduce in _EXTREMES and self.terms.kind == FLOAT:
            parts = self.comm.scale_derivative(parts, lambda: self._shares(table, arrived, places))
        everything = self.on.full((self.comm.count,), 0, places.dtype, places)
        whole = spec._replace(shape=(1, *parts.shape[1:]))
        return self.on.apply("scatter", whole, None, parts, everything)[0]

    def _shares(self, table: Array, parts: Array, places: Array) -> Array:
        """Returns factors that share a gradient evenly among tied updates, not among tied ranks."""
        on, xp = self.on, self.on.xp
        src, table, parts = [on.widened(on.detach(x)) for x in (self.src, table, parts)]
        index_map = IndexMap(on, self.spec, places, table.shape, src.shape)
        winners = self._all_to_all(index_map.count(ties(on, src, index_map.gather(table))))
        best = parts.min(0) if self.spec.reduce == abi.MIN else parts.max(0)
        rank_ties = ties(on, parts, best)
        winners = on.cast(xp.where(rank_ties, winners, 0), parts.dtype)
        return winners * rank_ties.sum(0) / xp.maximum(winners.sum(0), 1)

    def _exact(self, places: Array, size: int) -> Array:
        def partial(shape: tuple[int, ...], dtype: Any) -> Partial:
            return Partial(self.terms.dlpack, self.spec.reduce, shape, dtype)

        columns, halves = tuple(self.src.shape[1:]), self.on.dtype("int32")
        whole = partial((self.comm.count * size, *columns, 2 * self.words), halves)
        parts = self._all_to_all(self.on.apply("partial_add", whole, self.src, places))
        sums = parts[0]
        for rank in range(1, self.comm.count):
            sums = self.on.apply(
                "partial_merge", partial(tuple(sums.shape), halves), sums, parts[rank]
            )
        return self.on.apply("partial_round", partial((size, *columns), self.spec.dtype), sums)
