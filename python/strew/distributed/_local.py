"""The steps that stay on one rank."""

from typing import NamedTuple

from strew import _abi as abi
from strew._framework import Array, Framework
from strew._integer_to_float import apply_reduction
from strew._specs import Gather, Grouping, Scatter


class LocalIndex(NamedTuple):
    """An index along the first axis of a rank's own arrays. An entry out of range is dropped."""

    on: Framework
    array: Array
    form: int
    updates: int
    size: int

    def gather(self, rows: Array) -> Array:
        spec = Gather(0, self.form, abi.BOUNDS_DROP, False, (self.updates, *rows.shape[1:]))
        return self.on.apply("gather", spec, rows, self.array)

    def reduce(self, spec: Scatter, src: Array) -> Array:
        shape = (self.size, *src.shape[1:])
        spec = spec._replace(form=self.form, bounds=abi.BOUNDS_DROP, shape=shape)
        return apply_reduction(self.on, "scatter", spec, None, src, self.array)


def local_index(on: Framework, entries: Array, size: int, sort: bool = False) -> LocalIndex:
    """Sorting pays only for an index that is used again."""
    if not sort or size >= 2**31:
        return LocalIndex(on, entries, abi.INDEX_TENSOR, len(entries), size)
    grouping = Grouping(abi.INDEX_TENSOR, abi.BOUNDS_DROP, len(entries), size)
    return LocalIndex(on, on.apply("plan", grouping, entries), abi.INDEX_PLAN, len(entries), size)
