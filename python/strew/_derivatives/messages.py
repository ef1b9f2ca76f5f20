"""The derivatives of gather_scatter, none of which stores the messages.

A weighted sum of messages is a sparse-dense matrix product (SpMM). Its gradient for `src` is the
SpMM of the transposed matrix, and its gradient for the weights is a sampled dense-dense matrix
product (SDDMM).

The op `contract` computes all three. Each message has three sides: its slot, its source and the
update itself. `contract` multiplies the factors on two sides, and sums the products into the third.
So the derivatives of a `contract` are `contract`s into its other two sides. An eager backward pass
gets all its gradients from one call.
"""

from collections.abc import Sequence
from typing import Any

from strew import _abi as abi
from strew import _specs as specs
from strew._derivatives.rule import Rule
from strew._derivatives.scatter import OUT, SRC, Jacobian, ReductionRule, identity
from strew._framework import Array, Framework, ShapeDtype
from strew._index_map import IndexMap
from strew._specs import Contract

INDEX, SRC_INDEX, WEIGHTS = range(2, 5)


def _bits(on: Framework, dtype: Any) -> int:
    return on.format_of("array", dtype).bits


class Messages:
    def __init__(
        self, on: Framework, spec: Contract, indices: Sequence[Array], winners_of: Sequence[Array]
    ) -> None:
        self.on = on
        self.spec = spec
        self.indices = indices
        self.winners_of = winners_of

    def contract(self, side: int, factors: Sequence[Array], like: ShapeDtype) -> Array:
        """The result has the dtype of `like`, or a wider one."""
        on, best = self.on, self.winners_of[0]
        factors = [None if k == side else factor for k, factor in enumerate(factors)]
        dtype = like.dtype
        for x in factors[: abi.SIDE_UPDATE]:
            if x is not None and _bits(on, x.dtype) > _bits(on, dtype):
                dtype = x.dtype
        if best is not None:
            dtype = on.wide_dtype(best.dtype)
        elif side == abi.SIDE_UPDATE:
            dtype = on.wide_dtype(dtype)
        spec = specs.replaced(self.spec, side=side, shape=tuple(like.shape), dtype=dtype)
        return on.apply("contract", spec, *factors, *self.indices, *self.winners_of)


