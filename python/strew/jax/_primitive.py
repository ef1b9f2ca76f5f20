"""One JAX primitive for all the ops: how it is typed, run and compiled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.experimental
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import mlir
from jax.sharding import NamedSharding, PartitionSpec

from strew import _native
from strew._framework import Array, Framework
from strew.jax._arrays import SHAPES
from strew.jax._ffi import Calls
from strew.jax._narrowing import narrowed

enable_x64 = vars(jax if hasattr(jax, "enable_x64") else jax.experimental)["enable_x64"]


@dataclass(frozen=True)
class Call:
    """The primitive's parameter. Its operands are those of the op's arrays that are not None."""

    op: str
    spec: Any
    given: tuple[bool, ...]
    # The spec's text, since 0.0 and -0.0 are equal but do not fill alike.
    key: str
    # An eager call does that by itself, and so raises the same errors as other libraries.
    reports_earlier: bool = True

    def spread(self, operands: Sequence[Any]) -> list[Any]:
        rest = iter(operands)
        return [next(rest) if is_given else None for is_given in self.given]

    def results(self, on: Framework, operands: Sequence[Any]) -> list[Any]:
        result = on.apply(self.op, self.spec, *self.spread(operands))
        return list(result) if self.op == "scatter_arg" else [result]

    def __repr__(self) -> str:
        return f"{self.op} {self.key}"


PRIMITIVE = Primitive("strew")
PRIMITIVE.multiple_results = True


def bind(op: str, spec: Any, arrays: Sequence[Array]) -> list[Array]:
    call = Call(op, spec, tuple(x is not None for x in arrays), repr(spec))
    return list(PRIMITIVE.bind(*vary_alike([x for x in arrays if x is not None]), call=call))


def vary_alike(arrays: Sequence[Array]) -> list[Array]:
    """Within shard_map, operands must be marked as varying along the same axes of the mesh."""
    axes = [_varying_axes(array) for array in arrays]
    union = frozenset().union(*axes)
    return [
        _vary(x, tuple(union - own)) if union - own else x
        for x, own in zip(arrays, axes, strict=True)
    ]


def _varying_axes(array: Array) -> Any:
    aval = jax.typeof(array)
    return aval.manual_axis_type.varying if hasattr(aval, "manual_axis_type") else aval.vma


def _vary(array: Array, axes: tuple[Any, ...]) -> Array:
    if hasattr(jax.lax, "pcast"):
        return jax.lax.pcast(array, axes, to="varying")
    return vars(jax.lax)["pvary"](array, axes)


def _result_types(*avals: Any, call: Call) -> list[Any]:
    whole = NamedSharding(avals[0].sharding.mesh, PartitionSpec())
    return [
        avals[0].update(
            shape=tuple(x.shape),
            dtype=jax.dtypes.canonicalize_dtype(x.dtype),
            weak_type=False,
            sharding=whole,
        )
        for x in call.results(SHAPES, avals)
    ]


@partial(jax.jit, static_argnums=0)
def _compiled(call: Call, *operands: Array) -> Any:
    return PRIMITIVE.bind(*operands, call=replace(call, reports_earlier=False))


_ERRORS = {"OUT_OF_RANGE": IndexError, "INVALID_ARGUMENT": ValueError}
_MOST_ACCEPTED = 4096
# Calls whose shapes and dtypes the kernels are known to take.
_accepted: set[Any] = set()


def _run_eagerly(*operands: Array, call: Call) -> Any:
    """Raises what the other libraries would, which takes waiting for the result.

    On a GPU only the first call of a kind waits, since bad data is reported later anyway.
    """
    _native.poll()
    kind = call, *map(jax.typeof, operands)
    try:
        with jax.disable_jit(False):
            results = _compiled(call, *operands)
        if kind not in _accepted or any(x.platform == "cpu" for x in results[0].devices()):
            jax.block_until_ready(results)
            if len(_accepted) >= _MOST_ACCEPTED:
                _accepted.clear()
            _accepted.add(kind)
        return results
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        known = re.match(rf"({'|'.join(_ERRORS)}): (.*)", str(error))
        if known is None:
            raise
        raise _ERRORS[known[1]](known[2]) from None


def _narrow_outward(edges: Array, dtype: Any) -> Array:
    """So that the ends still hold the samples that they came from."""
    narrow = edges.astype(dtype)
    if dtype == edges.dtype:
        return narrow
    # Or XLA may take the value from before it was rounded.
    narrow = jax.lax.optimization_barrier(narrow)
    ends, outward = np.array([0, -1]), np.array([-np.inf, np.inf], dtype)
    is_inside = (edges[ends] - narrow[ends]) * np.sign(outward) > 0
    moved = jnp.nextafter(narrow[ends], outward)
    return narrow.at[ends].set(jnp.where(is_inside, moved, narrow[ends]))


def _lower(context: Any, *values: Any, call: Call) -> Any:
    """Counts, positions and edges are 64 bits wide in the kernels, whatever JAX's are."""

    def run(*operands: Array) -> list[Array]:
        on = Calls(call.reports_earlier)
        results = call.results(on, operands)
        if call.op == "edges" and call.spec.automatic:
            return [_narrow_outward(results[0], context.avals_out[0].dtype)]
        return [
            narrowed(on, call.op, operands, x, aval.dtype)
            for x, aval in zip(results, context.avals_out, strict=True)
        ]

    with enable_x64(True):
        return mlir.lower_fun(run, multiple_results=True)(context, *values)


PRIMITIVE.def_abstract_eval(_result_types)
PRIMITIVE.def_impl(_run_eagerly)
mlir.register_lowering(PRIMITIVE, _lower, platform="cpu")
mlir.register_lowering(PRIMITIVE, _lower, platform="cuda")
