"""Calls an op under torch.func within torch.compile. Importing this imports the compiler."""

from typing import Any

import torch

from strew._framework import Array
from strew.torch import _autograd
from strew.torch._ops import OPS

_OPS = {op.name: op for op in OPS}


# Dynamo cannot follow a function's own jvp or vmap rule, but the tracer that comes after it can.
@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def apply_under_transform(op: str, *arguments: Any) -> Array:
    return _autograd.apply_under_transform(op, *_OPS[op].split(arguments))
