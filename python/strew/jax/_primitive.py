"""The one JAX primitive that stands for all the ops, and the types of its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.sharding import NamedSharding, PartitionSpec

from strew._framework import Array, Framework
from strew._kernels import WITH_SEVERAL_RESULTS
from strew.jax._arrays import SHAPES


@dataclass(frozen=True)
class Call:
    """The primitive's parameter. Its operands are those of the op's arrays that are not None."""

    op: str
    spec: Any
    given: tuple[bool, ...]
    # This is the spec's repr. It tells a fill of 0.0 from one of -0.0, which compare equal.
    key: str
    # Whether the compiled op reports an earlier GPU error. An eager call checks from Python
    # instead, so that it raises the same exception as with other libraries.
    reports_earlier: bool = True

    def with_absent(self, operands: Sequence[Any]) -> list[Any]:
        rest = iter(operands)
        return [next(rest) if is_given else None for is_given in self.given]

    def results(self, on: Framework, operands: Sequence[Any]) -> list[Any]:
        result = on.apply(self.op, self.spec, *self.with_absent(operands))
        return list(result) if self.op in WITH_SEVERAL_RESULTS else [result]

    def __repr__(self) -> str:
        return f"{self.op} {self.key}"


PRIMITIVE = Primitive("strew")
PRIMITIVE.multiple_results = True


def bind(op: str, spec: Any, arrays: Sequence[Array]) -> list[Array]:
    call = Call(op, spec, tuple(x is not None for x in arrays), repr(spec))
    return list(
        PRIMITIVE.bind(*match_varying_axes([x for x in arrays if x is not None]), call=call)
    )


def match_varying_axes(arrays: Sequence[Array]) -> list[Array]:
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


PRIMITIVE.def_abstract_eval(_result_types)
