"""Runs the ops across the ranks, and differentiates them.

The rules in _derivatives are written with ops. Given an `Across` as their framework, their ops span
the ranks too. So the derivatives are those of one call on all the data, and inherit `exact` at
every order.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from strew._derivatives import RULES
from strew._derivatives.messages import GatherScatterRule, Messages
from strew._derivatives.rule import Rule
from strew._derivatives.scatter import INDEX, SRC, ScatterRule
from strew._framework import Array, ShapeDtype
from strew._index_map import IndexMap
from strew.distributed._edges import Edges
from strew.distributed._routes import Routes


class Across(ABC):
    """A framework whose ops follow the given routes.

    Specs describe this rank's arrays, with `dim` 0. An index operand is the `slots` of its routes.
    """

    def __init__(self, routes: Routes, edges: Edges | None, chunk_bytes: int) -> None:
        self.routes = routes
        self.edges = edges
        self.chunk_bytes = chunk_bytes

    def __getattr__(self, name: str) -> Any:
        """All but the ops is the library's own."""
        return getattr(self.routes.on, name)

    def can_launch_in_place(self, out: Array, inputs: Sequence[Array]) -> bool:
        """A fused gradient would see only this rank's data."""
        return False

    @abstractmethod
    def apply(self, op: str, spec: Any, *arrays: Array) -> Array:
        """Like `run`, but gives the library the op's rule."""

    def run(self, op: str, spec: Any, arrays: Sequence[Array]) -> Array:
        """The arrays are in the order of _kernels.py."""
        if op == "scatter":
            return self.routes.reduce(spec, arrays[1], self.chunk_bytes)
        if op == "gather":
            return self.routes.in_fetched.gather(self.routes.fetch(arrays[0]))
        assert self.edges is not None
        if op == "gather_scatter":
            return self.edges.reduce(spec, arrays[1], arrays[4])
        return self.edges.contract(spec, list(arrays[:3]), list(arrays[5:]))

    def rule(
        self,
        op: str,
        spec: Any,
        inputs: Sequence[Array],
        likes: Sequence[ShapeDtype | None],
        result: Array,
    ) -> Rule:
        on: Any = self
        return _RULES[op](on, spec, inputs, likes, result)


def _counts(across: Any, ndim: int) -> Array:
    """A plan keeps the counts, so the gradient of a mean need not find them again."""
    counts = across.routes.counts
    return counts.reshape((len(counts), *[1] * (ndim - 1)))


class _IndexMap(IndexMap):
    def count(self, mask: Array = None) -> Array:
        return _counts(self.on, len(self.slot_shape)) if mask is None else super().count(mask)

    def count_dtype(self) -> Any:
        """One rank's number of updates does not bound a count."""
        return self.on.dtype("int64")


class _ScatterRule(ScatterRule):
    def index_map(self) -> IndexMap:
        shapes = self.spec.shape, self.like(SRC).shape
        return _IndexMap(self.on, self.spec, self.inputs[INDEX], *shapes)


class _GatherScatterRule(GatherScatterRule):
    def count(self, messages: Messages) -> Array:
        return _counts(self.on, len(self.spec.shape))


_RULES: dict[str, type[Rule]] = {
    **RULES,
    "scatter": _ScatterRule,
    "gather_scatter": _GatherScatterRule,
}
