"""The routes of a plan. All that waits for the device is done when they are made."""

from strew import _abi as abi
from strew._dtypes import FLOAT
from strew._framework import Array
from strew._integer_to_float import is_integer_to_float
from strew._specs import Scatter
from strew.distributed._local import LocalIndex
from strew.distributed._on_torch.communicator import TorchCommunicator
from strew.distributed._on_torch.distinct import Distinct
from strew.distributed._on_torch.routes import TorchRoutes
from strew.distributed._on_torch.union import Union


class KeptRoutes(TorchRoutes):
    """A rank first reduces its updates of each slot to one row, where that changes no result."""

    is_kept = True

    def __init__(self, comm: TorchCommunicator, slots: Array, size: int) -> None:
        super().__init__(comm, slots, size)
        self._distinct = Distinct(comm, slots, size, sort=True)
        # Reading these works them out, so that no later call has to.
        _ = self.in_shard, self.in_returned, self.counts
        self._union = Union(comm, slots, size, self.counts)

    @property
    def in_fetched(self) -> LocalIndex:
        return self.in_shard if self.rows_sent() == 0 else self._distinct.in_fetched

    def fetch(self, shard: Array) -> Array:
        return shard if self.rows_sent() == 0 else self._distinct.fetch(shard)

    def reduce(self, spec: Scatter, src: Array, chunk_bytes: int) -> Array:
        on, distinct = self.on, self._distinct
        is_sum = spec.reduce in (abi.SUM, abi.MEAN)
        dtype = on.wide_dtype(spec.dtype) if is_sum else spec.dtype
        is_fewer = distinct.exchange.rows_sent * dtype.itemsize < self.rows_sent() * src.itemsize
        if not (is_fewer and self._can_reduce_in_parts(spec, src)):
            return super().reduce(spec, src, chunk_bytes)
        step = spec._replace(reduce=abi.SUM if is_sum else spec.reduce, dtype=dtype)
        parts = distinct.exchange.to_owners(distinct.in_fetched.reduce(step, src))
        rows = distinct.in_shard.reduce(step, parts)
        if spec.reduce == abi.MEAN:
            rows /= self.counts.clamp(min=1).view(-1, *[1] * (src.ndim - 1))
        return on.cast(rows, spec.dtype)

    def reduce_everywhere(self, spec: Scatter, src: Array) -> Array:
        is_plain = spec.reduce in (abi.SUM, abi.MEAN) and not spec.exact
        has_no_fill = (spec.fill_kind, spec.fill) == (abi.FILL_INTEGER, 0)
        if is_plain and has_no_fill and src.is_floating_point():
            return self._union.reduce(spec, src)
        return None

    def _can_reduce_in_parts(self, spec: Scatter, src: Array) -> bool:
        if is_integer_to_float(self.on, src.dtype, spec.dtype):
            return False
        if self.on.format_of("src", src.dtype).kind == FLOAT:
            return not spec.exact or spec.reduce in (abi.MIN, abi.MAX)
        # The sum of an integer mean could overflow.
        return spec.reduce != abi.MEAN
