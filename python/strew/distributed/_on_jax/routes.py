"""Routes with static shapes, on which every rank gets every update."""

import jax.numpy as jnp

from strew._framework import Array
from strew.distributed._local import LocalIndex, local_index
from strew.distributed._routes import Reader, Routes


class JaxRoutes(Routes):
    def rows_sent(self) -> int:
        return len(self.slots) * (self.comm.count - 1)

    def deliver(self, by_update: Array) -> Array:
        return self.comm.join_shards(by_update, self.comm.count * len(by_update))

    def send_back(self, delivered: Array) -> Array:
        parts = delivered.reshape((self.comm.count, len(self.slots), *delivered.shape[1:]))
        return self.comm.all_to_all(parts).reshape(delivered.shape)

    @property
    def in_shard(self) -> LocalIndex:
        places = self.deliver(self.slots) - self.comm.rank * self.share
        return local_index(self.on, places, self.share)

    @property
    def in_returned(self) -> LocalIndex:
        """Every rank returns a row for each update, and only its owner's is kept."""
        updates, returned = len(self.slots), self.comm.count * len(self.slots)
        owners = self.on.cast(self.slots // max(self.share, 1), self.on.dtype("int64"))
        places = owners * updates + self.on.arange(returned, owners)[:updates]
        return local_index(self.on, jnp.where(self.slots < 0, -1, places), returned)

    def reader(self, slots: Array, size: int) -> Reader:
        return JaxRoutes(self.comm, slots, size)
