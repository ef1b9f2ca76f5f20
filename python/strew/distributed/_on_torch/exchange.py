"""An all-to-all whose sizes are learnt once."""

import torch

from strew._framework import Array
from strew._histogram import bincount
from strew.distributed._on_torch.communicator import TorchCommunicator


def owners_of(comm: TorchCommunicator, slots: Array, size: int) -> Array:
    """The owner of each slot. A dropped one sorts last, with an owner that does not exist."""
    return torch.where(slots < 0, comm.count, slots // max(comm.share(size), 1))


class Exchange:
    """Moves rows, which are in the order of their owners, to those owners and back."""

    def __init__(self, comm: TorchCommunicator, owners: Array) -> None:
        self._comm = comm
        counts = comm.all_gather(bincount(owners, length=comm.count, bounds="drop")).tolist()
        self._sent: list[int] = counts[comm.rank]
        self._received: list[int] = [row[comm.rank] for row in counts]
        self.rows = sum(self._sent)
        # These many leave the busiest rank. All ranks know it, so all choose the same route.
        self.rows_sent: int = max(sum(row) - row[rank] for rank, row in enumerate(counts))

    def to_owners(self, rows: Array) -> Array:
        if self.rows_sent == 0:
            return rows
        return self._comm.all_to_all_rows(rows, self._sent, self._received)

    def from_owners(self, rows: Array) -> Array:
        if self.rows_sent == 0:
            return rows
        return self._comm.all_to_all_rows(rows, self._received, self._sent)
