"""Runs an op on plain tensors without PyTorch's dispatcher, which costs more than a small op."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from strew._derivatives import RULES
from strew._framework import Array
from strew._kernels import ACCUMULATING, KERNELS
from strew.torch import _loaded_plans
from strew.torch._autograd import Call
from strew.torch._eager import EAGER
from strew.torch._state import (
    can_record_write,
    increment_version,
    is_profiled,
    may_have_saving_hooks,
    profiler_event,
)


def run(op: str, spec: Any, arrays: Sequence[Array]) -> Any:
    """Runs an op that needs no gradient."""
    result = _launch(op, spec, arrays)
    if op in ACCUMULATING and arrays[0] is not None:
        increment_version((arrays[0],))
    elif op == "plan":
        _loaded_plans.mark_valid(result)
    return result


def can_record(op: str, spec: Any, arrays: Sequence[Array]) -> bool:
    """Whether `record` applies. It writes any `out` in place, where the custom op takes a copy."""
    out = arrays[0] if op in ACCUMULATING else None
    if out is None or op not in RULES:
        return op in RULES
    (needs_old, *_), needs_result = RULES[op].saved_for_backward(spec, (True,) * len(arrays))
    return not (needs_old or needs_result) and can_record_in_place(out, arrays[1:])


def can_record_in_place(out: Array, inputs: Sequence[Array]) -> bool:
    """Whether autograd can record a write to `out`, and then save the other inputs."""
    if not can_record_write(out):
        return False
    # Autograd saves the inputs after the write. If that could fail, or stop a checkpoint's second
    # run, the write must not have happened.
    return not may_have_saving_hooks() and not any(
        x is not None and (x.is_inference() or _share_memory(x, out)) for x in inputs
    )


def _share_memory(a: Array, b: Array) -> bool:
    first, second = a.untyped_storage(), b.untyped_storage()
    return bool(-first.nbytes() < first.data_ptr() - second.data_ptr() < second.nbytes())


def record(op: str, spec: Any, arrays: Sequence[Array]) -> Any:
    """Runs an op, and adds it to autograd's graph."""
    return _APPLIERS[op](Call(op, spec), *arrays)


def applier(function: Any) -> Callable[..., Any]:
    """A Function's `apply`, without the part in Python, which only serves torch.func."""
    return super(torch.autograd.Function, function).apply  # type: ignore[no-any-return]


def launch(call: str, spec: Any, arrays: list[Array], inputs: list[Array]) -> None:
    """Makes one native call. A profile shows it with the `inputs` of its custom op."""
    if not is_profiled():
        return EAGER.run(call, spec, arrays)
    with profiler_event(f"strew::{call}", inputs):
        return EAGER.run(call, spec, arrays)


def _launch(op: str, spec: Any, arrays: Sequence[Array]) -> Any:
    if not is_profiled():
        return KERNELS[op](EAGER, spec, *arrays)
    with profiler_event(f"strew::{op}", list(arrays)):
        return KERNELS[op](EAGER, spec, *arrays)


class _Function(torch.autograd.Function):
    # A separate setup_context would make each call inspect the signature of `forward`.
    @staticmethod
    def forward(ctx: Any, call: Call, *arrays: Array) -> Any:
        result = _launch(call.op, call.spec, arrays)
        if result is arrays[0]:
            ctx.mark_dirty(result)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*call.to_save(ctx, arrays, result, ctx.needs_input_grad[1:]))
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Array, *_: Array) -> tuple[Array, ...]:
        return None, *ctx.call.gradients(ctx, gradient, ctx.needs_input_grad[1:])


# Each op has a class of its own, because its name is what profiles and `grad_fn` show.
_APPLIERS = {
    op: applier(type(f"Strew{op.title().replace('_', '')}", (_Function,), {})) for op in RULES
}
