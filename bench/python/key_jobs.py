"""The jobs that reduce by sparse keys, which are spread over all of int64."""

from collections.abc import Callable
from functools import partial
from typing import Any

from job import Call, Data, Job, bytes_of, with_backward
from library import installed
from torch import Tensor

import strew

_ODD = 0x2545F4914F6CDD1D  # Multiplying by it wraps, and keeps distinct numbers distinct.


def sum_by_key(
    data: Data, updates: int, ids: int, exponent: float = 0, width: int = 0, mode: str = ""
) -> Job:
    """Draws each key from `ids` of them, of which the one of rank r has the weight r^-exponent."""
    updates, ids = data.scaled(updates), data.scaled(ids)
    keys = (data.skewed(ids, updates, exponent) if exponent else data.uniform(ids, updates)) * _ODD
    src = data.normal(updates, width) if width else data.normal(updates)
    present = len(keys.unique())
    capacity = present if mode == "capacity" else None

    def own() -> tuple[Tensor, ...]:
        return strew.scatter_unique(src, keys, capacity=capacity)[:2]

    def by_sorting() -> tuple[Tensor, Tensor]:
        distinct, inverse = keys.unique(return_inverse=True)
        return distinct, src.new_zeros(len(distinct), *src.shape[1:]).index_add_(0, inverse, src)

    moved = bytes_of(src, keys) + present * bytes_of(src[0], keys[0])
    if mode == "training":
        job = Job(lambda: own()[1], {"PyTorch": lambda: by_sorting()[1]}, moved, tolerance=1e-3)
        return with_backward(job, data, [src])
    peers: dict[str, Call] = {"PyTorch": by_sorting}
    if not data.on_gpu and (pandas := installed("pandas")):
        table = (pandas.DataFrame if width else pandas.Series)(src.numpy())

        def by_pandas() -> tuple[Any, Any]:
            sums = table.groupby(keys.numpy()).sum()
            return sums.index.to_numpy(copy=True), sums.to_numpy(copy=True)

        peers["pandas"] = by_pandas
    # PyTorch's sum for a hot key adds millions of terms one by one.
    return Job(own, peers, moved, tolerance=1e-3)


_ZIPF_ROWS = partial(sum_by_key, updates=4 << 20, ids=8 << 20, exponent=1.1, width=64)
_SCALARS = partial(sum_by_key, updates=32 << 20)

JOBS: dict[str, Callable[[Data], Job]] = {
    "keys-zipf-rows": _ZIPF_ROWS,
    "keys-zipf-rows-training": partial(_ZIPF_ROWS, mode="training"),
    "keys-zipf": partial(_SCALARS, ids=32 << 20, exponent=1.1),
    "keys-zipf-capacity": partial(_SCALARS, ids=32 << 20, exponent=1.1, mode="capacity"),
    "keys-few": partial(_SCALARS, ids=8 << 10),
    "keys-many": partial(_SCALARS, ids=2 << 20),
    "keys-distinct": partial(_SCALARS, ids=1 << 40),
    "keys-small": partial(sum_by_key, updates=64 << 10, ids=8 << 10),
}
