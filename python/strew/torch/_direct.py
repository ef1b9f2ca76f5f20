"""Runs an op on plain tensors without PyTorch's dispatcher, which costs more than a small op."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from strew import _abi as abi
from strew._derivatives import RULES
from strew._framework import Array
from strew._kernels import ACCUMULATING, KERNELS
from strew.torch import _linear, _loaded_plans
from strew.torch._autograd import Call, bare_apply, likes_of, to_save
from strew.torch._eager import EagerTensors, launch
from strew.torch._state import (
    can_record_write,
    can_skip_dispatcher,
    increment_version,
    is_profiled,
    may_have_saving_hooks,
    profiler_event,
)


class Direct(EagerTensors):
    """For a backward pass whose tensors are known to be plain, so that no step asks again."""

    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        if not is_profiled():
            return KERNELS[op](self, spec, *arrays)
        with profiler_event(f"strew::{op}", list(arrays)):
            return KERNELS[op](self, spec, *arrays)

    def launch_in_place(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> None:
        arrays = [*outputs, *inputs]
        launch(call, spec, arrays, arrays)

    def can_launch_in_place(self, out: Array, inputs: Sequence[Array]) -> bool:
        return True

    def is_free_to_read(self, array: Array) -> bool:
        return bool(array.is_cpu)


DIRECT = Direct()


def run(op: str, spec: Any, arrays: Sequence[Array]) -> Any:
    """Runs an op that needs no gradient."""
    result = DIRECT.apply(op, spec, *arrays)
    if op in ACCUMULATING and arrays[0] is not None:
        increment_version((arrays[0],))
    elif op == "plan":
        _loaded_plans.mark_valid(result)
    return result


def record(op: str, spec: Any, arrays: Sequence[Array]) -> Any:
    """Runs an op that has a rule, and adds it to autograd's graph."""
    if op == "gather":
        return _linear.record_gather(spec, *arrays)
    out = arrays[0]
    if (
        op == "scatter"
        and spec.reduce == abi.SUM
        and not spec.skip_nan
        and spec.dtype is arrays[1].dtype
        and (out is None or (spec.include_self and _can_record_in_place(out, arrays[1:])))
    ):
        return _linear.record_sum(spec, *arrays)
    if out is None or op not in ACCUMULATING:
        return _APPLIERS[op](spec, False, *arrays)
    (needs_old, *_), needs_result = RULES[op].saved_for_backward(spec, (True,) * len(arrays))
    if not (needs_old or needs_result) and _can_record_in_place(out, arrays[1:]):
        return _APPLIERS[op](spec, False, *arrays)
    # The gradient needs values that this call, or a later one, would overwrite.
    result = _APPLIERS[op](spec, True, out.clone() if needs_old else out, *arrays[1:])
    return (out.copy_(result[0]), result[1]) if op == "scatter_arg" else out.copy_(result)


def _can_record_in_place(out: Array, inputs: Sequence[Array]) -> bool:
    """Whether autograd can record a write to `out`, and then save the other inputs."""
    # Autograd saves the inputs after the write. If that could fail, or stop a checkpoint's second
    # run, the write must not have happened.
    if not can_record_write(out) or may_have_saving_hooks():
        return False
    written = out.untyped_storage()
    begin = written.data_ptr()
    end = begin + written.nbytes()
    for x in inputs:
        if x is not None:
            read = x.untyped_storage()
            if x.is_inference() or begin - read.nbytes() < read.data_ptr() < end:
                return False
    return True


def _applier(op: str) -> Callable[..., Any]:
    rule = RULES[op]

    # A separate setup_context would make each call inspect the signature of `forward`.
    def forward(ctx: Any, spec: Any, copies_out: bool, *arrays: Array) -> Any:
        if copies_out:
            out = arrays[0].clone(memory_format=torch.contiguous_format)
            result = DIRECT.apply(op, spec, out, *arrays[1:])
        elif (result := DIRECT.apply(op, spec, *arrays)) is arrays[0]:
            ctx.mark_dirty(result)
        ctx.set_materialize_grads(False)
        ctx.call = spec, likes_of(arrays)
        ctx.save_for_backward(*to_save(rule, spec, arrays, result, ctx.needs_input_grad[2:]))
        return result

    def backward(ctx: Any, gradient: Array, *_: Array) -> tuple[Array, ...]:
        spec, likes = ctx.call
        gradients = {}
        if gradient is not None:
            saved = ctx.saved_tensors
            is_plain = can_skip_dispatcher((gradient, *saved))
            derivative = rule(DIRECT if is_plain else Call.on, spec, saved[:-1], likes, saved[-1])
            gradients = derivative.vjp(gradient, ctx.needs_input_grad[2:])
        return None, None, *map(gradients.get, range(len(likes)))

    # Each op has a class of its own, because its name is what profiles and `grad_fn` show.
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    name = f"Strew{op.title().replace('_', '')}"
    return bare_apply(type(name, (torch.autograd.Function,), methods))


_APPLIERS = {op: _applier(op) for op in RULES if op != "gather"}
