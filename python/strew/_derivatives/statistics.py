"""The derivatives of softmax, logsumexp and variance.

A mean is rounded at the scale of its terms, which may be far larger than their differences. So
after subtracting a mean, these rules subtract the mean of what is left, which removes that error.
"""

from collections.abc import Sequence
from typing import Any

from strew import _abi as abi
from strew._derivatives.rule import Rule
from strew._framework import Array
from strew._index_map import IndexMap
from strew._specs import resized


class StatisticRule(Rule):
    @staticmethod
    def saved_for_backward(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        is_softmax = spec.kind in (abi.SOFTMAX, abi.LOG_SOFTMAX)
        return (not is_softmax, True), is_softmax

    def jvp(self, tangents: Sequence[Array]) -> Array:
        index_map, tangent_out = self.index_map(), self.wide(tangents[0])
        if self.spec.kind == abi.SOFTMAX:
            tangent_out = self.through_softmax(tangent_out)
        elif self.spec.kind == abi.LOG_SOFTMAX:
            softmax = self.xp.exp(self.wide(self.result))
            tangent_out = self.minus_weighted_mean(self.only_kept(tangent_out), softmax)
            tangent_out = self.minus_weighted_mean(tangent_out, softmax)
        elif self.spec.kind == abi.LOGSUMEXP:
            tangent_out = index_map.reduce(tangent_out * self.softmax())
        else:
            deviations = self.only_kept(self.minus_mean(self.distances()))
            tangent_out = self.times_two_over_divisor(
                index_map.reduce(self.minus_mean(tangent_out) * deviations)
            )
        return self.on.cast(tangent_out, self.spec.dtype)

    def vjp(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        if self.is_untraced(gradient):
            src, index = self.inputs
            of_src = self.on.allocate(self.like(0), gradient)
            inputs = (gradient, self.result if src is None else src, index)
            self.on.launch_in_place("statistic_gradient", self.spec, (of_src,), inputs)
            return {0: of_src}
        index_map, gradient = self.index_map(), self.wide(gradient)
        if self.spec.kind == abi.SOFTMAX:
            gradient_in = self.through_softmax(gradient)
        elif self.spec.kind == abi.LOG_SOFTMAX:
            totals = index_map.gather(index_map.reduce(gradient))
            gradient_in = self.only_kept(gradient - self.xp.exp(self.wide(self.result)) * totals)
        elif self.spec.kind == abi.LOGSUMEXP:
            gradient_in = index_map.gather(gradient) * self.softmax()
        else:
            scaled = index_map.gather(self.times_two_over_divisor(gradient)) * self.distances()
            gradient_in = self.only_kept(self.minus_mean(scaled))
        return {0: self.on.cast(gradient_in, self.like(0).dtype)}

    def index_map(self) -> IndexMap:
        shape = self.like(0).shape
        slot_shape = resized(shape, self.spec.dim, self.spec.slots)
        return IndexMap(self.on, self.spec, self.inputs[1], slot_shape, shape)

    def wide(self, values: Array) -> Array:
        return self.on.cast(values, self.on.wide_dtype(self.spec.dtype))

    def only_kept(self, by_update: Array) -> Array:
        kept = self.index_map().kept()
        return by_update if kept is None else self.masked(kept, by_update)

    def through_softmax(self, values: Array) -> Array:
        """Multiplies by the Jacobian of softmax.

        That matrix is symmetric. These steps are symmetric too, so they are just as accurate when
        JAX transposes them.
        """
        index_map, softmax = self.index_map(), self.wide(self.result)
        terms = softmax * self.minus_weighted_mean(self.only_kept(values), softmax)
        return terms - softmax * index_map.gather(index_map.reduce(terms))

    def minus_weighted_mean(self, values: Array, weights: Array) -> Array:
        index_map = self.index_map()
        return values - index_map.gather(index_map.reduce(weights * values))

    def minus_mean(self, values: Array) -> Array:
        index_map = self.index_map()
        return values - index_map.gather(index_map.reduce(values, abi.MEAN))

    def distances(self) -> Array:
        """Returns each value's distance from a centre near its slot's mean.

        The centre starts at the slot's maximum, so that no sum overflows. The maximum may be an
        outlier, so the centre then moves by the mean distance.
        """
        index_map, src = self.index_map(), self.wide(self.inputs[0])
        centres = index_map.reduce(self.on.detach(src), abi.MAX)
        centres = centres + index_map.reduce(src - index_map.gather(centres), abi.MEAN)
        return src - index_map.gather(centres)

    def softmax(self) -> Array:
        shape, dtype = tuple(self.like(0).shape), self.on.wide_dtype(self.spec.dtype)
        spec = self.spec._replace(kind=abi.SOFTMAX, shape=shape, dtype=dtype)
        return self.on.apply("statistic", spec, *self.inputs)

    def times_two_over_divisor(self, by_slot: Array) -> Array:
        """Returns twice the values, divided by each slot's count less the correction."""
        counts = self.on.cast(self.index_map().count(), by_slot.dtype)
        freedom = self.xp.where(counts > self.spec.correction, counts - self.spec.correction, 0)
        return 2 * by_slot / self.xp.where(counts == 0, 1, freedom)
