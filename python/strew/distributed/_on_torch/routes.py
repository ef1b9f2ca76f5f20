"""Routes that send each update to its owner alone. Finding them waits for the device."""

from functools import cached_property

import torch

from strew._framework import Array
from strew.distributed._local import LocalIndex, local_index
from strew.distributed._on_torch.communicator import TorchCommunicator
from strew.distributed._on_torch.distinct import Distinct
from strew.distributed._on_torch.exchange import Exchange, owners_of
from strew.distributed._routes import Reader, Routes


class TorchRoutes(Routes):
    """If every update is on its owner already, the rows stay where they are, dropped ones too."""

    comm: TorchCommunicator
    is_kept = False

    def rows_sent(self) -> int:
        return self._exchange.rows_sent

    def deliver(self, by_update: Array) -> Array:
        if self.rows_sent() == 0:
            return by_update
        return self._exchange.to_owners(self._by_owner.gather(by_update))

    def send_back(self, delivered: Array) -> Array:
        return self._exchange.from_owners(delivered)

    @cached_property
    def in_shard(self) -> LocalIndex:
        places = self.deliver(self.slots) - self.comm.rank * self.share
        return local_index(self.on, places, self.comm.own_rows(self.size), self.is_kept)

    @cached_property
    def in_returned(self) -> LocalIndex:
        numbers = self.on.arange(len(self.slots), self.slots)
        if self.rows_sent() == 0:
            return local_index(self.on, numbers, len(numbers))
        order, places = self._by_owner.array, torch.full_like(numbers, -1)
        places[order] = numbers[: len(order)]
        return local_index(self.on, places, len(order))

    def reader(self, slots: Array, size: int) -> Reader:
        return Distinct(self.comm, slots, size, self.is_kept)

    @cached_property
    def _exchange(self) -> Exchange:
        return Exchange(self.comm, owners_of(self.comm, self.slots, self.size))

    @cached_property
    def _by_owner(self) -> LocalIndex:
        order = owners_of(self.comm, self.slots, self.size).argsort(stable=True)
        return local_index(self.on, order[: self._exchange.rows], len(order))
