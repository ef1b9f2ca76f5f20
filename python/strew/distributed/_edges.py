"""Message passing over edges whose ends are on any ranks.

The edges move to the owner of the end that is summed into, and the rows of their other ends are
fetched. So no message is stored or sent, and each sum is taken whole on one rank, which keeps it
exact.
"""

from functools import cached_property

from strew import _abi as abi
from strew._framework import Array
from strew._integer_to_float import apply_reduction
from strew._specs import Contract, Scatter
from strew.distributed._routes import Reader, Routes


class Edges:
    """An edge that is dropped has -1 at both ends."""

    def __init__(self, targets: Routes, sources: Routes) -> None:
        self.targets, self.sources = targets, sources

    @cached_property
    def source_reader(self) -> Reader:
        """It reads the sources of the edges that are delivered to their targets."""
        return self.targets.reader(self.targets.deliver(self.sources.slots), self.sources.size)

    @cached_property
    def target_reader(self) -> Reader:
        """It reads the targets of the edges that are delivered to their sources."""
        return self.sources.reader(self.sources.deliver(self.targets.slots), self.targets.size)

    def reduce(self, spec: Scatter, src: Array, weights: Array) -> Array:
        index, src_index = self.targets.in_shard, self.source_reader.in_fetched
        rows = self.source_reader.fetch(src)
        weights = None if weights is None else self.targets.deliver(weights)
        spec = spec._replace(form=index.form, src_form=src_index.form, updates=index.updates)
        arrays = (rows, index.array, src_index.array, weights)
        return apply_reduction(self.targets.on, "gather_scatter", spec, None, *arrays)

    def contract(self, spec: Contract, factors: list[Array], winners_of: list[Array]) -> Array:
        """See _derivatives/messages.py. Each list has an array or None for each side."""
        if spec.side == abi.SIDE_SOURCE:
            near, reader, far_side = self.sources, self.target_reader, abi.SIDE_SLOT
            index, src_index = reader.in_fetched, near.in_shard
        else:
            near, reader, far_side = self.targets, self.source_reader, abi.SIDE_SOURCE
            index, src_index = near.in_shard, reader.in_fetched
        for arrays in (factors, winners_of):
            for side, move in ((far_side, reader.fetch), (abi.SIDE_UPDATE, near.deliver)):
                arrays[side] = None if arrays[side] is None else move(arrays[side])
        is_by_edge = spec.side == abi.SIDE_UPDATE
        spec = spec._replace(
            form=index.form,
            src_form=src_index.form,
            updates=index.updates,
            slots=index.size,
            sources=src_index.size,
            shape=(index.updates, *spec.shape[1:]) if is_by_edge else spec.shape,
        )
        sums = near.on.apply("contract", spec, *factors, index.array, src_index.array, *winners_of)
        return near.in_returned.gather(near.send_back(sums)) if is_by_edge else sums
