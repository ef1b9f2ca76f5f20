"""Problems that every engine must solve as one call on all the data does."""

import numpy as np
from libraries import dtype_of

UPDATES = 600


def scatters():
    """src, index and options. Few slots send tables, and many send the updates."""
    rng = np.random.default_rng(0)
    wild = rng.normal(size=(UPDATES, 2)) * 10.0 ** rng.integers(-20, 20, (UPDATES, 2))
    whole = rng.integers(-9, 9, (UPDATES, 2))
    for slots in (5, 2_000):
        index = rng.integers(0, slots - 1, UPDATES)
        options = {"dim_size": slots, "chunk_bytes": 1}
        for dtype in ("float64", "float32", "bfloat16"):
            yield wild.astype(dtype_of(dtype)), index, options | {"exact": True}
        yield wild, index, options | {"exact": True, "reduce": "mean", "fill": 7, "dim": 0}
        yield wild, index - 1, options | {"reduce": "max", "bounds": "wrap"}
        yield whole, index - 1, options | {"reduce": "min", "bounds": "drop", "fill": "identity"}
        yield whole.astype(np.int8), index * 2, options | {"reduce": "mean", "bounds": "clip"}
        yield whole + 2**31, index, options | {"dtype": float, "reduce": "mean"}
        yield (whole > 0), index, options | {"dtype": int}
        yield (whole * 30).astype(dtype_of("bfloat16")), index, options


def integer_means():
    """src, index and the means. The sums overflow, and with so few slots, tables travel."""
    index = np.arange(UPDATES) % 3
    for dtype in (np.int32, np.int64):
        limits = np.iinfo(dtype)
        ends = np.array([limits.max - 9, limits.min, 0], dtype)
        src = (
            ends[index] + np.random.default_rng(2).integers(0, 9, UPDATES, dtype) - 9 * (index == 2)
        )
        means = [sum(src[index == slot].tolist()) // (UPDATES // 3) for slot in range(3)]
        yield src.astype(dtype), index, np.array(means, dtype)


def histograms():
    """Samples, weights and options."""
    rng = np.random.default_rng(1)
    samples = rng.normal(size=UPDATES).astype(np.float32) + 9
    weights = rng.normal(size=UPDATES) * 10.0 ** rng.integers(-20, 20, UPDATES)
    yield samples, None, {"bins": 7}
    yield samples, None, {"bins": 5_000, "range": (8, 10), "flow": True}
    yield samples, weights, {"bins": [8.0, 9.0, 9.5], "exact": True}
    yield samples, weights, {"bins": 4, "exact": True, "flow": True}


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes(), (actual, expected)
