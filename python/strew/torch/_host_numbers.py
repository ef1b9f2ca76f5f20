"""Numbers that the host must know, such as the ends of a range, while PyTorch records a program.

Under torch.compile, one of NumPy's numbers is an array with no axes, backed by a tensor.
"""

import operator
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from torch.fx.experimental import symbolic_shapes

# In a release of PyTorch that lacks this, an unknown number breaks the graph instead.
_guard_or_false = getattr(symbolic_shapes, "guard_or_false", lambda condition: condition)
_UNKNOWN_RANGE = (
    "range is computed or held in an array, which torch.compile, torch.export and torch.jit.trace "
    "cannot follow: give Python's numbers, or a tensor of edges as bins, or no range to span the "
    "samples"
)


def range_end(value: Any) -> tuple[Any, Any]:
    """Returns an end of a range and its dtype, which is None for a Python number."""
    if isinstance(value, torch.Tensor):
        raise ValueError(_UNKNOWN_RANGE)
    if is_dynamo_compiling() and type(value).__module__ == "numpy":
        number = value.item()
        # Every known number passes one of these tests, but one that the compiler cannot read passes
        # neither.
        if not (_guard_or_false(float(number) > 0.5) or _guard_or_false(float(number) < 1.5)):
            raise ValueError(_UNKNOWN_RANGE)
        # This makes an integer a constant of the graph. A float becomes one when it reaches an op.
        number = operator.index(number) if isinstance(number, int) else number
        return number, torch.as_tensor(value).dtype
    return value, getattr(value, "dtype", None)
