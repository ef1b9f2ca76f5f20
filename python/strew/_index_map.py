"""Gathers and scatters along the index of one call, for code that builds on that call."""

from math import prod
from typing import Any

from strew import _abi as abi
from strew._framework import Array, Framework
from strew._specs import Gather, Scatter, Shape, SpecT, Statistic, plain_scatter, replaced, resized


class IndexMap:
    def __init__(
        self,
        on: Framework,
        spec: Scatter | Gather | Statistic,
        index: Array,
        slot_shape: Shape,
        update_shape: Shape,
    ) -> None:
        self.on = on
        self.spec = spec
        self.index = index
        self.slot_shape = tuple(slot_shape)
        self.update_shape = tuple(update_shape)

    def gather(self, by_slot: Array) -> Array:
        given = self.spec
        spec = Gather(given.dim, given.form, given.bounds, given.exact, self.update_shape)
        return self.on.apply("gather", spec, by_slot, self.index)

    def reduce(
        self, by_update: Array, reduce: int = abi.SUM, fill: int = 0, dtype: Any = None
    ) -> Array:
        dtype = by_update.dtype if dtype is None else dtype
        spec = plain_scatter(self.spec, self.slot_shape, dtype, reduce, fill)
        return self.on.apply("scatter", spec, None, by_update, self.index)

    def count(self, mask: Array = None) -> Array:
        """How many updates each slot has, or how many in the mask. It broadcasts to the slots."""
        if mask is not None:
            return self.reduce(self.on.cast(mask, self.count_dtype()))
        compact = self.compact()
        return compact.reduce(self.on.full(compact.update_shape, 1, self.count_dtype(), self.index))

    def kept(self) -> Array:
        """Returns a mask of the updates that are not dropped, or None if none can be."""
        if self.spec.bounds != abi.BOUNDS_DROP and self.spec.form != abi.INDEX_PLAN:
            return None
        compact = self.compact()
        return (
            compact.gather(self.on.full(compact.slot_shape, 1, self.on.dtype("int32"), self.index))
            != 0
        )

    def slots(self) -> Array:
        """The slot of each update, or -1. It broadcasts to the updates."""
        compact, dim = self.compact(), self.spec.dim
        size = self.slot_shape[dim]
        numbers = self.on.arange(size, self.index) + 1
        numbers = numbers.reshape(resized((1,) * len(self.slot_shape), dim, size))
        return compact.gather(self.on.xp.broadcast_to(numbers, compact.slot_shape)) - 1

    def without(self, spec: SpecT, mask: Array) -> tuple[SpecT, Array]:
        """Returns the spec and the element-wise index of a call that drops the masked updates."""
        places = self.on.xp.where(mask, -1, self.slots())
        return replaced(spec, form=abi.INDEX_TENSOR, bounds=abi.BOUNDS_DROP, sorted=False), places

    def positions(self) -> Array:
        """Numbers the updates, in the order in which "assign" applies them."""
        shape = self.compact().update_shape
        return self.on.arange(prod(shape), self.index).reshape(shape)

    def count_dtype(self) -> Any:
        """Returns int32 if no count can overflow it, since a cast mask then takes less memory."""
        few = (
            self.spec.form != abi.INDEX_COORDINATES
            and type(self.update_shape[self.spec.dim]) is int
        )
        return self.on.dtype(
            "int32" if few and self.update_shape[self.spec.dim] < 2**31 else "int64"
        )

    def compact(self) -> "IndexMap":
        """Returns the same map, with size 1 on each axis along which the index does not vary."""
        dim, rank = self.spec.dim, len(self.update_shape)
        if self.spec.form == abi.INDEX_COORDINATES:
            leading, named = self.index.ndim - 1, self.index.shape[-1]
            ones = (1,) * (rank - leading)
            shapes = (*self.slot_shape[:named], *ones), (*self.update_shape[:leading], *ones)
        else:
            varied = () if self.index.ndim == 1 else tuple(self.index.shape)
            shape = (*varied, *(1,) * (rank - len(varied)))
            shapes = (
                resized(shape, dim, self.slot_shape[dim]),
                resized(shape, dim, self.update_shape[dim]),
            )
        return IndexMap(self.on, self.spec, self.index, *shapes)
