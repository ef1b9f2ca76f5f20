"""NumPy's ufunc.at and histogram."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from library import Library, Step, installed
from workload import Workload


class OnNumPy(Library):
    name = f"NumPy {np.__version__}"

    def has(self, dtype: str) -> bool:
        return hasattr(np, dtype) or installed("ml_dtypes") is not None

    def put(self, array: Any, dtype: str | None = None) -> Any:
        return array if dtype is None else array.astype(dtype)

    def tiled(self, array: Any, shape: tuple[int, ...]) -> Any:
        return np.full(shape, array[0]) if len(array) == 1 else np.resize(array, shape)

    def column(self, array: Any) -> Any:
        return array.reshape(len(array), -1)[:, 0].astype(np.float64)

    def peers(self, w: Workload, *inputs: Any) -> Iterator[tuple[str, Step]]:
        src, index, _, _ = inputs
        where = (index, np.arange(w.width)) if w.by_element else index

        def at(out: Any) -> Any:
            (np.add if w.op == "scatter_add" else np.maximum).at(out, where, src)
            return out

        if w.op in ("scatter_add", "scatter_max"):
            yield "ufunc.at", at
        elif w.op == "histogram":
            yield "histogram", lambda out: np.histogram(src, w.slots, w.range)[0]
