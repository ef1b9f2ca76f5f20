"""Histograms of every dtype, on data with few decimals, and what NumPy makes of them."""

import warnings

import numpy as np

FLOATS = ["float16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*FLOATS * 4, *INTEGERS, "bool"]


def draw_numbers(rng, size, dtype):
    """Tenths, or whole numbers. Only floats and signed integers are below zero."""
    whole = rng.integers(0 if np.dtype(dtype).kind in "ub" else -10, 21, size)
    if dtype == "bool":
        return whole > 10
    return (whole / 10 if dtype in FLOATS else whole).astype(dtype)


def draw_range(rng):
    """None, or ends that are Python's numbers, NumPy's of one dtype, or a mixture."""
    kinds = rng.choice([*DTYPES, *["float"] * 8, "int", "int"], 2)
    if rng.random() < 0.2:
        return None
    if rng.random() < 0.6:
        kinds[1] = kinds[0]
    ends = [
        draw_numbers(rng, (), {"float": "float64", "int": "int64"}.get(k, k))[()] for k in kinds
    ]
    ends = [
        end.item() if k in ("float", "int") else end for end, k in zip(ends, kinds, strict=True)
    ]
    ends.sort(key=float)
    return np.array(ends) if kinds[0] == kinds[1] in DTYPES else tuple(ends)


def draw_bins(rng):
    """A number, or edges as an array or a list."""
    if rng.random() < 0.75:
        return int(rng.choice([1, 2, 3, 5, 7, 10, 20, 30, 100]))
    edges = np.sort(draw_numbers(rng, rng.integers(2, 9), rng.choice(DTYPES[:-1])))
    return edges if rng.random() < 0.5 else edges.tolist()


def _numpys(function, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return function(*arguments)
        except (ValueError, TypeError, IndexError, OverflowError):
            return None


def draw_histogram(rng, dtypes=DTYPES):
    """Arguments that NumPy takes, then its counts and edges."""
    while True:
        samples = draw_numbers(rng, rng.choice([0, 1, 3, 150, 150, 150]), rng.choice(dtypes))
        arguments = samples, draw_bins(rng), draw_range(rng)
        if result := _numpys(np.histogram, *arguments):
            return arguments, result


def draw_histogramdd(rng, dtypes=DTYPES):
    """The same for a list of coordinates. Even edges that repeat are left out, as errors."""
    while True:
        axes, size = rng.integers(1, 4), rng.choice([0, 1, 100, 100])
        kinds = rng.choice(dtypes, axes if rng.random() < 0.5 else 1)
        columns = [draw_numbers(rng, size, kind) for kind in np.resize(kinds, axes)]
        bins = [draw_bins(rng) for _ in columns]
        bins = [min(one, 20) if isinstance(one, int) else one for one in bins]
        arguments = columns, bins, [draw_range(rng) for _ in columns]
        result = _numpys(np.histogramdd, *arguments)
        if result and all(
            np.ndim(one) or (np.diff(edges) > 0).all()
            for one, edges in zip(bins, result[1], strict=True)
        ):
            return arguments, (result[0].astype(np.int64), result[1])
