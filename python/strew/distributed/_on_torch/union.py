"""A sum or mean for every rank in one all-reduce, of only the slots that some rank updates."""

from functools import partial

import torch

from strew import _abi as abi
from strew._framework import Array
from strew._specs import Scatter
from strew.distributed._local import LocalIndex, local_index
from strew.distributed._on_torch.communicator import TorchCommunicator
from strew.distributed._on_torch.linear import apply_linear

# Above this share of the slots, spreading the rows out again costs more than the empty ones would.
_DENSE = 0.75


class Union:
    def __init__(self, comm: TorchCommunicator, slots: Array, size: int, counts: Array) -> None:
        """`counts` has the number of updates for each slot of this rank's shard."""
        self._comm = comm
        self._in_result: LocalIndex | None = None
        own = counts.nonzero()[:, 0]
        lengths = comm.all_gather(own.new_tensor(len(own))).tolist()
        if sum(lengths) > _DENSE * size:
            places, counts = slots, comm.join_shards(counts, size)
        else:
            pairs = torch.stack([own + comm.rank * comm.share(size), counts[own]], 1)
            copies = pairs.repeat(comm.count, 1)
            pairs = comm.all_to_all_rows(copies, [len(own)] * comm.count, lengths)
            union, counts = pairs.T.contiguous()
            places = torch.where(slots < 0, -1, torch.searchsorted(union, slots.long()))
            self._in_result = local_index(comm.on, union, size, sort=True)
        self._in_table = local_index(comm.on, places, len(counts), sort=True)
        self._divisors = counts.clamp(min=1)

    def reduce(self, spec: Scatter, src: Array) -> Array:
        return apply_linear(partial(self._sum, spec), partial(self._spread, spec, src.dtype), src)

    def _sum(self, spec: Scatter, src: Array) -> Array:
        on = self._comm.on
        adding = spec._replace(reduce=abi.SUM, dtype=on.wide_dtype(spec.dtype))
        table = self._over_ranks(spec, self._in_table.reduce(adding, src))
        rows = on.cast(table, spec.dtype)
        if self._in_result is None:
            return rows
        return self._in_result.reduce(spec._replace(reduce=abi.SUM), rows)

    def _spread(self, spec: Scatter, dtype: torch.dtype, gradient: Array) -> Array:
        on, is_dense = self._comm.on, self._in_result is None
        rows = gradient if self._in_result is None else self._in_result.gather(gradient)
        # The all-reduce writes in place, and the gradient is not ours to change.
        wide = on.wide_dtype(spec.dtype)
        table = rows.to(wide, copy=is_dense, memory_format=torch.contiguous_format)
        return self._in_table.gather(on.cast(self._over_ranks(spec, table), dtype))

    def _over_ranks(self, spec: Scatter, table: Array) -> Array:
        self._comm.all_reduce(table)
        if spec.reduce == abi.MEAN:
            table /= self._divisors.view(-1, *[1] * (table.ndim - 1))
        return table
