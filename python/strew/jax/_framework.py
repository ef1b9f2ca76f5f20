"""Sends each call on JAX's arrays to the primitive."""

from typing import Any

import jax

from strew import _plan
from strew._framework import Array
from strew.jax import _transforms
from strew.jax._arrays import Arrays
from strew.jax._primitive import bind


class Jax(Arrays):
    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        results = bind(op, spec, arrays)
        return tuple(results) if op == "scatter_arg" else results[0]


JAX = Jax()
_transforms.register(JAX)
jax.tree_util.register_pytree_node(
    _plan.Plan, _plan.flatten, lambda sizes, arrays: _plan.unflatten(arrays, sizes)
)
