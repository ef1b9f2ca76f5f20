"""Which calls Strew takes: determinism comes first, then rounding once, then speed."""

from enum import IntEnum
from math import prod
from typing import NamedTuple

import torch
from torch import Tensor

from strew.torch._state import is_deterministic

# The reasons that report() gives.
SLOWER = "for which PyTorch is quicker"
UNCOVERED_DTYPE = "of a dtype that Strew leaves to PyTorch"
UNUSUAL = "with arguments that are invalid or unusual"
EMPTY = "with an empty index"
NOT_ACCUMULATING = "not accumulating"
NOT_WHOLE_ROWS = "not of whole rows"
NOT_DETERMINISTIC = "outside deterministic mode"

NARROW_FLOATS = frozenset((torch.float16, torch.bfloat16))
FLOATS = NARROW_FLOATS | {torch.float32, torch.float64}
INTEGERS = frozenset((torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64))
REALS = FLOATS | INTEGERS
SUMMABLE = REALS | {torch.bool, torch.complex64, torch.complex128}
INDEX_DTYPES = (torch.int64, torch.int32)


_NEVER = 63


class Limits(NamedTuple):
    """What a call needs for Strew to be the quicker on one device, as powers of two."""

    # Its least elements, by how many share an entry of the index: one, a few, and 32 or more.
    scalars: int = _NEVER
    narrow: int = _NEVER
    wide: int = _NEVER
    entries: int = 0  # The least entries.
    width: int = _NEVER  # Each entry must have fewer elements.


class Least(NamedTuple):
    on_cpu: Limits
    on_gpu: Limits

    def is_met(self, beside: Tensor, elements: int, index: Tensor) -> bool:
        limits = self.on_gpu if beside.is_cuda else self.on_cpu
        if elements >> min(limits[:3]) == 0:
            return False
        # An axis that was expanded only repeats its entries.
        axes = zip(index.shape, index.stride(), strict=True)
        entries = prod(size for size, step in axes if step != 0)
        least = limits[(elements > entries) + (elements >= 32 * entries)]
        is_large = elements >> least != 0 and entries >> limits.entries != 0
        return is_large and elements >> limits.width < entries


# These come from bench/python/takeover.py, on an H100 and on two CPU cores. Its index is uniform,
# which is PyTorch's best case. Within a model, Python's part of a call runs from cold caches and
# takes several times as long. So on a GPU, a call is taken only if that saves about 0.1 ms.
NEVER_FOR_SPEED = Least(Limits(), Limits())
SCATTER_ADD = Least(Limits(14, 14, 18), Limits(scalars=27, wide=26))
INDEX_ADD = Least(Limits(14, 14, 18), Limits(scalars=27, wide=24))
REDUCE = Least(Limits(14, 14, 18), Limits(22, 25, 24))
INDEX_PUT = Least(Limits(14, 14, 15), Limits(0, 0, 0))
EMBEDDING = Least(Limits(12, 12, 16), Limits(14, 16, 19))
SEGMENTS = Least(Limits(wide=18), Limits())
COUNTS = Least(Limits(18, 18, 18), Limits(22, 22, 22))
HISTC = Least(Limits(14, 14, 14), Limits(25, 25, 25))
FILL = Least(Limits(16, 16, 16), Limits(narrow=27, wide=27))
# On a GPU, PyTorch gathers each row with a block of its own, which wastes time unless it is wide.
GATHER = Least(Limits(16, 16, 23), Limits(narrow=20, wide=23, entries=18, width=8))
INDEXING = Least(Limits(14, 14, 17), GATHER.on_gpu)


class Form(IntEnum):
    """How screen.cc reads an op's arguments."""

    ELEMENTS = 0  # They start with self, dim and an index with an entry for each element.
    SLICES = 1  # The same, with an entry for each slice.
    INDEXING = 2
    EMBEDDING = 3
    INDEX_PUT = 4
    IMAGE = 5


class Screen(NamedTuple):
    """A first test of a call, in C++. It must pass each call that the op's stand-in would take."""

    form: Form
    least: Least = NEVER_FOR_SPEED
    adds: bool = True  # If so, deterministic mode and narrow floats pass at any size.


IMAGE_SCREEN = Screen(Form.IMAGE)
# The ops that a model may call many times in a step.
SCREENS = {
    "scatter_add": Screen(Form.ELEMENTS, SCATTER_ADD),
    "scatter_reduce": Screen(Form.ELEMENTS, REDUCE),
    "scatter.value": Screen(Form.ELEMENTS, FILL, adds=False),
    "gather": Screen(Form.ELEMENTS, GATHER, adds=False),
    "index_add": Screen(Form.SLICES, INDEX_ADD),
    "index_reduce": Screen(Form.SLICES, REDUCE),
    "index_select": Screen(Form.SLICES, GATHER, adds=False),
    "index": Screen(Form.INDEXING, INDEXING, adds=False),
    "index_put": Screen(Form.INDEX_PUT),
    "embedding_dense_backward": Screen(Form.EMBEDDING, EMBEDDING),
    "embedding_bag_dense_backward": Screen(Form.EMBEDDING, EMBEDDING),
}


def is_wanted(
    least: Least, values: Tensor, elements: int, index: Tensor, rounds: bool = True
) -> bool:
    """`rounds` is false for a reduction, such as a maximum, that PyTorch does not round."""
    return bool(
        is_deterministic()
        or (rounds and values.dtype in NARROW_FLOATS)
        or least.is_met(values, elements, index)
    )


def why_not_image(values: Tensor) -> str | None:
    """The image ops are taken only where PyTorch's own would raise."""
    if not is_deterministic():
        return NOT_DETERMINISTIC
    return None if values.dtype in FLOATS else UNCOVERED_DTYPE


def widened(dtype: torch.dtype) -> torch.dtype:
    """The dtype in which a float is summed."""
    return torch.float32 if dtype in NARROW_FLOATS else dtype


def keeps_repeatable(values: Tensor) -> bool:
    """`exact` for an op that PyTorch always computes in a fixed order.

    On the CPU, Strew's default order is fixed too, for a given number of threads.
    """
    return bool(values.is_cuda or is_deterministic())
