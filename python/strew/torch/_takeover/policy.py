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


class Least(NamedTuple):
    """How many elements a call needs for Strew to be the quicker, as powers of two.

    Each device has three limits, by how many elements share an entry of the index: one, a few, and
    32 or more.
    """

    on_cpu: tuple[int, int, int]
    on_gpu: tuple[int, int, int]

    def is_met(self, beside: Tensor, elements: int, index: Tensor) -> bool:
        limits = self.on_gpu if beside.is_cuda else self.on_cpu
        if elements >> min(limits) == 0:
            return False
        # An axis that was expanded only repeats its entries.
        axes = zip(index.shape, index.stride(), strict=True)
        entries = prod(size for size, step in axes if step != 0)
        return elements >> limits[(elements > entries) + (elements >= 32 * entries)] != 0


# These come from bench/python/takeover.py, on an H100 and on two CPU cores. Its index is uniform,
# which is PyTorch's best case. Within a model, Python's part of a call runs from cold caches and
# takes several times as long. So on a GPU, a call is taken only if that saves about 0.1 ms.
_NEVER = 64
NEVER_FOR_SPEED = Least((_NEVER,) * 3, (_NEVER,) * 3)
SCATTER_ADD = Least((14, 14, 18), (27, _NEVER, 25))
INDEX_ADD = Least((14, 14, 18), (27, _NEVER, 24))
REDUCE = Least((14, 14, 18), (22, 23, 23))
INDEX_PUT = Least((14, 14, 15), (0, 0, 0))
EMBEDDING = Least((12, 12, 16), (14, 16, 19))
SEGMENTS = Least((_NEVER, _NEVER, 18), (_NEVER, _NEVER, _NEVER))
COUNTS = Least((18, 18, 18), (22, 22, 22))
HISTC = Least((14, 14, 14), (25, 25, 25))
FILL = Least((16, 16, 16), (_NEVER, _NEVER, 25))
GATHER = Least((16, 16, 23), (_NEVER, 20, 23))
INDEXING = Least((14, 14, 17), GATHER.on_gpu)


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
