"""Sends each call on JAX's arrays to the primitive."""

from typing import Any

import jax

from strew import _pytrees
from strew._framework import Array
from strew._kernels import WITH_SEVERAL_RESULTS
from strew.jax import _eager, _lowering, _transforms
from strew.jax._arrays import Arrays
from strew.jax._primitive import bind


class Jax(Arrays):
    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        results = bind(op, spec, arrays)
        return tuple(results) if op in WITH_SEVERAL_RESULTS else results[0]


def _register_pytree(node: _pytrees.Node) -> None:
    jax.tree_util.register_pytree_node(
        node.cls, node.flatten, lambda static, arrays: node.unflatten(arrays, static)
    )


JAX = Jax()
_eager.register()
_lowering.register()
_transforms.register(JAX)
for _node in _pytrees.NODES:
    _register_pytree(_node)
