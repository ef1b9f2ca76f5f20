"""The derivatives of scatter and gather."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from strew import _abi as abi
from strew._derivatives.products import Products
from strew._derivatives.route import Route
from strew._derivatives.rule import Rule, ties
from strew._framework import Array

Scaling = Callable[[Array], Array]
OUT, SRC, INDEX = range(3)


def unchanged(values: Array) -> Array:
    return values


class Slopes(NamedTuple):
    """d result = of_slots(sum of of_updates(d src)) + of_out(d out). Each is element-wise."""

    of_updates: Scaling = unchanged
    of_slots: Scaling = unchanged
    of_out: Scaling = unchanged


class GatherRule(Rule):
    @staticmethod
    def reads(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        return (False, True), False

    def route(self) -> Route:
        return Route(self.on, self.spec, self.inputs[1], self.like(0).shape, self.spec.shape)

    def push(self, tangents: Sequence[Array]) -> Array:
        return self.route().gather(tangents[0])

    def pull(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        return {0: self.route().reduce(gradient)}


class ReductionRule(Rule):
    """What scatter and gather_scatter share: the part of `out`, and of means and extremes."""

    def includes_out(self) -> bool:
        return self.likes[OUT] is not None and bool(self.spec.include_self)

    def kept_if_empty(self, count: Callable[[], Array]) -> Scaling:
        if self.includes_out():
            return unchanged
        return lambda values: self.masked(count() == 0, values)

    def mean_slopes(self, counts: Array) -> Slopes:
        divisor = counts + int(self.includes_out())

        def share(values: Array) -> Array:
            return self.shared(values, divisor)

        of_out = share if self.includes_out() else self.kept_if_empty(lambda: counts)
        return Slopes(of_slots=share, of_out=of_out)

    def extreme_slopes(self, winners: Array, count: Callable[[], Array]) -> Slopes:
        """`winners` counts the updates that tie with each result."""
        if not self.includes_out():
            return Slopes(unchanged, lambda x: self.shared(x, winners), self.kept_if_empty(count))
        out_ties = ties(self.on, self.inputs[OUT], self.result)
        divisor = winners + self.on.cast(out_ties, winners.dtype)
        return Slopes(
            of_slots=lambda x: self.shared(x, divisor),
            of_out=lambda x: self.masked(out_ties, self.shared(x, divisor)),
        )


class ScatterRule(ReductionRule):
    @staticmethod
    def reads(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        extreme = spec.reduce in (abi.MIN, abi.MAX)
        nonlinear = extreme or spec.reduce == abi.MUL
        return (nonlinear, nonlinear or spec.skip_nan, True), extreme

    def route(self) -> Route:
        return Route(self.on, self.spec, self.inputs[INDEX], self.spec.shape, self.like(SRC).shape)

    def push(self, tangents: Sequence[Array]) -> Array:
        slopes = self.slopes()
        from_out = None if tangents[OUT] is None else slopes.of_out(tangents[OUT])
        if tangents[SRC] is None:
            return self.total([from_out], self.spec.dtype)
        terms = slopes.of_updates(tangents[SRC])
        is_last = slopes.of_slots is unchanged and from_out is None and terms is tangents[SRC]
        dtype = self.spec.dtype if is_last else self.on.wide_dtype(self.spec.dtype)
        sums = self.route().reduce(terms, dtype=dtype)
        return self.total([slopes.of_slots(sums), from_out], self.spec.dtype)

    def pull(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        slopes = self.slopes()
        gradients = {}
        if wanted[OUT]:
            gradients[OUT] = self.on.cast(slopes.of_out(gradient), self.like(OUT).dtype)
        if wanted[SRC]:
            dtype = self.like(SRC).dtype
            by_slot = slopes.of_slots(gradient)
            # The others only select among the updates, so they can round before the large step.
            if self.spec.reduce != abi.MUL:
                by_slot = self.on.cast(by_slot, dtype)
            gradients[SRC] = self.on.cast(slopes.of_updates(self.route().gather(by_slot)), dtype)
        return gradients

    def slopes(self) -> Slopes:
        route, reduce = self.route(), self.spec.reduce
        present = ~self.xp.isnan(self.on.widened(self.inputs[SRC])) if self.spec.skip_nan else None

        def count() -> Array:
            return route.count(present)

        if reduce == abi.MUL:
            return self.product_slopes(route, present, count)
        mask = present
        if reduce == abi.SUM:
            slopes = Slopes(of_out=self.kept_if_empty(count))
        elif reduce == abi.MEAN:
            slopes = self.mean_slopes(count())
        elif reduce == abi.ASSIGN:
            mask, last = self.last_updates(route, present)
            slopes = Slopes(of_out=lambda x: self.masked(last < 0, x))
        else:
            mask = ties(self.on, self.inputs[SRC], route.gather(self.on.detach(self.result)))
            mask = mask if present is None else mask & present
            slopes = self.extreme_slopes(route.count(mask), count)
        return (
            slopes if mask is None else slopes._replace(of_updates=lambda x: self.masked(mask, x))
        )

    def last_updates(self, route: Route, present: Array) -> tuple[Array, Array]:
        positions = route.positions()
        if present is None:
            route = route.thin()
        else:
            positions = self.xp.where(present, positions, -1)
        last = route.reduce(positions, abi.MAX, fill=-1)
        return (positions >= 0) & (route.gather(last) == positions), last

    def product_slopes(self, route: Route, present: Array, count: Callable[[], Array]) -> Slopes:
        on, wide = self.on, self.on.wide_dtype(self.spec.dtype)
        factors = on.cast(self.inputs[SRC], wide)
        for mask in (present, route.placed()):
            factors = factors if mask is None else self.xp.where(mask, factors, 1)
        old = on.cast(self.inputs[OUT], wide) if self.includes_out() else None
        products = Products(on, route, factors, old)

        def of_updates(values: Array) -> Array:
            slopes = products.without_each_update()
            if present is None:
                return on.cast(values, wide) * slopes
            return self.masked(present, on.cast(values, wide) * self.masked(present, slopes))

        def of_out(values: Array) -> Array:
            return on.cast(values, wide) * products.without_old()

        return Slopes(
            of_updates, unchanged, of_out if self.includes_out() else self.kept_if_empty(count)
        )
