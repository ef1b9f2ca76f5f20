"""The JAX primitive for the ops that span the ranks.

JAX would otherwise differentiate their steps, which round between the ranks or have no derivative.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.sharding import NamedSharding, PartitionSpec

from strew._framework import Array, ShapeDtype
from strew.distributed._across import Across
from strew.distributed._edges import Edges
from strew.distributed._local import local_index
from strew.distributed._on_jax.communicator import JaxCommunicator
from strew.distributed._on_jax.routes import JaxRoutes
from strew.jax._primitive import Call, match_varying_axes

_PRIMITIVE = Primitive("strew_distributed")
# This is where each op has its index. If it has a src_index, that comes next.
_INDEX_AT = {"scatter": 2, "gather": 1, "gather_scatter": 2, "contract": 3}


class JaxAcross(Across):
    def apply(self, op: str, spec: Any, *arrays: Array) -> Array:
        if len(self.routes.slots) == 0:
            return self._without_updates(op, spec, arrays)
        comm = self.routes.comm
        assert isinstance(comm, JaxCommunicator)
        src_size = None if self.edges is None else self.edges.sources.size
        layout = _Layout(comm.axis, self.routes.size, src_size, self.chunk_bytes)
        call = Call(op, spec, tuple(x is not None for x in arrays), repr(spec))
        # The result differs between the ranks even if no operand does.
        _, *operands = match_varying_axes([comm.rank, *[x for x in arrays if x is not None]])
        return _PRIMITIVE.bind(*operands, call=call, layout=layout)

    def _without_updates(self, op: str, spec: Any, arrays: Sequence[Array]) -> Array:
        """Within shard_map, XLA fails on a foreign call that has an empty array."""
        if op == "gather":
            return jnp.zeros(spec.shape, arrays[0].dtype)
        dropped = local_index(self.routes.on, jnp.full(1, -1), spec.shape[0])
        one = jnp.zeros((1, *spec.shape[1:]), arrays[1].dtype)
        return dropped.reduce(spec._replace(updates=0), one)


@dataclass(frozen=True)
class _Layout:
    """An `Across` without its arrays, since a primitive's parameters cannot hold traced values."""

    axis: Any
    size: int
    src_size: int | None
    chunk_bytes: int

    def across(self, op: str, arrays: Sequence[Array]) -> Across:
        comm, at = JaxCommunicator(self.axis), _INDEX_AT[op]
        routes, edges = JaxRoutes(comm, arrays[at], self.size), None
        if self.src_size is not None:
            edges = Edges(routes, JaxRoutes(comm, arrays[at + 1], self.src_size))
        return JaxAcross(routes, edges, self.chunk_bytes)


def _run(*operands: Array, call: Call, layout: _Layout) -> Array:
    arrays = call.with_absent(operands)
    across = layout.across(call.op, arrays)
    comm, slots = across.routes.comm, across.routes.slots
    arrays = [None if x is None else comm.after_check(x, slots) for x in arrays]
    return across.run(call.op, call.spec, arrays)


def _result_type(*avals: Any, call: Call, layout: _Layout) -> Any:
    dtype = avals[0].dtype if call.op == "gather" else call.spec.dtype
    whole = NamedSharding(avals[0].sharding.mesh, PartitionSpec())
    return avals[0].update(shape=call.spec.shape, dtype=dtype, weak_type=False, sharding=whole)


def _likes(arrays: Sequence[Any]) -> list[ShapeDtype | None]:
    return [None if x is None else ShapeDtype(x.shape, x.dtype) for x in arrays]


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], *, call: Call, layout: _Layout) -> Any:
    result = _PRIMITIVE.bind(*primals, call=call, layout=layout)
    given = [None if type(x) is ad.Zero or x.dtype == jax.dtypes.float0 else x for x in tangents]
    if all(x is None for x in given):
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    inputs = call.with_absent(primals)
    rule = layout.across(call.op, inputs).rule(call.op, call.spec, inputs, _likes(inputs), result)
    return result, rule.jvp(call.with_absent(given))


def _transpose(cotangent: Any, *operands: Any, call: Call, layout: _Layout) -> list[Any]:
    """A tangent passes only through linear ops, whose gradients are their transposes."""
    if type(cotangent) is ad.Zero:
        return [None] * len(operands)
    arrays = call.with_absent(operands)
    wanted = [ad.is_undefined_primal(x) for x in arrays]
    inputs = [None if ad.is_undefined_primal(x) else x for x in arrays]
    likes = _likes([x.aval if ad.is_undefined_primal(x) else x for x in arrays])
    rule = layout.across(call.op, inputs).rule(call.op, call.spec, inputs, likes, None)
    gradients = rule.vjp(cotangent, wanted)
    return [gradients.get(k) for k, is_given in enumerate(call.given) if is_given]


def _batch(operands: Sequence[Array], axes: Sequence[Any], *, call: Call, layout: _Layout) -> Any:
    if call.op in ("scatter", "gather") and axes[1] is None:
        # With one index for the whole batch, the rows only get wider.
        src = jnp.moveaxis(operands[0], axes[0], -1)
        spec = call.spec._replace(shape=(*call.spec.shape, src.shape[-1]))
        wider = replace(call, spec=spec, key=repr(spec))
        return _PRIMITIVE.bind(src, operands[1], call=wider, layout=layout), src.ndim - 1

    def one(items: dict[int, Array]) -> Array:
        arrays = [items.get(k, x) for k, x in enumerate(operands)]
        return _PRIMITIVE.bind(*arrays, call=call, layout=layout)

    batch = {
        k: jnp.moveaxis(operands[k], axis, 0) for k, axis in enumerate(axes) if axis is not None
    }
    return jax.lax.map(one, batch), 0


_PRIMITIVE.def_impl(_run)
_PRIMITIVE.def_abstract_eval(_result_type)
mlir.register_lowering(_PRIMITIVE, mlir.lower_fun(_run, multiple_results=False))
ad.primitive_jvps[_PRIMITIVE] = _jvp
ad.primitive_transposes[_PRIMITIVE] = _transpose
batching.primitive_batchers[_PRIMITIVE] = _batch
