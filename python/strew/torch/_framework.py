"""Runs each call on tensors directly, or through its custom op if PyTorch needs to see it."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.compiler import is_compiling

from strew._derivatives import RULES
from strew._framework import Array
from strew._kernels import ACCUMULATING
from strew.torch import (
    _autograd,
    _containers,
    _direct,
    _fast_path,
    _lowering,
    _tracing,
    _vmap,
)
from strew.torch._eager import launch
from strew.torch._state import (
    are_plain,
    can_skip_dispatcher,
    has_transforms,
    increment_version,
    is_in_forward_mode,
    is_intercepted,
    is_jit_tracing,
    is_read_only,
    is_transformed,
)
from strew.torch._tensors import Tensors


class Torch(Tensors):
    scatter_fast_path = staticmethod(_fast_path.scatter)
    gather_fast_path = staticmethod(_fast_path.gather)
    messages_fast_path = staticmethod(_fast_path.gather_scatter)
    bags_fast_path = staticmethod(_fast_path.gather_reduce)

    def launch_in_place(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> None:
        if is_compiling():
            torch.compiler.disable(self.launch_in_place)(call, spec, outputs, inputs)
        elif is_jit_tracing():
            raise ValueError("torch.jit.trace cannot record an atomic: call it outside the trace")
        elif are_plain((*outputs, *inputs)):
            arrays = [*outputs, *inputs]
            launch(call, spec, arrays, arrays)
            increment_version([x for x in outputs if x is not None])
        else:
            raise ValueError("array and value must be plain tensors that need no gradient")

    def can_launch_in_place(self, out: Array, inputs: Sequence[Array]) -> bool:
        if not can_skip_dispatcher((out, *inputs)):
            return False
        return out is None or not is_read_only(out)

    def is_free_to_read(self, array: Array) -> bool:
        return self.can_launch_in_place(None, (array,)) and array.is_cpu

    def read_integer(self, compute: Callable[[], Array], beside: Array, instead: str) -> int:
        if not is_compiling() and is_jit_tracing():
            # The size stays a tensor, so that each run of the trace computes it again.
            return compute().to("cpu", torch.long)  # type: ignore[no-any-return]
        return super().read_integer(compute, beside, instead)

    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        out = arrays[0] if op in ACCUMULATING else None
        compiling = is_compiling()
        if not (compiling or is_intercepted()) and (out is None or not is_read_only(out)):
            if are_plain(arrays):
                return _direct.run(op, spec, arrays)
            if op in RULES and are_plain(arrays, may_need_gradient=True):
                return _direct.record(op, spec, arrays)

        # The gradient may need the old values, which are about to be overwritten.
        if (
            out is not None
            and op in RULES
            and RULES[op].saved_for_backward(spec, (True,) * len(arrays))[0][0]
        ):
            arrays = (out.clone(), *arrays[1:])
        if (compiling or is_jit_tracing()) and torch.onnx.is_in_onnx_export():
            result = _lowering.in_aten(op, spec, arrays)
        elif op in RULES and not compiling and is_transformed():
            result = _autograd.apply_under_transform(op, spec, arrays)
        elif op in RULES and has_transforms():
            from strew.torch._compiled import apply_under_transform

            result = apply_under_transform(op, *arrays, *spec)
        elif op in RULES and is_in_forward_mode():
            # A compiled op would silently drop the tangents.
            result = torch.compiler.disable(_autograd.apply_under_transform)(op, spec, arrays)
        elif not compiling and is_jit_tracing():
            result = _tracing.record(getattr(torch.ops.strew, op).default, *arrays, *spec)
        else:
            result = getattr(torch.ops.strew, op).default(*arrays, *spec)
        if out is None:
            return result
        return (out.copy_(result[0]), result[1]) if op == "scatter_arg" else out.copy_(result)


TORCH = Torch()
_autograd.register(TORCH)
_vmap.register()
_containers.register()
