"""The semantics as plain loops over NumPy's arrays, and random problems to try them on."""

import math
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from libraries import NARROW, dtype_of

FLOATS = ["float64", "float32", "float16", *NARROW]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8"]
REDUCTIONS = ["sum", "mul", "mean", "min", "max", "assign"]


class Problem(NamedTuple):
    src: np.ndarray
    index: np.ndarray
    dim: int
    slots: int
    bounds: str
    rng: np.random.Generator

    @property
    def out_shape(self):
        return (*self.src.shape[: self.dim], self.slots, *self.src.shape[self.dim + 1 :])

    def slot_of_each(self):
        """In the shape of src, with -1 for what is dropped."""
        index = self.index.astype(np.int64)
        if index.ndim == 1:
            index = index.reshape((1,) * self.dim + index.shape)
        index = index.reshape(index.shape + (1,) * (self.src.ndim - index.ndim))
        if self.bounds == "wrap":
            index = index % self.slots
        elif self.bounds == "clip":
            index = index.clip(0, self.slots - 1)
        index = np.where((index >= 0) & (index < self.slots), index, -1)
        return np.broadcast_to(index, self.src.shape)

    def groups(self):
        """For each element of the output that receives something, the places in src."""
        groups = {}
        for place, slot in np.ndenumerate(self.slot_of_each()):
            if slot >= 0:
                key = (*place[: self.dim], slot, *place[self.dim + 1 :])
                groups.setdefault(key, []).append(place)
        return groups


def small_values(rng, shape, dtype):
    """Their sums and products are the same in any order, and in every dtype's range."""
    choices = [0, 1, 1, 1, 2] if dtype.kind == "u" else [-2, -1, -1, 0, 1, 1, 1, 2]
    return np.asarray(rng.choice(choices, shape)).astype(dtype)


@st.composite
def problems(draw, dtypes=("float64",), least=0, line=False):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.lists(st.integers(least, 4), min_size=1, max_size=3))
    dim = draw(st.integers(0, len(shape) - 1))
    shape[dim] = draw(st.integers(least, 9))
    slots = draw(st.integers(1, 5))
    bounds = draw(st.sampled_from(["error", "drop", "wrap", "clip"]))
    low, high = {"error": (0, slots), "wrap": (-slots, slots)}.get(bounds, (-2, slots + 2))
    rank = 1 if line else draw(st.integers(1, len(shape)))
    index_shape = shape[: max(rank, dim + 1)] if rank > 1 else [shape[dim]]
    index_dtype = draw(st.sampled_from(["int64", "int32", "int8"]))
    index = rng.integers(low, high, index_shape).astype(index_dtype)
    src = small_values(rng, shape, dtype_of(draw(st.sampled_from(dtypes))))
    src = np.asfortranarray(src) if draw(st.booleans()) else src
    return Problem(src, index, dim, slots, bounds, rng)


def fold(values, reduce, dtype):
    is_integer = dtype.kind in "iu"
    values = [int(x) if is_integer else float(x) for x in values]
    if reduce == "mean":
        return sum(values) // len(values) if is_integer else sum(values) / len(values)
    folds = {"sum": sum, "mul": math.prod, "min": min, "max": max, "assign": lambda x: x[-1]}
    return folds[reduce](values)


def scatter(problem, reduce, old=None, include_self=True, fill=0):
    dtype = problem.src.dtype
    wide = np.int64 if dtype.kind in "iu" else np.float64
    result = np.full(problem.out_shape, fill, wide) if old is None else old.astype(wide)
    for key, places in problem.groups().items():
        own = [old[key]] if old is not None and include_self else []
        result[key] = fold(own + [problem.src[place] for place in places], reduce, dtype)
    return result.astype(dtype)


def assert_same(actual, expected):
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    wide = np.float64 if actual.dtype.name in NARROW else actual.dtype
    np.testing.assert_array_equal(actual.astype(wide), expected.astype(wide))
