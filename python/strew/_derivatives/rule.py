"""What a derivative rule is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from strew._framework import Array, Framework, Like


def ties(on: Framework, values: Array, best: Array) -> Array:
    values, best = on.widened(values), on.widened(best)
    return (values == best) | (on.xp.isnan(values) & on.xp.isnan(best))


class Rule(ABC):
    """The derivative of one call. An absent tangent or gradient is None.

    An op's first few inputs may be differentiable, and the methods cover only those. `inputs` and
    `result` hold at least what `reads` asked for, and `likes` has every input that was given.
    """

    def __init__(
        self,
        on: Framework,
        spec: Any,
        inputs: Sequence[Array],
        likes: Sequence[Like | None],
        result: Array,
    ) -> None:
        self.on = on
        self.xp = on.xp
        self.spec = spec
        self.inputs = inputs
        self.likes = likes
        self.result = result

    @staticmethod
    @abstractmethod
    def reads(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        """Which inputs, and whether the result, must be kept for the gradients that are wanted."""

    @abstractmethod
    def push(self, tangents: Sequence[Array]) -> Array:
        """The tangent of the result. At least one input has one."""

    @abstractmethod
    def pull(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        """The gradients of the inputs, by position."""

    def like(self, position: int) -> Like:
        like = self.likes[position]
        assert like is not None
        return like

    def total(self, terms: Sequence[Array], dtype: Any) -> Array:
        """The sum of those terms that are not None."""
        first, *rest = [term for term in terms if term is not None]
        for term in rest:
            first = self.on.widened(first) + self.on.widened(term)
        return self.on.cast(first, dtype)

    def masked(self, mask: Array, values: Array) -> Array:
        """A product would let infinity and NaN through. Not every library selects among fp8."""
        if self.on.format_of("array", values.dtype).bits == 8:
            values = self.on.widened(values)
        return self.xp.where(mask, values, 0)

    def shared(self, values: Array, counts: Array) -> Array:
        """Divides by counts, of which zero stands for one."""
        values = self.on.widened(values)
        held = self.on.format_of("array", values.dtype)
        real = self.on.dtype("float32" if held.name in ("float32", "complex64") else "float64")
        return values / self.on.cast(self.xp.where(counts == 0, 1, counts), real)
