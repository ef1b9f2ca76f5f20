"""Gives JAX the rules for derivatives and for vmap."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad, batching

from strew._batching import as_one_call
from strew._derivatives import RULES
from strew._framework import Array, Framework, ShapeDtype
from strew.jax._primitive import PRIMITIVE, Call, bind


def register(on: Framework) -> None:
    ad.primitive_jvps[PRIMITIVE] = partial(_jvp, on)
    ad.primitive_transposes[PRIMITIVE] = partial(_transpose, on)
    batching.primitive_batchers[PRIMITIVE] = partial(_batch, on)


def _likes(arrays: Sequence[Any]) -> list[ShapeDtype | None]:
    return [None if x is None else ShapeDtype(x.shape, x.dtype) for x in arrays]


def _jvp(on: Framework, primals: Sequence[Array], tangents: Sequence[Any], *, call: Call) -> Any:
    results = PRIMITIVE.bind(*primals, call=call)
    tangent_out = [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results]
    given = [None if type(x) is ad.Zero or x.dtype == jax.dtypes.float0 else x for x in tangents]
    if call.op in RULES and any(x is not None for x in given):

        def derivative(inputs: list[Array], result: Array, of_inputs: list[Array]) -> Array:
            return RULES[call.op](on, call.spec, inputs, _likes(inputs), result).jvp(of_inputs)

        arrays = call.with_absent(primals), results[0], call.with_absent(given)
        tangent_out[0] = _with_auto_axes(derivative, primals, results[0])(*arrays)
    return results, tangent_out


def _with_auto_axes(function: Callable[..., Array], inputs: Sequence[Array], like: Array) -> Any:
    """Leaves the function's shardings to XLA, where the inputs' types have them.

    The rules mix split arrays with whole results, which explicit axes refuse. Transposing this also
    gives each gradient the sharding of its input.
    """
    if not any(any(jax.typeof(x).sharding.spec) for x in inputs):
        return function
    sharding = jax.typeof(like).sharding
    axes = sharding.mesh.explicit_axes
    return jax.sharding.auto_axes(function, axes=axes, out_sharding=sharding)


def _transpose(on: Framework, cotangents: Sequence[Any], *operands: Any, call: Call) -> list[Any]:
    """A tangent is tangent_out only through linear ops, whose gradients are their transposes."""
    if type(cotangents[0]) is ad.Zero:
        return [None] * len(operands)
    arrays = call.with_absent(operands)
    wanted = [ad.is_undefined_primal(x) for x in arrays]
    inputs = [None if is_wanted else x for x, is_wanted in zip(arrays, wanted, strict=True)]
    likes = _likes([x.aval if ad.is_undefined_primal(x) else x for x in arrays])
    gradient_in = RULES[call.op](on, call.spec, inputs, likes, None).vjp(cotangents[0], wanted)
    return [gradient_in.get(k) for k, is_given in enumerate(call.given) if is_given]


def _batch(on: Framework, operands: Sequence[Array], axes: Sequence[Any], *, call: Call) -> Any:
    moved = [
        x if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(operands, axes, strict=True)
    ]
    arrays, batched = call.with_absent(moved), [axis is not None for axis in call.with_absent(axes)]
    batch = {k: x for k, x in enumerate(arrays) if batched[k]}
    whole = as_one_call(on, call.op, call.spec, arrays, batched, len(next(iter(batch.values()))))

    def one(items: dict[int, Array]) -> list[Array]:
        return bind(call.op, call.spec, [items.get(k, x) for k, x in enumerate(arrays)])

    results = jax.lax.map(one, batch) if whole is None else bind(call.op, *whole)
    return results, [0] * len(results)
