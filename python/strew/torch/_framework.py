"""Sends each call on tensors straight to its kernel, or if anything is watching, to its op."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torch.utils import _pytree

from strew import _abi as abi
from strew import _pytrees
from strew import _specs as specs
from strew._arguments import REDUCTIONS
from strew._derivatives import RULES
from strew._framework import Array
from strew._kernels import ACCUMULATING
from strew._options import DEFAULTS
from strew.torch import _autograd, _loaded_plans, _lowering, _tracing, _vmap
from strew.torch._state import (
    are_plain,
    has_transforms,
    is_deterministic,
    is_in_forward_mode,
    is_jit_tracing,
    is_locked,
    is_profiled,
    is_transformed,
    is_unobserved,
    is_watched,
    mark_changed,
    profiler_event,
)
from strew.torch._tensors import EAGER, Tensors

_INDEX_DTYPES = (torch.int64, torch.int32)
_REAL_DTYPES = frozenset(dtype for dtype in Tensors.formats if not dtype.is_complex)
# The numbers of a scatter with no options, by dim, reduction and whether it has `out`.
_PLAIN_SPECS = {
    (dim, name, has_out): specs.plain_scatter(
        specs.Gather(dim, abi.INDEX_TENSOR, abi.BOUNDS_ERROR, False, ()), (), None, reduce
    )._replace(fill_kind=abi.FILL_NONE if has_out else abi.FILL_INTEGER)
    for dim in range(abi.MAX_RANK)
    for name, reduce in REDUCTIONS.items()
    for has_out in (False, True)
    if reduce != abi.MUL
}


class Torch(Tensors):
    def scatter_plainly(
        self,
        src: Array,
        index: Any,
        dim: Any,
        dim_size: Any,
        reduce: Any,
        out: Array,
        options: Mapping[str, Any],
    ) -> Array:
        """Leaves the checks of shapes to the native side: in Python they outlast a small op."""
        if (
            is_compiling()
            or (options and not options.items() <= DEFAULTS.items())
            or is_watched()
            or is_profiled()
            or is_deterministic()
            or type(src) is not Tensor
            or type(index) is not Tensor
            or type(dim) is not int
            or type(reduce) is not str
            or index.dtype not in _INDEX_DTYPES
            or (dtype := src.dtype) not in _REAL_DTYPES
            or (src.requires_grad and torch.is_grad_enabled())
            or src.is_neg()
            or index.is_neg()
            or not (src.is_cuda or src.is_cpu)
        ):
            return None
        rank = src.ndim
        axis = dim + rank if dim < 0 else dim
        spec = _PLAIN_SPECS.get((axis, reduce, out is not None))
        if spec is None or axis >= rank:
            return None
        if out is None:
            if type(dim_size) is not int or not 0 <= dim_size <= abi.MAX_SLOTS:
                return None
        elif (
            dim_size is not None
            or type(out) is not Tensor
            or out.dtype is not dtype
            or out.requires_grad
            or out.is_neg()
            or is_locked(out)
        ):
            return None
        result = out
        try:
            if out is None:
                result = src.new_empty(specs.resized(src.shape, axis, dim_size))
            EAGER.run("scatter", spec, [result, None, src, index])
        except Exception:
            # A tensor that has no memory fails before anything runs, so it is only looked for now.
            if are_plain((src, index, out)):
                raise
            return None
        if out is not None:
            mark_changed((out,))
        return result

    def launch_in_place(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> None:
        if is_compiling():
            torch.compiler.disable(self.launch_in_place)(call, spec, outputs, inputs)
        elif is_jit_tracing():
            raise ValueError("torch.jit.trace cannot record an atomic: call it outside the trace")
        elif are_plain((*outputs, *inputs)):
            with profiler_event(f"strew::{call}", [*outputs, *inputs]):
                EAGER.launch(call, spec, outputs, inputs)
            mark_changed(outputs)
        else:
            raise ValueError("array and value must be plain tensors that need no gradient")

    def read_integer(self, compute: Callable[[], Array], beside: Array, instead: str) -> int:
        if not is_compiling() and is_jit_tracing():
            # As a tensor, it is found again by each run of the trace.
            return compute().to("cpu", torch.long)  # type: ignore[no-any-return]
        return super().read_integer(compute, beside, instead)

    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        out = arrays[0] if op in ACCUMULATING else None
        compiling = is_compiling()
        # The dispatcher costs more than a small op does.
        if not compiling and is_unobserved(arrays) and (out is None or not is_locked(out)):
            if is_profiled():
                with profiler_event(f"strew::{op}", list(arrays)):
                    result = EAGER.apply(op, spec, *arrays)
            else:
                result = EAGER.apply(op, spec, *arrays)
            if out is not None:
                mark_changed((out,))
            elif op == "plan":
                _loaded_plans.trust(result)
            return result

        # The gradient may need the old values, which are about to be overwritten.
        if out is not None and op in RULES and RULES[op].reads(spec, (True,) * len(arrays))[0][0]:
            arrays = (out.clone(), *arrays[1:])
        if (compiling or is_jit_tracing()) and torch.onnx.is_in_onnx_export():
            result = _lowering.in_aten(op, spec, arrays)
        elif op in RULES and not compiling and is_transformed():
            result = _autograd.apply_under_transform(op, spec, arrays)
        elif op in RULES and has_transforms():
            from strew.torch._compiled import apply_under_transform

            result = apply_under_transform(op, *arrays, *spec)
        elif op in RULES and is_in_forward_mode():
            # A compiled op would drop the tangents in silence.
            result = torch.compiler.disable(_autograd.apply_under_transform)(op, spec, arrays)
        elif not compiling and is_jit_tracing():
            result = _tracing.record(getattr(torch.ops.strew, op).default, *arrays, *spec)
        else:
            result = getattr(torch.ops.strew, op).default(*arrays, *spec)
        if out is None:
            return result
        return (out.copy_(result[0]), result[1]) if op == "scatter_arg" else out.copy_(result)


def _register_pytree(node: _pytrees.Node) -> None:
    def flatten_with_keys(value: Any) -> tuple[list[tuple[Any, Array]], Any]:
        arrays, static = node.flatten(value)
        return list(zip(map(_pytree.GetAttrKey, node.attributes), arrays, strict=True)), static

    _pytree.register_pytree_node(
        node.cls,
        node.flatten,
        node.unflatten,
        serialized_type_name=f"strew.{node.cls.__name__}",
        to_dumpable_context=list,
        from_dumpable_context=tuple,
        flatten_with_keys_fn=flatten_with_keys,
    )
    # This lets `weights_only=True` load it. A Plan checks its state, and runs no code from it.
    torch.serialization.add_safe_globals([node.cls])


TORCH = Torch()
_autograd.register(TORCH)
_vmap.register()
for _node in _pytrees.NODES:
    _register_pytree(_node)
