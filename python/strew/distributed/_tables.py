"""A reduce-scatter by tables: each rank reduces its updates into a table of all the slots, and
sends each owner its part.
"""

from math import prod
from typing import Any

from strew import _abi as abi
from strew import _native
from strew._dtypes import FLOAT, INTEGER
from strew._framework import Array
from strew._histogram import bincount
from strew._integer_sums import digit_count, digits_of, divided, joined
from strew._integer_to_float import is_integer_to_float
from strew._specs import Partial, Scatter
from strew.distributed._communicator import Communicator
from strew.distributed._local import local_index

_EXTREMES = (abi.MIN, abi.MAX)


class Tables:
    """Tables hold values that are not yet rounded, so the result is rounded once."""

    def __init__(self, comm: Communicator, spec: Scatter, src: Array, slots: Array) -> None:
        self.comm, self.on = comm, comm.on
        self.spec, self.src, self.slots = spec, src, slots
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

    def reduce(self, share: int, chunk_bytes: int) -> Array:
        """Returns the result for this rank's `share` slots."""
        step = max(chunk_bytes // (self.comm.count * self.slot_bytes), 1)
        firsts = range(0, share, step)
        return self.on.xp.concatenate([self._chunk(share, k, min(step, share - k)) for k in firsts])

    def _chunk(self, share: int, first: int, size: int) -> Array:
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
        return local_index(on, own, size).reduce(last, on.cast(values, spec.dtype))

    def _all_to_all(self, table: Array) -> Array:
        count = self.comm.count
        return self.comm.all_to_all(table.reshape((count, len(table) // count, *table.shape[1:])))

    def _plain(self, src: Array, places: Array, size: int) -> Array:
        reduce = self.spec.reduce if self.spec.reduce in _EXTREMES else abi.SUM
        spec = self.spec._replace(reduce=reduce, dtype=self.dtype)
        spec = spec._replace(fill_kind=abi.FILL_IDENTITY) if self.has_counts else spec
        table = local_index(self.on, places, self.comm.count * size).reduce(spec, src)
        parts = self._all_to_all(table)
        everything = self.on.full((self.comm.count,), 0, places.dtype, places)
        whole = spec._replace(shape=(1, *parts.shape[1:]))
        return self.on.apply("scatter", whole, None, parts, everything)[0]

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
