"""The derivatives of softmax, logsumexp and variance.

A mean is rounded at the scale of its terms, which may be far above that of their differences. So
each one that is subtracted is followed by a second, of what is left, which removes that error.
"""

from collections.abc import Sequence
from typing import Any

from strew import _abi as abi
from strew._derivatives.route import Route
from strew._derivatives.rule import Rule
from strew._framework import Array
from strew._specs import resized


class StatisticRule(Rule):
    @staticmethod
    def reads(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        is_softmax = spec.kind in (abi.SOFTMAX, abi.LOG_SOFTMAX)
        return (not is_softmax, True), is_softmax

    def push(self, tangents: Sequence[Array]) -> Array:
        route, pushed = self.route(), self.wide(tangents[0])
        if self.spec.kind == abi.SOFTMAX:
            pushed = self.through_softmax(pushed)
        elif self.spec.kind == abi.LOG_SOFTMAX:
            softmax = self.xp.exp(self.wide(self.result))
            pushed = self.less_average(self.only_placed(pushed), softmax)
            pushed = self.less_average(pushed, softmax)
        elif self.spec.kind == abi.LOGSUMEXP:
            pushed = route.reduce(pushed * self.softmax())
        else:
            deviations = self.only_placed(self.less_mean(self.distances()))
            pushed = self.over_freedom(route.reduce(self.less_mean(pushed) * deviations))
        return self.on.cast(pushed, self.spec.dtype)

    def pull(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        route, gradient = self.route(), self.wide(gradient)
        if self.spec.kind == abi.SOFTMAX:
            pulled = self.through_softmax(gradient)
        elif self.spec.kind == abi.LOG_SOFTMAX:
            totals = route.gather(route.reduce(gradient))
            pulled = self.only_placed(gradient - self.xp.exp(self.wide(self.result)) * totals)
        elif self.spec.kind == abi.LOGSUMEXP:
            pulled = route.gather(gradient) * self.softmax()
        else:
            scaled = route.gather(self.over_freedom(gradient)) * self.distances()
            pulled = self.only_placed(self.less_mean(scaled))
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
        """Its Jacobian is symmetric, and so are these steps, for JAX runs them backwards."""
        route, softmax = self.route(), self.wide(self.result)
        terms = softmax * self.less_average(self.only_placed(values), softmax)
        return terms - softmax * route.gather(route.reduce(terms))

    def less_average(self, values: Array, weights: Array) -> Array:
        route = self.route()
        return values - route.gather(route.reduce(weights * values))

    def less_mean(self, values: Array) -> Array:
        route = self.route()
        return values - route.gather(route.reduce(values, abi.MEAN))

    def distances(self) -> Array:
        """From a centre near the mean.

        It starts at one of the values, so that no sum overflows. That one may be an outlier.
        """
        route, src = self.route(), self.wide(self.inputs[0])
        centres = route.reduce(self.on.detach(src), abi.MAX)
        centres = centres + route.reduce(src - route.gather(centres), abi.MEAN)
        return src - route.gather(centres)

    def softmax(self) -> Array:
        shape, dtype = tuple(self.like(0).shape), self.on.wide_dtype(self.spec.dtype)
        spec = self.spec._replace(kind=abi.SOFTMAX, shape=shape, dtype=dtype)
        return self.on.apply("statistic", spec, *self.inputs)

    def over_freedom(self, by_slot: Array) -> Array:
        """Twice the values, over the variance's divisor."""
        counts = self.on.cast(self.route().count(), by_slot.dtype)
        freedom = self.xp.where(counts > self.spec.correction, counts - self.spec.correction, 0)
        return 2 * by_slot / self.xp.where(counts == 0, 1, freedom)
