"""Turns a vmap over an op into one call of that op, where it can."""

from collections.abc import Sequence
from typing import Any

from strew import _abi as abi
from strew._framework import Array, Framework

# These ops can take one more leading axis. Each has the positions of the arrays that gain the axis,
# and then the position of its index.
_ALONG_DIM = {
    "scatter": ((0, 1), 2),
    "scatter_arg": ((0, 1), 2),
    "gather": ((0,), 1),
    "statistic": ((0,), 1),
    "gather_scatter": ((0, 1), 2),
}


def as_one_call(
    on: Framework, op: str, spec: Any, arrays: Sequence[Array], batched: Sequence[bool], size: int
) -> tuple[Any, list[Array]] | None:
    """Returns the spec and arrays of the one call, or None if the batch needs a loop.

    Each batched array must have the batch as its first axis, and so will the results.
    """
    if op not in _ALONG_DIM or spec.form == abi.INDEX_COORDINATES:
        return None
    values, at = _ALONG_DIM[op]
    index = arrays[at]
    takes_any_index = spec.form == abi.INDEX_TENSOR and op != "gather_scatter"
    if any(batched[at + 1 :]) or (batched[at] and not takes_any_index):
        return None
    if len(spec.shape) + 2 > abi.MAX_RANK:
        return None

    arrays = list(arrays)
    for k in values:
        if arrays[k] is not None and not batched[k]:
            arrays[k] = on.xp.broadcast_to(arrays[k], (size, *arrays[k].shape))
    if not batched[at]:
        arrays[at] = index if index.ndim == 1 else index[None]
    elif index.ndim <= 2:
        arrays[at] = index.reshape((size, *[1] * spec.dim, *(index.shape[1:] or (1,))))
    return spec._replace(dim=spec.dim + 1, shape=(size, *spec.shape)), arrays