class ContractRule(Rule):
    @staticmethod
    def saved_for_backward(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        others_wanted = [any(wanted[k] for k in range(3) if k != side) for side in range(3)]
        return (*others_wanted, *[True] * 5), False

    def contract(self, side: int, replaced: int, values: Array, like: ShapeDtype) -> Array:
        factors = [values if k == replaced else self.inputs[k] for k in range(3)]
        messages = Messages(self.on, self.spec, self.inputs[3:5], self.inputs[5:])
        return self.on.cast(messages.contract(side, factors, like), like.dtype)

    def jvp(self, tangents: Sequence[Array]) -> Array:
        like = ShapeDtype(self.spec.shape, self.spec.dtype)
        sides = [k for k in range(3) if tangents[k] is not None]
        terms = [self.contract(self.spec.side, k, tangents[k], like) for k in sides]
        return self.total(terms, like.dtype)

    def vjp(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        sides = [k for k in range(3) if wanted[k]]
        return {k: self.contract(k, self.spec.side, gradient, self.like(k)) for k in sides}


class GatherScatterRule(ReductionRule):
    @staticmethod
    def saved_for_backward(spec: Any, wanted: Sequence[bool]) -> tuple[Sequence[bool], bool]:
        extreme = spec.reduce in (abi.MIN, abi.MAX)
        return (extreme, extreme or wanted[WEIGHTS], True, True, True), extreme

    def jvp(self, tangents: Sequence[Array]) -> Array:
        messages = self.messages()
        jacobian = self.jacobian(messages)
        src, weights = self.inputs[SRC], self.inputs[WEIGHTS]
        is_last = jacobian.of_slots is identity and sum(t is not None for t in tangents) == 1
        dtype = self.spec.dtype if is_last else self.on.wide_dtype(self.spec.dtype)
        like = ShapeDtype(self.spec.shape, dtype)
        sums = []
        if tangents[SRC] is not None:
            sums.append(messages.contract(abi.SIDE_SLOT, (None, tangents[SRC], weights), like))
        if tangents[WEIGHTS] is not None:
            sums.append(messages.contract(abi.SIDE_SLOT, (None, src, tangents[WEIGHTS]), like))
        from_messages = jacobian.of_slots(self.total(sums, dtype)) if sums else None
        from_out = None if tangents[OUT] is None else jacobian.of_out(tangents[OUT])
        return self.total([from_messages, from_out], self.spec.dtype)

    def vjp(self, gradient: Array, wanted: Sequence[bool]) -> dict[int, Array]:
        if wanted[SRC] and gradient.dtype == self.like(SRC).dtype and self.can_fuse(gradient):
            return self.fused("gather_scatter_gradients", gradient, wanted, (SRC, OUT, WEIGHTS))
        messages = self.messages()
        jacobian = self.jacobian(messages)
        by_slot = jacobian.of_slots(gradient)
        # A share may be too small for any other narrow float, where the sum of many is not.
        if self.on.format_of("dtype", self.spec.dtype).name == "bfloat16":
            by_slot = self.on.cast(by_slot, self.spec.dtype)
        factors = (by_slot, self.inputs[SRC], self.inputs[WEIGHTS])
        gradients = {OUT: jacobian.of_out(gradient)} if wanted[OUT] else {}
        for position, side in ((SRC, abi.SIDE_SOURCE), (WEIGHTS, abi.SIDE_UPDATE)):
            if wanted[position]:
                gradients[position] = messages.contract(side, factors, self.like(position))
        return {k: self.on.cast(values, self.like(k).dtype) for k, values in gradients.items()}

    def messages(self) -> Messages:
        spec, index, src_index = self.spec, self.inputs[INDEX], self.inputs[SRC_INDEX]
        if src_index is None:
            src_index = self.on.arange(spec.updates, index)
        form = spec.form
        if form == abi.INDEX_FAN_IN:
            index = self.on.bag_numbers(spec.updates, spec.shape[spec.dim], index)
            form = abi.INDEX_TENSOR
        elif form == abi.INDEX_OFFSETS:
            grouping = specs.Grouping(form, spec.bounds, spec.updates, spec.shape[spec.dim])
            index, form = self.on.apply("plan", grouping, index), abi.INDEX_PLAN
        winners_of: Sequence[Array] = (None, None, None)
        if spec.reduce in (abi.MIN, abi.MAX):
            given = (self.result, self.inputs[SRC], self.inputs[WEIGHTS])
            winners_of = [None if x is None else self.on.detach(x) for x in given]
        contract = Contract(
            dim=spec.dim,
            form=form,
            bounds=spec.bounds,
            exact=spec.exact,
            side=abi.SIDE_SLOT,
            src_form=spec.src_form,
            updates=spec.updates,
            slots=spec.shape[spec.dim],
            sources=self.like(SRC).shape[spec.dim],
            shape=spec.shape,
            dtype=spec.dtype,
        )
        return Messages(self.on, contract, (index, src_index), winners_of)

    def jacobian(self, messages: Messages) -> Jacobian:
        if self.spec.reduce == abi.SUM:
            return Jacobian(of_out=self.kept_if_empty(lambda: self.count(messages)))
        if self.spec.reduce == abi.MEAN:
            return self.mean_jacobian(self.count(messages))
        winners = messages.contract(
            abi.SIDE_SLOT, (None,) * 3, ShapeDtype(self.spec.shape, self.spec.dtype)
        )
        return self.extreme_jacobian(winners, lambda: self.count(messages))

    def count(self, messages: Messages) -> Array:
        """Counts each slot's messages, leaving out those that either index drops."""
        spec, (index, src_index) = self.spec._replace(form=messages.spec.form), messages.indices
        update_shape = specs.resized(spec.shape, spec.dim, spec.updates)
        source_spec = spec._replace(form=spec.src_form)
        sources = IndexMap(self.on, source_spec, src_index, self.like(SRC).shape, update_shape)
        return (
            IndexMap(self.on, spec, index, spec.shape, update_shape).compact().count(sources.kept())
        )
