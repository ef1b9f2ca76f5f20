"""The number of slots: given by the caller, or taken from the index.

One stray entry in an index could make a size that exhausts the memory, so such sizes are checked.
"""

import math

from strew import _abi as abi
from strew._arguments import as_size
from strew._framework import Array, Framework
from strew._specs import Shape

# A size from an index is accepted if the call holds at most this many numbers in all.
_ALWAYS_AFFORDABLE = 2**28
# It is also accepted if there are at most this many slots for each update.
_MAX_SLOTS_PER_UPDATE = 16


def given_slots(src: Array, out: Array, dim: int, dim_size: object) -> int | None:
    """Returns the number of slots if `out` or `dim_size` gives it, and otherwise None."""
    slots = None if dim_size is None else as_size("dim_size", dim_size)
    if out is None:
        return slots
    shape = out.shape
    if len(shape) != src.ndim:
        raise ValueError(f"out has shape {tuple(shape)}, but src has {tuple(src.shape)}")
    if slots is not None and slots != shape[dim]:
        raise ValueError(f"dim_size is {slots}, but out has shape {tuple(shape)}")
    return shape[dim]  # type: ignore[no-any-return]


def size_from_index(on: Framework, index: Array, instead: str) -> int:
    """Returns the largest entry plus one. The caller must then call `check_not_stray`."""
    if 0 in index.shape:
        return 0
    largest = on.read_integer(index.max, index, instead)
    if largest >= abi.MAX_SLOTS:
        raise IndexError(f"index holds {largest}, but there are at most {abi.MAX_SLOTS} slots")
    return max(largest + 1, 0)


def is_sparse(slots: int, updates: int) -> bool:
    return slots > _MAX_SLOTS_PER_UPDATE * updates


def check_not_stray(slots: int, updates: int, row: Shape, instead: str) -> None:
    """Refuses a derived size that is huge, and far beyond what the updates could fill.

    `row` is the shape of the numbers that each slot takes. See _scratch.py.
    """
    if is_sparse(slots, updates) and slots * math.prod(row) > _ALWAYS_AFFORDABLE:
        raise IndexError(
            f"the index implies {slots} slots for {updates} updates, so it may have a stray entry; "
            f"if that size is meant, give {instead}. For sparse keys, there is scatter_unique"
        )


def slots_from_index(on: Framework, index: Array, shape: Shape, dim: int, instead: str) -> int:
    """Returns how many slots the index implies, for updates of `shape` along `dim`."""
    slots = size_from_index(on, index, instead)
    check_not_stray(slots, shape[dim], (*shape[:dim], *shape[dim + 1 :]), instead)
    return slots
