"""The ways between a rank's updates and the ranks that own their slots."""

from abc import ABC, abstractmethod
from functools import cached_property
from math import prod
from typing import Protocol

from strew import _abi as abi
from strew._framework import Array
from strew._specs import Gather, Scatter, plain_scatter
from strew.distributed._communicator import Communicator
from strew.distributed._local import LocalIndex, local_index

CHUNK_BYTES = 64 << 20


class Reader(Protocol):
    """Brings a rank the rows of a sharded array that its index names."""

    @property
    def in_fetched(self) -> LocalIndex:
        """Where each entry's row is among the fetched ones."""

    def fetch(self, shard: Array) -> Array: ...


class Routes(ABC):
    """The routes of one checked index. Each part is worked out when it is first needed.

    Most methods and properties are collectives, so every rank must use them in the same order.
    None of them has a derivative: _across.py adds those.
    """

    def __init__(self, comm: Communicator, slots: Array, size: int) -> None:
        self.comm, self.on = comm, comm.on
        self.slots = slots  # It has the slot of each update, or -1 for one that is dropped.
        self.size = size
        self.share = comm.share(size)

    @abstractmethod
    def rows_sent(self) -> int:
        """How many rows `deliver` sends from the busiest rank."""

    @abstractmethod
    def deliver(self, by_update: Array) -> Array:
        """Returns the rows of the updates for this rank's slots, and perhaps others."""

    @abstractmethod
    def send_back(self, delivered: Array) -> Array:
        """Returns each delivered row to the rank that has its update."""

    @property
    @abstractmethod
    def in_shard(self) -> LocalIndex:
        """Where the slot of each delivered update is in this rank's shard."""

    @property
    @abstractmethod
    def in_returned(self) -> LocalIndex:
        """Where each update's row is among those that were sent back."""

    @abstractmethod
    def reader(self, slots: Array, size: int) -> Reader:
        """A reader for another index, which lasts as long as these routes do."""

    @property
    def in_fetched(self) -> LocalIndex:
        if self._fetches_all():
            return local_index(self.on, self.slots, self.size)
        return self.in_returned

    def fetch(self, shard: Array) -> Array:
        if self._fetches_all():
            return self.comm.join_shards(shard, self.size)
        return self.send_back(self.in_shard.gather(shard))

    def reduce(self, spec: Scatter, src: Array, chunk_bytes: int) -> Array:
        """Returns this rank's shard of the result, by whichever way sends fewer bytes."""
        # This module loads strew._native, which `import strew` must not do.
        from strew.distributed._tables import Tables

        own = self.comm.own_rows(self.size)
        if self.size == 0 or 0 in src.shape[1:]:
            return local_index(self.on, self.slots, own).reduce(spec, src)
        tables = Tables(self.comm, spec, src, self.slots)
        update_bytes = prod(src.shape[1:]) * src.dtype.itemsize + self.slots.dtype.itemsize
        table_bytes = self.share * (self.comm.count - 1) * tables.slot_bytes
        if tables.are_possible and table_bytes < self.rows_sent() * update_bytes:
            return tables.reduce(self.share, chunk_bytes)[:own]
        return self.in_shard.reduce(spec, self.deliver(src))

    def reduce_everywhere(self, spec: Scatter, src: Array) -> Array:
        """Returns the whole result with its derivatives, or None if the owners must reduce it."""
        return None

    @cached_property
    def counts(self) -> Array:
        """How many updates each slot of this rank's shard has."""
        dtype = self.on.dtype("int64")
        spec = plain_scatter(Gather(0, abi.INDEX_TENSOR, abi.BOUNDS_DROP, False, ()), (), dtype)
        ones = self.on.full((len(self.slots),), 1, dtype, self.slots)
        return self.reduce(spec, ones, CHUNK_BYTES)

    def _fetches_all(self) -> bool:
        return self.share * (self.comm.count - 1) < self.rows_sent()
