"""The derivatives of softmax, logsumexp and variance."""

from collections.abc import Sequence
from typing import Any

from strew import _specs as specs
from strew._derivatives.route import Route
from strew._derivatives.rule import Rule
from strew._framework import Array
from strew._specs import resized


class StatisticRule(Rule):
    @staticmethod
    def reads(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        is_softmax = spec.kind <= specs.LOG_SOFTMAX
        return (not is_softmax, True), is_softmax

    def push(self, tangents: Sequence[Array]) -> Array:
        route, tangent = self.route(), self.wide(tangents[0])
        if self.spec.kind == specs.SOFTMAX:
            pushed = self.through_softmax(tangent)
        elif self.spec.kind == specs.LOG_SOFTMAX:
            shifts = route.reduce(self.xp.exp(self.wide(self.result)) * tangent)
            pushed = self.only_placed(tangent - route.gather(shifts))
        else:
            pushed = self.of_slots(route.reduce(tangent * self.slopes()))
        return self.on.cast(pushed, self.spec.dtype)

    def pull(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        route, gradient = self.route(), self.wide(gradient)
        if self.spec.kind == specs.SOFTMAX:
            pulled = self.through_softmax(gradient)
        elif self.spec.kind == specs.LOG_SOFTMAX:
            totals = route.gather(route.reduce(gradient))
            pulled = self.only_placed(gradient - self.xp.exp(self.wide(self.result)) * totals)
        else:
            pulled = route.gather(self.of_slots(gradient)) * self.slopes()
        return {0: self.on.cast(pulled, self.like(0).dtype)}

    def route(self) -> Route:
        shape = self.like(0).shape
        slot_shape = resized(shape, self.spec.dim, self.spec.slots)
        return Route(self.on, self.spec, self.inputs[1], slot_shape, shape)

    def wide(self, values: Array) -> Array:
        return self.on.cast(values, self.on.wide_dtype(self.spec.dtype))

    def only_placed(self, by_update: Array) -> Array:
        placed = self.route().placed()
        return by_update if placed is None else self.masked(placed, by_update)

    def through_softmax(self, values: Array) -> Array:
        """Its Jacobian is symmetric."""
        route, softmax = self.route(), self.wide(self.result)
        return softmax * (values - route.gather(route.reduce(softmax * values)))

    def slopes(self) -> Array:
        """Of logsumexp, or but for `of_slots` of the variance."""
        route, src = self.route(), self.inputs[0]
        if self.spec.kind == specs.VARIANCE:
            src = self.wide(src)
            return self.only_placed(src - route.gather(route.reduce(src, specs.MEAN)))
        softmax = self.spec._replace(
            kind=specs.SOFTMAX, shape=route.update_shape, dtype=self.on.wide_dtype(self.spec.dtype)
        )
        return self.on.apply("statistic", softmax, src, self.inputs[1])

    def of_slots(self, values: Array) -> Array:
        if self.spec.kind != specs.VARIANCE:
            return values
        counts = self.on.cast(self.route().count(), values.dtype)
        return 2 * values / self.xp.where(counts == 0, 1, counts - self.spec.correction)
