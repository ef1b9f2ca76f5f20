"""Tells XLA how to split an op whose operands are sharded, so that it need not gather them.

An op with a 1-D index treats the axes other than `dim` alike, so any of them can stay split. So can
the updates of a scatter or gather, for which the devices then work together.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from math import prod
from typing import Any

import jax
from jax.experimental.custom_partitioning import custom_partitioning
from jax.interpreters import mlir
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec

from strew import _abi as abi
from strew import _split_updates
from strew._framework import Array
from strew.jax._primitive import PRIMITIVE, Call

# This is where each op has its index. The arrays before it have the result's axes.
_INDEX_AT = {"scatter": 2, "scatter_arg": 2, "gather": 1, "statistic": 1, "gather_scatter": 2}
_UPDATES = "e"
# An array's factors name its axes. Axes with one name are split alike, and None is never split.
Factors = list[str | None]


def can_partition(context: Any, call: Call) -> bool:
    """An exported function cannot hold a callback, and within shard_map the work is split."""
    module, mesh = context.module_context, _mesh_of(context)
    if mesh is None or module.lowering_parameters.for_export or call.op not in _INDEX_AT:
        return False
    return (
        1 < mesh.size == getattr(module.axis_context, "num_devices", None)
        and module.backend is not None
        and mesh.size <= module.backend.device_count()
        and all(x.size > 0 for x in (*context.avals_in, *context.avals_out))
        and call.with_absent(context.avals_in)[_INDEX_AT[call.op]].ndim == 1
        and call.spec.form != abi.INDEX_COORDINATES
    )


def lower_partitioned(
    context: Any, values: Sequence[Any], call: Call, whole: Callable[..., list[Array]]
) -> Any:
    """`whole` runs the op on operands that are not split."""
    layout = _Layout(call, context.avals_in, context.avals_out)
    op: Any = custom_partitioning(lambda *operands: tuple(whole(*operands)))
    op.def_partition(
        layout.partition,
        infer_sharding_from_operands=lambda *given: layout.partition(*given)[2],
        sharding_rule=layout.rule(),
    )
    # JAX wants devices, but uses only their number. Asking it for the real ones would make it
    # refuse any program that has two meshes, or only an abstract one.
    module, mesh = context.module_context, _mesh_of(context)
    devices = tuple(module.backend.devices()[: mesh.size])
    axes = replace(module.axis_context, device_assignment=devices, abstract_mesh=mesh)
    context = context.replace(module_context=module.replace(axis_context=axes))
    return mlir.lower_fun(op, multiple_results=True)(context, *values)


def _mesh_of(context: Any) -> Any:
    return next((x.sharding.mesh for x in context.avals_in if not x.sharding.mesh.empty), None)


def _no_mesh() -> Any:
    # Older releases have the function only in a private module.
    is_public = hasattr(jax.sharding, "use_abstract_mesh")
    module = import_module("jax.sharding" if is_public else "jax._src.mesh")
    return module.use_abstract_mesh(AbstractMesh((), ()))


def _can_split_updates(call: Call, arrays: Sequence[Any]) -> bool:
    spec = call.spec
    if call.op not in _split_updates.OPS or spec.form != abi.INDEX_TENSOR:
        return False
    if call.op == "gather":
        return True
    out, src, index = arrays
    return (
        out is None
        and index.shape == (src.shape[spec.dim],)
        and src.dtype.kind != "c"
        and spec.reduce in (abi.SUM, abi.MEAN, abi.MIN, abi.MAX)
        and spec.strategy == abi.AUTOMATIC
        and not (spec.skip_nan or spec.saturate)
    )


class _Layout:
    """How the axes of one call's arrays belong together."""

    def __init__(self, call: Call, operands: Sequence[Any], results: Sequence[Any]) -> None:
        self._call = call
        at, arrays = _INDEX_AT[call.op], call.with_absent(operands)
        updates = _UPDATES if _can_split_updates(call, arrays) else None

        def factors(along_dim: str | None) -> Factors:
            axes: Factors = [f"a{axis}" for axis in range(len(call.spec.shape))]
            return [along_dim if axis == call.spec.dim else x for axis, x in enumerate(axes)]

        given: list[Factors] = [factors(None)] * at + [[updates], [None]]
        if call.op == "scatter":
            given[1] = factors(updates)
        if call.op == "gather_scatter" and arrays[-1] is not None:
            # The weights have an axis for the messages, and then those of any heads.
            heads = factors(None)[call.spec.dim + 1 :]
            given.append([None, *heads][: arrays[-1].ndim])
        self._operands = [x for x, array in zip(given, arrays, strict=False) if array is not None]
        self._result = factors(updates if call.op == "gather" else None)
        self._results = len(results)

    def rule(self) -> str:
        """Shardy's notation. An axis that is never split gets a name that no other has."""
        arrays = [*self._operands, *[self._result] * self._results]
        terms = [
            " ".join(name or f"u{k}_{axis}" for axis, name in enumerate(factors))
            for k, factors in enumerate(arrays)
        ]
        return " -> ".join(map(", ".join, (terms[: -self._results], terms[-self._results :])))

    def partition(self, mesh: Any, operands: Sequence[Any], results: Any) -> tuple[Any, ...]:
        splits = self._splits(mesh, operands)

        def sharding(factors: Factors) -> NamedSharding:
            return NamedSharding(mesh, PartitionSpec(*map(splits.get, factors)))

        def run(*shards: Array) -> tuple[Array, ...]:
            shape = sharding(self._result).shard_shape(self._call.spec.shape)
            call = replace(self._call, spec=self._call.spec._replace(shape=shape))
            # The caller's mesh is still set, and would add its shardings to one device's program.
            with _no_mesh():
                if _UPDATES not in splits:
                    return tuple(PRIMITIVE.bind(*shards, call=call))
                src, index = shards
                return (_split_updates.OPS[call.op](call.spec, src, index, splits[_UPDATES]),)

        of_results = (sharding(self._result),) * self._results
        return mesh, run, of_results, tuple(map(sharding, self._operands))

    def _splits(self, mesh: Any, operands: Sequence[Any]) -> dict[str | None, tuple[Any, ...]]:
        """The mesh's axes for each factor, from the first operand that splits it evenly."""
        splits: dict[str | None, tuple[Any, ...]] = {}
        sizes: dict[str | None, list[int]] = {}
        for factors, operand in zip(self._operands, operands, strict=True):
            for name, size in zip(factors, operand.shape, strict=True):
                sizes.setdefault(name, []).append(size)
        for factors, operand in zip(self._operands, operands, strict=True):
            for name, entry in zip(factors, getattr(operand.sharding, "spec", ()), strict=False):
                if name is None or name in splits or entry is None:
                    continue
                axes = entry if isinstance(entry, tuple) else (entry,)
                parts = prod(mesh.shape[axis] for axis in axes)
                is_free = all(axis not in taken for axis in axes for taken in splits.values())
                if is_free and parts > 1 and all(size % parts == 0 for size in sizes[name]):
                    splits[name] = axes
        return splits
