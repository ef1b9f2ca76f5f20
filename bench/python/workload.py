"""A workload of the C++ benchmark's report, with inputs drawn by the same laws."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PERIOD = 4_194_301
DTYPES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
}


class Workload:
    def __init__(self, entry: dict[str, Any]) -> None:
        self.name: str = entry["name"]
        self.op: str = entry["op"]
        self.updates: int = entry["updates"]
        self.width: int = entry["width"]
        self.slots: int = entry["slots"]
        self.dtype = DTYPES[entry["dtype"]]
        self.law: str = entry.get("law", "uniform")
        self.layout: str = entry.get("layout", "rows")
        self.index_file: str | None = entry.get("index_file")
        self.by_element: bool = entry.get("by_element", False)
        self.cpp_milliseconds: float = entry["timings"][0]["ms"]
        self.range = (0, 256) if self.dtype == "uint8" else (-4, 4)
        columns = () if self.width == 1 else (self.width,)
        self.src_shape = (self.slots if self.op == "gather_scatter" else self.updates, *columns)
        self.out_shape = (self.updates if self.op == "scatter_softmax" else self.slots, *columns)
        self._rng = np.random.default_rng(1)
        # The inputs repeat this array, whose values are all exact in the workload's dtype.
        self.period: NDArray[Any] = self._draw_period(has_zeros=entry["values"] == "zeros")

    def _draw_period(self, has_zeros: bool) -> NDArray[Any]:
        size = min(PERIOD, self.src_shape[0] * self.width)
        if self.dtype == "uint8":
            return np.asarray(self._rng.integers(256, size=size, dtype=np.uint8))
        values: NDArray[Any] = self._rng.standard_normal(size, np.float32)
        if self.dtype not in ("float32", "float64"):
            fractions, exponents = np.frexp(values)
            values = np.where(exponents < -5, 0, np.ldexp((fractions * 16).round() / 16, exponents))
        return np.maximum(values, 0) if has_zeros else values

    @cached_property
    def index(self) -> NDArray[np.int64]:
        rng, slots = self._rng, self.slots
        if self.index_file:
            return np.array(Path(self.index_file).read_bytes().split(), np.int64)
        if self.by_element:
            return np.asarray(rng.integers(slots, size=self.src_shape))
        if self.law in ("skewed", "zipf"):
            odds = np.arange(1, slots + 1) ** (-0.6 if self.law == "skewed" else -1.0)
            index = rng.permutation(slots).repeat(rng.multinomial(self.updates, odds / odds.sum()))
            return rng.permutation(index)
        if self.law == "topk":
            return rng.permutation(self.updates) % slots
        index = rng.integers(1 if self.law == "hot" else slots, size=self.updates)
        if self.law in ("sorted", "nearly_sorted"):
            index.sort()
        if self.law == "nearly_sorted":
            index[::100] = rng.integers(slots, size=len(index[::100]))
        if self.law == "runs":
            index = index[::1_000].repeat(1_000)[: self.updates]
        return index - index % 1_024 if self.law == "strided" else index

    @cached_property
    def sources(self) -> NDArray[np.int64]:
        return self._rng.integers(self.slots, size=self.updates)

    @cached_property
    def weights(self) -> NDArray[np.float32]:
        return self._rng.standard_normal(self.updates, np.float32)

    def is_right(self, column: NDArray[np.float64]) -> bool:
        """Whether this is the first column of the result, to within rounding."""
        if self.op == "histogram":
            return bool(np.array_equal(column, self._expected))
        tolerance = {"bfloat16": 2**-7, "float16": 2**-10, "float8_e4m3fn": 2**-3}
        # Sums beyond the range of fp8 are NaN.
        expected = self._expected
        error = np.where(np.isnan(column) & (abs(expected) > 448), 0, column - expected)
        limit = tolerance.get(self.dtype, 1e-3) * (abs(expected) + abs(expected).mean())
        return bool((abs(error) <= limit).all())

    @cached_property
    def _expected(self) -> NDArray[Any]:
        if self.op == "histogram":
            repeats, rest = divmod(self.updates, len(self.period))
            whole, part = (
                np.histogram(x, self.slots, self.range)[0]
                for x in (self.period, self.period[:rest])
            )
            return np.asarray(repeats * whole + part)
        firsts = np.arange(self.src_shape[0]) * self.width % len(self.period)
        values = self.period[firsts].astype(np.float64)
        index = self.index[:, 0] if self.by_element else self.index
        if self.op == "scatter_max":
            maxima = np.zeros(self.slots)
            np.maximum.at(maxima, index, values)
            return maxima
        if self.op == "scatter_softmax":
            shares: NDArray[Any] = np.exp(values) / np.bincount(index, np.exp(values))[index]
            return shares
        if self.op == "gather_scatter":
            values = values[self.sources] * self.weights
        return np.bincount(index, values, self.slots)
