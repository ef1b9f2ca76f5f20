"""The base class of the derivative rules."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from strew._framework import Array, Framework, ShapeDtype


def ties(on: Framework, values: Array, best: Array) -> Array:
    values, best = on.widened(values), on.widened(best)
    return (values == best) | (on.xp.isnan(values) & on.xp.isnan(best))


class Rule(ABC):
    """The derivative of one call. An absent tangent or gradient is None.

    Only an op's first few inputs can be differentiable, and the methods cover only those. `inputs`
    and `result` hold at least what `saved_for_backward` asked for. `likes` has the shape and dtype
    of every input that was given.
    """

    def __init__(
        self,
        on: Framework,
        spec: Any,
        inputs: Sequence[Array],
        likes: Sequence[ShapeDtype | None],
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
    def saved_for_backward(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        """Returns which inputs the wanted gradients need, and whether they need the result."""

    @abstractmethod
    def jvp(self, tangents: Sequence[Array]) -> Array:
        """The tangent of the result. At least one input has one."""

    @abstractmethod
    def vjp(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        """The gradients of the inputs, by position."""

    def is_untraced(self, gradient: Array) -> bool:
        """Whether a fused call may find the gradients. It has no derivatives of its own."""
        return self.on.can_launch_in_place(None, (gradient, *self.inputs, self.result))

    def like(self, position: int) -> ShapeDtype:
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
        """Zeroes the values outside the mask.

        Multiplying would let infinity and NaN through. An 8-bit float is widened first, since not
        every library has `where` for it.
        """
        if self.on.format_of("array", values.dtype).bits == 8:
            values = self.on.widened(values)
        return self.xp.where(mask, values, 0)

    def shared(self, values: Array, counts: Array) -> Array:
        """Divides by the counts, and by one where a count is zero."""
        values = self.on.widened(values)
        fmt = self.on.format_of("array", values.dtype)
        real = self.on.dtype("float32" if fmt.name in ("float32", "complex64") else "float64")
        return values / self.on.cast(self.xp.clip(counts, 1, None), real)
