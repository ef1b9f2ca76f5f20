"""Numbers that the host must know, such as the ends of a range, while PyTorch records a program.

Under torch.compile, one of NumPy's numbers is an array with no axes, backed by a tensor.
"""

import operator
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from torch.fx.experimental import symbolic_shapes

# A release that lacks it breaks the graph at a number that it cannot read.
_guard_or_false = getattr(symbolic_shapes, "guard_or_false", lambda condition: condition)
_UNKNOWN_RANGE = (
    "range is computed or held in an array, which torch.compile, torch.export and torch.jit.trace "
    "cannot follow: give Python's numbers, or a tensor of edges as bins, or no range to span the "
    "samples"
)


def range_end(value: Any) -> tuple[Any, Any]:
    """The number and its dtype, which is None for one of Python's."""
    if isinstance(value, torch.Tensor):
        raise ValueError(_UNKNOWN_RANGE)
    if is_dynamo_compiling() and type(value).__module__ == "numpy":
        number = value.item()
        # No test of a number that the compiler cannot read is known to hold.
        if not (_guard_or_false(float(number) > 0.5) or _guard_or_false(float(number) < 1.5)):
            raise ValueError(_UNKNOWN_RANGE)
        # This fixes an integer's value, as an op does that of a float.
        number = operator.index(number) if isinstance(number, int) else number
        return number, torch.as_tensor(value).dtype
    return value, getattr(value, "dtype", None)
