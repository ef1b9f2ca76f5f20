"""The derivatives of scatter and gather."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from strew import _abi as abi
from strew._derivatives.products import Products, Quotients, suits_quotients
from strew._derivatives.rule import Rule, ties
from strew._dtypes import FLOAT
from strew._framework import Array
from strew._index_map import IndexMap
from strew._specs import ScatterGradients

Scaling = Callable[[Array], Array]
OUT, SRC, INDEX = range(3)


def identity(values: Array) -> Array:
    return values


class Jacobian(NamedTuple):
    """The derivative of a reduction, as three element-wise scalings.

    d result = of_slots(scatter_add(of_updates(d src))) + of_out(d out)
    """

    of_updates: Scaling = identity
    of_slots: Scaling = identity
    of_out: Scaling = identity


class GatherRule(Rule):
    @staticmethod
    def saved_for_backward(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        return (False, True), False

    def index_map(self) -> IndexMap:
        return IndexMap(self.on, self.spec, self.inputs[1], self.like(0).shape, self.spec.shape)

    def jvp(self, tangents: Sequence[Array]) -> Array:
        return self.index_map().gather(tangents[0])

    def vjp(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        return {0: self.index_map().reduce(gradient)}


class ReductionRule(Rule):
    """What the rules of scatter and gather_scatter share: `out`, means, minima and maxima."""

    def includes_out(self) -> bool:
        return self.likes[OUT] is not None and bool(self.spec.include_self)

    def can_fuse(self, gradient: Array) -> bool:
        spec = self.spec
        return (
            spec.reduce != abi.ASSIGN
            and not spec.saturate
            and self.on.format_of("dtype", spec.dtype).kind == FLOAT
            and self.is_untraced(gradient)
        )

    def fused(
        self, call: str, gradient: Array, wanted: Sequence[bool], positions: Sequence[int]
    ) -> dict[int, Array]:
        """Finds the gradients in one native call, which writes them in the order of `positions`."""
        on, spec = self.on, ScatterGradients.of(self.spec, self.includes_out())
        found = {k: on.allocate(self.like(k), gradient) for k in positions if wanted[k]}
        outputs = [found.get(k) for k in positions]
        on.launch_in_place(call, spec, outputs, (gradient, *self.inputs, self.result))
        return found

    def kept_if_empty(self, count: Callable[[], Array]) -> Scaling:
        if self.includes_out():
            return identity
        return lambda values: self.masked(count() == 0, values)

    def mean_jacobian(self, counts: Array) -> Jacobian:
        divisor = counts + int(self.includes_out())

        def share(values: Array) -> Array:
            return self.shared(values, divisor)

        of_out = share if self.includes_out() else self.kept_if_empty(lambda: counts)
        return Jacobian(of_slots=share, of_out=of_out)

    def extreme_jacobian(self, winners: Array, count: Callable[[], Array]) -> Jacobian:
        """`winners` counts the updates that tie with each result."""
        if not self.includes_out():
            return Jacobian(identity, lambda x: self.shared(x, winners), self.kept_if_empty(count))
        out_ties = ties(self.on, self.inputs[OUT], self.result)
        divisor = winners + self.on.cast(out_ties, winners.dtype)
        return Jacobian(
            of_slots=lambda x: self.shared(x, divisor),
            of_out=lambda x: self.masked(out_ties, self.shared(x, divisor)),
        )


class ScatterRule(ReductionRule):
    @staticmethod
    def saved_for_backward(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        extreme = spec.reduce in (abi.MIN, abi.MAX)
        nonlinear = extreme or spec.reduce == abi.MUL
        return (nonlinear, nonlinear or spec.skip_nan, True), extreme

    def index_map(self) -> IndexMap:
        return IndexMap(
            self.on, self.spec, self.inputs[INDEX], self.spec.shape, self.like(SRC).shape
        )

    def jvp(self, tangents: Sequence[Array]) -> Array:
        jacobian = self.jacobian()
        from_out = None if tangents[OUT] is None else jacobian.of_out(tangents[OUT])
        if tangents[SRC] is None:
            return self.total([from_out], self.spec.dtype)
        terms = jacobian.of_updates(tangents[SRC])
        is_last = jacobian.of_slots is identity and from_out is None and terms is tangents[SRC]
        dtype = self.spec.dtype if is_last else self.on.wide_dtype(self.spec.dtype)
        sums = self.index_map().reduce(terms, dtype=dtype)
        return self.total([jacobian.of_slots(sums), from_out], self.spec.dtype)

    def vjp(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        can_fuse = wanted[SRC] and self.can_fuse(gradient)
        if can_fuse and not self.is_quicker_in_steps():
            return self.fused("scatter_gradients", gradient, wanted, (SRC, OUT))
        jacobian = self.jacobian(has_quotients=can_fuse)
        gradients = {}
        if wanted[OUT]:
            gradients[OUT] = self.on.cast(jacobian.of_out(gradient), self.like(OUT).dtype)
        if wanted[SRC]:
            dtype = self.like(SRC).dtype
            by_slot = jacobian.of_slots(gradient)
            # The other reductions only copy or mask this, so it can be rounded now, before the
            # gather makes it large.
            if self.spec.reduce != abi.MUL:
                by_slot = self.on.cast(by_slot, dtype)
            gradients[SRC] = self.on.cast(
                jacobian.of_updates(self.index_map().gather(by_slot)), dtype
            )
        return gradients

    def is_quicker_in_steps(self) -> bool:
        """The fused gradient of a product takes a logarithm of each factor, which a CPU feels."""
        if self.spec.reduce != abi.MUL or self.spec.skip_nan:
            return False
        old = self.inputs[OUT] if self.includes_out() else None
        return suits_quotients(self.on, self.index_map(), self.inputs[SRC], old)

    def jacobian(self, has_quotients: bool = False) -> Jacobian:
        """`has_quotients` says that a product is already known to suit them."""
        index_map, reduce = self.index_map(), self.spec.reduce
        present = ~self.xp.isnan(self.on.widened(self.inputs[SRC])) if self.spec.skip_nan else None

        def count() -> Array:
            return index_map.count(present)

        if reduce == abi.MUL:
            return self.product_jacobian(index_map, present, count, has_quotients)
        mask = present
        if reduce == abi.SUM:
            jacobian = Jacobian(of_out=self.kept_if_empty(count))
        elif reduce == abi.MEAN:
            jacobian = self.mean_jacobian(count())
        elif reduce == abi.ASSIGN:
            mask, last = self.last_updates(index_map, present)
            jacobian = Jacobian(of_out=lambda x: self.masked(last < 0, x))
        else:
            mask = ties(self.on, self.inputs[SRC], index_map.gather(self.on.detach(self.result)))
            mask = mask if present is None else mask & present
            jacobian = self.extreme_jacobian(index_map.count(mask), count)
        return (
            jacobian
            if mask is None
            else jacobian._replace(of_updates=lambda x: self.masked(mask, x))
        )

    def last_updates(self, index_map: IndexMap, present: Array) -> tuple[Array, Array]:
        positions = index_map.positions()
        if present is None:
            index_map = index_map.compact()
        else:
            positions = self.xp.where(present, positions, -1)
        last = index_map.reduce(positions, abi.MAX, fill=-1)
        return (positions >= 0) & (index_map.gather(last) == positions), last

    def product_jacobian(
        self, index_map: IndexMap, present: Array, count: Callable[[], Array], has_quotients: bool
    ) -> Jacobian:
        on, wide = self.on, self.on.wide_dtype(self.spec.dtype)
        factors = on.cast(self.inputs[SRC], wide)
        for mask in (present, index_map.kept()):
            factors = factors if mask is None else self.xp.where(mask, factors, 1)
        old = on.cast(self.inputs[OUT], wide) if self.includes_out() else None
        products = (
            Quotients(index_map, factors, old)
            if has_quotients or suits_quotients(on, index_map, factors, old)
            else Products(on, index_map, factors, old)
        )

        def of_updates(values: Array) -> Array:
            others = products.without_each_update()
            if present is None:
                return on.cast(values, wide) * others
            return self.masked(present, on.cast(values, wide) * self.masked(present, others))

        def of_out(values: Array) -> Array:
            return on.cast(values, wide) * products.without_old()

        return Jacobian(
            of_updates, identity, of_out if self.includes_out() else self.kept_if_empty(count)
        )
