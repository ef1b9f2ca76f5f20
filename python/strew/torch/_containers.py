"""Registers Strew's classes that hold tensors, so that PyTorch can trace and load them."""

from typing import Any

import torch
from torch.utils import _pytree

from strew import _pytrees
from strew._framework import Array


def register() -> None:
    for node in _pytrees.NODES:
        _register(node)


def _register(node: _pytrees.Node) -> None:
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
