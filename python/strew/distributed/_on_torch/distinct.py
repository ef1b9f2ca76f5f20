"""Routes that carry one row for each distinct slot of a rank, however many updates it has."""

from strew._framework import Array
from strew.distributed._local import local_index
from strew.distributed._on_torch.communicator import TorchCommunicator
from strew.distributed._on_torch.exchange import Exchange, owners_of


class Distinct:
    """It is a `Reader`. In a partitioned graph, its `fetch` is the halo exchange."""

    def __init__(self, comm: TorchCommunicator, slots: Array, size: int, sort: bool) -> None:
        distinct, places = slots.unique(return_inverse=True)
        # If any update is dropped, the first is -1.
        dropped = int((distinct[:1] < 0).sum())
        self.slots = distinct[dropped:]
        self.exchange = Exchange(comm, owners_of(comm, self.slots, size))
        arrived = self.exchange.to_owners(self.slots) - comm.rank * comm.share(size)
        self.in_fetched = local_index(comm.on, places - dropped, len(self.slots), sort)
        self.in_shard = local_index(comm.on, arrived, comm.own_rows(size), sort)

    def fetch(self, shard: Array) -> Array:
        return self.exchange.from_owners(self.in_shard.gather(shard))
