"""Seeded problems for the distributed ops, with results and gradients in rational arithmetic.

Each is a graph. In a scatter every edge has its own source, and in a gather its own target.
"""

from fractions import Fraction
from typing import NamedTuple

import ml_dtypes
import numpy as np
from libraries import dtype_of

OPS = ["scatter", "gather", "gather_scatter"]
REDUCTIONS = ["sum", "mean", "max", "min"]


class Problem(NamedTuple):
    op: str
    reduce: str
    exact: bool
    sharded: bool
    bounds: str
    fill: float | None
    src: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None
    gradient: np.ndarray  # It is the gradient of the whole result.

    def call(self, ops, src, sources, targets, weights, **options):
        """Runs the op of the module `ops` on one rank's part."""
        options |= {"exact": self.exact, "bounds": self.bounds}
        if self.op == "gather":
            return ops.gather(src, sources, 0, len(self.src), **options)
        options |= {"reduce": self.reduce, "sharded": self.sharded, "fill": self.fill}
        if self.op == "scatter":
            return ops.scatter(src, targets, 0, len(self.gradient), **options)
        options |= {"weights": weights, "src_size": len(self.src)}
        return ops.gather_scatter(src, sources, targets, len(self.gradient), **options)


def problem(seed):
    """Any 24 seeds in a row have each op and reduction, with and without `exact`.

    The sizes make each route the cheapest for some seeds, and leave some ranks with no slot.
    """
    rng = np.random.default_rng(seed)
    op, exact = OPS[seed % 3], seed // 12 % 2 == 0
    reduce = "sum" if op == "gather" else REDUCTIONS[seed % 4]
    dtype = dtype_of(rng.choice(["float32", "float32", "float64", "bfloat16"]))
    edges = rng.choice([0, 6, 48, 48, 300, 300])
    row = [(), (3,), (2, 2)][rng.integers(3)]
    bounds = str(rng.choice(["error", "drop", "wrap", "clip"]))

    def floats(*shape):
        """They are few, so they tie and cancel, and far apart, so their order matters."""
        pool = rng.normal(size=4) * 10.0 ** rng.integers(-4, 5, 4)
        return (rng.choice(pool, shape) * rng.choice([-1, 1], shape)).astype(dtype)

    def index(is_identity):
        if is_identity:
            return np.arange(edges), edges
        size = int(rng.choice([1, 2, 7, 200]))
        low, high = {"error": (0, size), "wrap": (-size, size)}.get(bounds, (-1, size + 1))
        return rng.integers(low, high, edges), size

    (sources, rows), (targets, slots) = index(op == "scatter"), index(op == "gather")
    weights = None
    if op == "gather_scatter" and rng.random() < 0.7:
        weights = floats(edges, *row[: len(row) // 2])
    sharded = op == "gather" or rng.random() < 0.6
    fill = 7.0 if op != "gather" and rng.random() < 0.3 else None
    arrays = floats(rows, *row), sources, targets, weights, floats(slots, *row)
    return Problem(op, reduce, exact, sharded, bounds, fill, *arrays)


class Sums:
    """An array of exact sums, and of the magnitudes that bound their rounding errors."""

    def __init__(self, like):
        self.dtype = like.dtype
        self.values = np.full(like.shape, Fraction(0), object)
        self.magnitudes = np.zeros(like.shape)

    def add(self, place, term):
        self.values[place] += Fraction(term)
        self.magnitudes[place] += abs(float(term))

    def check(self, actual, exact, rows=slice(None)):
        expected = self.values[rows].astype(np.float64)
        assert (actual.dtype, actual.shape) == (self.dtype, expected.shape)
        if exact:
            np.testing.assert_array_equal(
                actual.astype(np.float64), expected.astype(self.dtype).astype(np.float64)
            )
            return
        # A sum has at most 300 roundings in float32 or float64, and then one or two to its dtype.
        wide = np.promote_types(self.dtype, np.float32)
        error = 150 * float(np.finfo(wide).eps) + float(ml_dtypes.finfo(self.dtype).eps)
        assert (abs(actual.astype(np.float64) - expected) <= error * self.magnitudes[rows]).all()


def _resolved(index, size, bounds):
    index = {"wrap": index % max(size, 1), "clip": index.clip(0, size - 1)}.get(bounds, index)
    return np.where((index >= 0) & (index < size), index, -1)


def solve(problem):
    """Returns `Sums` for the result, and for the gradients of src and of the weights."""
    src, gradient = problem.src, problem.gradient
    narrow, wide = src.dtype.type, np.promote_types(src.dtype, np.float32).type
    weights = problem.weights
    weights = np.ones(len(problem.sources), src.dtype) if weights is None else weights
    sources = _resolved(problem.sources, len(src), problem.bounds)
    targets = _resolved(problem.targets, len(gradient), problem.bounds)
    result, of_src, of_weights = Sums(gradient), Sums(src), Sums(weights)
    for place in np.ndindex(gradient.shape):
        slot, *column = place
        edges = np.flatnonzero((targets == slot) & (sources >= 0))
        factors = [((sources[e], *column), (e, *column[: weights.ndim - 1])) for e in edges]
        messages = {at: wide(src[at[0]]) * wide(weights[at[1]]) for at in factors}
        if not messages:
            result.add(place, problem.fill or 0)
            continue
        divisor = 1 if problem.reduce == "sum" else len(messages)
        if problem.reduce in ("min", "max"):
            best = {"min": min, "max": max}[problem.reduce](map(narrow, messages.values()))
            messages = {at: best for at, value in messages.items() if narrow(value) == best}
            divisor = len(messages)
        share = wide(narrow(wide(gradient[place]) / wide(divisor)))
        for (in_src, in_weights), value in messages.items():
            result.add(place, Fraction(float(value)) / divisor)
            of_src.add(in_src, float(share * wide(weights[in_weights])))
            of_weights.add(in_weights, float(share * wide(src[in_src])))
    return result, of_src, of_weights
