"""Gives PyTorch the derivative rules."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import torch

from strew._derivatives import RULES
from strew._derivatives.rule import Rule
from strew._framework import Array, Framework, ShapeDtype
from strew.torch._ops import LIBRARY, OPS, Op


def bare_apply(function: Any) -> Callable[..., Any]:
    """A Function's `apply`, without the part in Python, which only serves torch.func."""
    return super(torch.autograd.Function, function).apply  # type: ignore[no-any-return]


def likes_of(arrays: Sequence[Array]) -> list[ShapeDtype | None]:
    return [None if x is None else ShapeDtype(x.shape, x.dtype) for x in arrays]


def to_save(
    rule: type[Rule], spec: Any, arrays: Sequence[Array], output: Any, wanted: Sequence[bool]
) -> list[Array]:
    """The inputs and then the result, with None for each that the wanted gradients do not need."""
    inputs, result = rule.saved_for_backward(spec, wanted)
    kept = [x if is_read else None for x, is_read in zip(arrays, inputs, strict=True)]
    kept.append((output[0] if isinstance(output, tuple) else output) if result else None)
    return kept


class Call:
    """One call of an op. It is an object, so that torch.func does not look inside the spec."""

    on: ClassVar[Framework]  # The rules make their own calls through it. `register` sets it.

    def __init__(self, op: str, spec: Any) -> None:
        self.op = op
        self.spec = spec

    def to_save(
        self, ctx: Any, arrays: Sequence[Array], output: Any, wanted: Sequence[bool]
    ) -> Any:
        """Notes the call in `ctx`, and returns the tensors that its rule will need."""
        ctx.call = self
        ctx.likes = likes_of(arrays)
        return to_save(RULES[self.op], self.spec, arrays, output, wanted)

    def rule(self, ctx: Any) -> Rule:
        *inputs, result = ctx.saved_tensors
        return RULES[self.op](self.on, self.spec, inputs, ctx.likes, result)

    def gradients(self, ctx: Any, gradient: Array, wanted: Sequence[bool]) -> list[Array]:
        gradient_in = {} if gradient is None else self.rule(ctx).vjp(gradient, wanted)
        return [gradient_in.get(position) for position in range(len(wanted))]


def register(on: Framework) -> None:
    Call.on = on
    for op in OPS:
        if op.name in RULES:
            _register(op)


def _register(op: Op) -> None:
    def set_up(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        spec, arrays = op.split(inputs)
        ctx.save_for_backward(
            *Call(op.name, spec).to_save(ctx, arrays, output, ctx.needs_input_grad)
        )

    def backward(ctx: Any, gradient: Array, *_: Array) -> tuple[Array, ...]:
        return tuple(ctx.call.gradients(ctx, gradient, ctx.needs_input_grad))

    torch.library.register_autograd(
        f"strew::{op.name}", backward, setup_context=set_up, lib=LIBRARY
    )


class Transformable(torch.autograd.Function):
    """Gives the same rules to torch.func and forward mode, which ignore `register_autograd`."""

    generate_vmap_rule = True

    @staticmethod
    def forward(call: Call, *arrays: Array) -> Any:
        return getattr(torch.ops.strew, call.op).default(*arrays, *call.spec)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        call, *arrays = inputs
        kept = call.to_save(ctx, arrays, output, [True] * len(arrays))
        ctx.save_for_backward(*kept)
        ctx.save_for_forward(*kept)
        ctx.set_materialize_grads(False)
        if isinstance(output, tuple):
            ctx.mark_non_differentiable(output[1])

    @staticmethod
    def backward(ctx: Any, gradient: Array, *_: Array) -> tuple[Array, ...]:
        return None, *ctx.call.gradients(ctx, gradient, ctx.needs_input_grad[1:])

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Array) -> Any:
        tangent = ctx.call.rule(ctx).jvp(tangents)
        return (tangent, None) if ctx.call.op == "scatter_arg" else tangent


def apply_under_transform(op: str, spec: Any, arrays: Sequence[Array]) -> Any:
    return Transformable.apply(Call(op, spec), *arrays)
